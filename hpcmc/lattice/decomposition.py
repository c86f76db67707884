"""A lattice cut into equal blocks on a Cartesian grid of ranks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Extents = tuple[int, ...]  # x first, time last


def grids(extents: Sequence[int], ranks: int) -> Iterator[Extents]:
    """Every grid of `ranks` ranks that divides the extents."""
    if not extents:
        if ranks == 1:
            yield ()
        return
    for count in range(1, min(ranks, extents[0]) + 1):
        if ranks % count == 0 and extents[0] % count == 0:
            yield from ((count, *rest) for rest in grids(extents[1:], ranks // count))


def surface(extents: Sequence[int], grid: Sequence[int]) -> float:
    """Ghost sites, one deep and with corners, per site of a block."""
    return math.prod(1 + 2 * count / extent for extent, count in zip(extents, grid, strict=True) if count > 1) - 1


def best_grid(extents: Sequence[int], ranks: int) -> Extents | None:
    """The grid that communicates least; among equals, the one that cuts the fewest and the last axes."""
    return min(
        grids(extents, ranks),
        key=lambda grid: (round(surface(extents, grid), 9), sum(count > 1 for count in grid), grid),
        default=None,
    )


@dataclass(frozen=True)
class Decomposition:
    """The block of rank number `rank`. Ranks count along x first."""

    extents: Extents
    grid: Extents
    rank: int = 0

    @property
    def local(self) -> Extents:
        return tuple(extent // count for extent, count in zip(self.extents, self.grid, strict=True))

    @property
    def position(self) -> Extents:
        return tuple(self.rank // math.prod(self.grid[:axis]) % count for axis, count in enumerate(self.grid))

    @property
    def origin(self) -> Extents:
        return tuple(index * length for index, length in zip(self.position, self.local, strict=True))

    def neighbour(self, steps: Sequence[int]) -> int:
        """The rank so many blocks away along each axis."""
        return sum(
            (index + step) % count * math.prod(self.grid[:axis])
            for axis, (index, step, count) in enumerate(zip(self.position, steps, self.grid, strict=True))
        )
