"""A run's directory, for readers: its streams' records, and `ensemble.h5`, which is derived from them."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hpcmc.errors import InputError
from hpcmc.storage.checkpoint import Progress, checkpoints_in, latest_progress
from hpcmc.storage.files import open_to_read, published, reading_from
from hpcmc.storage.ledger import Columns, read_columns, read_segment

ENSEMBLE = "ensemble.h5"


def field_path(stream_directory: Path, chain: int, sample: int) -> Path:
    return stream_directory / "fields" / f"{chain}_{sample}.h5"


@dataclass(frozen=True)
class StreamRecords:
    """What one stream has committed. Arrays have the shape (rows, chains, ...)."""

    directory: Path
    configuration: dict[str, Any]
    seconds: float
    columns: Columns

    def table(self, name: str) -> Columns:
        prefix = f"{name}/"
        return {path.removeprefix(prefix): values for path, values in self.columns.items() if path.startswith(prefix)}

    @property
    def history(self) -> Columns:
        return self.table("history")

    @property
    def measurements(self) -> Columns:
        return self.table("measurements")

    def field_path(self, chain: int, sample: int) -> Path:
        return field_path(self.directory, chain, sample)


def checkpointed_streams(directory: Path) -> list[str]:
    return sorted(path.name for path in directory.iterdir() if path.is_dir() and checkpoints_in(path))


def published_streams(directory: Path) -> list[str]:
    path = directory / ENSEMBLE
    if not path.exists():
        return []
    with reading_from(path), open_to_read(path) as file:
        return list(file["streams"])


def _blocks(directory: Path, progress: Progress) -> Iterator[Columns]:
    """The committed rows in order, a bounded number at a time."""
    yield progress.constants
    for number in range(progress.segments):
        yield read_segment(directory, number)
    yield progress.tail


def _from_checkpoint(directory: Path) -> StreamRecords:
    progress, blocks = latest_progress(directory), defaultdict(list)
    for block in _blocks(directory, progress):
        for name, values in block.items():
            blocks[name].append(values)
    columns = {name: np.concatenate(values) for name, values in blocks.items()}
    return StreamRecords(directory, progress.configuration, progress.seconds, columns)


def _from_published(path: Path, skipped: list[str]) -> dict[str, StreamRecords]:
    with reading_from(path), open_to_read(path) as file:
        return {
            name: StreamRecords(
                path.parent / name,
                json.loads(group.attrs["configuration"]),
                group.attrs["seconds"],
                read_columns(group),
            )
            for name, group in file["streams"].items()
            if name not in skipped
        }


class Ensemble:
    """A run's directory, also while it runs, or an `ensemble.h5` on its own."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise InputError(f"{path} does not exist")

    @cached_property
    def streams(self) -> dict[str, StreamRecords]:
        """As of the first time that they are asked for."""
        if self.path.is_file():
            return _from_published(self.path, [])
        live = checkpointed_streams(self.path)
        streams = {name: _from_checkpoint(self.path / name) for name in live}
        if (self.path / ENSEMBLE).exists():
            streams |= _from_published(self.path / ENSEMBLE, live)
        if not streams:
            raise InputError(f"{self.path} holds no run: it has no {ENSEMBLE} and no stream with a checkpoint")
        return streams


def publish_ensemble(directory: Path, attributes: Mapping[str, object]) -> None:
    """Writes `ensemble.h5` anew from every stream in the directory. One process calls it."""
    live, path = checkpointed_streams(directory), directory / ENSEMBLE
    archived = [name for name in published_streams(directory) if name not in live]
    with published(path, "ensemble") as file:
        file.attrs.update(attributes)
        streams = file.create_group("streams")
        for name in live:
            progress, group = latest_progress(directory / name), streams.create_group(name)
            group.attrs.update(progress.attributes(), samples=progress.samples, seconds=progress.seconds)
            rows: Counter[str] = Counter()
            for block in _blocks(directory / name, progress):
                for column, values in block.items():
                    if column not in group:
                        row = values.shape[1:]
                        chunk = (min(len(values), max(1, (1 << 18) // values[0].nbytes)), *row)
                        group.create_dataset(
                            column, (0, *row), values.dtype, maxshape=(None, *row), chunks=chunk, fletcher32=True
                        )
                    group[column].resize(rows[column] + len(values), axis=0)
                    group[column][rows[column] :] = values
                    rows[column] += len(values)
        for name in archived:  # their checkpoints were deleted, so the old file is all that is left of them
            with open_to_read(path) as old:
                old.copy(old["streams"][name], streams, name)
