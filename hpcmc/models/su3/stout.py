"""The masked stout map U = F(V), and the action S(F(V)) - ln det F' that it induces on V."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from hpcmc.errors import InputError
from hpcmc.lattice import Couplings, Field, Part
from hpcmc.lattice.colouring import parity
from hpcmc.models.base import Kicks, kick_on
from hpcmc.models.su3.model import LINKS, MOMENTA, SU3

MAX_RHO = 1 / 8  # from here on the map is not invertible
INSERTS = 18  # reals on a site: one full matrix
_SUB_STEPS = range(8)


class StoutMap:
    """One step for each `rho`. Its sub-step k moves the links of direction k // 2 on the sites of parity k % 2:

        U -> exp(rho TA(C U^dagger)) U,   with C the weighted sum of the six staples.

    Every method is collective. Fields that it returns are the model's scratch.
    """

    def __init__(self, model: SU3, rhos: Sequence[float]) -> None:
        if not rhos or not all(abs(rho) < MAX_RHO for rho in rhos):
            raise InputError(
                f"rho must lie strictly between -1/8 and 1/8, where the map is invertible, not {list(rhos)}"
            )
        if model.box:
            raise InputError("the field transformation cannot be confined to a box")
        self.model, self.rhos, self._kernels = model, tuple(rhos), model.path_kernels("stout")
        lattice, colouring = model.lattice, parity(model.lattice.extents)
        self._moving = [model.sweep([model.parts[k // 2]], colouring, k % 2) for k in _SUB_STEPS]
        self._inserting = [lattice.sweep(INSERTS, [Part(0, INSERTS)], colouring, colour, reach=1) for colour in (0, 1)]
        self._sites = [lattice.sites(colouring, colour)[1] for colour in (0, 1)]

    def _stages(self, start: Field) -> list[Field]:
        """The field before each step, and after the last."""
        return [start, *(self.model.scratch(f"stout {step}", LINKS) for step in range(len(self.rhos)))]

    def _sub_steps(
        self, stages: list[Field], couplings: Couplings
    ) -> Iterator[tuple[int, float, Field, Field, tuple[object, ...]]]:
        """Number, rho, the fields before and after the step, and the arguments that every kernel starts with."""
        for rho, before, after in zip(self.rhos, stages, stages[1:], strict=False):
            for k in _SUB_STEPS:
                yield k, rho, before, after, (before, after, couplings.argument, k)

    def forward(self, field: Field, couplings: Couplings) -> Field:
        stages = self._stages(field)
        for k, rho, _, after, arguments in self._sub_steps(stages, couplings):
            self._moving[k](self._kernels.forward, after, *arguments, rho)
        return stages[-1]

    def inverse(self, field: Field, couplings: Couplings) -> Field:
        stages = [*self._stages(self.model.spare_beside(field))[:-1], field]
        for k, rho, before, _, arguments in reversed(list(self._sub_steps(stages, couplings))):
            self._moving[k](self._kernels.inverse, before, *arguments, rho)
        return stages[0]

    def log_jacobians(self, field: Field, couplings: Couplings) -> np.ndarray:
        """(chains, sub-steps), of the `forward` that was last made from `field`."""
        sub_steps = self._sub_steps(self._stages(field), couplings)
        sums = [
            self.model.total(self._sites[k % 2], self._kernels.log_jacobian, *rest, rho)[0]
            for k, rho, _, _, rest in sub_steps
        ]
        return np.stack(sums, axis=1)

    def pull_back(self, field: Field, couplings: Couplings, force: Field, jacobian: float) -> None:
        """Turns a `force` on F(V) into that on V, and adds `jacobian` times the force of -ln det F'.

        It follows a `forward` from `field`.
        """
        kernels, inserts = self._kernels, self.model.scratch("stout inserts", INSERTS)
        for k, rho, _, _, arguments in reversed(list(self._sub_steps(self._stages(field), couplings))):
            self._inserting[k % 2](kernels.pull_back_moved, inserts, *arguments, rho, jacobian, force, inserts)
            self._inserting[1 - k % 2](kernels.pull_back_parallel, inserts, *arguments, force, inserts)
            self.model.lattice.launch(kernels.pull_back_across, *arguments, force, inserts)

    # The transformed action, as molecular dynamics needs it.

    def action(self, field: Field, couplings: Couplings) -> np.ndarray:
        physical = self.model.action(self.forward(field, couplings), couplings)
        return physical - self.log_jacobians(field, couplings).sum(axis=1)

    def kick_drift(
        self, field: Field, moved: Field, momenta: Field, couplings: Couplings, kick: Kicks, drift: float
    ) -> None:
        """As the model's, with the further term `jacobian`."""
        model, impulse = self.model, self.model.scratch("impulse", MOMENTA)
        model.impulse(self.forward(field, couplings), impulse, couplings, kick)
        self.pull_back(field, couplings, impulse, -kick_on(kick, "jacobian"))
        arguments = field, moved, momenta, impulse, drift
        if drift:
            model.sweep(model.parts)(self._kernels.push_drift, moved, *arguments)
        else:
            model.lattice.launch(self._kernels.push_drift, *arguments)
