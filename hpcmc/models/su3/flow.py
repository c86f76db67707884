"""The Wilson flow, and the energy and topological charge along it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from hpcmc.lattice import Field
from hpcmc.models.base import Record
from hpcmc.models.su3.model import SU3

# Lüscher's third-order scheme (arXiv:1006.4518, appendix C) with one register: Z = keep Z - kick h F, U = exp(Z) U.
_STAGES = ((0.0, 1 / 4), (-17 / 9, 8 / 9), (-1.0, 3 / 4))
_FLOW_BETA = 6.0  # at which the Wilson force is TA(U C^dagger)

MAX_STEP = 0.15  # beyond 0.157 the scheme amplifies the shortest waves


def flow(model: SU3, field: Field, times: Sequence[float], step: float) -> Iterator[Field]:
    """Yields the field at each of the ascending `times`, which equal steps no longer than `step` hit exactly.

    dU/dt = -TA(U C^dagger) U. `field` is left alone; what is yielded is the model's scratch. Collective.
    """
    kernel = model.path_kernels("dynamics").kick_drift
    sweep = model.lattice.sweep(model.components, model.parts, reach=1)
    couplings = model.couplings.but(beta=_FLOW_BETA).argument
    now = 0.0
    for time in times:
        steps = math.ceil((time - now) / step - 1e-9)
        for keep, kick in _STAGES * steps:
            moved, h = model.spare_beside(field), (time - now) / steps
            sweep(
                kernel,
                moved,
                field,
                moved,
                model.momenta,
                couplings,
                1.0,
                0.0,
                keep,
                kick * h,
                1.0,
                True,
                model.streaming,
            )
            field = moved
        now = time
        yield field


def clover(model: SU3, field: Field) -> Record:
    """`e_clover` (a mean) and `q` (a sum), in total and for each time slice. Open boundaries' slices count zero."""
    lattice = model.lattice
    lattice.launch(model.path_kernels("clover", weights=False).energy_and_charge, field, lattice.density)
    sums = lattice.slice_sums()
    if model.seam.open:
        sums[..., [0, -1]] = 0
    slices = lattice.extents[-1]
    energy, charge = sums[0] * (slices / lattice.volume), sums[1] / (4 * np.pi**2)
    return {
        "e_clover": energy.sum(axis=-1) / (slices - 2 * model.seam.open),
        "q": charge.sum(axis=-1),
        "e_clover_slices": energy,
        "q_slices": charge,
    }


def plaquette_energy(model: SU3, field: Field) -> Record:
    """`e_plaquette` = 36 (1 - `plaquette`). In its slices, a temporal plaquette is shared by the two that it joins."""
    slices = model.lattice.extents[-1]
    spatial, temporal = deficits = model.plaquette_deficits(field, model.couplings)
    plaquette = model.mean_plaquette(deficits)
    per_slice = (spatial + (temporal + np.roll(temporal, 1, axis=-1)) / 2) / model.seam.sheets(slices)
    return {
        "plaquette": plaquette,
        "e_plaquette": 36 * (1 - plaquette),
        "e_plaquette_slices": per_slice * (6 * slices / model.lattice.volume),
    }


def measure_flow(model: SU3, field: Field, times: Sequence[float], step: float) -> Record:
    """`plaquette_energy` and `clover` along the flow: (chains, times) and (chains, times, slices). Collective."""
    rows = [plaquette_energy(model, flowed) | clover(model, flowed) for flowed in flow(model, field, times, step)]
    return {name: np.stack([row[name] for row in rows], axis=1) for name in rows[0]}
