"""Reading and writing a field's components site by site, and kernels that expose single functions."""

from pathlib import Path

import numpy as np

from hpcmc.lattice.pieces import cells_of

PROBES = str(Path(__file__).with_name("probes"))
EXTENTS = (4, 6, 8, 10)


def _addresses(lattice, field):
    layout, whole = lattice.layout, tuple(slice(0, extent) for extent in lattice.extents[::-1])
    cells = np.stack([cells_of(layout, chain, whole) for chain in range(lattice.chains)])
    return (
        layout.addresses(cells, field.components)[..., None] + np.arange(field.components) * layout.block * layout.lanes
    )


def components(lattice, field):
    """(chains, t, ..., x, components), on one rank."""
    return lattice.device.download(field.array.data).ravel()[_addresses(lattice, field)]


def set_components(lattice, field, values):
    stored = lattice.device.download(field.array.data).copy()
    stored.reshape(-1)[_addresses(lattice, field)] = values
    field.array.data[...] = lattice.device.upload(stored).data


def algebra_matrices(reals):
    """su(3) matrices from their eight stored components."""
    m = np.zeros((*reals.shape[:-1], 3, 3), complex)
    m[..., [0, 0, 1], [1, 2, 2]] = reals[..., 0:6:2] + 1j * reals[..., 1:6:2]
    m -= m.conj().swapaxes(-1, -2)
    m[..., [0, 1, 2], [0, 1, 2]] = 1j * np.stack(
        [reals[..., 6], reals[..., 7], -reals[..., 6] - reals[..., 7]], axis=-1
    )
    return m


def momentum_matrices(model):
    reals = components(model.lattice, model.momenta)
    return algebra_matrices(reals.reshape(*reals.shape[:-1], 4, 8))


def su3_force(model, field, couplings=None):
    model.momenta.array.data[...] = 0
    model.kick_drift(field, model.spare_beside(field), model.momenta, couplings or model.couplings, -1.0, 0.0)
    return momentum_matrices(model)


def links_of(model, field):
    return model.to_arrays(field)["links"]
