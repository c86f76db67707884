"""HDF5 files that carry their kind and format version, and that appear whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import numpy as np

from hpcmc.errors import DamagedFileError, HpcmcError, InputError

FORMAT_VERSION = 1
_METADATA_BYTES = 128 << 10


def _reason(error: Exception) -> str:
    """HDF5's messages bury the system's own."""
    return os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Names the file in any failure to write it."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        with suppress(OSError):
            unfinished(path).unlink()  # a full disk gets its space back
        raise HpcmcError(f"cannot write {path}: {_reason(error)}") from error


@contextmanager
def reading_from(path: Path) -> Iterator[None]:
    """Names the file in any failure to read it."""
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"cannot read {path}: {_reason(error)}") from error
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in (errno.EIO, errno.ESTALE):  # it may pass
            raise HpcmcError(f"cannot read {path}: {_reason(error)}") from error
        raise DamagedFileError(f"{path} is damaged: {_reason(error)}") from error


def unfinished(path: Path) -> Path:
    """Where `path` is written before it is published."""
    return path.with_name(f".{path.name}.tmp")


def guarded(text: str) -> np.bytes_:
    """ASCII text as an attribute that the metadata's checksum covers. HDF5 can hang on a damaged plain string."""
    return np.bytes_(text)


def create(path: Path, kind: str, size: int = 0) -> h5py.File:
    """A new file for about `size` bytes, in HDF5's 1.8 format, which checksums its metadata.

    HDF5 copes badly with a full disk, so room is checked first, and without a chunk cache a write fails at once.
    Its locks fail on some parallel file systems.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if shutil.disk_usage(path.parent).free < size + _METADATA_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    file = h5py.File(path, "w", libver=("v108", "v108"), locking=False, rdcc_nbytes=0)
    file.attrs.update(format=guarded(f"hpcmc {kind}"), format_version=FORMAT_VERSION)
    return file


@contextmanager
def open_to_read(path: Path) -> Iterator[h5py.File]:
    """Through a Python file, so that HDF5 takes no lock and does not mind how the caller has it open."""
    with path.open("rb") as stream, h5py.File(stream) as file:
        version = file.attrs.get("format_version", FORMAT_VERSION)
        if "hpcmc" in str(file.attrs.get("format")) and version > FORMAT_VERSION:
            raise HpcmcError(f"{path} has format version {version}, and this hpcmc reads {FORMAT_VERSION}: upgrade it")
        yield file


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(path: Path, keep_old_as: Path | None = None) -> None:
    """Puts `unfinished(path)` in its place, durably."""
    flush_to_disk(unfinished(path))
    if keep_old_as and path.exists():
        path.replace(keep_old_as)
    unfinished(path).replace(path)
    flush_to_disk(path.parent)


@contextmanager
def published(path: Path, kind: str, size: int = 0) -> Iterator[h5py.File]:
    """A file for one process to fill."""
    with writing_to(path):
        with create(unfinished(path), kind, size) as file:
            yield file
        publish(path)
