"""Keys of the counter-based generator. There is no state: a random number is a function of where it is used."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

Label = int | str


def _digest(text: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest(), "little")


@dataclass(frozen=True, eq=False)
class Key:
    """Names one use of random numbers: a 64-bit word for each chain of a batch, and a path that all share.

    Use a key once, or derive others from it with `at`.
    """

    chains: np.ndarray
    path: str = ""

    @staticmethod
    def seeded(seed: int, stream: str = "", chains: Iterable[Label] = (0,)) -> Key:
        """The root key of the chains with these global names."""
        return Key(
            np.array([_digest(f"{seed}/{stream}/{chain}", 8) for chain in chains], np.uint64), f"{seed}/{stream}"
        )

    def only(self, chains: range) -> Key:
        """The key of some of the chains."""
        return Key(self.chains[chains.start : chains.stop], self.path)

    def choice(self, count: int) -> int:
        """A number below `count` that depends on the path alone, and so is the same for all chains."""
        return _digest(self.path, 8) % count

    def at(self, *labels: Label) -> Key:
        return Key(self.chains, "/".join([self.path, *map(str, labels)]))

    def words(self) -> tuple[int, int]:
        """The path's share of Philox's key (64 bits) and of its counter (32 bits)."""
        return divmod(_digest(self.path, 12), 1 << 32)

    def uniform(self) -> np.ndarray:
        """One number in (0, 1) for each chain, on the host: for decisions."""
        bits = np.array([_digest(f"{word}{self.path}", 8) >> 12 for word in self.chains.tolist()])
        return np.asarray((bits + 0.5) * 2.0**-52)
