"""openQCD's exported configurations.

Little-endian: the extents t, x, y, z; the mean of Re tr U over 6V plaquettes; then, for each odd site with z
fastest, the links U_mu(x) and U_mu(x - mu) for mu = t, x, y, z. Open boundaries have zeros for the last time links.
"""

import math
import struct
from pathlib import Path

import numpy as np

from hpcmc.lattice.pieces import Region, shape_of
from hpcmc.models.base import Arrays
from hpcmc.storage.formats.base import FieldFile

_HEADER = struct.Struct("<4id")


class OpenQcdFile(FieldFile):
    format = "openQCD"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as stream:
            t, x, y, z, trace = _HEADER.unpack(stream.read(_HEADER.size))
        self.extents, self.plaquette = (x, y, z, t), (trace / 3, 1e-10)
        self._shape = (t, x, y, z // 2, 4, 2, 3, 3)
        self.expect_size(_HEADER.size + 16 * math.prod(self._shape))
        self.open_boundaries = not self._stored()[0, 0, 0, 0, 0, 1].any()

    @staticmethod
    def recognises(head: bytes) -> bool:
        if len(head) < _HEADER.size:
            return False
        *extents, trace = _HEADER.unpack_from(head)
        return all(0 < extent < 1 << 16 and extent % 2 == 0 for extent in extents) and not abs(trace) > 3.001

    def _stored(self) -> np.ndarray:
        return np.memmap(self.path, "<c16", "r", _HEADER.size, self._shape)

    def read(self, region: Region) -> tuple[Arrays, dict[str, int]]:
        stored, site = self._stored(), np.mgrid[region][::-1]
        even = 1 - site.sum(axis=0) % 2
        links = np.empty((*shape_of(region), 4, 3, 3), complex)
        for mu in range(4):
            odd_end = site.copy()
            odd_end[mu] = (site[mu] + even) % self.extents[mu]
            x, y, z, t = odd_end
            links[..., mu, :, :] = stored[t, x, y, z // 2, (mu + 1) % 4, even]
        if self.open_boundaries and region[0].stop == self.extents[3]:
            absent = links[-1, ..., 3, :, :]
            absent[~absent.any(axis=(-2, -1))] = np.eye(3)
        return {"links": links}, {}
