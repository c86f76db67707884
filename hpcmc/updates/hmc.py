"""Hybrid Monte Carlo (Duane, Kennedy, Pendleton and Roweth, Phys. Lett. B 195 (1987) 216)."""

from dataclasses import dataclass

import numpy as np

from hpcmc.lattice import Couplings, Field, Key
from hpcmc.models import Model, Record
from hpcmc.updates.base import Update
from hpcmc.updates.heatbath import HeatBath
from hpcmc.updates.integrators import Action, Level, integrate, schedule

WARM_UP = 50  # heat-bath updates that open a thermalisation


def metropolis(cost: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """True with probability min(1, exp(-cost)). A cost that is not finite means a failed proposal, and is refused."""
    return np.asarray(np.isfinite(cost) & (cost < -np.log(uniform)))


@dataclass(frozen=True)
class HMC:
    """A trajectory of the given `length` in `steps` steps, then accept or reject. Records `dh` and `accepted`.

    `inner` lists ever finer levels, which take some terms of the action from the outermost one.
    """

    length: float
    steps: int
    integrator: str = "omf4"
    inner: tuple[Level, ...] = ()

    def trajectory(
        self, model: Model, action: Action, field: Field, couplings: Couplings, key: Key
    ) -> tuple[Field, Record]:
        """Its end, and the change of H."""
        model.draw_momenta(field, model.momenta, key.at("momenta"))
        kinetic, potential = model.kinetic_energy(model.momenta), action.action(field, couplings)
        end = integrate(
            model, field, couplings, schedule(self.length, Level(self.integrator, self.steps), *self.inner), action
        )
        return end, {
            "dh": (model.kinetic_energy(model.momenta) - kinetic) + (action.action(end, couplings) - potential)
        }

    def propose(self, model: Model, field: Field, couplings: Couplings, key: Key) -> tuple[Field, Record]:
        model.freeze_rim(field)
        return self.trajectory(model, model, field, couplings, key)

    def __call__(self, model: Model, field: Field, couplings: Couplings, key: Key) -> Record:
        proposal, record = self.propose(model, field, couplings, key)
        accepted = metropolis(record["dh"], key.at("accept").uniform())
        model.adopt(field, proposal, accepted)
        return record | {"accepted": accepted}

    def reversed(self) -> "HMC":
        return self

    def thermalizer(self, number: int) -> Update:
        """Far from equilibrium dH grows with the volume and nothing is accepted, so the heat bath goes first."""
        return HeatBath() if number < WARM_UP else self
