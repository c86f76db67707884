"""Running the real command, alone or under mpiexec, and comparing what runs leave behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest
import yaml

from hpcmc.ensemble.reporter import Reporter
from hpcmc.storage.checkpoint import PREVIOUS, latest_progress
from hpcmc.storage.ledger import read_columns

ROOT = Path(__file__).parents[2]
HPCMC = [sys.executable, "-m", "hpcmc"]
STANDIN = {"PYTHONPATH": f"{Path(__file__).with_name('standin')}{os.pathsep}{ROOT}"}


def mpiexec(ranks):
    launcher = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not launcher:
        pytest.skip("there is no mpiexec")
    return [launcher, "-n", str(ranks)]


def environment(extra=None):
    return {**os.environ, "PYTHONPATH": str(ROOT), **(extra or {})}


def execute(command, ranks=1, env=None, status=0, cwd=None):
    command = [*(mpiexec(ranks) if ranks > 1 else []), *map(str, command)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(env), timeout=900, cwd=cwd, stdin=subprocess.DEVNULL
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def hpcmc_command(*arguments, **options):
    return execute([*HPCMC, *arguments], **options)


def _wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_sample(stream_directory, number):
    _wait_for(lambda: (stream_directory / PREVIOUS).exists() and latest_progress(stream_directory).samples >= number)


def _is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


@contextmanager
def killed_afterwards(*arguments, ranks=1):
    """The command in the background. At the end of the block all its processes get SIGKILL."""
    command = [*(mpiexec(ranks) if ranks > 1 else []), *HPCMC, *map(str, arguments)]
    job = subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    parent = psutil.Process(job.pid)
    try:
        yield job
    finally:
        processes = [*parent.children(recursive=True)[::-1], parent] if job.poll() is None else []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        job.wait()
        _wait_for(lambda: all(map(_is_gone, processes)))


def configuration(lattice=(4, 4, 6, 8), model=None, top=None, **stream):
    """A small run of one stream, `s`."""
    return {
        "seed": 7,
        "model": {"kind": "su3", "lattice": list(lattice), "beta": 5.9, **(model or {})},
        "streams": {"s": {"thermalize": 2, "samples": 6, **stream}},
        **(top or {}),
    }


def write_config(directory, config):
    path = Path(directory) / "config.yaml"
    path.write_text(yaml.safe_dump({"output": str(Path(directory) / "out"), **config}, sort_keys=False))
    return path


def results(directory):
    """Every record, stored field and checkpointed field of a run."""
    found = {}
    for path in sorted(Path(directory).glob("*/fields/*.h5")):
        with h5py.File(path) as file:
            found |= {f"{path.relative_to(directory)}/{name}": values for name, values in read_columns(file).items()}
    for path in Path(directory).glob("*/checkpoint.h5"):
        with h5py.File(path) as file:
            found |= {f"{path.parent.name}/{name}": values for name, values in read_columns(file["fields"]).items()}
    with h5py.File(Path(directory) / "ensemble.h5") as file:
        return found | read_columns(file)


def assert_same_results(first, second):
    a, b = results(first), results(second)
    assert a.keys() == b.keys() and len(a) > 1
    for name in a:
        assert np.isfinite(a[name]).all(), name
        np.testing.assert_array_equal(a[name], b[name], err_msg=f"{name} in {second}")


class Interrupter(Reporter):
    """Sends this process SIGUSR1 after so many steps."""

    def __init__(self, steps):
        self.steps = steps

    def advance(self, *arguments):
        self.steps -= 1
        if self.steps == 0:
            signal.raise_signal(signal.SIGUSR1)
