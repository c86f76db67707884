"""When to stop early: on a signal, or before the wall time runs out."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


class Stopper:
    """One rank's view. `walltime` counts seconds from now."""

    def __init__(self, walltime: float | None = None) -> None:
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
