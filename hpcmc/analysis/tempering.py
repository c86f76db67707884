"""How well a ladder mixes, and what it saw on its rungs."""

import numpy as np

from hpcmc.analysis.errors import Estimate, Results, mean
from hpcmc.storage.ledger import Columns

_FEWEST_TRIPS = 10


def ladder_results(rungs: Columns, trips: np.ndarray, ladder: np.ndarray) -> Results:
    """Lists go from the target outwards. `trips` counts the round trips that ended in each sample of each chain."""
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
        "round_trip_time": time.distrusted("too few round trips for an error" if count < _FEWEST_TRIPS else None),
    }
