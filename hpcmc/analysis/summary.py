"""The standard quantities of every stream of a run."""

import math
from pathlib import Path

import numpy as np

from hpcmc.analysis.errors import Estimate, mean
from hpcmc.analysis.scales import flow_scale
from hpcmc.analysis.topology import charge_squared, scaled
from hpcmc.errors import InputError
from hpcmc.storage.ensemble import Ensemble, StreamRecords
from hpcmc.storage.ledger import Columns

Results = dict[str, Estimate | list[Estimate]]


def _from_history(history: Columns) -> Results:
    results: Results = {"plaquette": mean(history["plaquette"])} if history else {}
    if "polyakov" in history:
        results["polyakov_abs"] = mean(np.abs(history["polyakov"]))
    if "dh" in history:
        results["acceptance"] = mean(history["accepted"])
        with np.errstate(over="ignore"):  # a trajectory that diverged has the weight zero
            results["exp_minus_dh"] = mean(np.where(np.isnan(history["dh"]), 0, np.exp(-history["dh"])))
    return results


def _from_flow(measured: Columns, times: np.ndarray, model: dict[str, object], volume: int, stride: int) -> Results:
    energy = measured["e_clover"]
    results: Results = {
        "flow_times": [Estimate(float(time)) for time in times],
        "e_clover": [mean(energy[..., index], stride) for index in range(len(times))],
    }
    if model["boundary"] == "open":  # the scales come from the middle third, away from the boundaries
        slices = measured["e_clover_slices"].shape[-1]
        energy = measured["e_clover_slices"][..., slices // 3 : slices - slices // 3].mean(axis=-1)
    results |= {name: flow_scale(name, times, energy, stride) for name in ("t0", "w0")}
    if times[-1] > 0:
        results["q2"] = q2 = charge_squared(measured["q"][..., -1], stride)
        if model["boundary"] == "periodic":
            results["chi"] = scaled(q2, 1 / volume)
    return results


def analyze_stream(stream: StreamRecords, discard: int = 0) -> Results:
    """A quantity that is a list follows the flow times."""
    results = _from_history({name: values[discard:] for name, values in stream.history.items()})
    measured, model = stream.measurements, stream.configuration["model"]
    times = measured.pop("flow_times", None)
    if measured:
        measured = {name: values[measured["sample"] > discard] for name, values in measured.items()}
        stride = stream.configuration["measure"]["every"]
        results["rectangle"] = mean(measured["rectangle"], stride)
        if times is not None:
            results |= _from_flow(measured, times, model, math.prod(model["lattice"]), stride)
    return results


def analyze(ensemble: Ensemble | Path | str, discard: int = 0) -> dict[str, Results]:
    """The results of each stream, without the first `discard` samples of its chains."""
    if discard < 0:
        raise InputError(f"--discard: must be 0 or more, not {discard}")
    ensemble = ensemble if isinstance(ensemble, Ensemble) else Ensemble(ensemble)
    return {name: analyze_stream(stream, discard) for name, stream in ensemble.streams.items()}
