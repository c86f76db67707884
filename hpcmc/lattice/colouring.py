"""Colourings of the global lattice: sites of one colour can be updated at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Colouring:
    """The colour of a site is the sum over the axes of `labels[axis][coordinate]`, modulo `count`."""

    labels: tuple[tuple[int, ...], ...]
    count: int

    def of(self, coordinates: Sequence[np.ndarray]) -> np.ndarray:
        """The colours at global coordinates, which broadcast against each other."""
        terms = (
            np.array(labels, np.uint8)[x % len(labels)] for labels, x in zip(self.labels, coordinates, strict=True)
        )
        return np.asarray(sum(terms) % self.count)

    def repeats_after(self, axis: int, distance: int) -> bool:
        labels = self.labels[axis]
        return labels[distance:] + labels[:distance] == labels


def parity(extents: Sequence[int]) -> Colouring:
    """Nearest neighbours differ."""
    return Colouring(tuple(tuple(x % 2 for x in range(extent)) for extent in extents), 2)


def distance_two_labels(extent: int, period: int) -> tuple[int, ...]:
    """Labels round a ring that differ within a distance of two: runs of 0 1 2 and 0 1 2 3.

    They have the given `period`, 3 or 4, if the extent allows, and else repeat after half the ring if they can.
    """
    if extent % period == 0:
        return tuple(x % period for x in range(extent))
    if extent % 2 == 0 and extent // 2 not in (2, 5):
        return distance_two_labels(extent // 2, period) * 2
    fours = extent % 3
    return (0, 1, 2, 3) * fours + (0, 1, 2) * ((extent - 4 * fours) // 3)
