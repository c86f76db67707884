"""On Gaussian fields that are AR(1) in time and smoothed in space."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import hpcmc
from hpcmc.analysis.masterfield import LocalAutocorrelation, master_field_variance
from tests.support.commands import hpcmc_command
from tests.support.physics import analysed, su3
from tests.support.statistics import ar1, assert_matches


def synthetic(rng, tau_exp, rows, shape, width):
    a = np.exp(-1 / tau_exp)
    noise = ar1(rng, (1 + a) / (1 - a) / 2, rows, int(np.prod(shape))).reshape(rows, 1, *shape)
    return 7 + gaussian_filter(noise, (0, 0, *[width] * len(shape)), mode="wrap")


@pytest.mark.parametrize(
    ("kind", "rows", "shape", "width"),
    [("master_field", 24, (64, 64), 1.5), ("master_field", 24, (10, 10, 10, 12), 0.5), ("binned", 600, (6, 6), 1.5)],
)
def test_the_estimates_are_right_and_their_errors_cover_the_truth(kind, rows, shape, width):
    rng, pulls = np.random.default_rng(1), []
    for _ in range(150):
        found = LocalAutocorrelation(synthetic(rng, 3, rows, shape, width))
        pairs = (getattr(found.tau_exp(), kind), 3), (getattr(found.at(2), kind), np.exp(-2 / 3))
        pulls.append([(estimate.value - truth) / estimate.error for estimate, truth in pairs])
    np.testing.assert_allclose(np.mean(pulls, axis=0), 0, atol=0.3)
    np.testing.assert_allclose(np.mean(np.abs(pulls) < 1, axis=0), 0.683, atol=0.1)
    np.testing.assert_allclose(np.mean(np.abs(pulls) < 2, axis=0), 0.954, atol=0.055)


def test_the_radius_follows_the_correlation_length_and_a_small_lattice_falls_back_on_bins():
    rng = np.random.default_rng(2)
    narrow, wide = (master_field_variance(synthetic(rng, 1, 1, (256, 256), width)[0, 0])[1] for width in (1, 4))
    assert 3 <= narrow < wide <= 25
    found = LocalAutocorrelation(synthetic(rng, 3, 600, (2, 2), 1)).tau_exp()
    assert found.master_field.error is None and found.best.error == found.binned.error > 0 and "bins" in found.best.note


@pytest.mark.parametrize(
    ("tau_exp", "rows", "note"), [(100, 40, "too short"), (3, 5, "too short"), (0.2, 40, "within one")]
)
def test_a_decay_that_was_not_seen_gets_no_number(tau_exp, rows, note):
    estimate = LocalAutocorrelation(synthetic(np.random.default_rng(3), tau_exp, rows, (32, 32), 1)).tau_exp().best
    assert estimate.value is None and note in estimate.note


def test_blocks_add_up_and_streams_are_compared(tmp_path):
    streams = {
        name: {"thermalize": 50, "samples": 200, "chains": 8, "update": {"kind": "hmc", "length": length, "steps": 2}}
        for name, length in {"long": 0.6, "short": 0.3}.items()
    }
    found = analysed(
        tmp_path, su3([4, 4, 4, 8], 5.8), {"every": 1, "flow": {"times": [0.2], "step": 0.1}, "block": 2}, **streams
    )
    measured = hpcmc.open(tmp_path).streams["long"].measurements
    assert measured["e_blocks"].shape == (200, 8, 1, 4, 2, 2, 2)
    np.testing.assert_allclose(
        measured["q_blocks"].sum(axis=(4, 5, 6)), measured["q_slices"].reshape(200, 8, 1, 4, 2).sum(axis=-1), atol=1e-11
    )
    np.testing.assert_allclose(measured["e_blocks"].mean(axis=(3, 4, 5, 6)), measured["e_clover"], atol=1e-12)
    (short,), (long,), (gain,) = found["short"]["tau_exp"], found["long"]["tau_exp"], found["long"]["tau_exp_ratio_md"]
    assert gain.value == pytest.approx(0.3 * short.value / (0.6 * long.value))
    assert gain.error / gain.value == pytest.approx(np.hypot(short.error / short.value, long.error / long.value))
    assert_matches(gain, (2, 0))  # short trajectories are a random walk
    assert "tau_exp_ratio_md" not in found["short"] and "tau_exp (t = 0.2)" in hpcmc_command("analyze", tmp_path).stdout
