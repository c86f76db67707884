"""Global sums of a density. They are exact before their last rounding, so their bits do not depend on the layout."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hpcmc.device import Array
from hpcmc.lattice.pieces import cells_of, regions

if TYPE_CHECKING:
    from hpcmc.lattice.lattice import Lattice, Sites

DENSITIES = 2  # components of the field in which kernels leave the terms of their sums
_LIMBS = 3  # see kernels/sums.cu
_TERMS_A_THREAD = 16


class Sums:
    """Kernels write their terms to `density`, whose ghosts stay zero. Summing is collective."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice, self._kernels = lattice, lattice.kernels("sums")
        self.density = lattice.field(DENSITIES)
        self._buffers: dict[tuple[int, int], Array] = {}

    def _partial(self, sums: int, terms: int) -> tuple[Array, int]:
        """Room for the threads' shares of so many sums, and the number of threads to a sum."""
        layout = self._lattice.layout
        parts = 1 if layout.block == 1 else min(1024, (terms // (_TERMS_A_THREAD * layout.block) + 1) * layout.block)
        if (sums, parts) not in self._buffers:
            shape = (layout.groups, sums, parts, DENSITIES, _LIMBS, layout.chain_lanes, layout.fold_lanes)
            self._buffers[sums, parts] = self._lattice.device.zeros(shape)
        return self._buffers[sums, parts], parts

    def _download(self, partial: Array, parts: int) -> np.ndarray:
        return self._lattice.device.download(partial.data.sum(axis=2) if parts > 1 else partial.data[:, :, 0])

    def _rounded(self, limbs: np.ndarray) -> np.ndarray:
        high, middle, low = self._lattice.ranks.sum(np.ascontiguousarray(limbs))
        return high + (middle + low)

    def over(self, sites: Sites) -> np.ndarray:
        """(DENSITIES, chains)"""
        partial, parts = self._partial(1, sites.count)
        self._kernels.sum_sites(parts, self._lattice.layout.groups, sites, self.density, sites.count, parts, partial)
        limbs = self._download(partial, parts)[:, 0].sum(axis=-1).transpose(2, 1, 0, 3).reshape(_LIMBS, DENSITIES, -1)
        return self._rounded(limbs[..., : self._lattice.chains])

    def over_slices(self) -> np.ndarray:
        """(DENSITIES, chains, time)"""
        layout = self._lattice.layout
        slices, stride = layout.piece[-1], layout.strides[-1]
        partial, parts = self._partial(slices, stride)
        first = layout.ghosts[-1] * stride
        self._kernels.sum_slices(
            slices * parts, layout.groups, self.density, layout.group_stride, first, stride, slices, parts, partial
        )
        limbs = layout.by_chain_and_time(self._download(partial, parts))
        return self._rounded(limbs.transpose(3, 2, 0, 1))

    def over_blocks(self, size: int) -> np.ndarray:
        """(DENSITIES, chains, t, ..., x) for hypercubes. Terms are rounded to 2^-44, so that they add exactly."""
        lattice, layout = self._lattice, self._lattice.layout
        shape = tuple(extent // size for extent in lattice.extents[::-1])
        density, sums = (
            lattice.device.download(self.density.array.data).ravel(),
            np.zeros((DENSITIES, lattice.chains, *shape)),
        )
        for region in regions(lattice.block):
            blocks = np.ravel_multi_index(tuple(x // size for x in np.ogrid[region]), shape).ravel()
            for k, chain in np.ndindex(sums.shape[:2]):
                terms = density[layout.addresses(cells_of(layout, chain, region).ravel(), DENSITIES) + k * layout.width]
                np.add.at(sums[k, chain].reshape(-1), blocks, np.rint(terms * 2.0**44) * 2.0**-44)
        return lattice.ranks.sum(sums)
