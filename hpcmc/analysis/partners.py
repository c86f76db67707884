"""Results that take two streams of evolutions: both directions of a protocol, or a hot lattice and a cold one."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from hpcmc.analysis.errors import Estimate
from hpcmc.analysis.topology import why_frozen
from hpcmc.analysis.work import jarzynski, two_way_results
from hpcmc.models.su3.actions import spacing_in_r0
from hpcmc.storage.ensemble import StreamRecords

_PRESSURE_POINTS = 10


def _evolves(stream: StreamRecords) -> bool:
    return "evolution/work" in stream.columns


def _forward_protocol(stream: StreamRecords) -> list[float]:
    return list(stream.columns["evolution/protocol"][:: -1 if stream.reversed else 1])


def _process(stream: StreamRecords) -> list[Any]:
    """What two directions must share for Crooks' relation to hold."""
    config = stream.configuration
    keys = ("parameter", "defect", "region", "whole_every")
    return [config["model"], config["update"], _forward_protocol(stream), *map(config["scheme"].get, keys)]


def why_prior_is_frozen(stream: StreamRecords, discard: int) -> str | None:
    measured = stream.measurements
    if "prior_q" not in measured or not (kept := measured["sample"] > discard).any():
        return None
    charge = measured["prior_q"][kept]
    reason = why_frozen(charge if charge.ndim == 2 else charge[..., -1])
    return reason and f"in the prior chain, {reason}"


def two_way(stream: StreamRecords, others: Iterable[StreamRecords], discard: int) -> dict[str, Estimate]:
    """With the first stream that runs the same protocol the other way. Delta F is that of this stream's direction."""
    partners = (s for s in others if _evolves(s) and s.reversed != stream.reversed and _process(s) == _process(stream))
    if not _evolves(stream) or (partner := next(partners, None)) is None:
        return {}
    results = two_way_results(stream.history["work"][discard:], partner.history["work"][discard:])
    if results and (reason := why_prior_is_frozen(stream if stream.reversed else partner, discard)):
        results["delta_f_bennett"] = results["delta_f_bennett"].distrusted(f"it may be biased: {reason}")
    return results


def _is_cold_twin(cold: StreamRecords, hot: StreamRecords) -> bool:
    model, other = hot.configuration["model"], cold.configuration["model"]
    return (
        _evolves(cold)
        and other | {"lattice": None} == model | {"lattice": None}
        and other["lattice"][-1] >= max(2 * model["lattice"][-1], min(other["lattice"]))
        and cold.configuration["scheme"]["parameter"] == "beta"
        and np.array_equal(cold.columns["evolution/protocol"], hot.columns["evolution/protocol"])
    )


def pressure(hot: StreamRecords, others: Iterable[StreamRecords], discard: int) -> dict[str, list[Estimate]]:
    """p/T^4 less its value at the first beta (Caselle, Nada and Panero, arXiv:1801.03110).

    It takes SU(3) evolutions in beta on a lattice that is shortest in time, and the same on one at least twice as long.
    """
    model = hot.configuration["model"]
    *space, slices = model["lattice"]
    thermal = model["kind"] == "su3" and model["boundary"] == "periodic" and slices < min(space)
    if not (thermal and _evolves(hot) and hot.configuration["scheme"]["parameter"] == "beta"):
        return {}
    if (cold := next((other for other in others if _is_cold_twin(other, hot)), None)) is None:
        return {}

    def density(stream: StreamRecords, mark: int) -> Estimate:
        volume = math.prod(stream.configuration["model"]["lattice"])
        return jarzynski(stream.columns["evolution/work"][discard:, :, mark]).scaled(slices**4 / volume)

    marks = hot.columns["evolution/marks"]
    shown = np.unique(-(-np.arange(1, _PRESSURE_POINTS + 1) * len(marks) // _PRESSURE_POINTS) - 1)
    betas = hot.columns["evolution/protocol"][marks[shown]].tolist()
    spacings = [spacing_in_r0(model["action"], beta) for beta in betas]
    return {
        "pressure_beta": [Estimate(beta) for beta in betas],
        "temperature": [Estimate(a and 1 / (a * slices)) for a in spacings],
        "pressure": [density(cold, mark).minus(density(hot, mark)) for mark in shown],
    }
