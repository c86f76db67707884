"""The standard quantities of every stream of a run."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcmc.analysis.errors import Averager, Estimate, mean
from hpcmc.analysis.scales import flow_scale
from hpcmc.analysis.tempering import ladder_results
from hpcmc.analysis.topology import why_frozen
from hpcmc.errors import InputError
from hpcmc.storage.ensemble import Ensemble, StreamRecords
from hpcmc.storage.ledger import Columns

Results = dict[str, Estimate | list[Estimate]]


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


def analyze_stream(stream: StreamRecords, discard: int = 0) -> Results:
    """A quantity that is a list follows the flow times or the ladder."""
    model, measured, rungs = stream.configuration["model"], stream.measurements, stream.table("rungs")
    times, ladder = measured.pop("flow_times", None), rungs.pop("ladder", None)
    history = {name: values[discard:] for name, values in stream.history.items()}
    results = _of_history(_Rows(history, Averager(), model)) | _of_hmc(history)
    if measured:
        measured = {name: values[measured["sample"] > discard] for name, values in measured.items()}
        rows = _Rows(measured, Averager(stream.configuration["measure"]["every"]), model)
        results |= {} if times is None else {"flow_times": [Estimate(float(time)) for time in times]}
        results |= (_of_su3 if model["kind"] == "su3" else _of_cpn)(rows, times)
    cooled = results.get("q2")
    if isinstance(cooled, Estimate) and "frozen" in (cooled.note or ""):  # then only dislocations move the uncooled one
        results |= {
            n: e.distrusted(cooled.note) for n, e in results.items() if "uncooled" in n and isinstance(e, Estimate)
        }
    if rungs and ladder is not None:
        results |= ladder_results({name: values[discard:] for name, values in rungs.items()}, ladder)
    return results


def analyze(ensemble: Ensemble | Path | str, discard: int = 0) -> dict[str, Results]:
    """The results of each stream, without the first `discard` samples of its chains."""
    if discard < 0:
        raise InputError(f"--discard: must be 0 or more, not {discard}")
    ensemble = ensemble if isinstance(ensemble, Ensemble) else Ensemble(ensemble)
    return {name: analyze_stream(stream, discard) for name, stream in ensemble.streams.items()}
