"""Parallel tempering, in any parameter. With a defect it is Hasenbusch's (arXiv:1706.04443)."""

from collections.abc import Sequence

import numpy as np

from hpcmc.lattice import Field, Key
from hpcmc.models import Batch, Record
from hpcmc.models.batch import Selection
from hpcmc.schemes.base import Scheme, Tables
from hpcmc.schemes.parameters import Defect, Parameter, action_change
from hpcmc.updates import Update
from hpcmc.updates.hmc import metropolis


class ParallelTempering(Scheme):
    """Each chain is a `ladder` of values, the target first, with a *walker* on every rung.

    Walkers keep their fields and exchange their rungs. Walker w of chain c is member c * rungs + w of the batch.
    `boxes` lists (distance from the defect, repeats) for ever smaller boxes, and `targets` receives the first rungs.
    """

    def __init__(
        self,
        batch: Batch,
        field: Field,
        update: Update,
        key: Key,
        parameter: Parameter,
        ladder: Sequence[float],
        targets: Selection,
        boxes: Sequence[tuple[int, int]] = (),
    ) -> None:
        super().__init__(batch, field, update, key)
        self.parameter, self.ladder, self.targets, self.swap_key = parameter, np.array(ladder), targets, key
        self.levels = [(self.model, 1), *((self.model.within(distance), repeats) for distance, repeats in boxes)]
        self.state["members"] = np.arange(batch.members).reshape(-1, len(ladder))  # [chain, rung]
        self.state["legs"] = np.zeros(batch.members, int)  # 0 before a walker first sees the target, odd on the way out

    def _rungs(self) -> np.ndarray:
        """Where this rank's walkers stand."""
        return (np.argsort(self.state["members"], axis=None) % len(self.ladder))[self.batch.mine]

    def _by_rung(self, record: Record) -> Record:
        return {name: values[self.state["members"]] for name, values in self.batch.collect(record).items()}

    def _swap(self, key: Key) -> np.ndarray:
        """Offers a swap to the even pairs of rungs and then to the odd ones. Returns which were accepted."""
        members, ladder = self.state["members"], self.ladder
        polynomials = self.batch.collect({"action": self.parameter.polynomial(self.field)})["action"]
        uniforms, swapped = key.uniform().reshape(members.shape), np.zeros_like(members[:, 1:], bool)
        for first in (0, 1):
            inner, outer = slice(first, -1, 2), slice(first + 1, None, 2)
            a, b = members[:, inner], members[:, outer]
            cost = action_change(polynomials[a] - polynomials[b], ladder[inner], ladder[outer])
            swapped[:, first::2] = accepted = metropolis(cost, uniforms[:, inner])
            members[:, inner], members[:, outer] = np.where(accepted, b, a), np.where(accepted, a, b)
            self._count_legs()
        return swapped

    def _count_legs(self) -> None:
        members, legs = self.state["members"], self.state["legs"]
        legs[members[:, 0]] |= 1
        legs[members[:, -1]] += legs[members[:, -1]] % 2

    def _round_trips(self) -> np.ndarray:
        """So far, for each chain: from the target to the far end and back."""
        return (np.maximum(self.state["legs"] - 1, 0) // 2).reshape(-1, len(self.ladder)).sum(axis=1)

    def _cycle(self, update: Update, level: int, *path: int | str) -> tuple[Record, list[np.ndarray]]:
        """Updates a level's box, swaps, and repeats the next level's cycle. Returns diagnostics and all swaps."""
        couplings = self.parameter.couplings(self.ladder[self._rungs()])
        diagnostics = update(self.levels[level][0], self.field, couplings, self.key.at(*path))
        by_rung, swaps = (
            self._by_rung(diagnostics) if diagnostics else {},
            [self._swap(self.swap_key.at(*path, "swap"))],
        )
        for repeat in range(self.levels[level + 1][1] if level + 1 < len(self.levels) else 0):
            swaps += self._cycle(update, level + 1, *path, repeat)[1]
        return by_rung, swaps

    def _round(self, update: Update, *path: int | str) -> tuple[Record, list[np.ndarray]]:
        if isinstance(self.parameter, Defect):  # the periodic replica cannot tell, and the defect meets other sites
            shift = [self.key.at(*path, "shift", axis).choice(n) for axis, n in enumerate(self.model.lattice.extents)]
            self.model.translate(self.field, shift, self._rungs() == 0)
        return self._cycle(update, 0, *path)

    def thermalize(self, number: int) -> None:
        self._round(self.update.thermalizer(number), "thermalize", number)

    def sample(self, number: int) -> Tables:
        trips = self._round_trips()
        diagnostics, swaps = self._round(self.update, "sample", number)
        rungs = self._by_rung(self.model.observe(self.field)) | diagnostics
        rungs["walker"] = (self.state["members"] % len(self.ladder)).astype(np.int16)
        history = {name: values[:, 0] for name, values in rungs.items()} | {"round_trips": self._round_trips() - trips}
        return {"history": history, "rungs": rungs | {"swapped": np.mean(swaps, axis=0)}}

    def target(self) -> tuple[Batch, Field] | None:
        return self.targets(self.field, self.state["members"][:, 0])

    def labels(self) -> Record:
        return {"walker": self.state["members"][:, 0] % len(self.ladder)}

    def constants(self) -> dict[str, np.ndarray]:
        return {"rungs/ladder": self.ladder}
