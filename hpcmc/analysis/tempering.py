"""How well a ladder mixes, and what it saw on its rungs."""

import numpy as np

from hpcmc.analysis.errors import Estimate, mean
from hpcmc.storage.ledger import Columns


def round_trips(walkers: np.ndarray) -> np.ndarray:
    """(samples, chains): has a walker just come back to the target from the far end, having set out from the target?"""
    samples, chains, _ = walkers.shape
    ends = walkers[:, :, [0, -1]].reshape(samples, -1) + walkers.shape[2] * np.repeat(np.arange(chains), 2)
    visits = np.argsort(ends, axis=None, kind="stable")  # walker by walker, in order of time
    who, far = ends.ravel()[visits], visits % 2 == 1
    arrivals = np.flatnonzero(np.r_[True, (who[1:] != who[:-1]) | (far[1:] != far[:-1])][: len(who)])
    returns = arrivals[2:][(who[arrivals[2:]] == who[arrivals[:-2]]) & ~far[arrivals[2:]]]
    completed = np.zeros(ends.size, bool)
    completed[visits[returns]] = True
    return completed.reshape(samples, chains, 2)[..., 0]


def ladder_results(rungs: Columns, ladder: np.ndarray) -> dict[str, Estimate | list[Estimate]]:
    """Lists go from the target outwards."""
    trips = round_trips(rungs["walker"]) if len(rungs["walker"]) else np.zeros((0, 0))
    count, rate = int(trips.sum()), mean(trips)
    time = Estimate(None, note="no walker has made a round trip")
    if rate.value:
        time = Estimate(len(ladder) / rate.value, rate.error and len(ladder) * rate.error / rate.value**2)
    name = "plaquette" if "plaquette" in rungs else "energy"
    return {
        "ladder": [Estimate(float(value)) for value in ladder],
        f"rung_{name}": [mean(series) for series in np.moveaxis(rungs[name], -1, 0)],
        "swap_acceptance": [mean(series) for series in np.moveaxis(rungs["swapped"], -1, 0)],
        "round_trips": Estimate(count),
        "round_trip_time": time.distrusted("too few round trips for an error" if count < 10 else None),
    }
