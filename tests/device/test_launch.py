import shlex
import sys

import numpy as np
import pytest

from hpcmc.device import Array, open_device
from hpcmc.device.compiler import Compiler
from hpcmc.errors import HpcmcError, InputError
from hpcmc.lattice import Lattice
from tests.support.fields import PROBES


def test_arguments_are_checked_against_the_declaration(device):
    pack, doubles, longs = device.kernels("halo", 1, 1).pack, device.zeros(64), device.zeros(1, np.int64)
    pack(1, 1, longs, 1, 1, doubles, doubles)
    for arguments, message in [
        ((doubles, 1, 1, doubles, doubles), r"addresses must be long\*, not double\*"),
        ((longs, 1.5, 1, doubles, doubles), "length must be long, not float"),
        ((longs, 1, 1, np.zeros(4), doubles), "field must be double.*ndarray"),
        ((longs, 1, doubles), "takes 5 arguments"),
    ]:
        with pytest.raises(TypeError, match=message):
            pack(1, 1, *arguments)


def test_fields_must_have_the_declared_shape(device):
    small, large = Lattice((4, 4, 4, 4), device), Lattice((4, 4, 4, 8), device)
    kernel = small.kernels(PROBES).elementary
    with pytest.raises(TypeError, match="must be Field<12>, not Field<8>"):
        small.launch(kernel, small.field(8))
    with pytest.raises(TypeError, match="another layout"):
        large.launch(kernel, small.field(12))


@pytest.mark.parametrize("data", [np.zeros((4, 4))[:, ::2], np.zeros(4, np.float32), np.zeros(4, ">f8")])
def test_arrays_that_kernels_would_misread_are_refused(data):
    with pytest.raises(TypeError):
        Array(data, data.ctypes.data)


def test_the_cache_is_keyed_by_source_and_flags(tmp_path, monkeypatch):
    monkeypatch.setenv("HPCMC_CACHE", str(tmp_path))
    plain, other = Compiler("c++", ""), Compiler("c++", "-O1")
    first = plain.build("a", "int x;")
    written = first.stat().st_mtime_ns
    assert plain.build("a", "int x;") == first and first.stat().st_mtime_ns == written
    assert len({first, plain.build("a", "int y;"), other.build("a", "int x;")}) == 3
    with pytest.raises(HpcmcError, match="error"):
        plain.build("a", "not C++")
    assert len(list(tmp_path.glob("*.so"))) == 3


def test_a_signal_to_stop_does_not_kill_the_compiler():
    assert (
        Compiler(
            shlex.join([sys.executable, "-c", "import os; os.kill(os.getpid(), 10); os.kill(os.getpid(), 15)"]), ""
        ).lanes
        == 2
    )


def test_a_missing_compiler_and_an_unusable_cache_are_named(tmp_path, monkeypatch):
    with pytest.raises(HpcmcError, match=r"no-such-compiler.*CXX"):
        Compiler("no-such-compiler", "")
    (tmp_path / "file").touch()
    monkeypatch.setenv("HPCMC_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(HpcmcError, match="HPCMC_CACHE"):
        Compiler("c++", "").build("a", "int x;")


def test_asking_for_an_absent_gpu_is_refused(device):
    if device.asynchronous:
        pytest.skip("there is a GPU")
    with pytest.raises(InputError, match="CuPy"):
        open_device("gpu")
