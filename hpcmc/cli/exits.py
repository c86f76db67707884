"""Turns the end of a command into an exit status and one message."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hpcmc.errors import verdict

if TYPE_CHECKING:
    from hpcmc.ranks import Ranks


def exit_status(command: Callable[[], None]) -> int:
    warnings.formatwarning = lambda message, *where, **line: f"hpcmc: warning: {message}\n"
    try:
        command()
    except Exception as error:
        status, message = verdict(error)
        print(message, file=sys.stderr)
        return status
    return 0


@contextmanager
def whole_job() -> Iterator["Ranks"]:
    """The job's ranks. They succeed or fail together, and one of them reports a failure."""
    from hpcmc.ranks import world

    ranks = world()
    try:
        with ranks.all_or_none():
            yield ranks
    except BaseException as error:
        status, message = verdict(error)
        if ranks.leads:
            print(message, file=sys.stderr, flush=True)
        raise SystemExit(ranks.broadcast(status)) from error
