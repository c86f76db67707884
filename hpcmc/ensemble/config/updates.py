"""The section `update`."""

from __future__ import annotations

import math
from typing import Annotated, Literal, Self

from pydantic import Field

from hpcmc.ensemble.config.models import ModelConfig
from hpcmc.ensemble.config.values import AnyCase, AsList, Count, KeyedError, Number, Numbers, Positive, Section, by_kind
from hpcmc.models.su3.stout import MAX_RHO
from hpcmc.updates import FTHMC, HMC, INTEGRATORS, HeatBath, Level

# Steps a unit of time that accept 85% or more for Wilson's action at beta = 6 on 8^4.
_STEPS_ON_8_4 = {"leapfrog": 36, "omf2": 11, "omf4": 3}


class HeatBathConfig(Section):
    kind: Literal["heatbath"] = "heatbath"
    overrelaxation: Count = 4

    def resolved(self, model: ModelConfig) -> HeatBathConfig:
        return self

    def build(self) -> HeatBath:
        return HeatBath(self.overrelaxation)

    @property
    def sweeps(self) -> float:
        return 1 + self.overrelaxation


IntegratorName = Annotated[Literal["leapfrog", "omf2", "omf4"], AnyCase]


class LevelConfig(Section):
    terms: Annotated[tuple[Annotated[str, AnyCase], ...], AsList, Field(min_length=1)]
    steps: Positive = 1
    integrator: IntegratorName = "omf2"


class _Trajectories(Section):
    length: Annotated[Number, Field(gt=0)] = 1.0
    steps: Positive | None = None
    integrator: IntegratorName = "omf4"
    inner: Annotated[tuple[LevelConfig, ...], AsList] = ()

    def _resolved(self, model: ModelConfig, terms: tuple[str, ...]) -> Self:
        """With a number of steps: the mean of dH grows as volume x step^(2 order)."""
        taken = [term for level in self.inner for term in level.terms]
        if not set(taken) < set(terms) or len(set(taken)) < len(taken):
            raise KeyedError(
                "inner",
                f"the terms are {', '.join(terms)}; name each at most once, and leave one to the outer level",
            )
        traits = model.traits
        size = model.volume * traits.momentum_reals / (32 * 8**4)
        growth = max(size, 0.1) ** (0.5 / INTEGRATORS[self.integrator].order)
        steps = self.length * _STEPS_ON_8_4[self.integrator] * math.sqrt(max(traits.frequency2 / 16, 0.5)) * growth
        return self.model_copy(update={"steps": self.steps or math.ceil(steps)})

    def _arguments(self) -> tuple[float, int, str, tuple[Level, ...]]:
        assert self.steps
        return (
            self.length,
            self.steps,
            self.integrator,
            tuple(Level(each.integrator, each.steps, each.terms) for each in self.inner),
        )

    @property
    def sweeps(self) -> float:
        """The forces of a trajectory."""
        levels = [Level(self.integrator, self.steps or 0), *self._arguments()[3]]
        return 1 + math.prod(level.steps * len(INTEGRATORS[level.integrator].drifts) for level in levels)


class HmcConfig(_Trajectories):
    kind: Literal["hmc"]

    def resolved(self, model: ModelConfig) -> HmcConfig:
        return self._resolved(model, model.traits.terms)

    def build(self) -> HMC:
        return HMC(*self._arguments())


class FthmcConfig(_Trajectories):
    kind: Literal["fthmc"]
    rho: Annotated[Numbers, Field(min_length=1)] = (0.124,)

    def resolved(self, model: ModelConfig) -> FthmcConfig:
        if model.kind != "su3":
            raise KeyedError("kind", "fthmc is for su3; use hmc or heatbath")
        if not all(abs(rho) < MAX_RHO for rho in self.rho):
            raise KeyedError("rho", "the map is invertible only strictly between -0.125 and 0.125; use 0.124 or less")
        return self._resolved(model, (*model.traits.terms, "jacobian"))

    def build(self) -> FTHMC:
        return FTHMC(*self._arguments(), self.rho)


UpdateConfig = Annotated[
    HeatBathConfig | HmcConfig | FthmcConfig, by_kind(HeatBathConfig, HmcConfig, FthmcConfig, default="heatbath")
]
