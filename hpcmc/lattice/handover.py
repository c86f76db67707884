"""Moves whole chains between two batches that are spread over the same ranks in different ways."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcmc.lattice.decomposition import Decomposition, Extents
from hpcmc.lattice.halo import Routes, joined
from hpcmc.lattice.layout import Layout
from hpcmc.lattice.pieces import Region, cells_of


@dataclass(frozen=True)
class Home:
    """Where a chain lives: on a `grid` of consecutive ranks from `first_rank`, as their chain number `slot`."""

    first_rank: int
    grid: Extents
    slot: int


def _overlaps(block: Decomposition, grid: Extents) -> Iterator[tuple[int, Region]]:
    """The ranks of another grid that share sites with a block, and those sites."""
    other = replace(block, grid=grid)
    per_axis = [
        [(index, slice(max(start, index * side), min(start + length, (index + 1) * side)))
         for index in range(start // side, (start + length - 1) // side + 1)]
        for start, length, side in zip(block.origin, block.local, other.local, strict=True)
    ]  # fmt: skip
    for choice in np.ndindex(*map(len, per_axis)):
        indices, cuts = zip(*(options[n] for options, n in zip(per_axis, choice, strict=True)), strict=True)
        yield int(np.ravel_multi_index(indices[::-1], grid[::-1])), cuts[::-1]


def side_of_handover(rank: int, layout: Layout, components: int, here: Sequence[Home], there: Sequence[Home]) -> Routes:
    """A rank's routes, for sending or for receiving, when chains that live `here` in `layout` also live `there`."""
    table = defaultdict(list)
    for own, other in zip(here, there, strict=True):
        if own.first_rank + layout.decomposition.rank == rank:
            for peer, region in _overlaps(layout.decomposition, other.grid):
                table[other.first_rank + peer].append(
                    layout.addresses(cells_of(layout, own.slot, region).ravel(), components)
                )
    return joined(table)
