import numpy as np
import pytest

from hpcmc.analysis.errors import Averager, mean
from hpcmc.analysis.scales import flow_scale
from hpcmc.analysis.topology import why_frozen
from tests.support.statistics import ar1


@pytest.mark.parametrize(("tau", "rows", "chains"), [(0.5, 500, 1), (8, 4000, 1), (8, 500, 4), (8, 30, 32), (3, 4, 40)])
def test_errors_cover_the_truth_as_often_as_they_should(tau, rows, chains):
    rng = np.random.default_rng(1)
    estimates = [mean(ar1(rng, tau, rows, chains)) for _ in range(300)]
    pulls = np.abs([each.value / each.error for each in estimates])
    assert np.mean(pulls < 1) == pytest.approx(0.683, abs=0.08)
    assert np.mean(pulls < 2) == pytest.approx(0.954, abs=0.04)


def test_tau_counts_samples_in_a_strided_history_of_any_scale():
    series = ar1(np.random.default_rng(2), 20, 400_000, 2)
    assert mean(1e-100 * series[::10], stride=10).tau_int == pytest.approx(20.4, rel=0.06)


def test_chains_that_disagree_widen_the_error():
    series = ar1(np.random.default_rng(3), 0.5, 1000, 4) + np.array([-3, -1, 1, 3])
    assert mean(series).error > 0.5


@pytest.mark.parametrize(
    "series", [np.ones((100, 2)), np.arange(3.0)[:, None], np.zeros((0, 1)), np.full((20, 1), np.nan)]
)
def test_what_cannot_have_an_error_says_why(series):
    estimate = mean(series)
    assert estimate.error is None and estimate.note


def test_a_derived_quantity_counts_correlations():
    x, y = ar1(np.random.default_rng(4), 2, 20000, 2).T
    ratio = Averager().derived(lambda m: m[0] / m[1], np.stack([10 + x + 0.1 * y, 10 + x], axis=-1)[:, None])
    assert ratio.error == pytest.approx(0.01 * np.sqrt(4 / 20000), rel=0.1)


@pytest.mark.parametrize("noise", [0.03, 0.15, 0.3])
@pytest.mark.parametrize("sectors", [[[0]], [[2]], [[2.5]], [[0], [0], [1], [1]], [[-1, 0, 2, 3] * 10]])
def test_a_frozen_or_barely_moving_charge_is_noticed(sectors, noise):
    charge = np.repeat(sectors, 2000, axis=0)
    assert "frozen" in why_frozen(charge + noise * np.random.default_rng(5).normal(size=charge.shape))


def test_swapping_frozen_walkers_moves_no_charge():
    walkers = np.random.default_rng(5).integers(0, 5, (2000, 2))
    assert why_frozen(walkers - 2.0) is None
    assert "0 changes of sector" in why_frozen(walkers - 2.0, walkers)


@pytest.mark.parametrize("width", [0.3, 2])
def test_a_moving_charge_passes(width):
    rng = np.random.default_rng(6)
    assert why_frozen(0.9 * np.round(width * ar1(rng, 5, 5000, 1)) + 0.05 * rng.normal(size=(5000, 1))) is None


@pytest.mark.parametrize(("tau", "rows", "chains"), [(10, 100, 1), (5, 50, 1), (20, 50, 4)])
def test_a_short_run_says_that_its_error_is_rough(tau, rows, chains):
    rng = np.random.default_rng(8)
    assert np.mean([mean(ar1(rng, tau, rows, chains)).note is None for _ in range(100)]) < 0.03


@pytest.mark.parametrize("times", [np.arange(0, 4.1, 0.25), np.array([0.5, 1, 2, 4])])
def test_scales_of_a_known_curve_are_within_their_errors(times):
    """t^2 E = 0.1 t^1.2, which no spline holds exactly."""
    noise = 1 + 1e-3 * np.random.default_rng(7).normal(size=(400, 1, 1))
    energy = 0.1 * np.maximum(times, 1e-9) ** -0.8 * noise
    for name, exact in [("t0", 3 ** (1 / 1.2)), ("w0", 2.5 ** (0.5 / 1.2))]:
        estimate = flow_scale(name, times, energy, Averager())
        assert abs(estimate.value - exact) < 3 * estimate.error < 0.03 * exact
    assert flow_scale("t0", times, energy / 10, Averager()).value is None


def test_errors_cover_the_truth_when_swaps_hide_slow_walkers():
    rng, pulls = np.random.default_rng(9), []
    for _ in range(200):
        values, walkers = ar1(rng, 40, 8000, 8), rng.integers(0, 8, (8000, 1))
        estimate = Averager(walkers=walkers).mean(np.take_along_axis(values, walkers, axis=1))
        pulls.append(estimate.value / estimate.error)
    assert np.std(pulls) == pytest.approx(1, abs=0.15)
