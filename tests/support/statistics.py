import numpy as np

from hpcmc.analysis import Estimate


def pull(first, second):
    """The difference of two estimates or (value, error) pairs, in combined standard errors."""
    (a, da), (b, db) = ((each.value, each.error) if isinstance(each, Estimate) else each for each in (first, second))
    return (a - b) / np.hypot(da, db)


def assert_matches(first, second):
    assert abs(pull(first, second)) < 3.5, f"{first} against {second}"
