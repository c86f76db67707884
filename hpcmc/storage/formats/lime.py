"""LIME, the container of ILDG and SciDAC files: typed records, each a header and data padded to 8 bytes."""

import struct
from pathlib import Path
from typing import NamedTuple

MAGIC = bytes.fromhex("456789ab")
BEGINS, ENDS = 0x8000, 0x4000  # flags of a message's first and last record

_HEADER = struct.Struct(">4sHHQ128s")  # magic, version, flags, length, type
_MOST_RECORDS = 1000
_LONGEST_TEXT = 1 << 14  # more of a record is not looked at


class Record(NamedTuple):
    type: str
    offset: int
    length: int
    text: str  # the beginning of its data


def read_records(path: Path) -> list[Record]:
    """Raises a ValueError that names the damage, if there is any."""
    records: list[Record] = []
    size, position = path.stat().st_size, 0
    with path.open("rb") as stream:
        while position < size:
            stream.seek(position)
            head, start = stream.read(_HEADER.size), position + _HEADER.size
            if start >= size and not head.strip(b"\0\r\n"):
                break
            if not MAGIC.startswith(head[:4]):
                raise ValueError(f"no LIME record begins at byte {position}")
            if start > size:
                raise ValueError("it is truncated within the header of a LIME record")
            *_, length, name = _HEADER.unpack(head)
            kind = name.partition(b"\0")[0].decode("latin-1").strip()
            if start + length > size:
                raise ValueError(f"it is truncated; its LIME record {kind!r} has {size - start} of {length} bytes")
            if len(records) == _MOST_RECORDS:
                raise ValueError(f"it has more than {_MOST_RECORDS} LIME records")
            records.append(Record(kind, start, length, stream.read(min(length, _LONGEST_TEXT)).decode("latin-1")))
            position = start + length + -length % 8
    return records


def record_header(kind: str, length: int, flags: int = 0) -> bytes:
    return _HEADER.pack(MAGIC, 1, flags, length, kind.encode())


def text_record(kind: str, text: str, flags: int = 0) -> bytes:
    data = text.encode()
    return record_header(kind, len(data), flags) + data + bytes(-len(data) % 8)
