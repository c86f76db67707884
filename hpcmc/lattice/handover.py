"""Moves whole chains: to a batch that is spread over the same ranks in another way, or by a translation."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmc.lattice.decomposition import Extents
from hpcmc.lattice.halo import Routes, joined
from hpcmc.lattice.layout import Layout


@dataclass(frozen=True)
class Home:
    """Where a chain lives: on a `grid` of consecutive ranks from `first_rank`, as their chain number `slot`."""

    first_rank: int
    grid: Extents
    slot: int


def _runs(layout: Layout, axis: int, ranks: int, shift: int, sending: bool) -> list[tuple[int, np.ndarray]]:
    """A block's coordinates along an axis, by the position of their peer in its grid and in the sender's order."""
    block = layout.decomposition
    own = np.arange(block.local[axis])
    theirs = (own + block.origin[axis] + (shift if sending else -shift)) % block.extents[axis]
    order = own if sending else np.argsort(theirs)
    peers = theirs[order] // (block.extents[axis] // ranks)
    return [(peer, order[peers == peer]) for peer in sorted(set(peers.tolist()))]


def side_of_handover(
    rank: int,
    layout: Layout,
    components: int,
    homes: Sequence[tuple[Home, Home]],
    sending: bool,
    shift: Sequence[int] | None = None,
) -> Routes:
    """A rank's routes for sending or receiving, when chains go from one home to another and sites move by `shift`."""
    table = defaultdict(list)
    for own, other in homes if sending else [pair[::-1] for pair in homes]:
        if own.first_rank + layout.decomposition.rank != rank:
            continue
        runs = (_runs(layout, axis, other.grid[axis], shift[axis] if shift else 0, sending) for axis in layout.axes)
        for choice in itertools.product(*runs):
            position, coordinates = zip(*choice[::-1], strict=True)
            cells = layout.cells(np.ix_(*coordinates)[::-1]).ravel() + layout.chain_cells(own.slot)
            peer = other.first_rank + int(np.ravel_multi_index(position, other.grid[::-1]))
            table[peer].append(layout.addresses(cells, components))
    return joined(table)
