"""When to stop early: on a signal, or before the wall time runs out."""

import math
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hpcmc.errors import InputError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


def in_seconds(walltime: str) -> float:
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", walltime.strip())
    if not match:
        raise InputError(f"--walltime: write HH:MM:SS or DAYS-HH:MM:SS, not {walltime!r}")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


class Stopper:
    """One rank's view. `walltime` counts from now, in seconds or as HH:MM:SS."""

    def __init__(self, walltime: float | str | None = None) -> None:
        walltime = in_seconds(walltime) if isinstance(walltime, str) else walltime
        # A hundredth is kept back for starting up and for publishing the results.
        self._deadline = math.inf if walltime is None else time.monotonic() + 0.99 * walltime
        self.signalled = False

    def due(self, reserve: float = 0.0) -> bool:
        """Has a signal come, or would `reserve` more seconds overrun the wall time?"""
        return self.signalled or time.monotonic() + reserve > self._deadline

    def _on_signal(self, number: int, frame: object) -> None:
        if self.signalled and number == signal.SIGINT:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        self.signalled = True

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Python lets only the main thread handle signals."""
        numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)
