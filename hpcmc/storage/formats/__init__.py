"""Files that hold one field. The format is recognised from the content."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from hpcmc.errors import InputError
from hpcmc.lattice.decomposition import Extents
from hpcmc.storage.files import reading_from
from hpcmc.storage.formats.base import FieldFile
from hpcmc.storage.formats.hdf5 import Hdf5File, save_field
from hpcmc.storage.formats.ildg import IldgFile
from hpcmc.storage.formats.milc import MilcFile
from hpcmc.storage.formats.nersc import NerscFile
from hpcmc.storage.formats.openqcd import OpenQcdFile

__all__ = ["FieldFile", "open_field", "save_field"]

_FORMATS = (Hdf5File, NerscFile, IldgFile, MilcFile, OpenQcdFile)  # openQCD has no signature, so it comes last


def _extents(lattice: Sequence[int] | str) -> Extents:
    if not isinstance(lattice, str):
        return tuple(lattice)
    if not re.fullmatch(r"[0-9]{1,9}([x,][0-9]{1,9})+", lattice):
        raise InputError(f"--lattice: {lattice!r} is not of the form XxYxZxT, such as 16x16x16x32")
    return tuple(map(int, re.split("[x,]", lattice)))


def open_field(path: Path | str, lattice: Sequence[int] | str | None = None) -> FieldFile:
    """Reads the header alone, and checks the file's size against it.

    `lattice`, as numbers or as "XxYxZxT", gives the extents of a file that states none. Any other must agree with it.
    """
    path, extents = Path(os.path.expanduser(path)), None if lattice is None else _extents(lattice)
    with reading_from(path):
        with path.open("rb") as stream:
            head = stream.read(64)
        for kind in _FORMATS:
            if kind.recognises(head):
                file = kind(path, extents)
                file.expect(extents or file.extents, file.datasets)
                return file
    raise InputError(f"{path} is in none of the known formats ({', '.join(kind.format for kind in _FORMATS)})")
