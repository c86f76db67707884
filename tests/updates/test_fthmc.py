import numpy as np
import pytest

import hpcmc
from hpcmc.analysis.errors import mean
from hpcmc.lattice import Key, Seam
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.stout import StoutMap
from hpcmc.updates import FTHMC, HMC, HeatBath, Level
from hpcmc.updates.integrators import integrate, schedule
from tests.support.commands import assert_same_results
from tests.support.fields import links_of
from tests.support.physics import analysed, su3
from tests.support.runs import run_all
from tests.support.statistics import assert_matches

NESTED = Level("omf2", 2), Level("leapfrog", 2, ("jacobian",)), Level("omf4", 1, ("plaquette",))


@pytest.fixture(params=[Seam(), Seam(open=True), Seam(defect=(3, 2, 2))], ids=["periodic", "open", "defect"])
def thermalised(request, device):
    model, key = SU3((4, 4, 4, 6), 2.4, device, "iwasaki", request.param), Key.seeded(2)
    couplings, field = model.couplings.but(defect=0.4 if request.param.defect else None), model.hot(key)
    for number in range(15):
        HeatBath(2)(model, field, couplings, key.at(number))
    return model, field, couplings, key


def test_rho_zero_is_hmc(thermalised):
    model, field, couplings, key = thermalised
    plain, zero, tiny = (
        (links_of(model, end), record["dh"])
        for update in (HMC(0.5, 2), FTHMC(0.5, 2, rho=(0,)), FTHMC(0.5, 2, rho=(1e-14,)))
        for end, record in [update.propose(model, field, couplings, key)]
    )
    np.testing.assert_equal(zero, plain)
    np.testing.assert_allclose(tiny[0], plain[0], rtol=0, atol=1e-11)


@pytest.mark.parametrize("levels", [[Level("omf4", 4)], NESTED], ids=["plain", "nested"])
def test_trajectories_are_reversible(thermalised, levels):
    model, field, couplings, key = thermalised
    stout = StoutMap(model, [0.124])
    model.draw_momenta(field, model.momenta, key)
    there = integrate(model, stout.inverse(field, couplings), couplings, schedule(0.7, *levels), stout)
    assert np.abs(links_of(model, stout.forward(there, couplings)) - links_of(model, field)).max() > 0.5
    back = stout.forward(integrate(model, there, couplings, schedule(-0.7, *levels), stout), couplings)
    np.testing.assert_allclose(links_of(model, back), links_of(model, field), rtol=0, atol=1e-11)


def test_nested_levels_give_each_term_its_step_and_solve_the_same_equations(thermalised):
    moves = list(schedule(1.0, *NESTED))
    for term, kicks in {"rest": 5, "jacobian": 9, "plaquette": 41}.items():
        assert sum(kick[term] != 0 for kick, _ in moves) == kicks
        assert sum(kick[term] for kick, _ in moves) == pytest.approx(1)
    model, field, couplings, key = thermalised
    exact, coarse, fine = (
        links_of(model, update.propose(model, field, couplings, key)[0])
        for update in (FTHMC(0.2, 20), *(FTHMC(0.2, steps, "omf2", NESTED[1:]) for steps in (2, 4)))
    )
    assert np.log2(np.linalg.norm(coarse - exact) / np.linalg.norm(fine - exact)) == pytest.approx(2, abs=0.1)


def test_a_rejection_restores_the_field_exactly(thermalised):
    model, field, couplings, key = thermalised
    before = links_of(model, field)
    assert not FTHMC(3.0, 1)(model, field, couplings, key)["accepted"]
    np.testing.assert_array_equal(links_of(model, field), before)


def test_exp_minus_dh_averages_to_one(thermalised):
    model, field, couplings, key = thermalised
    dh = np.array([FTHMC(0.3, 2, "omf2")(model, field, couplings, key.at("hmc", n))["dh"] for n in range(300)])
    assert dh.std() > 0.1
    assert_matches(mean(np.exp(-dh)), (1, 0))


def test_plaquette_and_flowed_energy_agree_with_the_heat_bath(tmp_path):
    common = {"chains": 8, "thermalize": 50}
    found = analysed(
        tmp_path,
        su3([4] * 4, 6.2),
        {"every": 2, "flow": {"times": [0.3], "step": 0.1}},
        local={"samples": 600, **common},
        transformed={"samples": 250, "update": {"kind": "fthmc", "rho": 0.124, "length": 0.9, "steps": 2}, **common},
    )
    assert found["transformed"]["plaquette"].error < 4e-4 and found["transformed"]["acceptance"].value > 0.6
    assert_matches(found["transformed"]["plaquette"], found["local"]["plaquette"])
    assert_matches(found["transformed"]["e_clover"][0], found["local"]["e_clover"][0])
    assert_matches(found["transformed"]["exp_minus_dh"], (1, 0))


UPDATE = {
    "kind": "fthmc",
    "rho": [0.124, 0.05],
    "length": 0.05,
    "steps": 1,
    "integrator": "omf2",
    "inner": {"terms": "jacobian"},
}
CONFIG = {
    "seed": 3,
    "model": su3([4, 6, 4, 8], 5.9),
    "measure": {"every": 2, "flow": {"times": [0, 0.1], "step": 0.1}, "block": 2},
    "save_every": 4,
    "streams": {
        "plain": {"model": {"action": "iwasaki", "beta": 2.4, "boundary": "open"}},
        "tempered": {"scheme": {"kind": "parallel_tempering", "defect": [3, 1, 1], "replicas": 2, "prior": 0.9}},
        "driven": {"scheme": {"kind": "nonequilibrium", "defect": [3, 1, 1], "steps": 2, "relax": 1}},
    },
}
for each in CONFIG["streams"].values():
    each.update(thermalize=5, samples=4, update=UPDATE)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return hpcmc.run(CONFIG, tmp_path_factory.mktemp("alone")).path


def test_files_and_measurements_hold_the_physical_field(alone):
    for stream in hpcmc.open(alone).streams.values():
        (measured,) = hpcmc.measure(stream.field_path(0, 4), [0])
        assert stream.history["accepted"].any() and measured["plaquette"] == stream.history["plaquette"][3, 0] < 0.7
        assert measured["flow"][0]["e_clover"] == stream.measurements["e_clover"][1, 0, 0]


@pytest.mark.parametrize(("ranks", "grid"), [(2, [2, 1, 1, 1]), (4, [1, 2, 1, 2])])
def test_the_chain_is_the_same_on_any_ranks_under_any_scheme(tmp_path, alone, ranks, grid):
    config = CONFIG | {"streams": {name: stream | {"grid": grid} for name, stream in CONFIG["streams"].items()}}
    run_all(tmp_path, [{"config": config, "output": tmp_path / "out"}], ranks)
    assert_same_results(alone, tmp_path / "out")
