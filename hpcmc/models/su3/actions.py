"""The gauge actions, and the colourings that let their links be updated in parallel."""

import math
from collections.abc import Sequence

from hpcmc.lattice.colouring import Colouring, distance_two_labels, parity

# c1 of S = beta sum [c0 (1 - Re tr plaquette / 3) + c1 (1 - Re tr rectangle / 3)], with c0 = 1 - 8 c1.
RECTANGLE_COEFFICIENTS = {"wilson": 0.0, "symanzik": -1 / 12, "iwasaki": -0.331, "dbw2": -1.4088}


def link_colouring(extents: Sequence[int], mu: int, rectangles: bool) -> Colouring:
    """A colouring in which no two links along `mu` of one colour share a loop.

    A rectangle joins links that are mu, nu, 2 nu or mu +- nu apart. Four colours part them if the other
    extents are multiples of four, and eight always do.
    """
    if not rectangles:
        return parity(extents)
    count = 4 if all(extent % 4 == 0 for axis, extent in enumerate(extents) if axis != mu) else 8
    labels = [distance_two_labels(extent, period=4) for extent in extents]
    labels[mu] = (0, count // 2) * (extents[mu] // 2)
    return Colouring(tuple(labels), count)


def spacing_in_r0(action: str, beta: float) -> float | None:
    """a / r0 from Necco and Sommer's fit (hep-lat/0108008), where it holds."""
    x = beta - 6
    fitted = action == "wilson" and 5.7 <= round(beta, 9) <= 6.92
    return math.exp(-1.6804 - 1.7331 * x + 0.7849 * x**2 - 0.4428 * x**3) if fitted else None
