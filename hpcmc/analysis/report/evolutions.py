"""Plots of out-of-equilibrium evolutions."""

import numpy as np

from hpcmc.analysis.partners import evolves, process_of
from hpcmc.analysis.report.drawing import Plot, guide, panel
from hpcmc.analysis.report.stream import Stream
from hpcmc.storage.ensemble import StreamRecords


def _partner(stream: Stream) -> StreamRecords | None:
    """The stream with which Bennett's Delta F was found."""
    if stream.estimate("delta_f_bennett").value is None:
        return None
    opposed = (other for other in stream.others if evolves(other) and other.reversed != stream.records.reversed)
    return next((other for other in opposed if process_of(other) == process_of(stream.records)), None)


def work_distribution(stream: Stream) -> Plot | None:
    if not (own := stream.kept(stream.work)):
        return None
    ours, theirs = ("reverse", "forward") if stream.records.reversed else ("forward", "reverse")
    works, caption = {f"{ours}, W": own.values}, "Unweighted."
    if partner := _partner(stream):
        works[f"{theirs}, -W"] = -partner.history["work"][stream.discard :]
        caption = f"With stream {partner.directory.name}. By Crooks' relation the two cross at ΔF."
    figure, axes = panel("work", "density")
    for label, work in works.items():
        density, edges = np.histogram(work, int(np.clip(np.sqrt(work.size), 5, 50)), density=True)
        axes.stairs(density, edges, fill=True, alpha=0.55, label=label)
    guide(axes, x=stream.estimate("delta_f_bennett" if partner else "delta_f").value, label="ΔF")
    figure.legend(ncols=3, loc="outside upper right", columnspacing=1, handlelength=1.2, borderaxespad=0)
    return Plot("Work", caption, figure)


def pressure(stream: Stream) -> Plot | None:
    (values, errors), (temperatures, _) = stream.listed("pressure"), stream.listed("temperature")
    if not np.isfinite(values).any():
        return None
    physical = np.isfinite(temperatures).all()
    figure, axes = panel("T r₀" if physical else "β", "p/T⁴ - p₀/T₀⁴")
    axes.errorbar(temperatures if physical else stream.listed("pressure_beta")[0], values, errors, fmt="o-")
    caption = "Relative to the protocol's first β. The points share their evolutions, and so are correlated."
    return Plot("Pressure", caption + (" Some have no error." if np.isnan(errors).any() else ""), figure)
