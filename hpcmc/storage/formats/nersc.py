"""NERSC archive files: a text header, then [t][z][y][x][direction][row][column], with two rows or three."""

import math
from decimal import Decimal
from pathlib import Path

import numpy as np

from hpcmc.errors import InputError
from hpcmc.lattice.pieces import Region
from hpcmc.models.base import Arrays
from hpcmc.storage.formats.base import FieldFile

_ROWS = {"4D_SU3_GAUGE": 2, "4D_SU3_GAUGE_3X3": 3}
_NUMBERS = {
    "IEEE32": ">c8",
    "IEEE32BIG": ">c8",
    "IEEE32LITTLE": "<c8",
    "IEEE64": ">c16",
    "IEEE64BIG": ">c16",
    "IEEE64LITTLE": "<c16",
}
_LONGEST_HEADER = 1 << 16


class NerscFile(FieldFile):
    format = "NERSC"
    checksum_bits = 32

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as stream:
            head = stream.read(_LONGEST_HEADER)
        text, end, rest = head.partition(b"END_HEADER")
        if not end or b"\n" not in rest:
            raise self.damaged("its NERSC header has no END_HEADER line")
        self._offset = len(text) + len(end) + rest.index(b"\n") + 1
        pairs = (line.partition("=") for line in text.decode("latin-1").upper().splitlines())
        header = {key.strip(): value.strip() for key, _, value in pairs if value.strip()}
        for key in ("DATATYPE", *(f"DIMENSION_{axis}" for axis in (1, 2, 3, 4))):
            if key not in header:
                raise self.damaged(f"its NERSC header lacks {key}")
        datatype, numbers = header["DATATYPE"], header.get("FLOATING_POINT", "IEEE32BIG")
        if datatype not in _ROWS or numbers not in _NUMBERS:
            raise InputError(f"{path}: cannot read NERSC files with DATATYPE {datatype} and FLOATING_POINT {numbers}")
        self.extents = tuple(int(header[f"DIMENSION_{axis}"]) for axis in (1, 2, 3, 4))
        self._dtype, self._shape = np.dtype(_NUMBERS[numbers]), (*self.extents[::-1], 4, _ROWS[datatype], 3)
        self.expect_size(self._offset + math.prod(self._shape) * self._dtype.itemsize, slack=2)  # a closing newline
        # Some writers put a zero for what they did not compute.
        if checksum := int(header.get("CHECKSUM", "0"), 16):
            self.checksums = {"links": checksum}
        if plaquette := float(header.get("PLAQUETTE", "0")):
            last_digit = 10.0 ** int(Decimal(header["PLAQUETTE"]).as_tuple().exponent)
            self.plaquette = plaquette, max(last_digit, 1e-6 if self._dtype.itemsize == 8 else 1e-7)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.lstrip().startswith(b"BEGIN_HEADER")

    def read(self, region: Region) -> tuple[Arrays, dict[str, int]]:
        stored = np.array(np.memmap(self.path, self._dtype, "r", self._offset, self._shape)[region])
        words = stored.view(np.dtype(np.uint32).newbyteorder(self._dtype.byteorder))
        links = stored.astype(complex)
        if links.shape[-2] == 2:
            third = np.cross(links[..., 0, :], links[..., 1, :]).conj()
            links = np.concatenate([links, third[..., None, :]], axis=-2)
        return {"links": links}, {"links": int(words.sum(dtype=np.uint32))}
