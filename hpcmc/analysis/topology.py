"""Moments of the topological charge, which get an error only if the charge really moves."""

from dataclasses import replace

import numpy as np

from hpcmc.analysis.errors import Estimate, mean

_FEWEST_MOVES = 20
_FEWEST_INDEPENDENT = 10
_A_MOVE = 0.6  # a flowed charge is only roughly an integer, so its rounded value would flicker


def sector_changes(charge: np.ndarray, enough: int = _FEWEST_MOVES) -> int:
    """How often the charge of a (rows, chains) series went to another sector, counted up to `enough`."""
    changes = 0
    for chain in charge.T:
        start = 0
        while changes < enough and (away := np.abs(chain[start:] - chain[start]) > _A_MOVE).any():
            start, changes = start + int(away.argmax()), changes + 1
    return changes


def why_frozen(charge: np.ndarray) -> str | None:
    """A plain statement if this (rows, chains) series of charges cannot support an error."""
    if (changes := sector_changes(charge)) < _FEWEST_MOVES:
        return f"the charge is frozen or barely moves: {changes} changes of sector, and an error needs {_FEWEST_MOVES}"
    tau = mean(charge).tau_int
    if tau and len(charge) < 2 * tau * max(2, _FEWEST_INDEPENDENT / charge.shape[1]):
        return "the charge barely moves: the chains are not much longer than its autocorrelation time"
    return None


def charge_squared(charge: np.ndarray, stride: int) -> Estimate:
    """<Q^2>, with <Q> = 0 taken as known."""
    estimate = mean(charge**2, stride)
    if estimate.value is not None and (reason := why_frozen(charge)):
        return replace(estimate, error=None, tau_int=None, note=reason)
    return estimate


def scaled(estimate: Estimate, factor: float) -> Estimate:
    value, error = (None if number is None else number * factor for number in (estimate.value, estimate.error))
    return replace(estimate, value=value, error=error)
