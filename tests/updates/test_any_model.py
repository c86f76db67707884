"""What every update must do for every model: boxes, reversal, and the identities of HMC."""

import numpy as np
import pytest

from hpcmc.analysis.errors import mean
from hpcmc.lattice import Key, Seam
from hpcmc.lattice.lattice import Sites
from hpcmc.models.cpn import CPN
from hpcmc.models.su3 import SU3
from hpcmc.schemes.parameters import Beta, Defect, action_change
from hpcmc.updates import HMC, HeatBath
from hpcmc.updates.integrators import Level, integrate, schedule
from tests.support.fields import components
from tests.support.statistics import assert_matches

MODELS = {
    "wilson": lambda device, **more: SU3((4, 6, 10, 12), 5.8, device, "wilson", Seam(defect=(1, 2, 1)), **more),
    "iwasaki": lambda device, **more: SU3((4, 6, 10, 14), 2.4, device, "iwasaki", Seam(defect=(1, 2, 1)), **more),
    "symanzik": lambda device, **more: CPN(4, (18, 20), 0.9, device, "symanzik", Seam(defect=(3,)), **more),
    "standard": lambda device, **more: CPN(4, (18, 20), 0.9, device, "standard", Seam(defect=(3,)), **more),
}


@pytest.fixture(params=MODELS)
def thermalised(request, device):
    model, key = MODELS[request.param](device, chains=2), Key.seeded(3, chains=range(2))
    couplings, field = model.couplings.but(defect=[0.3, 0.8]), model.hot(key.at("start"))
    for number in range(10):
        HeatBath(1)(model, field, couplings, key.at("thermalize", number))
    return model, field, couplings, key


@pytest.mark.parametrize("update", [HeatBath(1), HMC(0.3, 8)], ids=["heatbath", "hmc"])
def test_a_confined_update_moves_its_box_and_nothing_else(thermalised, update):
    model, field, couplings, key = thermalised
    confined, before = model.within(1), components(model.lattice, field)
    whole, near = model.action(field, couplings), confined.action(field, couplings)
    record = update(confined, field, couplings, key)
    *space, time = np.indices(model.lattice.extents[::-1])[::-1]
    inside = (time + 2) % model.lattice.extents[-1] < 4
    for x, extent, size in zip(space, model.lattice.extents, model.seam.defect, strict=False):
        inside &= (x + 1) % extent < size + 2
    np.testing.assert_array_equal((components(model.lattice, field) != before).any(axis=-1), [inside] * 2)
    np.testing.assert_allclose(
        confined.action(field, couplings) - near, model.action(field, couplings) - whole, atol=1e-9
    )
    assert np.abs(record.get("dh", 0)).max() < 1e-3


def test_a_confined_update_launches_on_its_box_alone(device, monkeypatch):
    model, key, launched = (
        CPN(4, (114, 114), 0.9, device, seam=Seam(defect=(6,)), chains=8),
        Key.seeded(1, chains=range(8)),
        [],
    )
    field, confined, launch = model.hot(key), model.within(6), Sites.launch
    monkeypatch.setattr(
        Sites, "launch", lambda sites, *arguments: (launched.append(sites.count), launch(sites, *arguments))
    )
    HeatBath(4)(confined, field, model.couplings, key)
    assert sum(launched) == 5 * 252
    HMC(0.1, 1)(confined, field, model.couplings, key)
    assert max(launched) == (18 + 8) * (14 + 8)


def test_hmc_in_a_box_has_exp_minus_dh_one(thermalised):
    model, field, couplings, key = thermalised
    update, confined = HMC(0.45, 3, "leapfrog"), model.within(0)
    dh = np.array([update(confined, field, couplings, key.at(number))["dh"] for number in range(600)])
    assert dh.std() > 0.1
    assert_matches(mean(np.exp(-dh[50:])), (1, 0))


def test_a_reversed_sweep_undoes_overrelaxation(thermalised):
    model, field, couplings, _ = thermalised
    before = components(model.lattice, field)
    model.overrelax(field, couplings)
    model.overrelax(field, couplings, reverse=True)
    np.testing.assert_allclose(components(model.lattice, field), before, rtol=0, atol=1e-8)


def test_trajectories_are_reversible_and_dh_falls_with_the_square_of_the_step(thermalised):
    model, field, couplings, key = thermalised
    before, errors = components(model.lattice, field), []
    for steps in (80, 160):
        model.draw_momenta(field, model.momenta, key)
        start = model.kinetic_energy(model.momenta) + model.action(field, couplings)
        there = integrate(model, field, couplings, schedule(0.2, Level("leapfrog", steps)))
        errors.append(model.kinetic_energy(model.momenta) + model.action(there, couplings) - start)
        back = integrate(model, there, couplings, schedule(-0.2, Level("leapfrog", steps)))
        np.testing.assert_allclose(components(model.lattice, back), before, rtol=0, atol=1e-12)
    np.testing.assert_allclose(errors[0] / errors[1], 4, rtol=0.02)


@pytest.mark.parametrize("parameter", [Beta, Defect])
def test_the_cost_of_changing_a_parameter_is_the_change_of_the_whole_action(thermalised, parameter):
    model, field, _, _ = thermalised
    varied, old, new = parameter(model), np.array([0.1, 0.9]), np.array([0.7, 0.2])
    exact = model.action(field, varied.couplings(new)) - model.action(field, varied.couplings(old))
    np.testing.assert_allclose(action_change(varied.polynomial(field), old, new), exact, rtol=1e-10)


def test_a_translation_shifts_the_chosen_chains(thermalised):
    model, field, _, _ = thermalised
    before, shift = components(model.lattice, field), [3, 5, 0, 9][: len(model.lattice.extents)]
    model.translate(field, shift, np.array([False, True]))
    shifted = np.roll(before[1], shift, axis=[-2 - axis for axis in range(len(shift))])
    np.testing.assert_array_equal(components(model.lattice, field), [before[0], shifted])
