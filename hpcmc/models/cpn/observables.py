"""The costly observables of CP^(N-1): the correlator, and what cooling and the flow leave."""

from collections.abc import Sequence

import numpy as np

from hpcmc.lattice import Field
from hpcmc.models.base import Record
from hpcmc.models.cpn.model import CPN
from hpcmc.models.flow import along_flow

_TILE = 3  # see projector_sums in kernels/cpn/observables.cu


def _projector_sums(model: CPN, field: Field) -> tuple[np.ndarray, np.ndarray]:
    """The reals of sum_x z_i conj(z_j) as (chains, time, entries), and how often each stands in the whole matrix."""
    lattice, layout = model.lattice, model.lattice.layout
    corners = _TILE * np.transpose(np.tril_indices(-(-model.n // _TILE))).astype(np.int32)
    i, j = corners.T[..., None, None] + np.indices((_TILE, _TILE))[:, None]
    counts = np.repeat(((i < model.n) * (np.sign(i - j) + 1)).ravel(), 2)
    length, slices = layout.piece
    sums = lattice.device.zeros((layout.groups, slices, len(counts), layout.chain_lanes, layout.fold_lanes))
    rounder = 3.0 * 2 ** lattice.extents[0].bit_length()
    model.kernels("observables", model.improved).projector_sums(
        slices * len(corners), layout.groups, lattice.sites()[1], field, lattice.device.upload(corners), len(corners),
        slices, length, rounder, sums,
    )  # fmt: skip
    return lattice.ranks.sum(layout.by_chain_and_time(lattice.device.download(sums.data))), counts


def correlations(model: CPN, field: Field) -> Record:
    """Of G(x) = |<z(x), z(0)>|^2 - 1/N, averaged over sources. Collective.

    `correlator` is its sum over space for each time; `chi_m` and `g_lowest` are its transforms at the momenta 0 and
    2 pi / T along time.
    """
    (space, slices), (sums, counts) = model.lattice.extents, _projector_sums(model, field)
    modes = np.fft.rfft(sums, axis=1)
    spectrum = ((modes.real**2 + modes.imag**2) * counts).sum(axis=-1) / (space * slices)
    spectrum[:, 0] -= space * slices / model.n
    return {"chi_m": spectrum[:, 0], "g_lowest": spectrum[:, 1], "correlator": np.fft.irfft(spectrum, slices, axis=1)}


def cool(model: CPN, field: Field, steps: int) -> Field:
    """Aligns the links and then the sites with their forces in the standard action, `steps` times.

    `field` is left alone; the result is the model's scratch. Collective.
    """
    cooled, couplings, all_sites = model.spare_beside(field), model.couplings.argument, model.sweep(model.parts)
    model.copy(field, cooled)
    for _ in range(steps):
        all_sites(model.smoothing.align_links, cooled, cooled, couplings)
        for sweep in model.colour_sweeps:
            sweep(model.smoothing.align_sites, cooled, cooled, couplings)
    return cooled


def measure_cooled(model: CPN, field: Field, steps: int) -> Record:
    """The three charges and `e_cooled`, the standard action's energy, after cooling. Collective."""
    cooled = cool(model, field, steps)
    observed = model.observe(cooled, standard=True)
    return {"q": observed["q"], "e_cooled": observed["energy"]} | model.other_charges(cooled)


def measure_flow(model: CPN, field: Field, times: Sequence[float], step: float) -> Record:
    """`e_flowed`, the standard action's energy, and the links' charge `q_flowed`: (chains, times). Collective."""
    flowed = along_flow(model, field, times, step, lambda each: model.observe(each, standard=True))
    return {"e_flowed": flowed["energy"], "q_flowed": flowed["q"]}
