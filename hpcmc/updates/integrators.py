"""Symmetric symplectic integrators, as lists of coefficients, and their nesting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hpcmc.lattice import Couplings, Field
from hpcmc.models import Model
from hpcmc.models.base import REST, Kicks


@dataclass(frozen=True)
class Integrator:
    """One step alternates `kicks` of the momenta with `drifts` of the field, and starts and ends with a kick."""

    order: int
    kicks: tuple[float, ...]
    drifts: tuple[float, ...]


# Omelyan, Mryglod and Folk, Comput. Phys. Commun. 151 (2003) 272
_LAMBDA = 0.1931833275037836
_A1, _A2, _B1, _B2 = 0.08398315262876693, 0.6822365335719091, 0.2539785108410595, -0.03230286765269967
_A3, _B3 = 0.5 - _A1 - _A2, 1 - 2 * (_B1 + _B2)

INTEGRATORS = {
    "leapfrog": Integrator(2, (0.5, 0.5), (1.0,)),
    "omf2": Integrator(2, (_LAMBDA, 1 - 2 * _LAMBDA, _LAMBDA), (0.5, 0.5)),
    "omf4": Integrator(4, (_A1, _A2, _A3, _A3, _A2, _A1), (_B1, _B2, _B3, _B2, _B1)),
}


@dataclass(frozen=True)
class Level:
    """`steps` steps of an integrator for some `terms` of the action; by default, for all that no other level has."""

    integrator: str
    steps: int
    terms: tuple[str, ...] = (REST,)


def _moves(levels: Sequence[Level], time: float) -> Iterator[tuple[tuple[str, ...], float]]:
    """Kicks by some terms, and drifts, which have none. Each drift of a level is a trajectory of the next."""
    if not levels:
        yield (), time
        return
    level, integrator, h = levels[0], INTEGRATORS[levels[0].integrator], time / levels[0].steps
    for _ in range(level.steps):
        for kick, drift in zip(integrator.kicks, integrator.drifts, strict=False):
            yield level.terms, h * kick
            yield from _moves(levels[1:], h * drift)
        yield level.terms, h * integrator.kicks[-1]


def schedule(length: float, *levels: Level) -> Iterator[tuple[Kicks, float]]:
    """The (kicks, drift) times of a trajectory, outermost level first. Kicks that meet are merged into one force."""
    none = {term: 0.0 for level in levels for term in level.terms}
    kicks = dict(none)
    for terms, time in _moves(levels, length):
        for term in terms:
            kicks[term] += time
        if not terms:
            yield kicks, time
            kicks = dict(none)
    yield kicks, 0.0


class Action(Protocol):
    """What molecular dynamics runs on: a model, or a transformation of one."""

    def action(self, field: Field, couplings: Couplings) -> np.ndarray: ...

    def kick_drift(
        self, field: Field, moved: Field, momenta: Field, couplings: Couplings, kick: Kicks, drift: float
    ) -> None: ...


def integrate(
    model: Model, field: Field, couplings: Couplings, moves: Iterable[tuple[Kicks, float]], action: Action | None = None
) -> Field:
    """The end of a trajectory, in the model's scratch. Moves `model.momenta` along, and leaves `field` alone."""
    for kick, drift in moves:
        moved = model.spare_beside(field)
        (action or model).kick_drift(field, moved, model.momenta, couplings, kick, drift)
        if drift:
            field = moved
    return field
