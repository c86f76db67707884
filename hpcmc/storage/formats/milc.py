"""MILC's binary files, of version 5 and later.

In either byte order: a magic number, the extents x, y, z, t, 64 characters of date, the order of the sites, two
checksums, and the links in single precision.
"""

import struct
import time
from pathlib import Path

from hpcmc.errors import InputError
from hpcmc.lattice.decomposition import Extents
from hpcmc.storage.formats.checksums import MilcSums
from hpcmc.storage.formats.natural import Encoding, NaturalFile
from hpcmc.storage.formats.writing import NaturalWriter

_MAGIC, _NATURAL_ORDER = 20103, 0
_HEADERS = {"big": struct.Struct(">5i64si2I"), "little": struct.Struct("<5i64si2I")}
_BYTE_ORDERS = {_MAGIC.to_bytes(4, "big"): "big", _MAGIC.to_bytes(4, "little"): "little"}


class MilcFile(NaturalFile):
    format, checksum, offset = "MILC", MilcSums, _HEADERS["big"].size

    def __init__(self, path: Path, lattice: Extents | None = None) -> None:
        super().__init__(path)
        with path.open("rb") as stream:
            head = stream.read(self.offset)
        if len(head) < self.offset:
            raise self.damaged("it is truncated within its MILC header")
        encoding = Encoding(32, 3, _BYTE_ORDERS[head[:4]])
        _, *extents, _, order, sum29, sum31 = _HEADERS[encoding.byte_order].unpack(head)
        if order != _NATURAL_ORDER:
            raise InputError(
                f"{path}: cannot read MILC checkpoints, whose sites are in the order of their ranks; "
                "have MILC write it again with save_serial or save_parallel"
            )
        self.extents = tuple(extents)
        self.expect_size(self.offset + self.size_in(encoding))
        self.adopt([encoding])
        self.checksums = {"links": sum29 << 32 | sum31} if sum29 or sum31 else {}

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head[:4] in _BYTE_ORDERS


class MilcWriter(NaturalWriter):
    format, suffixes, checksum = "MILC", (".milc",), MilcSums
    choices = {"precision": (32,), "rows": (3,), "byte_order": ("little", "big")}  # noqa: RUF012
    holds_open_boundaries = holds_labels = False

    def frame(self) -> tuple[bytes, bytes]:
        header, date = _HEADERS[self.encoding.byte_order], time.asctime(time.gmtime()).encode()
        return header.pack(_MAGIC, *self.extents, date, _NATURAL_ORDER, *divmod(self.total, 2**32)), b""
