"""How a run tells its caller what it is doing."""

from collections.abc import Callable

from hpcmc.models import Record


class Reporter:
    """Hears from each stream's leader. This one stays silent; the command line has ones that print."""

    def note(self, stream: str, message: str) -> None:
        """Something has happened once."""

    def advance(self, stream: str, phase: str, done: int, total: int, latest: Record) -> None:
        """A step of `thermalize` or `sample` is over; `latest` is its row of the history."""

    def linger(self, stream: str, position: Callable[[], str]) -> None:
        """A step within a long sample is over; `position()` says in words which."""
