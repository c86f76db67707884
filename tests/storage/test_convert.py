import math
import sys
from itertools import combinations, permutations

import h5py
import numpy as np
import pytest

from hpcmc.ensemble.converting import convert
from hpcmc.errors import HpcmcError, InputError
from hpcmc.lattice import Seam, pieces
from hpcmc.models.su3 import SU3
from hpcmc.storage.formats import open_field, save_field
from tests.storage.plain_writers import LINKS, write_ildg, write_milc, write_nersc, write_openqcd
from tests.support.commands import execute
from tests.support.fields import EXTENTS, links_of


def saved(path, device, open_boundaries=False, **attributes):
    model = SU3(EXTENTS, 6.0, device, seam=Seam(open_boundaries))
    save_field(path, model, model.from_arrays(links=LINKS[None]), attributes=attributes)
    return path


def stored_links(path):
    file = open_field(path)
    return path.read_bytes()[getattr(file, "offset", 24) :][: LINKS.nbytes], file.checksums


@pytest.mark.parametrize(
    ("name", "options", "write", "variant"),
    [
        ("f.nersc", {}, write_nersc, {}),
        ("f.nersc", {"rows": 2, "precision": 32}, write_nersc, {"rows": 2, "dtype": ">c8"}),
        ("f.nersc", {"byte_order": "little"}, write_nersc, {"dtype": "<c16"}),
        ("f.lime", {}, write_ildg, {}),
        ("f.milc", {}, write_milc, {"order": "<"}),
        ("f.h5", {"format": "milc", "byte_order": "big"}, write_milc, {}),
        ("f", {"format": "openqcd"}, write_openqcd, {}),
    ],
)
def test_we_write_what_the_plain_writers_do(tmp_path, device, monkeypatch, name, options, write, variant):
    model = SU3(EXTENTS, 6.0, device)
    write(tmp_path / "plain", links_of(model, model.from_arrays(links=LINKS[None]))[0], **variant)
    monkeypatch.setattr(pieces, "PIECE_SITES", 100)
    convert(saved(tmp_path / "in", device), tmp_path / name, **options)
    assert stored_links(tmp_path / name) == stored_links(tmp_path / "plain")
    open_field(tmp_path / name).load(model)
    assert {path.name for path in tmp_path.iterdir()} == {"in", "plain", name}


def test_the_plaquette_of_a_hot_field_is_as_exact_as_openqcd_demands(tmp_path, device):
    convert(saved(tmp_path / "in", device), tmp_path / "f.openqcd")
    with h5py.File(tmp_path / "in") as file:
        links = file["links"][:]
    corners = {
        (m, n): links[..., m, :, :] @ np.roll(links[..., n, :, :], -1, 3 - m) for m, n in permutations(range(4), 2)
    }
    terms = [(corners[m, n] * corners[n, m].conj()).real for m, n in combinations(range(4), 2)]
    total, count = math.fsum(np.ravel(terms)), 6 * math.prod(EXTENTS)
    stated = np.fromfile(tmp_path / "f.openqcd", "<f8", 1, offset=16)[0]
    assert abs(stated * count - total) < (8 * math.sqrt(count) + 128 * abs(total)) * sys.float_info.epsilon


_ON_GRIDS = """
import sys
from pathlib import Path
from hpcmc.device import open_device
from hpcmc.ensemble.converting import convert
from hpcmc.lattice import pieces
from hpcmc.models.su3 import SU3
from hpcmc.ranks import world
from hpcmc.storage.formats import open_field
from hpcmc.storage.formats.natural import Encoding
from hpcmc.storage.formats.openqcd import OpenQcdWriter
pieces.PIECE_SITES, directory = 200, Path(sys.argv[1])
for name in sys.argv[2:]:
    convert(directory / "in", directory / f"four.{name}")
model = SU3((4, 6, 8, 10), 6.0, open_device("cpu", world()), ranks=world(), grid=(1, 2, 1, 2))
OpenQcdWriter(model, open_field(directory / "four.ildg").load(model), Encoding(), {}).save(directory / "odd.openqcd")
"""


def test_four_ranks_write_what_one_does(tmp_path, device):
    names, source = ["nersc", "ildg", "milc", "openqcd"], saved(tmp_path / "in", device)
    execute([sys.executable, "-c", _ON_GRIDS, tmp_path, *names], ranks=4)
    for name in names:
        convert(source, tmp_path / f"one.{name}")
        assert stored_links(tmp_path / f"four.{name}") == stored_links(tmp_path / f"one.{name}")
    assert stored_links(tmp_path / "odd.openqcd") == stored_links(tmp_path / "one.openqcd")


@pytest.mark.parametrize("name", ["nersc", "ildg", "openqcd", "hdf5"])
def test_open_boundaries_and_work_survive(tmp_path, device, name):
    labels = {} if name == "openqcd" else {"work": -1 / 3}
    convert(saved(tmp_path / "in", device, True, **labels), tmp_path / "there", name)
    convert(tmp_path / "there", tmp_path / "back.h5")
    file, expected = open_field(tmp_path / "back.h5"), LINKS.copy()
    assert file.open_boundaries and file.labels == labels
    if name == "openqcd":
        expected[-1, ..., 3, :, :] = np.eye(3)
    with h5py.File(file.path) as back:
        np.testing.assert_allclose(back["links"], expected, rtol=0, atol=1e-14)
        assert ("action" in back.attrs) == (name == "hdf5")  # it is not made up


def test_losses_and_mistakes_are_refused_before_anything_is_written(tmp_path, device):
    saved(tmp_path / "in.h5", device)
    saved(tmp_path / "open", device, True)
    saved(tmp_path / "weighted", device, work=2.0)
    with h5py.File(tmp_path / "cpn", "w") as file:
        file["z"], file["links"] = np.full((4, 4, 4), 0.5 + 0j), np.ones((4, 4, 2), complex)
    (tmp_path / "alias.h5").symlink_to(tmp_path / "in.h5")
    before = set(tmp_path.iterdir())
    for source, target, options, message in [
        ("open", "f.milc", {}, "open has open boundaries, which MILC format cannot record"),
        ("weighted", "f.milc", {}, "without its work"),
        ("weighted", "f.openqcd", {}, "without its work"),
        ("cpn", "f.nersc", {}, r"cpn holds a CP\^\(N-1\) field"),
        ("in.h5", "f.cfg", {}, "give --format"),
        ("in.h5", "f.milc", {"precision": 64}, "--precision: must be 32 in MILC format"),
        ("in.h5", "f.ildg", {"rows": 2}, "--rows: must be 3"),
        ("in.h5", "in.h5", {}, "would replace the input"),
        ("alias.h5", "in.h5", {}, "would replace the input"),
        ("in.h5", "", {"format": "nersc"}, "is a directory"),
    ]:
        with pytest.raises(InputError, match=message):
            convert(tmp_path / source, tmp_path / target, **options)
    with pytest.raises(HpcmcError, match=r"cannot write .*f\.nersc"):
        convert(tmp_path / "in.h5", tmp_path / "open" / "f.nersc")
    assert set(tmp_path.iterdir()) == before
