"""A stream's records, row by row, in a form that survives a kill and that others can read meanwhile.

New rows form the *tail*, which each checkpoint holds. A tail that has grown large is sealed into a
numbered segment, which never changes again. A checkpoint says how many segments it commits.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from hpcmc.storage.files import guarded, open_to_read, published, reading_from

Columns = dict[str, np.ndarray]  # by paths such as `history/plaquette`; the first axis counts rows

SEGMENT_BYTES = 8 << 20
_LOOSE_ROWS = 1024  # small arrays are joined this often, to keep their overhead down


def segment_path(directory: Path, number: int) -> Path:
    return directory / "segments" / f"{number:06d}.h5"


def write_columns(group: h5py.Group, columns: Mapping[str, np.ndarray]) -> None:
    for name, values in columns.items():
        group.create_dataset(name, data=values, fletcher32=values.size > 0 and values.ndim > 0)


def datasets_in(group: h5py.Group) -> dict[str, h5py.Dataset]:
    """All datasets below a group, by their paths."""
    found: dict[str, h5py.Dataset] = {}
    group.visititems(lambda name, item: found.update({name: item}) if isinstance(item, h5py.Dataset) else None)
    return found


def read_columns(group: h5py.Group) -> Columns:
    return {name: dataset[...] for name, dataset in datasets_in(group).items()}


def read_segment(directory: Path, number: int) -> Columns:
    path = segment_path(directory, number)
    with reading_from(path), open_to_read(path) as file:
        return read_columns(file)


class Ledger:
    """Kept by the stream's leader alone. `attributes` describe the stream in each segment."""

    def __init__(self, directory: Path, attributes: Mapping[str, str], segments: int, tail: Columns) -> None:
        self._directory, self._attributes = directory, attributes
        self.segments = segments
        self._blocks = defaultdict(list, {name: [values] for name, values in tail.items()})
        self._bytes = sum(values.nbytes for values in tail.values())

    def append(self, tables: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        """Adds a row to each of the tables."""
        for table, record in tables.items():
            for name, row in record.items():
                blocks = self._blocks[f"{table}/{name}"]
                blocks.append(np.array(row)[None])
                self._bytes += blocks[-1].nbytes
                if len(blocks) > _LOOSE_ROWS:
                    blocks[:] = [np.concatenate(blocks)]
        if self._bytes > SEGMENT_BYTES:
            with published(segment_path(self._directory, self.segments), "segment", self._bytes) as file:
                file.attrs.update({name: guarded(text) for name, text in self._attributes.items()})
                write_columns(file, self.tail())
            self.segments, self._bytes = self.segments + 1, 0
            self._blocks.clear()

    def tail(self) -> Columns:
        return {name: np.concatenate(blocks) for name, blocks in self._blocks.items()}
