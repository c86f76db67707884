"""The energy along the gradient flow."""

import numpy as np

from hpcmc.analysis.report.drawing import Plot, guide, panel
from hpcmc.analysis.report.stream import Stream
from hpcmc.analysis.scales import LEVEL
from hpcmc.analysis.wording import with_error


def flow_curve(stream: Stream) -> Plot | None:
    """E times the power of t that leaves it no dimension."""
    gauge = "e_clover" in stream.results
    (times, _), (energy, errors) = stream.listed("flow_times"), stream.listed("e_clover" if gauge else "e_flowed")
    if not np.isfinite(energy).any():
        return None
    figure, axes = panel("flow time t", "t² ⟨E⟩" if gauge else "t ⟨E⟩")
    factor = times**2 if gauge else times
    axes.errorbar(times, factor * energy, factor * errors, fmt="o-")
    caption, t0 = "", stream.estimate("t0")
    if gauge:
        guide(axes, x=t0.value, y=LEVEL)
        caption = f"No t₀: {t0.note}." if t0.value is None else f"t₀ = {with_error(t0.value, t0.error)}."
        if stream.records.configuration["model"].get("boundary") == "open":
            caption += " The curve averages all slices, and t₀ comes from the middle third."
    return Plot("Gradient flow", caption, figure)
