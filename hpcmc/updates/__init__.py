"""Ways to move a field at fixed couplings. Each leaves exp(-S) invariant, for any model."""

from hpcmc.updates.base import Update
from hpcmc.updates.fthmc import FTHMC
from hpcmc.updates.heatbath import HeatBath
from hpcmc.updates.hmc import HMC
from hpcmc.updates.integrators import INTEGRATORS, Level

__all__ = ["FTHMC", "HMC", "INTEGRATORS", "HeatBath", "Level", "Update"]
