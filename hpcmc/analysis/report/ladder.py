"""Plots of a tempering ladder."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from hpcmc.analysis.report.drawing import Plot, panel, strips, thinned
from hpcmc.analysis.report.stream import Stream

_WALKERS = 2
_TRIPS = 3  # a walk that shows many more is a blur


def swap_rates(stream: Stream) -> Plot | None:
    rates, errors = stream.listed("swap_acceptance")
    if not np.isfinite(rates).any():
        return None
    figure, axes = panel("rung", "swap acceptance")
    axes.errorbar(np.arange(len(rates)) + 0.5, rates, errors, fmt="o-", clip_on=False)
    axes.set(xlim=(0, len(rates)), ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return Plot("Swap rates", "Between neighbouring rungs. Rung 0 is the target.", figure)


def walks(stream: Stream) -> Plot | None:
    standing = stream.records.table("rungs").get("walker")
    if standing is None or len(standing) <= stream.discard:
        return None
    trip = stream.estimate("round_trip_time").value
    first = max(stream.discard, len(standing) - max(100, round(_TRIPS * trip)) if trip else 0)
    samples, count = np.arange(first, len(standing)) + 1, standing.shape[-1]
    figure, (axes,) = strips("sample", ["rung"])
    followed = np.unique(np.linspace(0, count - 1, _WALKERS).astype(int))
    for walker in followed:
        axes.plot(*thinned(samples, (standing[first:, 0] == walker).argmax(axis=-1)), linewidth=0.9)
    axes.set_ylim(-0.3, count - 0.7)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    caption = f"{len(followed)} walkers of the first ladder, in the last {len(samples):,} rounds. "
    caption += f"A round trip takes {trip:,.0f} on average." if trip else "No walker has made a round trip."
    return Plot("Replica walks", caption, figure)
