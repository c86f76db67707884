"""Our own field files: complex datasets of shape (t, ..., x, components)."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import h5py

from hpcmc.errors import InputError
from hpcmc.lattice import Field
from hpcmc.lattice.pieces import Region, regions
from hpcmc.models import Model
from hpcmc.models.base import Arrays
from hpcmc.storage.files import open_to_read
from hpcmc.storage.formats.base import FieldFile
from hpcmc.storage.parallel import Piece, checksum, write_in_parallel


def _is_complex(item: object) -> bool:
    return isinstance(item, h5py.Dataset) and item.dtype.kind == "c"


class Hdf5File(FieldFile):
    """Only the datasets are required, so a file written with plain h5py will do."""

    format = "HDF5"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with open_to_read(path) as file:
            shapes = {name: file[name].shape for name in ("z", "links") if name in file and _is_complex(file[name])}
            links, z = shapes.get("links", ()), shapes.get("z", ())
            if links[4:] == (4, 3, 3):
                self.extents = links[3::-1]
            elif len(z) == 3 and links == (*z[:2], 2):
                self.extents, self.datasets = links[1::-1], {"z": z[2:], "links": (2,)}
                self.action = file.attrs.get("action")
            else:
                raise InputError(
                    f"{path} holds no field: it needs a complex dataset /links of shape (t, z, y, x, 4, 3, 3), "
                    "or /z (t, x, n) and /links (t, x, 2)"
                )
            self.labels = {"work": float(file.attrs["work"])} if "work" in file.attrs else {}
            self.open_boundaries = file.attrs.get("boundary") == "open"
            self.checksums = {n: int(file[n].attrs["checksum"]) for n in self.datasets if "checksum" in file[n].attrs}

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"\x89HDF\r\n\x1a\n")

    def read(self, region: Region) -> tuple[Arrays, dict[str, int]]:
        with open_to_read(self.path) as file:
            arrays = {name: file[name][region] for name in self.datasets}
        return arrays, {name: checksum(arrays[name], region, self.extents[::-1]) for name in self.checksums}


def save_field(
    path: Path | str, model: Model, field: Field, chain: int = 0, attributes: Mapping[str, object] | None = None
) -> None:
    """Writes one chain of `field`. Collective over its lattice's ranks."""
    lattice = model.lattice

    def piece(region: Region) -> Piece:
        return region, model.export_region(field, chain, region)

    def describe(file: h5py.File) -> None:
        file.attrs.update(
            model=model.kind,
            action=model.action_name,
            boundary="open" if model.seam.open else "periodic",
            **(attributes or {}),
        )

    shapes = {name: (*lattice.extents[::-1], *site) for name, site in model.datasets.items()}
    pieces = [partial(piece, region) for region in regions(lattice.block)]
    write_in_parallel(Path(path), "field", lattice.ranks, shapes, pieces, describe)
