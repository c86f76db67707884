"""What updates, schemes and files ask of a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from hpcmc.lattice import Couplings, Field, Key, Lattice, Part, Seam
from hpcmc.lattice.pieces import Region, regions, shape_of

Record = dict[str, np.ndarray]  # observables; the first axis counts chains
Arrays = Mapping[str, np.ndarray]  # a region of one chain's field as files hold it, by the name of the dataset


class Model(ABC):
    """A theory on a batch of lattices. Methods that take a field are collective over the lattice's ranks.

    The weight is exp(-S), and S vanishes on a constant field.
    """

    kind: ClassVar[str]
    components: int  # reals on a site of a field
    momentum_components: int
    parts: Sequence[Part]  # of a field, as halos carry them
    datasets: Mapping[str, tuple[int, ...]]  # the complex arrays that a file holds for each site

    def __init__(self, lattice: Lattice, beta: float, seam: Seam) -> None:
        self.lattice, self.seam = lattice, seam
        marks = seam.marks(lattice) if seam.weighted else None
        self.couplings = Couplings(lattice, marks, beta, 0.0 if seam.open else 1.0)
        """Those of the target distribution."""

    def new_field(self) -> Field:
        """A field of zeros, which is not yet a configuration."""
        return self.lattice.field(self.components)

    # Scratch, shared by all that integrate: nothing in it outlives a trajectory or a flow.

    @cached_property
    def spare_fields(self) -> tuple[Field, Field]:
        return self.new_field(), self.new_field()

    @cached_property
    def momenta(self) -> Field:
        return self.lattice.field(self.momentum_components)

    def spare_beside(self, field: Field) -> Field:
        """A scratch field that is not `field`."""
        first, second = self.spare_fields
        return second if field is first else first

    @abstractmethod
    def cold(self, key: Key) -> Field:
        """A field of least action."""

    @abstractmethod
    def hot(self, key: Key) -> Field:
        """A field from the distribution at beta = 0."""

    @abstractmethod
    def action(self, field: Field, couplings: Couplings) -> np.ndarray:
        """S for each chain."""

    @abstractmethod
    def heatbath(self, field: Field, couplings: Couplings, key: Key) -> None:
        """One sweep that draws every variable anew."""

    @abstractmethod
    def overrelax(self, field: Field, couplings: Couplings) -> None:
        """One sweep that keeps the action."""

    @abstractmethod
    def draw_momenta(self, field: Field, momenta: Field, key: Key) -> None:
        """Overwrites `momenta` with a draw from exp(-kinetic energy)."""

    @abstractmethod
    def kinetic_energy(self, momenta: Field) -> np.ndarray: ...

    @abstractmethod
    def kick_drift(
        self, field: Field, moved: Field, momenta: Field, couplings: Couplings, kick: float, drift: float
    ) -> None:
        """Pushes `momenta` with the force for a time `kick`, then puts `field` after a time `drift` into `moved`.

        `field` is left alone, and with `drift` zero so is `moved`.
        """

    @abstractmethod
    def observe(self, field: Field) -> Record:
        """The observables that are cheap enough for every sample."""

    @abstractmethod
    def export_region(self, field: Field, chain: int, region: Region) -> Arrays:
        """A region of this rank's block. Not collective."""

    @abstractmethod
    def import_region(self, field: Field, chain: int, region: Region, arrays: Arrays) -> None:
        """Overwrites a region of this rank's block, but no ghosts. Not collective.

        Raises `InvalidFieldError` if the values are not those of a configuration.
        """

    def load(self, field: Field, chains: Sequence[int], read: Callable[[int, Region], Arrays]) -> None:
        """Overwrites chains of `field` with what `read(chain, region)` returns."""
        with self.lattice.ranks.together():
            for chain in chains:
                for region in regions(self.lattice.block):
                    self.import_region(field, chain, region, read(chain, region))
        self.lattice.refresh_ghosts(field, self.parts)

    def from_arrays(self, **arrays: np.ndarray) -> Field:
        """A field from whole-lattice arrays of shape (chains, t, ..., x, ...), named as in files."""
        for name, site in self.datasets.items():
            shape = (self.lattice.chains, *self.lattice.extents[::-1], *site)
            if name not in arrays or arrays[name].shape != shape:
                raise ValueError(f"{name} must be an array of shape {shape}")
        field = self.new_field()
        self.load(field, range(self.lattice.chains), lambda c, region: {n: a[c][region] for n, a in arrays.items()})
        return field

    def to_arrays(self, field: Field) -> dict[str, np.ndarray]:
        """The inverse of `from_arrays`. Every rank gets the whole lattice, so this is for small ones."""
        lattice = self.lattice
        whole = tuple(slice(0, extent) for extent in lattice.extents[::-1])
        arrays = {n: np.zeros((lattice.chains, *shape_of(whole), *site), complex) for n, site in self.datasets.items()}
        for chain in range(lattice.chains):
            for region in regions(lattice.block):
                for name, values in self.export_region(field, chain, region).items():
                    arrays[name][chain][region] = values
        return {name: lattice.ranks.sum(values) for name, values in arrays.items()}
