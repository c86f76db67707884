"""ILDG and SciDAC files: LIME records of XML round one with the links, big-endian and in natural order.

The XML of real files is often not well formed, so elements are searched for and not parsed.
"""

import math
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcmc.errors import InputError
from hpcmc.lattice.decomposition import Extents
from hpcmc.storage.formats.base import LABELS
from hpcmc.storage.formats.checksums import ScidacSums
from hpcmc.storage.formats.lime import BEGINS, ENDS, MAGIC, Record, read_records, record_header, text_record
from hpcmc.storage.formats.natural import Encoding, NaturalFile
from hpcmc.storage.formats.writing import NaturalWriter
from hpcmc.version import __version__

_BINARY = ("ildg-binary-data", "scidac-binary-data")
_AXES = ("lx", "ly", "lz", "lt")
_NAMESPACE = (
    ' xmlns="http://www.lqcd.org/ildg" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    ' xsi:schemaLocation="http://www.lqcd.org/ildg http://www.lqcd.org/ildg/filefmt.xsd"'
)


def _element(text: str, name: str) -> str:
    """The content of the first element of this name, or nothing."""
    match = re.search(rf"<(\w{{1,32}}:)?{name}(\s[^<>]*)?>", text)
    return re.split(rf"</(?:\w{{1,32}}:)?{name}\s*>", text[match.end() :])[0].strip() if match else ""


def _xml(root: str, elements: Mapping[str, object], attributes: str = "") -> str:
    content = "".join(f"<{name}>{value}</{name}>" for name, value in elements.items())
    return f'<?xml version="1.0" encoding="UTF-8"?><{root}{attributes}>{content}</{root}>'


def _describing(records: Sequence[Record], links: Record) -> dict[str, str]:
    """The text of each type of record: the last before `links`, or else the first before the next binary data."""
    at = records.index(links)
    end = next((n for n in range(at + 1, len(records)) if records[n].type in _BINARY), len(records))
    before = [record for record in records[:at] if record.type != "scidac-checksum"]  # which follows its data
    return {record.type: record.text for record in [*records[end - 1 : at : -1], *before]}


class IldgFile(NaturalFile):
    """Of several fields in one file, the first is read."""

    format, checksum = "ILDG", ScidacSums

    def __init__(self, path: Path, lattice: Extents | None = None) -> None:
        super().__init__(path)
        records = read_records(path)
        links = next((record for kind in _BINARY for record in records if record.type == kind), None)
        if links is None:
            raise self.damaged(f"it is truncated or holds no field; it has no LIME record {' or '.join(_BINARY)}")
        texts, self.offset = _describing(records, links), links.offset
        description = texts.get("ildg-format", "")
        if "scidac-sitelist" in texts:
            raise InputError(f"{path} is one volume of a partitioned SciDAC file: join the volumes into a single file")
        if (kind := _element(description, "field")) and not kind.lower().startswith("su3gauge"):
            raise InputError(f"{path} holds an ILDG field of the kind {kind[:40]!r}, not su3gauge")
        stated = self._stated_extents(texts)
        self.extents = stated or lattice or ()
        if not self.extents:
            raise InputError(f"{path} does not state its extents: give them with --lattice XxYxZxT")
        # The length tells the precision, which some files omit or misstate.
        rows = 2 if _element(description, "rows") == "2" else 3
        possible = [Encoding(precision, rows, order) for order in ("big", "little") for precision in (64, 32)]
        possible = [each for each in possible if self.size_in(each) == links.length]
        fits = bool(possible) and len(self.extents) == 4 and min(self.extents) > 0
        if not fits or not (stated or any(map(self.makes_sense, possible))):
            mismatch = f"its {links.length} bytes of data are not the SU(3) links of a {list(self.extents)} lattice"
            raise self.damaged(mismatch) if stated else InputError(f"{path} does not fit the extents given: {mismatch}")
        self._read_notes(_element(texts.get("scidac-record-xml", ""), "hpcmc"))
        self.adopt(possible)
        suma, sumb = (int(_element(texts.get("scidac-checksum", ""), name) or "0", 16) for name in ("suma", "sumb"))
        self.checksums = {"links": suma << 32 | sumb} if suma or sumb else {}

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(MAGIC)

    def _stated_extents(self, texts: Mapping[str, str]) -> Extents:
        for text in (
            " ".join(_element(texts.get("ildg-format", ""), name) for name in _AXES),
            _element(texts.get("scidac-private-file-xml", ""), "dims"),
            _element(texts.get("grid-format", ""), "dimension"),
        ):
            if numbers := re.findall("-?[0-9]{1,18}", text)[:8]:
                return tuple(map(int, numbers))
        return ()

    def _read_notes(self, notes: str) -> None:
        self.open_boundaries = _element(notes, "boundary") == "open"
        self.labels = {name: float(value) for name in LABELS if (value := _element(notes, name))}


class IldgWriter(NaturalWriter):
    """With the records that QIO writes, so that SciDAC readers take the file too."""

    format, suffixes, checksum = "ILDG", (".ildg", ".lime", ".scidac"), ScidacSums
    choices = {"precision": (64, 32), "rows": (3,), "byte_order": ("big",)}  # noqa: RUF012

    def frame(self) -> tuple[bytes, bytes]:
        bits, letter = self.encoding.precision, "F" if self.encoding.precision == 32 else "D"
        file = {"version": "1.1", "spacetime": 4, "dims": " ".join(map(str, self.extents)), "volfmt": 0}
        record = {
            "version": "1.1",
            "date": f"{time.asctime(time.gmtime())} UTC",
            "recordtype": 0,
            "datatype": f"QDP_{letter}3_ColorMatrix",
            "precision": letter,
            "colors": 3,
            "spins": 1,
            "typesize": self.encoding.site_bytes // 4,
            "datacount": 4,
        }
        notes = {"boundary": "open" if self.model.seam.open else "periodic", **self.labels}
        ildg = {"version": "1.0", "field": "su3gauge", "precision": bits, **dict(zip(_AXES, self.extents, strict=True))}
        sums = {"version": "1.0", "suma": f"{self.total >> 32:x}", "sumb": f"{self.total % 2**32:x}"}
        head = [
            text_record("scidac-private-file-xml", _xml("scidacFile", file), BEGINS),
            text_record("scidac-file-xml", _xml("hpcmc", {"version": __version__}), ENDS),
            text_record("scidac-private-record-xml", _xml("scidacRecord", record), BEGINS),
            text_record("scidac-record-xml", _xml("hpcmc", notes)),
            text_record("ildg-format", _xml("ildgFormat", ildg, _NAMESPACE)),
            text_record("ildg-data-lfn", "lfn://"),
            record_header(_BINARY[0], math.prod(self.extents) * self.encoding.site_bytes),
        ]
        return b"".join(head), text_record("scidac-checksum", _xml("scidacChecksum", sums), ENDS)
