"""With open boundaries: the time slices that do not feel them."""

import math

import numpy as np

from hpcmc.analysis.errors import Averager

_FLAT = 2.0  # standard errors


def plateau(profile: np.ndarray, average: Averager, least_margin: float) -> slice | None:
    """The slices of a (rows, chains, time) density from the first that agrees with all beyond it, if there is one.

    One more slice is left out, since an effect that is just hidden by the noise is still there.
    """
    slices = profile.shape[-1]
    for margin in range(max(1, math.ceil(least_margin)), slices // 2 - 1):
        inner = slice(margin + 1, slices - margin - 1)
        step = average.spread(profile[..., [margin, -margin - 1]].mean(axis=-1) - profile[..., inner].mean(axis=-1))
        if step.value is None or step.error is None or abs(step.value) < _FLAT * step.error:
            return inner
    return None


def local_susceptibility(charge: np.ndarray, bulk: slice, reach: int) -> np.ndarray | None:
    """For each row and chain, q(t) times the sum of q within `reach` of t, averaged over the bulk's slices.

    Its mean is chi times the spatial volume. None if no slice of the bulk is that far from the boundaries.
    """
    slices = charge.shape[-1]
    sources = range(max(bulk.start, reach + 1), min(bulk.stop, slices - reach - 1))
    products = [charge[..., t] * charge[..., t - reach : t + reach + 1].sum(axis=-1) for t in sources]
    return np.mean(products, axis=0) if products else None
