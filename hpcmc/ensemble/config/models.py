"""The sections `model` and `measure`."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from hpcmc.device import Device
from hpcmc.ensemble.config.values import AnyCase, Extents, Number, Numbers, Positive, Section, by_kind
from hpcmc.lattice import Field as LatticeField
from hpcmc.lattice import Seam
from hpcmc.models import Model, Record
from hpcmc.models.su3 import RECTANGLE_COEFFICIENTS, SU3
from hpcmc.models.su3.flow import MAX_STEP, measure_flow
from hpcmc.ranks import Ranks


class _Model(Section):
    axes: ClassVar[str]

    lattice: Extents
    beta: Annotated[Number, Field(ge=0, le=1e6)]
    boundary: Annotated[Literal["periodic", "open"], AnyCase] = "periodic"

    @field_validator("lattice")
    @classmethod
    def _check_extents(cls, extents: tuple[int, ...]) -> tuple[int, ...]:
        if len(extents) != len(cls.axes):
            raise ValueError(f"needs {len(cls.axes)} extents, [{', '.join(cls.axes)}], not {len(extents)}")
        for extent in extents:
            if extent < 4 or extent % 2:
                nearest = "4" if extent < 4 else f"{extent - 1} or {extent + 1}"
                raise ValueError(f"extents must be even and at least 4; change {extent} to {nearest}")
        return extents

    def seam(self, defect: tuple[int, ...] | None) -> Seam:
        return Seam(self.boundary == "open", defect)


class SU3Config(_Model):
    axes = "xyzt"

    kind: Literal["su3"]
    action: Annotated[Literal["wilson", "symanzik", "iwasaki", "dbw2"], AnyCase] = "wilson"

    def build(
        self, device: Device, chains: int, ranks: Ranks, grid: tuple[int, ...], defect: tuple[int, ...] | None = None
    ) -> SU3:
        return SU3(self.lattice, self.beta, device, self.action, self.seam(defect), chains, ranks, grid)

    @property
    def ghost_depth(self) -> int:
        return 1 if self.action == "wilson" else 2

    @property
    def site_reals(self) -> tuple[int, int, int]:
        """On a site: of a field, of the momenta, and of a field in a file."""
        return SU3.components, SU3.momentum_components, 72

    @property
    def sweep_cost(self) -> float:
        """Rough nanoseconds a site for a sweep or a force, to share out ranks by."""
        return 200 if self.action == "wilson" else 800

    @property
    def stiffness(self) -> float:
        """The square of the fastest frequency of molecular dynamics, relative to Wilson's action at beta = 6."""
        return self.beta * (1 - 8 * RECTANGLE_COEFFICIENTS[self.action]) / 6


ModelConfig = Annotated[SU3Config, by_kind(SU3Config)]


class FlowConfig(Section):
    times: Numbers = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0)
    step: Annotated[Number, Field(gt=0, le=MAX_STEP)] = 0.02

    @field_validator("times")
    @classmethod
    def _check_times(cls, times: tuple[float, ...]) -> tuple[float, ...]:
        if not times or times[0] < 0 or any(later <= earlier for earlier, later in pairwise(times)):
            raise ValueError(f"must list flow times from 0 upwards in ascending order, not {list(times)}")
        return times


class MeasureConfig(Section):
    every: Positive = 10
    flow: FlowConfig | None = FlowConfig()

    def __call__(self, model: Model, field: LatticeField) -> Record:
        """The costly observables of each chain. Collective."""
        assert isinstance(model, SU3)
        flowed = measure_flow(model, field, self.flow.times, self.flow.step) if self.flow else {}
        return {"rectangle": model.rectangle(field)} | flowed

    def constants(self) -> dict[str, np.ndarray]:
        return {"measurements/flow_times": np.array(self.flow.times)} if self.flow else {}

    @property
    def sweeps(self) -> float:
        """The cost of a measurement, in sweeps."""
        return 1 + (3 * self.flow.times[-1] / self.flow.step + len(self.flow.times) if self.flow else 0)
