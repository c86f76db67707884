"""The failures that hpcmc explains to its user."""

import traceback


class HpcmcError(Exception):
    """A failure whose message names its cause."""


class InputError(HpcmcError):
    """A mistake in a configuration, a file or an option. Commands exit with 2."""


class DamagedFileError(InputError):
    """A file whose content is not what was written."""


class InvalidFieldError(InputError):
    """Numbers that are no configuration of the model: a NaN, say, or a link outside its group."""


class Stopped(HpcmcError):  # noqa: N818
    """A run stopped early, with a checkpoint. Commands exit with 75."""


def verdict(error: BaseException) -> tuple[int, str]:
    """The exit status that a failure calls for, and its message."""
    if isinstance(error, HpcmcError):
        return 75 if isinstance(error, Stopped) else 2 if isinstance(error, InputError) else 1, f"hpcmc: {error}"
    if isinstance(error, KeyboardInterrupt):
        return 1, "hpcmc: interrupted"
    if isinstance(error, BrokenPipeError):
        return 1, "hpcmc: standard output was closed"
    if isinstance(error, MemoryError):
        return 1, f"hpcmc: out of memory: {error}"
    return 1, "".join(traceback.format_exception(error)).rstrip()
