"""Small files for `hpcmc status`: what the latest job was asked for, and how far each running stream is."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hpcmc.ensemble.config import RunConfig
from hpcmc.storage.files import unfinished

SECONDS_BETWEEN_BEATS = 10.0
_NAME, _GOALS = "running.json", ".goals.json"


@dataclass(frozen=True)
class Heartbeat:
    time: float  # since the epoch
    longest_step: float  # seconds, a checkpoint included
    thermalized: int
    samples: int
    underway: str
    seconds_left: float | None

    def is_fresh(self, now: float) -> bool:
        """A killed job leaves its last beat behind."""
        return now - self.time < 6 * SECONDS_BETWEEN_BEATS + 3 * self.longest_step

    def write(self, directory: Path) -> None:
        _write(directory / _NAME, asdict(self))


def _write(path: Path, content: object) -> None:
    with suppress(OSError):  # only a courtesy: the next checkpoint reports a disk that fails
        unfinished(path).write_text(json.dumps(content), encoding="utf-8")
        unfinished(path).replace(path)


def write_goals(config: RunConfig) -> None:
    _write(config.output / _GOALS, {name: [each.thermalize, each.samples] for name, each in config.streams.items()})


def read_goals(directory: Path) -> dict[str, list[int]]:
    """Each stream's `thermalize` and `samples`."""
    try:
        return dict(json.loads((directory / _GOALS).read_bytes()))
    except (OSError, ValueError):
        return {}


def read_heartbeat(directory: Path) -> Heartbeat | None:
    try:
        return Heartbeat(**json.loads((directory / _NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remove_heartbeat(directory: Path) -> None:
    (directory / _NAME).unlink(missing_ok=True)
