import numpy as np
import pytest
from scipy import stats

from hpcmc.analysis.errors import mean
from hpcmc.lattice import Key, Seam
from hpcmc.models.su3 import RECTANGLE_COEFFICIENTS, SU3
from hpcmc.updates import HMC, INTEGRATORS, HeatBath
from hpcmc.updates.hmc import metropolis
from hpcmc.updates.integrators import Level, integrate, schedule
from tests.reference import su3 as ref
from tests.support.fields import EXTENTS, links_of, momentum_matrices
from tests.support.statistics import assert_matches

BETAS = {"wilson": 5.8, "symanzik": 4.2, "iwasaki": 2.4, "dbw2": 0.85}
SEAMS = {"periodic": Seam(), "open": Seam(open=True), "defect": Seam(defect=(3, 2, 2))}


def thermalised(device, action="wilson", seam=SEAMS["periodic"], extents=EXTENTS, chains=1):
    model, key = SU3(extents, BETAS[action], device, action, seam, chains), Key.seeded(11, action, range(chains))
    couplings, field = model.couplings.but(defect=0.4 if seam.defect else None), model.hot(key.at("start"))
    for number in range(15):
        HeatBath(2)(model, field, couplings, key.at("thermalize", number))
    return model, field, couplings, key


def test_the_accept_step_survives_any_number():
    costs = np.array([-1e6, 1e6, np.inf, -np.inf, np.nan, 0, 0.69, 0.70])
    assert metropolis(costs, np.full(8, 0.5)).tolist() == [True, False, False, False, False, True, True, False]


def test_momenta_are_gaussian_with_the_weight_exp_tr_p_squared(device):
    model = SU3((12, 12, 12, 12), 6.0, device)
    model.draw_momenta(model.cold(), model.momenta, Key.seeded(1))
    p = momentum_matrices(model).reshape(-1, 3, 3)
    assert model.kinetic_energy(model.momenta)[0] == pytest.approx(-ref.trace(p @ p).real.sum(), rel=1e-13)
    for x in [*ref.random_algebra(np.random.default_rng(0), (4,)), 1j * np.diag([1, 1, -2]), 1j * np.diag([1, 0, -1])]:
        assert stats.kstest(ref.trace(p @ x).real * np.sqrt(2) / np.linalg.norm(x), "norm").pvalue > 0.001


def test_a_leapfrog_step_against_numpy(device):
    model, field, couplings, key = thermalised(device)
    model.draw_momenta(field, model.momenta, key)
    u, p, h = links_of(model, field)[0], momentum_matrices(model)[0], 0.9
    moved = integrate(model, field, couplings, schedule(h, Level("leapfrog", 1)))
    p = p - h / 2 * ref.force(u, 5.8)
    u = ref.exp(h * p) @ u
    np.testing.assert_allclose(links_of(model, moved)[0], u, rtol=0, atol=1e-13)
    np.testing.assert_allclose(momentum_matrices(model)[0], p - h / 2 * ref.force(u, 5.8), rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", INTEGRATORS)
def test_each_integrator_has_its_order(device, name):
    model, field, couplings, key = thermalised(device)

    def end(integrator, steps):
        model.draw_momenta(field, model.momenta, key)
        return links_of(model, integrate(model, field, couplings, schedule(0.37, Level(integrator, steps))))

    exact = end("omf4", 100)
    coarse, fine = (np.linalg.norm(end(name, steps) - exact) for steps in (8, 16))
    assert np.log2(coarse / fine) == pytest.approx(INTEGRATORS[name].order, abs=0.05)


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", RECTANGLE_COEFFICIENTS)
def test_trajectories_are_reversible(device, action, seam):
    model, field, couplings, key = thermalised(device, action, seam)
    for integrator in INTEGRATORS:
        model.draw_momenta(field, model.momenta, key)
        there = integrate(model, field, couplings, schedule(1.0, Level(integrator, 8)))
        assert np.abs(links_of(model, there) - links_of(model, field)).max() > 1
        back = integrate(model, there, couplings, schedule(-1.0, Level(integrator, 8)))
        np.testing.assert_allclose(links_of(model, back), links_of(model, field), rtol=0, atol=1e-12)


@pytest.mark.parametrize("seam", SEAMS.values(), ids=SEAMS)
@pytest.mark.parametrize("action", RECTANGLE_COEFFICIENTS)
def test_exp_minus_dh_averages_to_one(device, action, seam):
    model, field, couplings, key = thermalised(device, action, seam, (4, 4, 4, 4), chains=8)
    dh = np.array([HMC(0.3, 2, "omf2")(model, field, couplings, key.at(n))["dh"] for n in range(100)])
    estimate = mean(np.exp(-dh))
    assert dh.std() > 0.05 and estimate.error < 0.04
    assert_matches(estimate, (1, 0))


def test_only_accepted_chains_move_and_a_diverged_trajectory_is_rejected(device):
    model, field, couplings, key = thermalised(device, extents=(4, 4, 4, 4), chains=5)
    before = links_of(model, field)
    record = HMC(1.0, 20)(model, field, couplings.but(beta=[5.8, 1e6, 5.8, 1e300, 5.8]), key)
    assert record["accepted"].tolist() == [True, False, True, False, True]
    assert [not np.array_equal(*pair) for pair in zip(before, links_of(model, field), strict=True)] == record[
        "accepted"
    ].tolist()
