import numpy as np
from scipy.signal import lfilter

from hpcmc.analysis import Estimate


def pull(first, second):
    """The difference of two estimates or (value, error) pairs, in combined standard errors."""
    (a, da), (b, db) = ((each.value, each.error) if isinstance(each, Estimate) else each for each in (first, second))
    return (a - b) / np.hypot(da, db)


def assert_matches(first, second):
    assert abs(pull(first, second)) < 3.5, f"{first} against {second}"


def ar1(rng, tau, rows, chains):
    """A stationary series of unit variance with this tau_int."""
    a = (2 * tau - 1) / (2 * tau + 1)
    noise = rng.normal(size=(rows, chains))
    noise[0] /= np.sqrt(1 - a * a)
    return lfilter([np.sqrt(1 - a * a)], [1, -a], noise, axis=0)
