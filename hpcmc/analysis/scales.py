"""The flow scales t0 (Lüscher, arXiv:1006.4518) and w0 (Borsanyi et al., arXiv:1203.4469)."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import brentq

from hpcmc.analysis.errors import Averager, Estimate

LEVEL = 0.3
_FEWEST_TIMES = 4


def scale_of(name: str, times: np.ndarray, degree: int, energy: np.ndarray) -> float:
    """Where t^2 E, or t d(t^2 E)/dt, last rises through 0.3, on a spline of this degree; NaN if it does not."""
    times, energy = times[times > 0], energy[times > 0]
    curve = make_interp_spline(times, times**2 * energy, k=degree)

    def excess(t: np.ndarray) -> np.ndarray:
        return np.asarray((curve(t) if name == "t0" else t * curve(t, 1)) - LEVEL)

    above = excess(times) > 0
    rises = np.flatnonzero(~above[:-1] & above[1:])
    if not len(rises):
        return float("nan")
    time = brentq(excess, times[rises[-1]], times[rises[-1] + 1], xtol=1e-14)
    return float(time if name == "t0" else np.sqrt(time))


def flow_scale(name: str, times: np.ndarray, energy: np.ndarray, average: Averager) -> Estimate:
    """`t0` or `w0` from a (rows, chains, times) series of E.

    The error includes that of interpolation, taken as the difference between a cubic and a quadratic spline.
    """
    if np.count_nonzero(times) < _FEWEST_TIMES:
        return Estimate(None, note=f"it needs at least {_FEWEST_TIMES} flow times above 0")
    estimate = average.derived(partial(scale_of, name, times, 3), energy)
    if estimate.value is None:
        return replace(estimate, note="the flow times do not enclose it" if energy.size else estimate.note)
    if estimate.error is None:
        return estimate
    interpolation = abs(scale_of(name, times, 2, average.means(energy)) - estimate.value)
    if not np.isfinite(interpolation):
        return replace(estimate, error=None, note="it lies at the edge of the flow times")
    note = "its error is mostly that of interpolation: list more flow times" if interpolation > estimate.error else None
    return replace(estimate, error=float(np.hypot(estimate.error, interpolation)), note=note or estimate.note)
