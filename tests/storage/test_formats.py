import json
import random
import struct
import sys
import tracemalloc
from contextlib import suppress

import h5py
import numpy as np
import pytest

import hpcmc
from hpcmc.errors import InputError
from hpcmc.lattice import pieces
from hpcmc.models.su3 import SU3
from hpcmc.storage.formats import open_field, save_field
from tests.storage.plain_writers import (
    LINKS,
    PLAQUETTE,
    scidac_records,
    write_ildg,
    write_lime,
    write_milc,
    write_nersc,
    write_openqcd,
)
from tests.support.commands import execute, hpcmc_command
from tests.support.fields import EXTENTS, links_of


def write_plain_hdf5(path, links=LINKS):
    with h5py.File(path, "w") as file:
        file["links"] = links


def assert_holds_the_links(file, model):
    precision = 3e-7 if file.encoding.precision == 32 else 1e-14
    np.testing.assert_allclose(links_of(model, file.load(model))[0], LINKS, rtol=0, atol=precision)


@pytest.fixture(scope="module")
def model(device):
    return SU3(EXTENTS, 6.0, device)


@pytest.fixture(params=["ours", "nersc", "openqcd", "ildg"])
def good_file(request, tmp_path, model):
    path = tmp_path / "a field"
    if request.param == "ours":
        save_field(path, model, model.from_arrays(links=LINKS[None]))
    else:
        {"nersc": write_nersc, "openqcd": write_openqcd, "ildg": write_ildg}[request.param](path)
    return path


@pytest.mark.parametrize("piece", [3, 50, 10**6])
def test_a_field_arrives_whole_in_pieces_of_any_size(good_file, model, monkeypatch, piece):
    monkeypatch.setattr(pieces, "PIECE_SITES", piece)
    np.testing.assert_allclose(links_of(model, open_field(good_file).load(model))[0], LINKS, rtol=0, atol=1e-14)


@pytest.mark.parametrize("good_file", ["ours"], indirect=True)
def test_four_ranks_measure_what_one_does(good_file):
    arguments = "measure", good_file, "--json", "--flow-times", "0,0.04"
    assert hpcmc_command(*arguments, ranks=4).stdout == hpcmc_command(*arguments).stdout


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("dtype", [">c8", "<c8", ">c16", "<c16"])
def test_nersc_variants_load_as_special_unitary_links(tmp_path, model, rows, dtype):
    write_nersc(tmp_path / "f", rows=rows, dtype=dtype)
    links = links_of(model, open_field(tmp_path / "f").load(model))[0]
    np.testing.assert_allclose(links, LINKS, rtol=0, atol=3e-7 if "8" in dtype else 1e-14)
    np.testing.assert_allclose(np.linalg.det(links), 1, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("rows", "dtype", "changes"),
    [
        (2, "<c8", {"FLOATING_POINT": "IEEE32"}),
        (2, ">c8", {"FLOATING_POINT": "IEEE32"}),
        (3, "<c16", {"FLOATING_POINT": "IEEE64"}),
        (3, ">c8", {"FLOATING_POINT": None}),
        (2, ">c16", {"FLOATING_POINT": None, "DATATYPE": None}),
        (3, ">c16", {"CHECKSUM": None, "PLAQUETTE": f"{PLAQUETTE:.2e}\r"}),
    ],
)
def test_nersc_headers_may_be_vague(tmp_path, model, rows, dtype, changes):
    write_nersc(tmp_path / "f", rows=rows, dtype=dtype, **changes)
    assert_holds_the_links(open_field(tmp_path / "f"), model)


@pytest.mark.parametrize("dtype", [">c8", ">c16", "<c16"])
@pytest.mark.parametrize(
    ("header", "kind"),
    [
        (("scidac-private-file-xml", "<scidacFile><dims>4 6 8 10 </dims></scidacFile>\0"), "scidac"),
        (("grid-format", "<dimension>" + "".join(f"<elem>{n}</elem>\n" for n in EXTENTS) + "</dimension>"), "ildg"),
    ],
)
def test_scidac_files_load(tmp_path, model, dtype, header, kind):
    later = scidac_records(LINKS[::-1])
    write_lime(tmp_path / "f", header, *scidac_records(LINKS, dtype, f"{kind}-binary-data"), *later)
    assert open_field(tmp_path / "f").checksums
    assert_holds_the_links(open_field(tmp_path / "f"), model)


def test_ildg_files_may_have_two_rows(tmp_path, model):
    write_ildg(tmp_path / "f", LINKS[..., :2, :], more="<rows>2</rows>")
    assert_holds_the_links(open_field(tmp_path / "f"), model)


@pytest.mark.parametrize("order", "<>")
def test_milc_files_load_and_are_checked(tmp_path, model, order):
    write_milc(tmp_path / "f", order=order)
    assert_holds_the_links(open_field(tmp_path / "f"), model)
    data = bytearray((tmp_path / "f").read_bytes())
    data[4000 + 3 * (order == ">")] ^= 1
    for content, message in [(data, "the checksum"), (data[:-1], "it is truncated"), (data[:50], "it is truncated")]:
        (tmp_path / "f").write_bytes(content)
        with pytest.raises(InputError, match=f"f is damaged: {message}"):
            open_field(tmp_path / "f").load(model)


@pytest.mark.parametrize("write", [lambda path, links: write_nersc(path, links, PLAQUETTE=None), write_ildg])
def test_zeros_for_the_last_time_links_mean_open_boundaries(tmp_path, model, write):
    links = LINKS.copy()
    links[-1, ..., 3, :, :] = 0
    write(tmp_path / "f", links)
    file = open_field(tmp_path / "f")
    links[-1, ..., 3, :, :] = np.eye(3)
    assert file.open_boundaries
    np.testing.assert_allclose(links_of(model, file.load(model))[0], links, rtol=0, atol=1e-14)


def test_a_bare_record_takes_its_extents_from_the_caller(tmp_path, model):
    write_lime(tmp_path / "f", scidac_records()[0])
    assert_holds_the_links(open_field(tmp_path / "f", "4x6x8x10"), model)
    for lattice, message in [
        (None, "f does not state its extents: give them with --lattice"),
        ("4x6x8x12", "f does not fit the extents"),
        ("4x6x8x20", "f does not fit the extents"),  # which would fill it in single precision
        ((48, 40), "f does not fit the extents"),
        ("4 by 6", "is not of the form"),
    ]:
        with pytest.raises(InputError, match=message):
            open_field(tmp_path / "f", lattice)


def test_a_wrong_lattice_is_refused_by_name(good_file):
    with pytest.raises(InputError, match=r"a field holds a lattice of \[4, 6, 8, 10\], not \[10, 8, 6, 4\]"):
        open_field(good_file, EXTENTS[::-1])


_PLAQUETTES = """
import json, sys
from pathlib import Path
from hpcmc.device import open_device
from hpcmc.models.su3 import SU3
from hpcmc.ranks import world
from hpcmc.storage.formats import open_field
device, directory, found = open_device("cpu", world()), Path(sys.argv[1]), {}
for name, stated in json.loads((directory / "expected.json").read_text()).items():
    file = open_field(directory / name, stated["lattice"] if "bare" in stated["format"] else None)
    model = SU3(file.extents, 6.0, device, ranks=world())
    found[name] = file.extents, model.plaquette(file.load(model))[0]
if world().leads:
    print(json.dumps(found))
"""


@pytest.mark.parametrize("ranks", [1, 4])
def test_files_of_other_codes(reference_data, ranks):
    found = json.loads(execute([sys.executable, "-c", _PLAQUETTES, reference_data / "formats"], ranks=ranks).stdout)
    for name, stated in json.loads((reference_data / "formats" / "expected.json").read_text()).items():
        plaquette = pytest.approx(stated["plaquette"], abs=1e-7 if "32" in stated["format"] else 1e-10)
        assert found[name] == [stated["lattice"], plaquette], name


def test_the_wilson_flow_is_that_of_milc(reference_data):
    name = "milc_lat.sample.l4448"
    stated = json.loads((reference_data / "formats" / "expected.json").read_text())[name]["flow_by_milc"]
    (found,) = hpcmc.measure(
        reference_data / "formats" / name, [row["t"] for row in stated["wilson"]], stated["flow_step"]
    )
    for ours, theirs in zip(found["flow"], stated["wilson"], strict=True):
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=1e-5)  # MILC prints six digits


@pytest.mark.parametrize("kept", [0.999, 0.5, 0.0001])
def test_a_truncated_file_is_refused_by_name(good_file, model, kept):
    data = good_file.read_bytes()
    good_file.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match="a field is damaged"):
        open_field(good_file).load(model)


def test_a_flipped_bit_is_refused_by_name(good_file, model):
    """openQCD's format has no checksum, so there only a flip that matters can be seen."""
    data, file = bytearray(good_file.read_bytes()), open_field(good_file)
    number = LINKS[2, 1, 1, 1, 0, 0, 0].real.tobytes()
    start = data.index(number[::-1] if file.format in ("NERSC", "ILDG") else number)
    data[start + {"HDF5": 0, "NERSC": 7, "ILDG": 7, "openQCD": 6}[file.format]] ^= 1
    good_file.write_bytes(data)
    with pytest.raises(
        InputError, match=r"a field is damaged: (the checksum|a link at site \[1, 1, 1, 2\] is not in SU)"
    ):
        open_field(good_file).load(model)


@pytest.mark.parametrize("write", [write_nersc, write_openqcd, write_plain_hdf5, write_ildg, write_milc])
@pytest.mark.parametrize("row", [0, 2])
def test_a_nan_is_refused_by_name(tmp_path, model, write, row):
    links = LINKS.copy()
    links[9, 2, 1, 3, 1, row, 0] = np.nan
    write(tmp_path / "f", links)
    with pytest.raises(InputError, match=r"f is damaged: a link at site \[3, 1, 2, 9\] holds a NaN"):
        open_field(tmp_path / "f").load(model)


@pytest.mark.parametrize("write", [write_nersc, write_openqcd])
def test_a_wrong_plaquette_in_the_header_is_refused(tmp_path, model, write):
    write(tmp_path / "f", plaquette=PLAQUETTE + 1e-5)
    with pytest.raises(InputError, match="its header states"):
        open_field(tmp_path / "f").load(model)


def write_empty_hdf5(path, extents):
    with h5py.File(path, "w") as file:
        file.create_dataset("links", (*extents, 4, 3, 3), complex, chunks=(1, 1, 1, 1, 4, 3, 3))


@pytest.mark.parametrize(
    "write",
    [
        write_ildg,
        write_milc,
        write_empty_hdf5,
        lambda path, extents: write_nersc(path, **{f"DIMENSION_{axis + 1}": n for axis, n in enumerate(extents)}),
        lambda path, extents: path.write_bytes(struct.pack("<4id", *extents, 1.5) + LINKS.tobytes()),
        lambda path, extents: write_ildg(path, extents=(-4, -6, 8, 10)),
        lambda path, extents: write_milc(path, extents=(-4, -6, 8, 10)),
    ],
)
def test_absurd_extents_are_refused_in_little_memory(tmp_path, write):
    write(tmp_path / "f", extents=(4096,) * 4)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"f is damaged: .*(4096|-4)"):
            open_field(tmp_path / "f")
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("write", [write_nersc, write_ildg, write_milc, write_openqcd])
def test_mangled_headers_raise_only_input_errors(tmp_path, model, write):
    write(path := tmp_path / "f")
    original, draw = path.read_bytes(), random.Random(1)
    words = [b"", b"\0" * 8, b"\xff" * 8, b"-", b"9" * 30, b"e999", b"e-99999", b"nan", b"\n", b"=", b"<", b"\xb2"]
    for trial in range(300):
        data = bytearray(original)
        for _ in range(draw.randint(1, 3)):
            at = draw.choice([draw.randrange(24), draw.randrange(360), len(data) - draw.randrange(220)])
            word = draw.choice([*words, draw.randbytes(1), b"%d" % draw.randrange(10)])
            data[at : at + draw.choice([len(word), len(word), 1])] = word
        path.write_bytes(data[: draw.randrange(400)] if trial % 10 == 0 else data)
        with suppress(InputError):
            open_field(path).load(model)


def test_variants_that_cannot_be_read_are_named(tmp_path):
    write_milc(tmp_path / "dump", site_order=1)
    write_ildg(tmp_path / "su2", more="<field>su2gauge</field>")
    write_lime(tmp_path / "part", ("scidac-sitelist", b"1234"), *scidac_records())
    for name, message in [("dump", "MILC checkpoints"), ("su2", "su2gauge"), ("part", "partitioned")]:
        with pytest.raises(InputError, match=message):
            open_field(tmp_path / name)


def test_what_is_no_field_is_refused(tmp_path):
    (tmp_path / "text").write_text("some text that is long enough for a header")
    write_plain_hdf5(tmp_path / "real", LINKS.real)
    for name, message in [("text", "none of the known formats"), ("real", "holds no field"), ("absent", "cannot read")]:
        with pytest.raises(InputError, match=message):
            open_field(tmp_path / name)


_LARGE = """
import random
import struct
import sys
import tracemalloc
from contextlib import suppress
from hpcmc.device import open_device
from hpcmc.lattice import Key
from hpcmc.models.su3 import SU3
from hpcmc.ranks import world
from hpcmc.storage.formats import open_field, save_field
model = SU3((48, 48, 48, 72), 6.0, open_device("cpu", world()), ranks=world())
field = model.hot(Key.seeded(1))
save_field(sys.argv[1], model, field)
before = model.plaquette(field)
del field
assert model.plaquette(open_field(sys.argv[1]).load(model)) == before
"""


@pytest.mark.long
def test_more_than_two_gibibytes_a_rank_make_a_round_trip(tmp_path):
    execute([sys.executable, "-c", _LARGE, tmp_path / "large.h5"], ranks=2)
    assert (tmp_path / "large.h5").stat().st_size > 2 * 2**31
    (tmp_path / "large.h5").unlink()
