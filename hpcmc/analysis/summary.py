"""The standard quantities of every stream of a run."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcmc.analysis.decorrelation import decay_results, gains
from hpcmc.analysis.errors import Averager, Estimate, Results, mean
from hpcmc.analysis.partners import pressure, two_way, why_prior_is_frozen, why_start_is_biased
from hpcmc.analysis.scales import flow_scale
from hpcmc.analysis.tempering import ladder_results
from hpcmc.analysis.topology import why_frozen
from hpcmc.analysis.work import reweighting, work_results
from hpcmc.ensemble.config import StreamConfig
from hpcmc.errors import InputError
from hpcmc.storage.ensemble import Ensemble, StreamRecords
from hpcmc.storage.ledger import Columns


@dataclass(frozen=True)
class _Rows:
    """A table of a stream, with the way to average it."""

    columns: Columns
    average: Averager
    model: dict[str, Any]

    def means(self, *names: str) -> Results:
        return {name: self.average.mean(self.columns[name]) for name in names if name in self.columns}

    def along_flow(self, name: str) -> Results:
        return {name: [self.average.mean(series) for series in np.moveaxis(self.columns[name], -1, 0)]}

    def susceptibility(self, charge: np.ndarray, suffix: str = "") -> Results:
        """<Q^2>, with <Q> = 0 taken as known, and <Q^2>/V."""
        q2 = self.average.mean(charge**2)
        if q2.value is not None:
            q2 = q2.distrusted(why_frozen(charge, self.columns.get("walker")))
        if self.model["boundary"] == "open":
            return {f"q2{suffix}": q2}
        return {f"q2{suffix}": q2, f"chi{suffix}": q2.scaled(1 / math.prod(self.model["lattice"]))}


def _of_hmc(history: Columns) -> Results:
    results: Results = {"acceptance": mean(history["accepted"])} if "accepted" in history else {}
    if "dh" in history:
        with np.errstate(over="ignore"):  # a trajectory that diverged has the weight zero
            results["exp_minus_dh"] = mean(np.where(np.isnan(history["dh"]), 0, np.exp(-history["dh"])))
    return results


def _of_history(rows: _Rows) -> Results:
    results = rows.means("plaquette", "energy")
    if "polyakov" in rows.columns:
        results["polyakov_abs"] = rows.average.mean(np.abs(rows.columns["polyakov"]))
    if "q" in rows.columns:
        results |= rows.susceptibility(rows.columns["q"], "_uncooled")
    return results


def _of_su3(rows: _Rows, times: np.ndarray | None) -> Results:
    results = rows.means("rectangle")
    if times is None:
        return results
    energy = rows.columns["e_clover"]
    if rows.model["boundary"] == "open":  # the scales come from the middle third, away from the boundaries
        slices = rows.model["lattice"][-1]
        energy = rows.columns["e_clover_slices"][..., slices // 3 : slices - slices // 3].mean(axis=-1)
    results |= rows.along_flow("e_clover") | {
        name: flow_scale(name, times, energy, rows.average) for name in ("t0", "w0")
    }
    return results | (rows.susceptibility(rows.columns["q"][..., -1]) if times[-1] > 0 else {})


def _of_cpn(rows: _Rows, times: np.ndarray | None) -> Results:
    def correlation_length(g: np.ndarray) -> float:
        return float(np.sqrt(g[0] / g[1] - 1) / (2 * np.sin(np.pi / rows.model["lattice"][-1])))

    transforms = np.stack([rows.columns["chi_m"], rows.columns["g_lowest"]], axis=-1)
    results = rows.means("chi_m") | {"xi": rows.average.derived(correlation_length, transforms)}
    return results | rows.susceptibility(rows.columns["q"]) | ({} if times is None else rows.along_flow("e_flowed"))


def _rows(stream: StreamRecords, columns: Columns, stride: int) -> _Rows:
    average = (
        reweighting(columns["work"], stride) if "work" in columns else Averager(stride, walkers=columns.get("walker"))
    )
    return _Rows(columns, average, stream.configuration["model"])


def _of_target(stream: StreamRecords, history: Columns, discard: int) -> Results:
    results, measured = _of_history(_rows(stream, history, 1)), stream.measurements
    times = measured.pop("flow_times", None)
    if measured:
        measured = {name: values[measured["sample"] > discard] for name, values in measured.items()}
        rows = _rows(stream, measured, stream.configuration["measure"]["every"])
        results |= {} if times is None else {"flow_times": [Estimate(float(time)) for time in times]}
        results |= (_of_su3 if rows.model["kind"] == "su3" else _of_cpn)(rows, times)
    # If the smoothed charge is frozen, only dislocations move the uncooled one.
    smoothed = results.get("q2")
    frozen = smoothed.note if isinstance(smoothed, Estimate) and "frozen" in (smoothed.note or "") else None
    reason = why_prior_is_frozen(stream, discard) or frozen
    for name in ("q2", "chi", "q2_uncooled", "chi_uncooled"):
        if isinstance(estimate := results.get(name), Estimate):
            results[name] = estimate.distrusted(reason)
    return results


def _of_cost(stream: StreamRecords, chi: object, kept: int) -> Results:
    """The variance of chi times what its `kept` samples cost: the smaller, the better the method."""
    if not isinstance(chi, Estimate) or not chi.error:
        return {}
    config = StreamConfig.model_validate(
        {key: value for key, value in stream.configuration.items() if key in StreamConfig.model_fields}
    )
    sweeps = kept * config.members * config.scheme.updates_a_sample(config.model) * config.update.sweeps
    seconds = stream.seconds * kept / len(next(iter(stream.history.values())))
    return {
        "chi_variance_x_sweeps": Estimate(chi.error**2 * sweeps),
        "chi_variance_x_seconds": Estimate(chi.error**2 * seconds),
    }


def analyze_stream(stream: StreamRecords, discard: int = 0, others: Collection[StreamRecords] = ()) -> Results:
    """A quantity that is a list follows the flow times, the ladder or the protocol. `others` may be its partners."""
    history, rungs = {name: values[discard:] for name, values in stream.history.items()}, stream.table("rungs")
    if not history:
        return {}
    results = {} if stream.reversed else _of_target(stream, history, discard)
    results |= _of_hmc(history) | _of_cost(stream, results.get("chi"), len(next(iter(history.values()))))
    results |= decay_results(stream, discard)
    if rungs:
        ladder = rungs.pop("ladder")
        results |= ladder_results(
            {name: values[discard:] for name, values in rungs.items()}, history["round_trips"], ladder
        )
    if "work" in history:
        results |= work_results(history["work"], why_start_is_biased(stream, discard)) | two_way(
            stream, others, discard
        )
        results |= pressure(stream, others, discard)
    return results


def analyze(ensemble: Ensemble | Path | str, discard: int = 0) -> dict[str, Results]:
    """The results of each stream, without the first `discard` samples of its chains."""
    if discard < 0:
        raise InputError(f"--discard: must be 0 or more, not {discard}")
    ensemble = ensemble if isinstance(ensemble, Ensemble) else Ensemble(ensemble)
    streams = ensemble.streams
    results = {name: analyze_stream(stream, discard, streams.values()) for name, stream in streams.items()}
    return {name: found | gains(name, streams, results) for name, found in results.items()}
