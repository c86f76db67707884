"""The sections `model` and `measure`."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from hpcmc.device import Device
from hpcmc.ensemble.config.values import (
    AnyCase,
    Count,
    Extents,
    KeyedError,
    Number,
    Numbers,
    Positive,
    Section,
    Whole,
    by_kind,
)
from hpcmc.lattice import Colouring, Seam
from hpcmc.lattice import Field as LatticeField
from hpcmc.models import Model, Record
from hpcmc.models.cpn import CPN
from hpcmc.models.cpn import observables as cpn
from hpcmc.models.cpn.model import MAX_N, site_colouring
from hpcmc.models.flow import MAX_STEP
from hpcmc.models.su3 import RECTANGLE_COEFFICIENTS, SU3
from hpcmc.models.su3 import flow as su3
from hpcmc.models.su3.actions import link_colouring
from hpcmc.ranks import Ranks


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
    flow: FlowConfig | None = None
    cooling: Count | None = None
    block: Positive | None = None

    def constants(self) -> dict[str, np.ndarray]:
        return {"measurements/flow_times": np.array(self.flow.times)} if self.flow else {}

    @property
    def sweeps(self) -> float:
        """The cost of a measurement, in sweeps."""
        flow = 3 * self.flow.times[-1] / self.flow.step + len(self.flow.times) if self.flow else 0
        return 2 + flow + (self.cooling or 0)


class BaseModelConfig(Section):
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

    @property
    def volume(self) -> int:
        return math.prod(self.lattice)

    def seam(self, defect: tuple[int, ...] | None) -> Seam:
        return Seam(self.boundary == "open", defect)

    @abstractmethod
    def build(
        self, device: Device, defect: tuple[int, ...] | None, chains: int, ranks: Ranks, grid: tuple[int, ...] | None
    ) -> Model: ...

    @abstractmethod
    def completed(self, measure: MeasureConfig) -> MeasureConfig:
        """`measure` with this model's defaults."""

    @abstractmethod
    def measure(self, measure: MeasureConfig, model: Model, field: LatticeField) -> Record:
        """The costly observables of each chain. Collective."""

    @property
    @abstractmethod
    def traits(self) -> Traits: ...


@dataclass(frozen=True)
class Traits:
    """What planning needs to know of a model before it is built."""

    field_reals: int  # on a site
    momentum_reals: int
    datasets: Mapping[str, tuple[int, ...]]  # the complex arrays on a site in a file
    ghost_depth: int
    colourings: list[Colouring]
    sweep_cost: float  # rough nanoseconds a site, for a sweep or a force
    frequency2: float  # the square of the fastest frequency of molecular dynamics
    terms: tuple[str, ...]  # of the action, which integrator levels can share out
    usual_defect: tuple[int, ...]
    usual_region: int  # how far from the defect an evolution updates


class SU3Config(BaseModelConfig):
    axes = "xyzt"

    kind: Literal["su3"]
    action: Annotated[Literal["wilson", "symanzik", "iwasaki", "dbw2"], AnyCase] = "wilson"

    def build(
        self, device: Device, defect: tuple[int, ...] | None, chains: int, ranks: Ranks, grid: tuple[int, ...] | None
    ) -> SU3:
        return SU3(self.lattice, self.beta, device, self.action, self.seam(defect), chains, ranks, grid)

    def completed(self, measure: MeasureConfig) -> MeasureConfig:
        if measure.cooling is not None:
            raise KeyedError("cooling", "is for cpn, and su3 has `flow`; remove it, or set it to null in su3's streams")
        if measure.block and any(extent % measure.block for extent in self.lattice):
            raise KeyedError("block", f"must divide every extent of {list(self.lattice)}, and {measure.block} does not")
        if measure.block and "flow" in measure.model_fields_set and not measure.flow:
            raise KeyedError("block", "stores flowed densities, and `flow` is null; remove one of them")
        return measure if "flow" in measure.model_fields_set else measure.model_copy(update={"flow": FlowConfig()})

    def measure(self, measure: MeasureConfig, model: Model, field: LatticeField) -> Record:
        assert isinstance(model, SU3)
        flowed = (
            su3.measure_flow(model, field, measure.flow.times, measure.flow.step, measure.block) if measure.flow else {}
        )
        return {"rectangle": model.rectangle(field)} | flowed

    @property
    def traits(self) -> Traits:
        c1 = RECTANGLE_COEFFICIENTS[self.action]
        return Traits(
            field_reals=SU3.components,
            momentum_reals=SU3.momentum_components,
            datasets=SU3.datasets,
            ghost_depth=2 if c1 else 1,
            colourings=[link_colouring(self.lattice, mu, c1 != 0) for mu in range(4)],
            sweep_cost=800 if c1 else 200,
            frequency2=8 / 3 * self.beta * (1 - 8 * c1),
            terms=("plaquette", "rectangle") if c1 else ("plaquette",),
            usual_defect=(2, 2, 2),
            usual_region=2,
        )


class CPNConfig(BaseModelConfig):
    axes = "xt"

    kind: Literal["cpn"]
    n: Annotated[Whole, Field(ge=2, le=MAX_N)]
    action: Annotated[Literal["symanzik", "standard"], AnyCase] = "symanzik"

    def build(
        self, device: Device, defect: tuple[int, ...] | None, chains: int, ranks: Ranks, grid: tuple[int, ...] | None
    ) -> CPN:
        return CPN(self.n, self.lattice, self.beta, device, self.action, self.seam(defect), chains, ranks, grid)

    def completed(self, measure: MeasureConfig) -> MeasureConfig:
        if measure.block:
            raise KeyedError("block", "is for su3; remove it, or set it to null in cpn's streams")
        return measure.model_copy(update={"cooling": 20 if measure.cooling is None else measure.cooling})

    def measure(self, measure: MeasureConfig, model: Model, field: LatticeField) -> Record:
        assert isinstance(model, CPN)
        flowed = cpn.measure_flow(model, field, measure.flow.times, measure.flow.step) if measure.flow else {}
        return cpn.correlations(model, field) | cpn.measure_cooled(model, field, measure.cooling or 0) | flowed

    @property
    def traits(self) -> Traits:
        improved = self.action == "symanzik"
        return Traits(
            field_reals=2 * self.n + 4,
            momentum_reals=2 * self.n + 2,
            datasets={"z": (self.n,), "links": (2,)},
            ghost_depth=1 + improved,
            colourings=[site_colouring(self.lattice, improved)],
            sweep_cost=10 + self.n * (1 + improved),
            frequency2=(21 if improved else 16) * self.n * self.beta,
            terms=("action",),
            usual_defect=(min(6, self.lattice[0]),),
            usual_region=8,
        )


ModelConfig = Annotated[SU3Config | CPNConfig, by_kind(SU3Config, CPNConfig)]
