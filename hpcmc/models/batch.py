"""A batch of chains that is shared out among groups of ranks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpcmc.lattice import Field
from hpcmc.lattice.decomposition import Extents
from hpcmc.lattice.halo import Courier, Transfer
from hpcmc.lattice.handover import Home, side_of_handover
from hpcmc.models.base import Model, Record
from hpcmc.ranks import Ranks

Build = Callable[[int, Ranks, Extents], Model]  # from the number of chains, their ranks and the grid


@dataclass(frozen=True)
class Spread:
    """`members` chains over `groups` groups of consecutive ranks, each of which is a `grid`."""

    members: int
    groups: int
    grid: Extents

    @property
    def ranks(self) -> int:
        return self.groups * math.prod(self.grid)

    def share(self, group: int) -> range:
        """A group's members: consecutive, and as evenly many as can be."""
        return range(self.members * group // self.groups, self.members * (group + 1) // self.groups)

    def home(self, member: int) -> Home:
        group = ((member + 1) * self.groups - 1) // self.members
        return Home(group * math.prod(self.grid), self.grid, member - self.share(group).start)


class Batch:
    """The members in `mine` are the chains of `model`, whose lattice spans this rank's group. Collective."""

    def __init__(self, spread: Spread, ranks: Ranks, build: Build) -> None:
        self.spread, self.members, self.ranks = spread, spread.members, ranks
        group, place = divmod(ranks.rank, math.prod(spread.grid))
        self.mine = spread.share(group)
        together, self.across = ranks.split(group), ranks.split(place)  # `across` has one rank of each group
        self.model = build(len(self.mine), together, spread.grid)

    def collect(self, record: Record) -> Record:
        """From values for this group's chains to values for all members. Collective."""
        if self.across.size == 1:
            return record
        records = self.across.all_gather(record)
        return {name: np.concatenate([each[name] for each in records]) for name in record}


class Selection:
    """Copies some members of `source` into a batch of their own on the same ranks, so that all help to measure them.

    Ranks beyond those that `spread` takes get nothing.
    """

    def __init__(self, source: Batch, spread: Spread, build: Build) -> None:
        self._source, self._spread, self._build = source, spread, build
        self._courier = Courier(source.model.lattice.device, source.ranks)

    @cached_property
    def _destination(self) -> tuple[Batch, Field] | None:
        takes_part = self._source.ranks.rank < self._spread.ranks
        ranks = self._source.ranks.split(takes_part)
        batch = Batch(self._spread, ranks, self._build) if takes_part else None
        return (batch, batch.model.cold()) if batch else None

    def __call__(self, field: Field, members: np.ndarray) -> tuple[Batch, Field] | None:
        """The batch whose chain n is `members[n]` of `field`. Collective over the source's ranks."""
        model, rank, destination = self._source.model, self._source.ranks.rank, self._destination
        homes = [
            (self._source.spread.home(member), self._spread.home(chain))
            for chain, member in enumerate(members.tolist())
        ]
        sends = side_of_handover(rank, model.lattice.layout, model.components, homes, sending=True)
        if destination is None:
            Transfer(self._courier, sends, {}, model.components)(field.array, field.array)
            return None
        lattice, copy = destination[0].model.lattice, destination[1]
        receives = side_of_handover(rank, lattice.layout, model.components, homes, sending=False)
        Transfer(self._courier, sends, receives, model.components)(field.array, copy.array)
        lattice.refresh_ghosts(copy, model.parts)
        return destination
