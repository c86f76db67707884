import json

import numpy as np
import pytest

import hpcmc
from hpcmc.analysis.topology import sector_changes
from tests.support.commands import assert_same_results, results
from tests.support.physics import analysed, cpn, su3
from tests.support.runs import run_all
from tests.support.statistics import assert_matches


def tempering(**keys):
    return {"kind": "parallel_tempering", **keys}


def test_the_swap_rates_of_yang_mills_ptbc(tmp_path, reference_data):
    theirs = json.loads((reference_data / "su3/tempering.json").read_text())
    stream = {"chains": 4, "samples": 700, "thermalize": 50, "update": {"overrelaxation": 1}}
    scheme = tempering(defect=theirs["defect"], replicas=theirs["replicas"], boxes=[{"radius": 0}])
    ours = analysed(tmp_path, su3(theirs["lattice"], theirs["beta"]), s={"scheme": scheme, **stream})["s"]
    assert_matches(ours["plaquette"], theirs["plaquette"])
    for estimate, expected in zip(ours["swap_acceptance"], theirs["swap_acceptance"], strict=True):
        assert estimate.error < 0.008
        assert_matches(estimate, expected)


@pytest.mark.parametrize(
    ("model", "ladder", "name"),
    [
        (cpn(4, [8, 8], 1.0), [1.0, 0.92, 0.85, 0.78], "energy"),
        (su3([4] * 4, 6.2), [6.2, 6.12, 6.04, 5.96], "plaquette"),
    ],
    ids=["cpn", "su3"],
)
def test_each_rung_of_a_beta_ladder_matches_an_independent_run(tmp_path, model, ladder, name):
    common = {"chains": 8, "samples": 500, "thermalize": 50, "update": {"overrelaxation": 2}}
    alone = {f"b{beta}": {"model": {"beta": beta}, **common} for beta in ladder}
    found = analysed(tmp_path, model, ladder={"scheme": tempering(parameter="beta", ladder=ladder), **common}, **alone)
    assert (
        min(rate.value for rate in found["ladder"]["swap_acceptance"]) > 0.2
        and found["ladder"]["round_trips"].value > 100
    )
    for beta, rung in zip(ladder, found["ladder"][f"rung_{name}"], strict=True):
        assert_matches(rung, found[f"b{beta}"][name])


@pytest.mark.parametrize("update", ["heatbath", {"kind": "hmc", "length": 0.5}], ids=["heatbath", "hmc"])
def test_the_target_of_a_defect_ladder_with_boxes_is_the_periodic_theory(tmp_path, update):
    scheme = tempering(defect="all", replicas=4, boxes=[{"radius": 1, "repeat": 2}, {"radius": 0}])
    found = analysed(
        tmp_path,
        cpn(4, [4, 12], 0.9),
        {"every": 1, "cooling": 0},
        tempered={"chains": 8, "samples": 1200, "update": update, "scheme": scheme},
        plain={"chains": 8, "samples": 3000},
    )
    assert found["tempered"]["round_trips"].value > 100
    assert (
        found["tempered"]["rung_energy"][1].value - found["plain"]["energy"].value
        > 5 * found["tempered"]["energy"].error
    )
    for name in ("energy", "chi_m", "q2"):
        assert_matches(found["tempered"][name], found["plain"][name])


def test_a_hot_started_ladder_of_frozen_rungs_gets_no_error_on_chi(tmp_path):
    stream = {"samples": 400, "thermalize": 300, "chains": 2, "scheme": tempering(defect=[1], prior=0.99, replicas=4)}
    found = analysed(tmp_path, cpn(21, [24, 24], 0.9), {"every": 1}, s=stream)["s"]
    charge = hpcmc.open(tmp_path).streams["s"].measurements["q"]
    assert np.count_nonzero(np.diff(charge, axis=0)) > 100
    assert found["chi"].error is None and found["chi_uncooled"].error is None and "frozen" in found["chi"].note


def test_with_certain_swaps_walkers_cross_the_ladder_at_full_speed(tmp_path):
    """At beta = 0 every swap is accepted. Each of a round's three updates moves a walker by two of six places."""
    stream = {"samples": 100, "scheme": tempering(defect=[2], replicas=3, boxes=[{"radius": 0, "repeat": 2}])}
    found = analysed(tmp_path, cpn(4, [4, 4], 0), s=stream)["s"]
    assert (found["round_trips"].value, found["round_trip_time"].value) == (300, 1)


def test_tempering_moves_a_charge_that_a_plain_chain_cannot(tmp_path):
    common = {"samples": 2000, "thermalize": 300}
    scheme = tempering(defect=[4], replicas=8, boxes=[{"radius": 3}])
    found = analysed(
        tmp_path, cpn(21, [24, 24], 0.62), {"every": 2}, plain=common, tempered={"scheme": scheme, **common}
    )
    assert "frozen" in found["plain"]["chi"].note
    rungs = hpcmc.open(tmp_path).streams["tempered"].table("rungs")
    assert sector_changes(rungs["q"][:, 0, 0][rungs["walker"][:, 0, 0] == walker] for walker in range(8)) == 20


CONFIG = {
    "seed": 5,
    "measure": {"every": 3, "flow": {"times": [0.1], "step": 0.1}},
    "save_every": 4,
    "streams": {
        "cpn": {
            "model": cpn(4, [8, 12], 0.8),
            "scheme": tempering(defect=[6], replicas=5, boxes=[{"radius": 1, "repeat": 2}]),
            "chains": 2,
        },
        "su3": {
            "model": su3([4, 4, 6, 8], 2.0, action="iwasaki"),
            "scheme": tempering(defect=[3, 1, 4], replicas=3, prior=0.9, boxes=[{"radius": 0}]),
            "update": {"kind": "hmc", "length": 0.2, "steps": 1},
        },
        "beta": {
            "model": cpn(4, [8, 12], 0.8, boundary="open"),
            "scheme": tempering(parameter="beta", prior=0.7, replicas=3),
        },
    },
}
for each in CONFIG["streams"].values():
    each.update(thermalize=3, samples=12)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return hpcmc.run(CONFIG, tmp_path_factory.mktemp("alone")).path


def test_what_is_measured_and_stored_is_the_target(alone):
    stream = hpcmc.open(alone).streams["cpn"]
    rungs = stream.table("rungs")
    assert rungs["energy"].shape == (12, 2, 5) and (np.sort(rungs["walker"]) == np.arange(5)).all()
    assert rungs["swapped"].any(axis=(0, 1)).all() and len(np.unique(stream.history["walker"])) > 1
    for chain in (0, 1):
        (measured,) = hpcmc.measure(stream.field_path(chain, 12))
        assert measured["energy"] == stream.history["energy"][11, chain] == rungs["energy"][11, chain, 0]
        assert measured["chi_m"] == stream.measurements["chi_m"][3, chain]


def one_stream(name, **keys):
    return {**CONFIG, "streams": {name: CONFIG["streams"][name] | keys}}


@pytest.mark.parametrize(
    ("ranks", "grids"),
    [
        (2, {"cpn": [2, 1], "su3": [2, 1, 1, 1], "beta": [1, 1]}),
        (4, {"cpn": [2, 2], "su3": [1, 1, 2, 1], "beta": [1, 2]}),
        (5, {"cpn": [1, 1]}),
    ],
)
def test_fields_and_swaps_are_the_same_on_any_ranks_and_across_restarts(tmp_path, alone, ranks, grids):
    """The defects straddle the ranks' boundaries. Five ranks cannot all help to measure two lattices."""
    jobs = [
        {"config": one_stream(name, grid=grid, samples=samples), "output": tmp_path / "out"}
        for samples in (4, 7)
        for name, grid in grids.items()
    ]
    run_all(tmp_path, jobs, ranks)
    run_all(tmp_path, [{"config": CONFIG, "output": tmp_path / "out"}], min(ranks, 4))
    assert_same_results(alone, tmp_path / "out")


def test_the_gpu_layout_gives_the_same(tmp_path, alone):
    hpcmc.run(
        {**CONFIG, "streams": {name: CONFIG["streams"][name] for name in ("cpn", "beta")}},
        tmp_path,
        device="gpu-layout",
    )
    expected = results(alone)
    for name, values in results(tmp_path).items():
        np.testing.assert_array_equal(values, expected[name], err_msg=name)
