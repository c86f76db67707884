"""Whole chains against each other, against an exact result, and against CPN_topo."""

import json

import pytest

from tests.support.physics import analysed, cpn
from tests.support.statistics import assert_matches

TEMPERED = {"chains": 4, "scheme": {"kind": "parallel_tempering", "defect": [6], "replicas": 10}}


@pytest.mark.parametrize(
    ("index", "stream", "greatest_error"),
    [
        (0, {"chains": 8, "samples": 6000}, 2),
        (1, {"chains": 8, "samples": 6000}, 2),
        (2, {"samples": 1500, **TEMPERED}, 6),
        pytest.param(2, {"samples": 14000, **TEMPERED}, 2, marks=pytest.mark.long),
        (3, {"samples": 1000, "start": "cold", "measure": None}, 2),
        (4, {"samples": 400, "start": "cold", "measure": None}, 2),
    ],
)
def test_the_averages_of_cpn_topo(tmp_path, reference_data, index, stream, greatest_error):
    """`greatest_error` is in units of theirs."""
    theirs = json.loads((reference_data / "cpn/averages.json").read_text())[index]
    model = cpn(theirs["n"], theirs["lattice"], theirs["beta"])
    ours = analysed(tmp_path, model, {"every": 2}, s={"thermalize": 500, **stream})["s"]
    pairs = [(ours[name], theirs[name]) for name in ("energy", "chi_m", "xi", "chi_uncooled", "chi") if name in theirs]
    pairs += zip(ours.get("swap_acceptance", []), theirs.get("swap_acceptance", []), strict=True)
    for estimate, (value, error) in pairs:
        assert estimate.error <= greatest_error * error
        assert_matches(estimate, (value, error))


@pytest.mark.parametrize(
    "more", [{}, {"action": "standard"}, {"boundary": "open"}, {"n": 2}], ids=["symanzik", "standard", "open", "n2"]
)
def test_hmc_and_cold_starts_agree_with_the_heat_bath_from_a_hot_start(tmp_path, more):
    common = {"chains": 8, "thermalize": 100, "samples": 1500}
    results = analysed(
        tmp_path,
        cpn(4, [10, 8], 0.8) | more,
        {"every": 2, "cooling": 0},
        hot=common,
        cold={"start": "cold", **common},
        molecular={"start": "cold", "update": "hmc", **common},
    )
    for stream in ("cold", "molecular"):
        for name in ("energy", "q2") if "boundary" in more else ("energy", "chi_m", "q2"):  # chi_m needs a longer bulk
            assert_matches(results[stream][name], results["hot"][name])
    assert results["molecular"]["energy"].error < 1.5e-3 and results["molecular"]["acceptance"].value > 0.8
    assert_matches(results["molecular"]["exp_minus_dh"], (1, 0))


def test_the_energy_at_strong_coupling(tmp_path):
    """Integrating the links out leaves <A> = beta + O(beta^3) on each."""
    energy = analysed(tmp_path, cpn(64, [16, 16], 0.02, action="standard"), s={"thermalize": 50, "samples": 2000})["s"][
        "energy"
    ]
    assert energy.error < 3e-4
    assert_matches(energy, (2 * (1 - 0.02), 2e-5))
