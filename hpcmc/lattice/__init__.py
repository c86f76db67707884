"""Geometry, decomposition over ranks, fields, halos, global sums and random keys. It knows no physics."""

from hpcmc.lattice.colouring import Box, Colouring
from hpcmc.lattice.couplings import Couplings, Seam
from hpcmc.lattice.decomposition import Decomposition
from hpcmc.lattice.keys import Key
from hpcmc.lattice.lattice import Field, Lattice, Sweep
from hpcmc.lattice.layout import Part

__all__ = ["Box", "Colouring", "Couplings", "Decomposition", "Field", "Key", "Lattice", "Part", "Seam", "Sweep"]
