"""A small file in which a running stream says how far it is, more often than it writes a checkpoint."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hpcmc.storage.files import unfinished

SECONDS_BETWEEN_BEATS = 10.0
_NAME = "running.json"


@dataclass(frozen=True)
class Heartbeat:
    time: float  # since the epoch
    longest_step: float  # seconds, a checkpoint included
    thermalized: int
    samples: int
    wanted: int
    underway: str
    seconds_left: float | None

    def is_fresh(self, now: float) -> bool:
        """A killed job leaves its last beat behind."""
        return now - self.time < 6 * SECONDS_BETWEEN_BEATS + 3 * self.longest_step

    def write(self, directory: Path) -> None:
        with suppress(OSError):  # only a courtesy: the next checkpoint reports a disk that fails
            unfinished(directory / _NAME).write_text(json.dumps(asdict(self)), encoding="utf-8")
            unfinished(directory / _NAME).replace(directory / _NAME)


def read_heartbeat(directory: Path) -> Heartbeat | None:
    try:
        return Heartbeat(**json.loads((directory / _NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remove_heartbeat(directory: Path) -> None:
    (directory / _NAME).unlink(missing_ok=True)
