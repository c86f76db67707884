import json
import sys

import h5py
import numpy as np
import pytest

import hpcmc
from hpcmc.errors import InputError
from hpcmc.lattice import pieces
from hpcmc.models.su3 import SU3
from hpcmc.storage.formats import open_field, save_field
from tests.reference import su3 as ref
from tests.support.commands import execute, hpcmc_command
from tests.support.fields import EXTENTS, links_of

LINKS = ref.random_links(EXTENTS)
PLAQUETTE = ref.mean_loop(LINKS, ref.PLAQUETTES)


def write_nersc(path, links=LINKS, rows=3, dtype=">c16", plaquette=PLAQUETTE):
    data = links[..., :rows, :].astype(dtype)
    header = {
        "DATATYPE": "4D_SU3_GAUGE" + "_3x3" * (rows == 3),
        **{f"DIMENSION_{axis + 1}": extent for axis, extent in enumerate(EXTENTS)},
        "CHECKSUM": f"{np.frombuffer(data.tobytes(), dtype[0] + 'u4').sum(dtype=np.uint32):x}",
        "PLAQUETTE": f"{plaquette:.10f}",
        "FLOATING_POINT": f"IEEE{4 * data.itemsize}{'BIG' if dtype[0] == '>' else 'LITTLE'}",
    }
    lines = ["BEGIN_HEADER", *(f"{key} = {value}" for key, value in header.items()), "END_HEADER\n"]
    path.write_bytes("\n".join(lines).encode() + data.tobytes())


def write_openqcd(path, links=LINKS, plaquette=PLAQUETTE):
    with path.open("wb") as file:
        file.write(np.roll(EXTENTS, 1).astype("<i4").tobytes() + np.array(3 * plaquette, "<f8").tobytes())
        for t, x, y, z in np.ndindex(*np.roll(EXTENTS, 1)):
            for mu in (3, 0, 1, 2) * ((t + x + y + z) % 2):
                behind = tuple(np.array([t, z, y, x]) - np.eye(4, dtype=int)[3 - mu])
                file.write(links[t, z, y, x, mu].astype("<c16").tobytes() + links[behind][mu].astype("<c16").tobytes())


def write_plain_hdf5(path, links=LINKS):
    with h5py.File(path, "w") as file:
        file["links"] = links


@pytest.fixture
def model(device):
    return SU3(EXTENTS, 6.0, device)


@pytest.fixture(params=["ours", "nersc", "openqcd"])
def good_file(request, tmp_path, model):
    path = tmp_path / "a field"
    if request.param == "ours":
        save_field(path, model, model.from_arrays(links=LINKS[None]))
    else:
        {"nersc": write_nersc, "openqcd": write_openqcd}[request.param](path)
    return path


@pytest.mark.parametrize("piece", [3, 50, 10**6])
def test_a_field_arrives_whole_in_pieces_of_any_size(good_file, model, monkeypatch, piece):
    monkeypatch.setattr(pieces, "PIECE_SITES", piece)
    np.testing.assert_allclose(links_of(model, open_field(good_file).load(model))[0], LINKS, rtol=0, atol=1e-14)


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


def test_nersc_files_of_other_codes(reference_data):
    expected = json.loads((reference_data / "formats" / "expected.json").read_text())
    names = [name for name in expected if expected[name]["format"].startswith("NERSC")]
    assert len(names) == 3
    for name, measured in zip(
        names, hpcmc.measure([reference_data / "formats" / name for name in names], [0]), strict=True
    ):
        assert measured["lattice"] == expected[name]["lattice"]
        assert measured["plaquette"] == pytest.approx(
            expected[name]["plaquette"], abs=1e-7 if "32" in expected[name]["format"] else 1e-10
        )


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
    start = data.index(number[::-1] if file.format == "NERSC" else number)
    data[start + {"HDF5": 0, "NERSC": 7, "openQCD": 6}[file.format]] ^= 1
    good_file.write_bytes(data)
    with pytest.raises(
        InputError, match=r"a field is damaged: (the checksum|a link at site \[1, 1, 1, 2\] is not in SU)"
    ):
        open_field(good_file).load(model)


@pytest.mark.parametrize("write", [write_nersc, write_openqcd, write_plain_hdf5])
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


def test_what_is_no_field_is_refused(tmp_path):
    (tmp_path / "text").write_text("some text that is long enough for a header")
    write_plain_hdf5(tmp_path / "real", LINKS.real)
    for name, message in [("text", "none of the known formats"), ("real", "holds no field"), ("absent", "cannot read")]:
        with pytest.raises(InputError, match=message):
            open_field(tmp_path / name)


_LARGE = """
import sys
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
