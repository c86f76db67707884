"""Gaussian work, for which every quantity is known: W = Delta F + s^2 / 2 + s x, forwards and in reverse."""

import numpy as np
import pytest

from hpcmc.analysis.work import reweighting, two_way_results, work_results
from tests.support.statistics import ar1

DELTA_F = 5000.0  # exp(-W) underflows


def gaussian_work(rng, variance, rows, chains, sign=1):
    x = ar1(rng, 2, rows, chains)
    return sign * DELTA_F + variance / 2 + np.sqrt(variance) * x, x


def test_errors_cover_the_truth_with_weights_and_autocorrelation():
    rng, variance, pulls = np.random.default_rng(1), 0.5, []
    truth = {"delta_f": DELTA_F, "delta_f_bennett": DELTA_F, "work_variance": variance, "d_kl": variance / 2}
    truth |= {"ess": np.exp(-variance), "crooks_slope": 1, "x": -np.sqrt(variance)}
    for _ in range(200):
        (forward, x), (reverse, _) = gaussian_work(rng, variance, 2000, 2), gaussian_work(rng, variance, 1500, 1, -1)
        found = work_results(forward) | two_way_results(forward, reverse) | {"x": reweighting(forward).mean(x)}
        pulls.append([(found[name].value - value) / found[name].error for name, value in truth.items()])
    np.testing.assert_allclose(np.mean(np.abs(pulls) < 1, axis=0), 0.683, atol=0.1)
    np.testing.assert_allclose(np.mean(np.abs(pulls) < 2, axis=0), 0.954, atol=0.05)


@pytest.mark.parametrize(("variance", "rows"), [(10, 2000), (4, 100), (0.1, 15)])
def test_when_few_evolutions_carry_the_weight_there_is_no_error(variance, rows):
    work, x = gaussian_work(np.random.default_rng(2), variance, rows, 1)
    found = work_results(work)
    for estimate in (found["delta_f"], found["ess"], found["d_kl"], reweighting(work).mean(x)):
        assert np.isfinite(estimate.value) and estimate.error is None and "too few evolutions" in estimate.note
    assert found["work"].error


def test_work_that_breaks_crooks_relation_or_does_not_overlap_is_seen():
    rng = np.random.default_rng(3)
    (forward, _), (reverse, _) = gaussian_work(rng, 1, 5000, 1), gaussian_work(rng, 1, 5000, 1, -1)
    slope = two_way_results(forward + 0.4, reverse)["crooks_slope"]
    assert slope.value - 1 > 5 * slope.error
    assert two_way_results(forward + 1000, reverse)["delta_f_bennett"].error is None
