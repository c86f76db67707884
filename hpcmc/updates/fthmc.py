"""Field-transformation HMC (Lüscher, arXiv:0907.5491; Yamamoto et al., arXiv:2502.05452)."""

from dataclasses import dataclass

from hpcmc.lattice import Couplings, Field, Key
from hpcmc.models import Model, Record
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.stout import StoutMap
from hpcmc.updates.hmc import HMC


@dataclass(frozen=True)
class FTHMC(HMC):
    """HMC for V with the action S(F(V)) - ln det F', where F makes a stout step for each `rho`.

    The chain's state is always the physical U = F(V), so a scheme may do with it what it likes.
    """

    rho: tuple[float, ...] = (0.124,)

    def propose(self, model: Model, field: Field, couplings: Couplings, key: Key) -> tuple[Field, Record]:
        if not isinstance(model, SU3):
            raise TypeError("the field transformation is for SU(3)")
        if not any(self.rho):
            return super().propose(model, field, couplings, key)
        stout = StoutMap(model, self.rho)
        end, record = self.trajectory(model, stout, stout.inverse(field, couplings), couplings, key)
        return stout.forward(end, couplings), record
