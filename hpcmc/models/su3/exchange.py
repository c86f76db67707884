"""Links on their way between a field and dense arrays on the host."""

import math
from collections.abc import Sequence

import numpy as np

from hpcmc.device import Array, Device, Family
from hpcmc.device.cpu import Cpu
from hpcmc.errors import InvalidFieldError
from hpcmc.lattice import Field, Lattice
from hpcmc.lattice.pieces import Region, cells_of, shape_of

_GREATEST_FLAW = 1e-5  # from SU(3), in the Frobenius norm; single precision stays well within it


def _kernels(lattice: Lattice, scalar: bool = True) -> Family:
    return lattice.kernels("su3/exchange", scalar, LINKS=48, MOMENTA=32)


def _lend(device: Device, values: np.ndarray) -> Array:
    """`values` for a kernel to read. The CPU needs no copy."""
    return Array(values, values.ctypes.data) if isinstance(device, Cpu) else device.upload(values)


def _blank(device: Device, shape: tuple[int, ...]) -> Array:
    """Doubles for a kernel to overwrite."""
    return _lend(device, np.empty(shape)) if isinstance(device, Cpu) else device.zeros(shape)


def export_links(lattice: Lattice, field: Field, chain: int, region: Region) -> np.ndarray:
    device, cells = lattice.device, cells_of(lattice.layout, chain, region)
    dense = _blank(device, (*shape_of(region), 4, 3, 6))
    _kernels(lattice).export_links(cells.size, 1, _lend(device, cells), field, dense)
    return device.download(dense.data).view(complex)


def export_stars(lattice: Lattice, field: Field, chain: int, sites: Sequence[np.ndarray]) -> np.ndarray:
    """U_mu(x) and U_mu(x - mu) for mu = t, x, y, z at sites of the block: (sites, 4, 2, 3, 3). Reads the ghosts."""
    device, layout = lattice.device, lattice.layout
    here, steps = layout.chain_cells(chain), []
    for axis, x in enumerate(sites):
        fold, position = np.divmod(np.arange(lattice.block.local[axis]), layout.piece[axis])
        shares = layout.axis_cells(axis, position, fold)
        behind = layout.axis_cells(axis, position - 1, fold) if layout.ghosts[axis] else np.roll(shares, 1)
        local = x - lattice.block.origin[axis]
        here = here + shares[local]
        steps.append((behind - shares)[local])
    cells = np.stack([*(here + step for step in steps), here], axis=1).astype(np.int32)
    dense = _blank(device, (len(cells), 4, 2, 3, 6))
    _kernels(lattice).export_stars(len(cells), 1, _lend(device, cells), field, dense)
    return device.download(dense.data).view(complex)


def import_links(lattice: Lattice, field: Field, chain: int, region: Region, links: np.ndarray) -> None:
    """`links` may lack their third rows."""
    device, cells = lattice.device, cells_of(lattice.layout, chain, region)
    dense, flaws = _lend(device, np.ascontiguousarray(links, complex).view(float)), _blank(device, cells.shape)
    kernel, vectors = _kernels(lattice, scalar=False).import_links, -(-cells.size // lattice.layout.lanes)
    kernel(vectors, 1, cells.size, _lend(device, cells), dense, links.shape[-2], field, flaws)
    valid = device.download(flaws.data) < _GREATEST_FLAW**2
    if not valid.all():
        first = np.argwhere(~valid)[0]
        site = [int(x + cut.start) for x, cut in zip(first, region, strict=True)][::-1]
        finite = np.isfinite(links[tuple(first)]).all()
        raise InvalidFieldError(
            f"a link at site {site} {'is not in SU(3)' if finite else 'holds a NaN or an infinity'}"
        )


def header_plaquette(lattice: Lattice, field: Field, chain: int, cut: bool) -> float:
    """The mean of Re tr U / 3 over 6V plaquettes. With `cut`, those that close time count zero. Collective.

    It sums traces and not deficits, because openQCD compares it to a relative 3e-14 even if it is near zero.
    """
    lattice.launch(_kernels(lattice, scalar=False).plaquette_traces, field, lattice.sums.density)
    spatial, temporal = lattice.sums.over_slices()[:, chain]
    return math.fsum([*spatial, *temporal[: -1 if cut else None]]) / (18 * lattice.volume)
