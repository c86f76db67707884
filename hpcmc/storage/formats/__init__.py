"""Files that hold one field. The format is recognised from the content."""

import os
from pathlib import Path

from hpcmc.errors import InputError
from hpcmc.storage.files import reading_from
from hpcmc.storage.formats.base import FieldFile
from hpcmc.storage.formats.hdf5 import Hdf5File, save_field
from hpcmc.storage.formats.nersc import NerscFile
from hpcmc.storage.formats.openqcd import OpenQcdFile

__all__ = ["FieldFile", "open_field", "save_field"]

_FORMATS: tuple[type[FieldFile], ...] = (Hdf5File, NerscFile, OpenQcdFile)


def open_field(path: Path | str) -> FieldFile:
    """Reads the header alone, and checks the file's size against it."""
    path = Path(os.path.expanduser(path))
    with reading_from(path):
        with path.open("rb") as stream:
            head = stream.read(64)
        for kind in _FORMATS:
            if kind.recognises(head):
                return kind(path)
    raise InputError(f"{path} is in none of the known formats ({', '.join(kind.format for kind in _FORMATS)})")
