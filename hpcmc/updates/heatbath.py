"""The heat bath, with over-relaxation."""

from dataclasses import dataclass

from hpcmc.lattice import Couplings, Field, Key
from hpcmc.models import Model, Record


@dataclass(frozen=True)
class HeatBath:
    """One heat-bath sweep, then `overrelaxation` sweeps that keep the action."""

    overrelaxation: int = 4

    def __call__(self, model: Model, field: Field, couplings: Couplings, key: Key) -> Record:
        model.heatbath(field, couplings, key.at("heatbath"))
        for _ in range(self.overrelaxation):
            model.overrelax(field, couplings)
        return {}

    def thermalizer(self, number: int) -> "HeatBath":
        return self
