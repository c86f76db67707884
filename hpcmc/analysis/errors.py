"""Means and their errors by the Gamma method (Wolff, hep-lat/0306017), over chains of equal length."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyerrors

_SHORTEST_CHAIN = 8  # pyerrors needs five samples, and finds no window in so few


@dataclass(frozen=True)
class Estimate:
    """`tau_int` counts samples, and is 1/2 for independent ones. What cannot be estimated is None; `note` says why."""

    value: float | None
    error: float | None = None
    tau_int: float | None = None
    note: str | None = None


def observable(series: np.ndarray, name: str = "stream") -> pyerrors.Obs:
    """A (samples, chains) series for pyerrors.

    Fluctuations are taken about the mean of all chains. pyerrors would take each chain's own,
    which hides chains that disagree and shrinks the error of short ones.
    """
    names = [f"{name}|r{chain:06d}" for chain in range(series.shape[1])]
    result = pyerrors.Obs(list(series.T), names)
    for replica in names:
        result.deltas[replica] = result.deltas[replica] + (result.r_values[replica] - result.value)
        result.r_values[replica] = result.value
    return result


def mean(series: np.ndarray, stride: int = 1) -> Estimate:
    """Of a (rows, chains) series that has a row every `stride` samples."""
    series = np.asarray(series, float)
    if series.size == 0:
        return Estimate(None, note="no samples")
    if not np.isfinite(series).all():
        return Estimate(None, note="some samples are not finite")
    value, (rows, chains) = float(series.mean()), series.shape
    if rows < _SHORTEST_CHAIN and chains < _SHORTEST_CHAIN:
        return Estimate(value, note="too few samples for an error")
    if np.ptp(series) == 0:
        return Estimate(value, note="it never changed, so its error is unknown")
    if rows < _SHORTEST_CHAIN:
        return Estimate(value, float(series.mean(axis=0).std(ddof=1) / np.sqrt(chains)))
    scale = series.std()  # pyerrors takes a tiny variance for none
    result = observable((series - value) / scale)
    result.gamma_method(S=2.0, tau_exp=0.0, N_sigma=1.0)
    error, tau = float(result.dvalue * scale), float(result.e_tauint["stream"])
    if rows < 20 * tau:  # no window is trustworthy in chains this short, but their means are independent
        if chains >= _SHORTEST_CHAIN:
            error = max(error, float(series.mean(axis=0).std(ddof=1) / np.sqrt(chains)))
        elif rows * chains < 20 * tau:
            return Estimate(value, error, tau * stride, "the run is shorter than 20 tau_int, so the error is rough")
    return Estimate(value, error, tau * stride)


def derived(function: Callable[[np.ndarray], float], series: np.ndarray, stride: int = 1) -> Estimate:
    """A function of the means of a (rows, chains, k) series, with the error of its linearisation."""
    if series.size == 0:
        return Estimate(None, note="no samples")
    means, spreads = series.mean(axis=(0, 1)), series.std(axis=(0, 1)) / np.sqrt(series[..., 0].size)
    value, gradient = function(means), np.zeros(len(means))
    for index in np.flatnonzero(spreads):
        shift = np.eye(len(means))[index] * 1e-2 * spreads[index]
        gradient[index] = (function(means + shift) - function(means - shift)) / (2 * shift[index])
    if not np.isfinite(value):
        return Estimate(None, note="it is not defined at these means")
    linear = mean((series - means) @ gradient, stride)
    return Estimate(float(value), linear.error, linear.tau_int, linear.note)
