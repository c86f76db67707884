"""What the driver asks of a scheme."""

from typing import Protocol

import numpy as np

from hpcmc.lattice import Field
from hpcmc.models import Batch, Record

Tables = dict[str, Record]  # one row for each of the named tables of the output, such as `history`


class Scheme(Protocol):
    """`fields` and `state` are all that a checkpoint needs to hold. Every method is collective over the batch."""

    batch: Batch
    fields: dict[str, Field]
    state: dict[str, np.ndarray]

    def thermalize(self, number: int) -> None:
        """Step `number` of thermalisation, counted from 0."""

    def sample(self, number: int) -> Tables:
        """Makes sample `number`, counted from 1, and returns what it saw of every chain."""

    def target(self) -> tuple[Batch, Field]:
        """The fields of the last sample at the target's couplings, one for each chain."""
