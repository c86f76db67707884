"""The gradient flow of any model."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hpcmc.lattice import Field
from hpcmc.models.base import Model, Record

# Lüscher's third-order scheme (arXiv:1006.4518, appendix C) with one register: the (keep, kick) of each stage.
_STAGES = ((0.0, 1 / 4), (-17 / 9, 8 / 9), (-1.0, 3 / 4))

MAX_STEP = 0.15  # beyond 0.157 the scheme amplifies the shortest waves of SU(3)


def flow(model: Model, field: Field, times: Sequence[float], step: float) -> Iterator[Field]:
    """Yields the field at each of the ascending `times`, which equal steps no longer than `step` hit exactly.

    `field` is left alone; what is yielded is the model's scratch. Collective.
    """
    now = 0.0
    for time in times:
        steps = math.ceil((time - now) / step - 1e-9)
        for stage in _STAGES * steps:
            moved, (keep, kick) = model.spare_beside(field), stage
            model.flow_stage(field, moved, keep, kick * (time - now) / steps, last=stage == _STAGES[-1])
            field = moved
        now = time
        yield field


def along_flow(
    model: Model, field: Field, times: Sequence[float], step: float, observe: Callable[[Field], Record]
) -> Record:
    """What `observe` returns at each time, with the shape (chains, times, ...). Collective."""
    rows = [observe(flowed) for flowed in flow(model, field, times, step)]
    return {name: np.stack([row[name] for row in rows], axis=1) for name in rows[0]}
