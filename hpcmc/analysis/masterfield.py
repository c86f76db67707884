"""The autocorrelation of a local observable, averaged over the volume (Yamamoto et al., arXiv:2502.05452).

Distant regions of a lattice decorrelate independently, so a short chain on a large lattice is enough.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hpcmc.analysis.errors import Estimate

_FIT_FROM, _FIT_TO = 0.7, 0.2  # the values of the autocorrelation between which its decay is fitted
_BINS, _FEWEST_BINS = 32, 8
_FEWEST_ROWS = 8


def master_field_variance(values: np.ndarray) -> tuple[float, int | None]:
    """The variance of the volume average of a periodic field, and the radius up to which its covariance was summed.

    The radius is the first at which a shell adds no more than its own noise.
    It is None if the lattice is too small for that.
    """
    volume, modes = values.size, np.fft.rfftn(values - values.mean())
    covariance = np.fft.irfftn(np.abs(modes) ** 2, values.shape, range(values.ndim)) / volume
    offsets = np.ix_(*(np.minimum(np.arange(n), n - np.arange(n)) for n in values.shape))
    shells = np.ceil(np.sqrt(sum(offset**2 for offset in offsets))).astype(int).ravel()
    sites = np.cumsum(np.bincount(shells))
    usable = np.flatnonzero(sites <= volume / 2)
    # Taking the mean out has lowered the covariance at every distance by the variance that is sought.
    variances = np.cumsum(np.bincount(shells, covariance.ravel()))[usable] / (volume - sites[usable])
    for radius in usable[1:]:
        noise = variances[radius - 1] * np.sqrt(2 * (sites[radius] - sites[radius - 1]) / volume)
        if variances[radius] - variances[radius - 1] <= noise:
            return float(max(variances[radius], variances[radius - 1])), int(radius)
    return float(variances.max(initial=0)), None


@dataclass(frozen=True)
class TwoErrors:
    """One value, with its error from the spatial covariance and with that from bins in Monte Carlo time."""

    master_field: Estimate
    binned: Estimate

    @property
    def best(self) -> Estimate:
        if self.master_field.error or not self.binned.error:
            return self.master_field
        return replace(
            self.binned, note="the error is from bins, since the lattice is too small for a master-field one"
        )


class LocalAutocorrelation:
    """Of a density with the shape (rows, chains, t, z, y, x). Each field's volume average is taken out first."""

    def __init__(self, density: np.ndarray) -> None:
        self._space = tuple(range(2, density.ndim))
        self._fluctuations = density - density.mean(axis=self._space, keepdims=True)
        self._rows, self._chains = density.shape[:2]
        self._sums: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def _products(self, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """The products of fluctuations `lag` rows apart: averaged at each site, and over the volume for each row."""
        if lag not in self._sums:
            products = self._fluctuations[: self._rows - lag] * self._fluctuations[lag:]
            self._sums[lag] = products.mean(axis=(0, 1)), products.mean(axis=self._space)
        return self._sums[lag]

    def _covariance(self, lag: int) -> float:
        return float(self._products(lag)[0].mean())

    @cached_property
    def values(self) -> np.ndarray:
        """From lag 0 to the first below the fit's range, or to a quarter of the chain."""
        if self._rows < _FEWEST_ROWS or not self._covariance(0) > 0:
            return np.zeros(0)
        values = [1.0]
        while values[-1] >= _FIT_TO and len(values) <= self._rows // 4:
            values.append(self._covariance(len(values)) / self._covariance(0))
        return np.array(values)

    def _estimate(self, value: float, slopes: dict[int, float]) -> TwoErrors:
        """Of a function of the autocovariances, from its derivatives by them."""
        local = np.sum([slope * self._products(lag)[0] for lag, slope in slopes.items()], axis=0)
        variance, radius = master_field_variance(local)
        spatial = Estimate(value, float(np.sqrt(variance))).distrusted(
            None if radius else "the covariance does not saturate"
        )
        rows = self._rows - max(slopes)
        series = np.sum([slope * self._products(lag)[1][:rows] for lag, slope in slopes.items()], axis=0)
        count = min(-(-_BINS // self._chains), rows // (3 * len(self.values)))
        if count * self._chains < _FEWEST_BINS:
            return TwoErrors(spatial, Estimate(value, note="the chain is too short for bins"))
        bins = np.array([part.mean(axis=0) for part in np.array_split(series, count)])
        return TwoErrors(spatial, Estimate(value, float(bins.std(ddof=1) / np.sqrt(bins.size))))

    def at(self, lag: int) -> TwoErrors:
        """The normalised autocorrelation, at a lag from 1 to the last of `values`."""
        value, scale = float(self.values[lag]), 1 / self._covariance(0)
        return self._estimate(value, {lag: scale, 0: -value * scale})

    def tau_exp(self) -> TwoErrors:
        """In rows: from a straight line through the logarithms of the values between 0.7 and 0.2, or the last two."""
        values = self.values
        if len(values) < 2 or values[-1] >= _FIT_TO or values[1] < _FIT_TO / 2:
            fast = len(values) == 2 and values[1] < _FIT_TO / 2
            unknown = Estimate(
                None, note="it decays within one measurement" if fast else "the chain is too short to see it decay"
            )
            return TwoErrors(unknown, unknown)
        last = max(1, len(values) - 2)
        lags = np.arange(min(int(np.argmax(values <= _FIT_FROM)), last - 1), last + 1)
        weights = (lags - lags.mean()) / np.sum((lags - lags.mean()) ** 2)
        tau = float(-1 / (weights @ np.log(values[lags])))
        return self._estimate(
            tau, {lag: tau**2 * w / self._covariance(lag) for lag, w in zip(lags.tolist(), weights, strict=True)}
        )
