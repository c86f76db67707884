"""A batch of chains that is shared out among groups of ranks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hpcmc.models.base import Model, Record
from hpcmc.ranks import Ranks


def share_of(members: int, groups: int, group: int) -> range:
    """The members that a group holds: consecutive, and as evenly many as can be."""
    return range(members * group // groups, members * (group + 1) // groups)


@dataclass(frozen=True)
class Batch:
    """`members` chains on `ranks`. Those in `mine` are the chains of `model`, whose lattice spans this rank's group."""

    model: Model
    members: int
    mine: range
    ranks: Ranks
    across: Ranks  # one rank of each group

    @staticmethod
    def whole(model: Model) -> "Batch":
        """The batch of a single group."""
        return Batch(model, model.lattice.chains, range(model.lattice.chains), model.lattice.ranks, Ranks())

    @staticmethod
    def shared(members: int, ranks: Ranks, groups: int, build: Callable[[int, Ranks], Model]) -> "Batch":
        """Splits `ranks` into equal groups, each of which calls `build(chains, its ranks)`. Collective."""
        group, place = divmod(ranks.rank, ranks.size // groups)
        mine = share_of(members, groups, group)
        together, across = ranks.split(group), ranks.split(place)
        return Batch(build(len(mine), together), members, mine, ranks, across)

    def collect(self, record: Record) -> Record:
        """From values for this group's chains to values for all members. Collective."""
        if self.across.size == 1:
            return record
        records = self.across.all_gather(record)
        return {name: np.concatenate([each[name] for each in records]) for name in record}
