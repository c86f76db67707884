"""Symmetric symplectic integrators, as lists of coefficients."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hpcmc.lattice import Couplings, Field
from hpcmc.models import Model


@dataclass(frozen=True)
class Integrator:
    """One step alternates `kicks` of the momenta with `drifts` of the field, and starts and ends with a kick."""

    order: int
    kicks: tuple[float, ...]
    drifts: tuple[float, ...]

    def schedule(self, length: float, steps: int) -> Iterator[tuple[float, float]]:
        """The (kick, drift) times of a trajectory. The kicks where two steps meet are merged."""
        h, carried = length / steps, 0.0
        for _ in range(steps):
            for kick, drift in zip(self.kicks, self.drifts, strict=False):
                yield h * (kick + carried), h * drift
                carried = 0.0
            carried = self.kicks[-1]
        yield h * carried, 0.0


# Omelyan, Mryglod and Folk, Comput. Phys. Commun. 151 (2003) 272
_LAMBDA = 0.1931833275037836
_A1, _A2, _B1, _B2 = 0.08398315262876693, 0.6822365335719091, 0.2539785108410595, -0.03230286765269967
_A3, _B3 = 0.5 - _A1 - _A2, 1 - 2 * (_B1 + _B2)

INTEGRATORS = {
    "leapfrog": Integrator(2, (0.5, 0.5), (1.0,)),
    "omf2": Integrator(2, (_LAMBDA, 1 - 2 * _LAMBDA, _LAMBDA), (0.5, 0.5)),
    "omf4": Integrator(4, (_A1, _A2, _A3, _A3, _A2, _A1), (_B1, _B2, _B3, _B2, _B1)),
}


def integrate(model: Model, field: Field, couplings: Couplings, schedule: Iterable[tuple[float, float]]) -> Field:
    """The end of a trajectory, in the model's scratch. Moves `model.momenta` along, and leaves `field` alone."""
    for kick, drift in schedule:
        moved = model.spare_beside(field)
        model.kick_drift(field, moved, model.momenta, couplings, kick, drift)
        if drift:
            field = moved
    return field
