"""The failures that hpcmc explains to its user."""


class HpcmcError(Exception):
    """A failure whose message names its cause."""


class InputError(HpcmcError):
    """A mistake in a configuration, a file or an option. Commands exit with 2."""


class InvalidFieldError(InputError):
    """Numbers that are no configuration of the model: a NaN, say, or a link outside its group."""


class Stopped(HpcmcError):  # noqa: N818
    """A run stopped early, with a checkpoint. Commands exit with 75."""
