"""A rank's block in pieces small enough to pass through the host, in the order of files: time slowest."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from hpcmc.lattice.decomposition import Decomposition
from hpcmc.lattice.layout import Layout

Region = tuple[slice, ...]  # of the global lattice, time first

PIECE_SITES = 8192


def regions(block: Decomposition, order: Sequence[int] | None = None) -> Iterator[Region]:
    """Cuts a block into regions of at most `PIECE_SITES` sites. Every rank has equally many.

    `order` lists the axes from the fastest in the file to the slowest, if that is not x first.
    """
    cuts, room = {}, PIECE_SITES
    for axis in order or range(len(block.local)):
        start, length, span = block.origin[axis], block.local[axis], max(1, room)
        cuts[axis] = [slice(start + x, start + min(x + span, length)) for x in range(0, length, span)]
        room //= length
    return itertools.product(*(cuts[axis] for axis in sorted(cuts, reverse=True)))


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(cut.stop - cut.start for cut in region)


def site_numbers(region: Region, shape: tuple[int, ...]) -> np.ndarray:
    """The positions of a region's sites in an array whose leading axes it cuts."""
    return np.asarray(np.ravel_multi_index(tuple(np.ogrid[region]), shape[: len(region)]))


def runs(numbers: np.ndarray) -> Iterator[tuple[int, slice]]:
    """The stretches of consecutive site numbers: the first of each, and where it lies in `numbers`."""
    edges = [0, *(np.flatnonzero(np.diff(numbers) != 1) + 1).tolist(), len(numbers)]
    return ((int(numbers[start]), slice(start, stop)) for start, stop in itertools.pairwise(edges) if stop)


def cells_of(layout: Layout, chain: int, region: Region) -> np.ndarray:
    local = [x - start for x, start in zip(np.ogrid[region][::-1], layout.decomposition.origin, strict=True)]
    return (layout.cells(local) + layout.chain_cells(chain)).astype(np.int32)
