"""A rank's block in pieces small enough to pass through the host, in the order of files: time slowest."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from hpcmc.lattice.decomposition import Decomposition
from hpcmc.lattice.layout import Layout

Region = tuple[slice, ...]  # of the global lattice, time first

PIECE_SITES = 8192


def regions(block: Decomposition) -> Iterator[Region]:
    """Cuts a block into regions of at most `PIECE_SITES` sites. Every rank has equally many."""
    spans = [max(1, min(n, PIECE_SITES // math.prod(block.local[:axis]))) for axis, n in enumerate(block.local)]
    cuts = [
        [slice(start + x, start + min(x + span, length)) for x in range(0, length, span)]
        for start, length, span in zip(block.origin, block.local, spans, strict=True)
    ]
    return itertools.product(*cuts[::-1])


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(cut.stop - cut.start for cut in region)


def site_numbers(region: Region, shape: tuple[int, ...]) -> np.ndarray:
    """The positions of a region's sites in an array whose leading axes it cuts."""
    return np.asarray(np.ravel_multi_index(tuple(np.ogrid[region]), shape[: len(region)]))


def cells_of(layout: Layout, chain: int, region: Region) -> np.ndarray:
    local = [x - start for x, start in zip(np.ogrid[region][::-1], layout.decomposition.origin, strict=True)]
    return (layout.cells(local) + layout.chain_cells(chain)).astype(np.int32)
