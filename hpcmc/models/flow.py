"""The gradient flow of any model, by Lüscher's third-order scheme (arXiv:1006.4518, appendix C)."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from hpcmc.lattice import Field
from hpcmc.models.base import Model, Record

# The scheme with one register Z: each stage makes Z = keep Z + kick h velocity, and moves the field by Z.
STAGES = ((0.0, 1 / 4), (-17 / 9, 8 / 9), (-1.0, 3 / 4))


class Flow(Protocol):
    """A flow equation."""

    @property
    def model(self) -> Model: ...

    def stage(self, field: Field, moved: Field, number: int, h: float) -> None:
        """Stage `number` of a step of length `h`. Z lives in the model's momenta."""


def flow(equation: Flow, field: Field, times: Sequence[float], step: float) -> Iterator[Field]:
    """Yields the field at each of the ascending `times`, which equal steps no longer than `step` hit exactly.

    `field` is left alone; what is yielded is the model's scratch. Collective.
    """
    now = 0.0
    for time in times:
        steps = math.ceil((time - now) / step - 1e-9)
        for number in list(range(len(STAGES))) * steps:
            moved = equation.model.spare_beside(field)
            equation.stage(field, moved, number, (time - now) / steps)
            field = moved
        now = time
        yield field


def along(fields: Iterator[Field], observe: Callable[[Field], Record]) -> Record:
    """What `observe` returns for each field, with the shape (chains, times, ...). Collective."""
    rows = [observe(field) for field in fields]
    return {name: np.stack([row[name] for row in rows], axis=1) for name in rows[0]}
