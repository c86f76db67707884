"""What a stream pays for one independent sample of Q^2."""

import math
from dataclasses import dataclass

import numpy as np

from hpcmc.analysis.report.stream import Stream


@dataclass(frozen=True)
class Cost:
    """What is unknown is None. `note` says why, or qualifies the numbers."""

    independent: float | None = None
    seconds: float | None = None
    sweeps: float | None = None
    variance_x_seconds: float | None = None
    variance_x_sweeps: float | None = None
    note: str | None = None


def _is_open(stream: Stream) -> bool:
    return bool(stream.records.configuration["model"]["boundary"] == "open")


def _why_no_chi(stream: Stream) -> str:
    if stream.samples <= stream.discard:
        return "all samples are discarded" if stream.samples else "no samples yet"
    if stream.records.reversed:
        return "its evolutions lead away from the target"
    if _is_open(stream):
        return "with open boundaries χ is no mean of Q²"
    return stream.estimate("chi").note or "no smoothed charge has been measured"


def cost_of_charge(stream: Stream) -> Cost:
    """The error of <Q^2> is that of Var(Q^2) / error^2 independent samples of the target, which share the cost.

    So autocorrelations, weights and the replicas that are never measured all count.
    """
    chi, charge = stream.estimate("chi"), stream.kept(stream.charge)
    if not (chi.error and charge) or _is_open(stream):
        return Cost(note=_why_no_chi(stream))
    density = charge.values**2 / math.prod(stream.records.configuration["model"]["lattice"])
    variance = float(charge.average.means(np.square(density - chi.value)[..., None])[0])
    x_seconds, x_sweeps = (stream.estimate(f"chi_variance_x_{unit}").value for unit in ("seconds", "sweeps"))
    seconds, sweeps = (product / variance if product else None for product in (x_seconds, x_sweeps))
    note = chi.note or (None if sweeps else "its cost was not recorded")
    return Cost(variance / chi.error**2, seconds, sweeps, x_seconds, x_sweeps, note)
