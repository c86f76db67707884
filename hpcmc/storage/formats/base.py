"""What all readers of fields share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from hpcmc.errors import InputError, InvalidFieldError
from hpcmc.lattice import Field
from hpcmc.lattice.pieces import Region
from hpcmc.models import Model
from hpcmc.models.base import Arrays
from hpcmc.models.su3 import SU3
from hpcmc.storage.files import reading_from
from hpcmc.storage.parallel import total_checksums


class FieldFile(ABC):
    """A file whose header has been read. Each rank reads its own block, piece by piece."""

    format: ClassVar[str]
    checksum_bits: ClassVar[int] = 64

    def __init__(self, path: Path) -> None:
        self.path = path
        self.extents: tuple[int, ...] = ()
        self.datasets: dict[str, tuple[int, ...]] = {"links": (4, 3, 3)}
        self.open_boundaries = False
        self.action: str | None = None
        self.labels: dict[str, float] = {}  # `work`, if the field has the weight exp(-work)
        self.checksums: dict[str, int] = {}  # those that the file states
        self.plaquette: tuple[float, float] | None = None  # the stated mean of Re tr / 3, and its precision

    @staticmethod
    @abstractmethod
    def recognises(head: bytes) -> bool:
        """Do these first 64 bytes belong to this format?"""

    @abstractmethod
    def read(self, region: Region) -> tuple[Arrays, dict[str, int]]:
        """A region's values, and its share of each checksum."""

    def damaged(self, symptom: str) -> InputError:
        return InputError(f"{self.path} is damaged: {symptom}")

    def expect_size(self, size: int, slack: int = 0) -> None:
        found = self.path.stat().st_size
        if not size <= found <= size + slack:
            symptom = "truncated" if found < size else "too long"
            raise self.damaged(
                f"it is {symptom}; a {list(self.extents)} field in {self.format} format takes {size} bytes, not {found}"
            )

    def expect(self, extents: tuple[int, ...], datasets: Mapping[str, tuple[int, ...]]) -> None:
        if self.extents != extents:
            raise InputError(f"{self.path} holds a lattice of {list(self.extents)}, not {list(extents)}")
        if self.datasets != datasets:
            raise InputError(f"{self.path} holds {self.datasets} on each site, but the model needs {datasets}")

    def load(self, model: Model) -> Field:
        """A field with this file's content in every chain, checked against all that the file states. Collective."""
        self.expect(model.lattice.extents, model.datasets)
        field, shares = model.new_field(), dict.fromkeys(self.checksums, 0)

        def read(chain: int, region: Region) -> Arrays:
            with reading_from(self.path):
                arrays, sums = self.read(region)
            for name in shares:
                shares[name] += sums[name] if chain == 0 else 0
            return arrays

        try:
            model.load(field, range(model.lattice.chains), read)
        except InvalidFieldError as error:
            raise self.damaged(str(error)) from error
        for name, total in total_checksums(model.lattice.ranks, shares).items():
            found, stated = total % 2**self.checksum_bits, self.checksums[name]
            if found != stated:
                raise self.damaged(f"the checksum of its {name} is {found:x}, but it states {stated:x}")
        if self.plaquette and isinstance(model, SU3):
            plaquette, (expected, precision) = self._unweighted_plaquette(model, field), self.plaquette
            if not abs(plaquette - expected) <= precision:
                raise self.damaged(f"its plaquette is {plaquette:.12f}, but its header states {expected:.12f}")
        return field

    def _unweighted_plaquette(self, model: SU3, field: Field) -> float:
        """As headers state it: a mean over 6V plaquettes, in which those across an open boundary count zero."""
        slices, volume = model.lattice.extents[-1], model.lattice.volume
        spatial, temporal = model.plaquette_deficits(field, model.couplings.but(defect=1))[:, 0]
        if self.open_boundaries:
            temporal[-1] = 3 * volume / slices
        return float(1 - np.sum(spatial / model.seam.sheets(slices) + temporal) / (6 * volume))
