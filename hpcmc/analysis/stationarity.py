"""Signs that chains were not in equilibrium: a start that stands out, or chains that disagree."""

from collections.abc import Callable

import numpy as np
from scipy.stats import chi2

Error = Callable[[np.ndarray], float | None]  # of the mean of a (rows, chains) series

_FEWEST_ROWS = 20
_STANDS_OUT = 5.0  # standard errors
_UNLIKELY = 1e-5


def unsettled_rows(series: np.ndarray, error_of: Error) -> int:
    """How many rows to discard, if some first rows lie far from the second half; else 0."""
    rows, late = len(series), series[len(series) // 2 :]
    error = error_of(late) if rows >= _FEWEST_ROWS else None
    if not error:
        return 0
    # The late rows say how much a mean of n rows scatters, and it scatters no more than single rows do.
    ends = np.unique(np.geomspace(1, rows // 2, 16).astype(int))
    skewed = ends * series.shape[1] < _FEWEST_ROWS  # so few values of Q^2, say, are far from Gaussian
    sums = np.cumsum(series[: rows // 2].mean(axis=1) - late.mean())[ends - 1]
    scatter = np.hypot(np.minimum(error * np.sqrt(len(late) / ends), late.std() / np.sqrt(series.shape[1])), error)
    pulls = np.abs(sums / ends) / scatter / np.where(skewed, 4, 1)
    return int(min(2 * ends[pulls > pulls.max() / 2][-1], rows // 2)) if pulls.max() > _STANDS_OUT else 0


def chains_disagree(series: np.ndarray, error_of: Error) -> bool:
    """Do the chains' means scatter more than the fluctuations within the chains allow?"""
    rows, chains = series.shape
    error = error_of(series - series.mean(axis=0)) if chains > 1 and rows >= 5 * _FEWEST_ROWS else None
    return bool(error and chi2.sf(series.mean(axis=0).var() / (1.3 * error) ** 2, chains - 1) < _UNLIKELY)


def why_not_stationary(series: np.ndarray, error_of: Error, stride: int) -> str | None:
    if rows := unsettled_rows(series, error_of):
        return f"the start is not thermalised: discard about {rows * stride} more samples"
    return "the chains disagree: some may be stuck or not thermalised" if chains_disagree(series, error_of) else None
