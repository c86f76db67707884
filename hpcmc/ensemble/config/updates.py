"""The section `update`."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field

from hpcmc.ensemble.config.models import ModelConfig
from hpcmc.ensemble.config.values import AnyCase, Count, Number, Positive, Section, by_kind
from hpcmc.updates import HMC, INTEGRATORS, HeatBath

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


class HmcConfig(Section):
    kind: Literal["hmc"]
    length: Annotated[Number, Field(gt=0)] = 1.0
    steps: Positive | None = None
    integrator: Annotated[Literal["leapfrog", "omf2", "omf4"], AnyCase] = "omf4"

    def resolved(self, model: ModelConfig) -> HmcConfig:
        """With a number of steps: the mean of dH grows as volume x step^(2 order)."""
        traits = model.traits
        size = model.volume * traits.momentum_reals / (32 * 8**4)
        growth = max(size, 0.1) ** (0.5 / INTEGRATORS[self.integrator].order)
        steps = self.length * _STEPS_ON_8_4[self.integrator] * math.sqrt(max(traits.frequency2 / 16, 0.5)) * growth
        return self.model_copy(update={"steps": self.steps or math.ceil(steps)})

    def build(self) -> HMC:
        assert self.steps
        return HMC(self.length, self.steps, self.integrator)

    @property
    def sweeps(self) -> float:
        return 1 + (self.steps or 0) * len(INTEGRATORS[self.integrator].drifts)


UpdateConfig = Annotated[HeatBathConfig | HmcConfig, by_kind(HeatBathConfig, HmcConfig, default="heatbath")]
