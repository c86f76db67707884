"""Shares ranks out: first among streams, then among a stream's lattices, and last over each lattice."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from hpcmc.ensemble.config import StreamConfig
from hpcmc.errors import InputError
from hpcmc.lattice.decomposition import Extents, best_grid, surface

_HALO_COST = 0.3  # of a ghost site, in updated sites
_TURNS_PENALTY = 1.25  # streams take turns only if that is this much faster than running side by side


@dataclass(frozen=True)
class Shape:
    """`groups` groups of ranks, each a `grid`. `time` is relative to that on one rank."""

    groups: int
    grid: Extents
    time: float


@dataclass(frozen=True)
class Team:
    """Ranks that run some streams, one after the other."""

    ranks: range
    shapes: dict[str, Shape]


_best_grid = cache(best_grid)


@cache
def shapes(lattice: Extents, members: int, grid: Extents | None, most_ranks: int) -> dict[int, Shape]:
    """The fastest shape for each number of ranks that can hold `members` lattices."""
    sizes = [size for size in range(1, most_ranks + 1) if math.prod(lattice) % size == 0]
    best: dict[int, Shape] = {}
    for each in [grid] if grid else filter(None, (_best_grid(lattice, size) for size in sizes)):
        size, overhead = math.prod(each), 1 + _HALO_COST * surface(lattice, each)
        for groups in range(1, min(members, most_ranks // size) + 1):
            time = math.ceil(members / groups) / members / size * overhead
            if groups * size not in best or time < best[groups * size].time:
                best[groups * size] = Shape(groups, each, time)
    return best


def _partition(costs: Mapping[str, float], count: int) -> list[list[str]]:
    """The streams in `count` lists of nearly equal cost, each in the configuration's order."""
    lists: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(costs, key=costs.__getitem__, reverse=True):
        min(lists, key=lambda names: (sum(costs[each] for each in names), len(names))).append(name)
    order = list(costs).index
    return sorted((sorted(names, key=order) for names in lists), key=lambda names: order(names[0]))


def _allot(times: Sequence[Mapping[int, float]], ranks: int) -> list[int] | None:
    """A size for each team, from its table of times, such that they add up to `ranks` and the last ends soonest."""

    def totals(limit: float) -> list[int]:
        """Bit n of entry k: can the first k teams, none slower than `limit`, have n ranks in all?"""
        reachable = [1]
        for table in times:
            sums = 0
            for size, time in table.items():
                sums |= reachable[-1] << size if time <= limit else 0
            reachable.append(sums & (2 << ranks) - 1)
        return reachable

    limits = sorted({time for table in times for time in table.values()})
    index = bisect_left(limits, 1, key=lambda limit: totals(limit)[-1] >> ranks)
    if index == len(limits):
        return None
    sizes: list[int] = []
    for table, before in zip(times[::-1], totals(limits[index])[-2::-1], strict=True):
        left = ranks - sum(sizes)
        sizes.append(
            min(n for n, time in table.items() if time <= limits[index] and n <= left and before >> left - n & 1)
        )
    return sizes[::-1]


def try_to_place(streams: Mapping[str, StreamConfig], costs: Mapping[str, float], ranks: int) -> list[Team] | None:
    """Teams for the streams named in `costs` that leave no rank idle, if there are any."""
    options = {n: shapes(streams[n].model.lattice, streams[n].members, streams[n].grid, ranks) for n in costs}
    best, best_time = None, math.inf
    for count in range(min(len(costs), ranks), 0, -1):
        lists = _partition(costs, count)
        times = [
            {
                size: sum(costs[name] * options[name][size].time for name in names)
                for size in options[names[0]]
                if all(size in options[name] for name in names)
            }
            for names in lists
        ]
        sizes = _allot(times, ranks)
        if (
            sizes
            and (time := max(table[n] for table, n in zip(times, sizes, strict=True))) * _TURNS_PENALTY < best_time
        ):
            best_time, best = (
                time,
                [
                    Team(range(sum(sizes[:k]), sum(sizes[: k + 1])), {name: options[name][sizes[k]] for name in names})
                    for k, names in enumerate(lists)
                ],
            )
    return best


def place(streams: Mapping[str, StreamConfig], costs: Mapping[str, float], ranks: int) -> list[Team]:
    """Teams for the streams, which have `costs` of work left. Finished ones get ranks only if some would be over."""
    unfinished = {name: cost for name, cost in costs.items() if cost > 0}
    teams = try_to_place(streams, unfinished, ranks) or try_to_place(streams, costs, ranks)
    if teams:
        return teams
    fewer = next((n for n in range(ranks - 1, max(0, ranks - 64), -1) if try_to_place(streams, costs, n)), None)
    more = next((n for n in range(ranks + 1, ranks + 64) if try_to_place(streams, costs, n)), None)
    counts = " or ".join(str(count) for count in (fewer, more) if count)
    instead = f"run on {counts} ranks" if counts else "run on another number of ranks"
    for name, stream in streams.items():
        if stream.grid and ranks not in shapes(stream.model.lattice, stream.members, stream.grid, ranks):
            raise InputError(
                f"streams.{name}.grid: {list(stream.grid)} takes {math.prod(stream.grid)} ranks for each lattice, and "
                f"the job's {ranks} cannot be placed so; {instead}, or remove the key"
            )
    lattices = " or ".join(sorted({str(list(stream.model.lattice)) for stream in streams.values()}))
    raise InputError(
        f"model.lattice: {ranks} ranks cannot be placed, since no grid of them divides {lattices} and there are "
        f"too few chains to share out; {instead}, or raise `chains`"
    )
