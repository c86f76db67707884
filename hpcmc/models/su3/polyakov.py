"""The Polyakov loop."""

from functools import cached_property

import numpy as np

from hpcmc.device import Family, Mailbox
from hpcmc.lattice import Field, Lattice
from hpcmc.lattice.lattice import Sites

_UP, _DOWN = (0, 0, 0, 1), (0, 0, 0, -1)


class PolyakovLoop:
    """Hands partial lines from rank to rank along time, so that the order of products never changes."""

    def __init__(self, lattice: Lattice, kernels: Family) -> None:
        self._lattice, self._kernels = lattice, kernels

    @cached_property
    def _first_slice(self) -> Sites:
        return Sites(self._lattice, self._lattice.layout.site_lists(None, 0, reach=0, slices=1)[1])

    @cached_property
    def _lines(self) -> Mailbox:
        layout = self._lattice.layout
        return self._lattice.device.mailbox(12 * layout.groups * self._first_slice.count * layout.lanes)

    def __call__(self, field: Field) -> np.ndarray:
        """The spatial mean of tr / 3 for each chain. Collective."""
        lattice, sites, lines = self._lattice, self._first_slice, self._lines
        layout, block, size = lattice.layout, lattice.block, lines.array.data.size
        first, last = block.position[-1] == 0, block.position[-1] == block.grid[-1] - 1
        if not first:
            lines.seal()
            lines.await_sealed(0)
            lattice.ranks.comm.Recv(lines.for_mpi, block.neighbour(_DOWN))
            lines.deliver(size)
        self._kernels.extend_lines(
            sites.count, layout.groups, sites, field, layout.piece[-1], layout.strides[-1], layout.folds[-1],
            layout.fold_strides[-1], sites.count, first, lines.array, lattice.sums.density,
        )  # fmt: skip
        if not last:
            lines.seal()
            lines.await_sealed(size)
            lattice.ranks.comm.Send(lines.for_mpi, block.neighbour(_UP))
        real, imaginary = lattice.sums.over_slices()[..., -block.local[-1]]  # where the last rank left whole loops
        return np.asarray((real + 1j * imaginary) * (lattice.extents[-1] / lattice.volume))
