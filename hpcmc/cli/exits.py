"""Turns the end of a command into an exit status, and the failure of one rank into the end of all."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hpcmc.errors import HpcmcError, InputError, Stopped

if TYPE_CHECKING:
    from hpcmc.ranks import Ranks

STOPPED, BAD_INPUT, FAILED = 75, 2, 1
_PATIENCE = 3.0  # seconds that a failed rank waits for the others to fail too


def _verdict(error: BaseException) -> tuple[int, str]:
    """The exit status and the message."""
    if isinstance(error, HpcmcError):
        status = STOPPED if isinstance(error, Stopped) else BAD_INPUT if isinstance(error, InputError) else FAILED
        return status, f"hpcmc: {error}"
    if isinstance(error, KeyboardInterrupt):
        return FAILED, "hpcmc: interrupted"
    if isinstance(error, MemoryError):
        return FAILED, f"hpcmc: out of memory: {error}"
    return FAILED, "".join(traceback.format_exception(error)).rstrip()


def exit_status(command: Callable[[], None]) -> int:
    try:
        command()
    except Exception as error:
        status, message = _verdict(error)
        print(message, file=sys.stderr)
        return status
    return 0


@contextmanager
def whole_job() -> Iterator["Ranks"]:
    """The job's ranks. If all leave the block by an exception, one of them reports it; if only some do, they abort."""
    from hpcmc.ranks import world

    ranks = world()
    mourners = ranks.split(0)  # a channel that nothing else uses
    try:
        yield ranks
    except BaseException as error:
        status, message = _verdict(error)
        if not mourners.rest_until_all_arrive(_PATIENCE):
            print(f"{message} (on rank {ranks.rank})", file=sys.stderr, flush=True)
            mourners.abort(status)
        if ranks.leads:
            print(message, file=sys.stderr, flush=True)
        raise SystemExit(mourners.broadcast(status)) from error
