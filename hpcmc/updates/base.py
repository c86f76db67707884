"""What a scheme asks of an update."""

from typing import Protocol

from hpcmc.lattice import Couplings, Field, Key
from hpcmc.models import Model, Record


class Update(Protocol):
    def __call__(self, model: Model, field: Field, couplings: Couplings, key: Key) -> Record:
        """Moves every chain of `field`, in place, and returns diagnostics. Collective."""

    def reversed(self) -> "Update":
        """The update that makes the same moves in the opposite order, and so is this one backwards in time."""

    def thermalizer(self, number: int) -> "Update":
        """What stands in for this update at step `number` of thermalisation."""
