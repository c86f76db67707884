"""The checksums of other codes' formats. Each rank adds its own sites, in any order."""

import operator
import zlib
from abc import ABC, abstractmethod
from functools import reduce

import numpy as np

from hpcmc.lattice.pieces import runs
from hpcmc.ranks import Ranks

_MODULI = (29, 31)
_PERIOD = 29 * 31


class Checksum(ABC):
    @abstractmethod
    def add(self, numbers: np.ndarray, stored: np.ndarray, native: np.ndarray) -> None:
        """Takes in sites: their positions in the file, and a row of reals each, in the file's byte order and ours."""

    @abstractmethod
    def total(self, ranks: Ranks) -> int:
        """Collective."""


class NerscSum(Checksum):
    """The sum of all 32-bit words."""

    _sum = 0

    def add(self, numbers: np.ndarray, stored: np.ndarray, native: np.ndarray) -> None:
        self._sum += int(native.view(np.uint32).sum(dtype=np.uint32))

    def total(self, ranks: Ranks) -> int:
        return sum(ranks.all_gather(self._sum)) % 2**32


class _RotatedXors(Checksum):
    """Two sums, given as one number: the XORs of 32-bit words, each rotated left by its position modulo 29, or 31.

    A site's words are affine in its bits. So sites that lie a multiple of 29 or 31 apart are XORed first, at the
    speed of memory, and only what remains of them is turned into words.
    """

    _folded: np.ndarray | None = None

    def __init__(self) -> None:
        self._odd = np.zeros(_PERIOD, bool)  # has a row of `_folded` taken in an odd number of sites?

    @abstractmethod
    def _words(self, sites: np.ndarray, odd: np.ndarray) -> np.ndarray:
        """The words of XORed sites, a row for each."""

    def add(self, numbers: np.ndarray, stored: np.ndarray, native: np.ndarray) -> None:
        bits = stored.view(np.uint64)
        if self._folded is None:
            self._folded = np.zeros((_PERIOD, bits.shape[1]), np.uint64)
        self._dtype = stored.dtype
        self._odd ^= np.bincount(numbers % _PERIOD, minlength=_PERIOD) % 2 == 1
        for row, run in runs(numbers % _PERIOD):
            self._folded[row : row + run.stop - run.start] ^= bits[run]

    def total(self, ranks: Ranks) -> int:
        assert self._folded is not None
        share = 0
        for modulus in _MODULI:
            sites = np.bitwise_xor.reduce(self._folded.reshape(-1, modulus, self._folded.shape[1]))
            odd = np.bitwise_xor.reduce(self._odd.reshape(-1, modulus))
            words = self._words(sites.view(self._dtype), odd).ravel().astype(np.uint64)
            shifted = int(np.bitwise_xor.reduce(words << (np.arange(len(words), dtype=np.uint64) % modulus)))
            share = share << 32 | (shifted ^ shifted >> 32) % 2**32
        return int(reduce(operator.xor, ranks.all_gather(share)))


class MilcSums(_RotatedXors):
    """sum29 and sum31: the words are the single-precision numbers themselves."""

    def _words(self, sites: np.ndarray, odd: np.ndarray) -> np.ndarray:
        return sites.view(np.dtype(np.uint32).newbyteorder(sites.dtype.byteorder))


class ScidacSums(_RotatedXors):
    """suma and sumb: a site's word is the CRC-32 of its bytes."""

    def _words(self, sites: np.ndarray, odd: np.ndarray) -> np.ndarray:
        constant = zlib.crc32(bytes(sites[0].nbytes))  # cancels among an even number of sites
        return np.array([zlib.crc32(site.tobytes()) for site in sites]) ^ np.where(odd, 0, constant)
