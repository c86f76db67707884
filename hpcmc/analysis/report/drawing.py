"""What all plots share: their look, their thinning, and their way into the page."""

import base64
import io
from contextlib import AbstractContextManager
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

GREY = "#6b7480"
POINTS = 600  # of one line
_WIDTH, _HEIGHT = 4.0, 2.6  # inches
_STYLE = {
    "axes.prop_cycle": cycler(color=["#1f6fb2", "#d9642a", "#2a9470", "#8a5fb0"]),
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hpcmc",  # the same data give the same page
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Plot:
    """Users' text belongs in the caption, which the page escapes, and never in the figure."""

    title: str
    caption: str
    figure: Figure

    @property
    def wide(self) -> bool:
        return self.figure.get_figwidth() > _WIDTH

    def address(self) -> str:
        """A data URL of the figure as SVG."""
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def styled() -> AbstractContextManager[None]:
    """Plots are drawn and saved within this, so that the user's matplotlibrc neither counts nor changes."""
    return matplotlib.style.context(["default", _STYLE])


def panel(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, _HEIGHT), layout="constrained")
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def strips(x: str, labels: list[str]) -> tuple[Figure, list[Axes]]:
    """Wide panels above each other, on one x axis."""
    figure = Figure((2 * _WIDTH, _HEIGHT), layout="constrained")
    axes = list(figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0])
    for each, label in zip(axes, labels, strict=True):
        each.set(ylabel=label, xmargin=0)
    axes[-1].set_xlabel(x)
    figure.align_ylabels()
    return figure, axes


def guide(axes: Axes, *, x: float | None = None, y: float | None = None, label: str | None = None) -> None:
    """A dashed line at x or at y, if there is one."""
    for draw, place in ((axes.axvline, x), (axes.axhline, y)):
        if place is not None:
            draw(place, color=GREY, linewidth=0.8, linestyle="--", label=label)


def thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bounded number of a line's own points: the lowest and highest of each stretch, so that no spike is lost."""
    if len(y) <= POINTS:
        return x, y
    stretches = np.array_split(np.arange(len(y)), POINTS // 2)
    chosen = np.unique([0, len(y) - 1, *(rows[pick(y[rows])] for rows in stretches for pick in (np.argmin, np.argmax))])
    return x[chosen], y[chosen]
