"""NERSC archive files: a text header, then the links in natural order, with two rows or three."""

import math
import re
import time
from decimal import Decimal
from pathlib import Path

import numpy as np

from hpcmc.errors import InputError
from hpcmc.lattice.decomposition import Extents
from hpcmc.storage.formats.base import LABELS
from hpcmc.storage.formats.checksums import NerscSum
from hpcmc.storage.formats.natural import Encoding, NaturalFile
from hpcmc.storage.formats.writing import NaturalWriter
from hpcmc.version import __version__

_DATATYPES = {2: "4D_SU3_GAUGE", 3: "4D_SU3_GAUGE_3x3"}
_ROWS = {name.upper(): rows for rows, name in _DATATYPES.items()} | {"4D_SU3_GAUGE_2X3": 2, "4D_SU3_GAUGE_3X2": 2}
_DIMENSIONS = [f"DIMENSION_{axis}" for axis in (1, 2, 3, 4)]
_LONGEST_HEADER = 1 << 16
_SLACK = 2  # a closing newline


class NerscFile(NaturalFile):
    format, checksum = "NERSC", NerscSum

    def __init__(self, path: Path, lattice: Extents | None = None) -> None:
        super().__init__(path)
        header = self._read_header()
        for key in _DIMENSIONS:
            if not re.fullmatch("[0-9]{1,18}", header.get(key, "")):
                raise self.damaged(f"its NERSC header lacks a number for {key}")
        self.extents = tuple(int(header[key]) for key in _DIMENSIONS)
        self.open_boundaries = header.get("BOUNDARY_4") == "OPEN"
        self.labels = {name: float(header[key]) for name in LABELS if (key := f"HPCMC_{name.upper()}") in header}
        encoding = self._encoding(header.get("DATATYPE"), header.get("FLOATING_POINT"))
        self.expect_size(self.offset + self.size_in(encoding), _SLACK)
        self.adopt([encoding, encoding.swapped()])  # a bare IEEE32 is big-endian to some codes, and little to others
        # Some writers put a zero for what they did not compute.
        if checksum := int(header.get("CHECKSUM", "0"), 16):
            self.checksums = {"links": checksum % 2**32}
        if plaquette := float(header.get("PLAQUETTE", "0")):
            if not abs(plaquette) < 1.001 or len(header["PLAQUETTE"]) > 100:
                raise self.damaged(f"its header states the plaquette {plaquette}")
            last_digit = 10.0 ** int(Decimal(header["PLAQUETTE"]).as_tuple().exponent)
            self.plaquette = plaquette, max(last_digit, encoding.plaquette_precision)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.lstrip().startswith(b"BEGIN_HEADER")

    def _read_header(self) -> dict[str, str]:
        with self.path.open("rb") as stream:
            text, end, rest = stream.read(_LONGEST_HEADER).partition(b"END_HEADER")
        if not end or b"\n" not in rest:
            raise self.damaged("its NERSC header has no END_HEADER line")
        self.offset = len(text) + len(end) + rest.index(b"\n") + 1
        pairs = (line.partition("=") for line in text.decode("latin-1").upper().splitlines())
        return {key.strip(): value.strip() for key, _, value in pairs if value.strip()}

    def _encoding(self, datatype: str | None, numbers: str | None) -> Encoding:
        """The file's size tells what the header leaves out."""
        match = re.fullmatch("IEEE(32|64)_?(BIG|LITTLE|)", numbers or "IEEE32")
        if not match or (datatype and datatype not in _ROWS):
            raise InputError(
                f"{self.path}: cannot read NERSC files with DATATYPE {datatype} and FLOATING_POINT {numbers}"
            )
        possible = [
            Encoding(precision, rows, match[2].lower() or "big")
            for precision in ([int(match[1])] if numbers else [32, 64])
            for rows in ([_ROWS[datatype]] if datatype else [2, 3])
        ]
        size = self.path.stat().st_size - self.offset
        return next((each for each in possible if size <= self.size_in(each) + _SLACK), possible[-1])


class NerscWriter(NaturalWriter):
    format, suffixes, checksum = "NERSC", (".nersc",), NerscSum
    choices = {"precision": (64, 32), "rows": (3, 2), "byte_order": ("big", "little")}  # noqa: RUF012
    _traces = 0.0

    def note(self, links: np.ndarray) -> None:
        self._traces += float(np.einsum("nii->", links.reshape(-1, 3, 3).real))

    def frame(self) -> tuple[bytes, bytes]:
        trace, now = sum(self.ranks.all_gather(self._traces)) / (12 * math.prod(self.extents)), time.gmtime()
        header = {
            "HDR_VERSION": "1.0",
            "DATATYPE": _DATATYPES[self.encoding.rows],
            "STORAGE_FORMAT": "1.0",
            **dict(zip(_DIMENSIONS, self.extents, strict=True)),
            "LINK_TRACE": f"{trace:.20f}"[:22],  # of one length, whatever its sign
            "PLAQUETTE": f"{self.plaquette:.16f}",
            **{f"BOUNDARY_{axis}": "PERIODIC" for axis in (1, 2, 3)},
            "BOUNDARY_4": "OPEN" if self.model.seam.open else "PERIODIC",
            "CHECKSUM": f"{self.total:08x}",
            "ENSEMBLE_ID": "hpcmc",
            "SEQUENCE_NUMBER": 0,
            "CREATOR": f"hpcmc {__version__}",
            "CREATION_DATE": time.asctime(now),
            **{f"HPCMC_{name.upper()}": float(value) for name, value in self.labels.items()},
            "FLOATING_POINT": f"IEEE{self.encoding.precision}{self.encoding.byte_order.upper()}",
        }
        lines = ["BEGIN_HEADER", *(f"{key} = {value}" for key, value in header.items()), "END_HEADER\n"]
        return "\n".join(lines).encode(), b""
