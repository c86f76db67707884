"""What a campaign of many jobs meets: kills, full disks, readers, and estimates."""

import json
import os
import random
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import hpcmc
from hpcmc.ensemble import budget
from hpcmc.ensemble.config import load_config
from hpcmc.ensemble.placement import Shape
from hpcmc.storage.checkpoint import latest_progress
from tests.support.commands import (
    Interrupter,
    assert_same_results,
    configuration,
    execute,
    hpcmc_command,
    killed_afterwards,
    results,
    wait_for_sample,
    write_config,
)
from tests.support.physics import cpn, su3

SHORT = {"kind": "hmc", "length": 0.1, "steps": 1}
STREAMS = {
    "hmc": {"update": SHORT, "samples": 300},
    "fthmc": {"update": SHORT | {"kind": "fthmc"}, "samples": 100},
    "tempered": {
        "model": cpn(4, [8, 8], 0.8),
        "scheme": {"kind": "parallel_tempering", "defect": [2], "replicas": 4},
        "samples": 300,
    },
    "driven": {
        "model": cpn(4, [8, 8], 0.8),
        "scheme": {"kind": "nonequilibrium", "defect": [2], "steps": 7, "relax": 3},
        "samples": 30,
    },
}


def campaign(*names, scale=1):
    streams = {
        name: STREAMS[name] | {"thermalize": 3, "chains": 2, "samples": STREAMS[name]["samples"] * scale}
        for name in names
    }
    measure = {"every": 5, "flow": {"times": [0.1], "step": 0.1}}
    return {
        "seed": 1,
        "model": su3([4] * 4, 5.9),
        "measure": measure,
        "save_every": 10,
        "checkpoint_every": 0,
        "streams": streams,
    }


def saved_since(stream_directory, moment):
    deadline = time.monotonic() + 120
    while not any(path.stat().st_mtime > moment for path in stream_directory.glob("checkpoint.previous.h5")):
        assert time.monotonic() < deadline
        time.sleep(0.003)


@pytest.mark.parametrize(
    ("name", "ranks", "kills"),
    [
        ("tempered", 4, 2),
        ("driven", 1, 3),
        *(pytest.param(name, ranks, 13, marks=pytest.mark.long) for name in STREAMS for ranks in (1, 4)),
    ],
)
def test_sigkill_at_random_moments_of_any_scheme(tmp_path, name, ranks, kills):
    """With a checkpoint after every step, most kills fall into a write."""
    path, rng = write_config(tmp_path, campaign(name)), random.Random(ranks)
    hpcmc.run(path, tmp_path / "whole", ["checkpoint_every=600"])
    for _ in range(kills):
        began = time.time()
        with killed_afterwards("run", path, ranks=ranks):
            with suppress(FileNotFoundError):  # it is replaced as we look
                saved_since(tmp_path / "out" / name, began)
            time.sleep(rng.uniform(0, 0.03))
    assert latest_progress(tmp_path / "out" / name).samples < STREAMS[name]["samples"]
    hpcmc.run(path, settings=["checkpoint_every=600"])
    assert_same_results(tmp_path / "whole", tmp_path / "out")


def test_readers_see_a_live_run_at_any_moment_and_the_stop_file_ends_it(tmp_path):
    path, out = write_config(tmp_path, campaign("tempered", scale=1000)), tmp_path / "out"
    with killed_afterwards("run", path) as job:
        wait_for_sample(out / "tempered", 2)
        seen = []
        for _ in range(100):
            stream = hpcmc.status(out)["streams"]["tempered"]
            seen.append(stream["samples_saved"])
            assert stream["state"] == "running" and len(stream["swap_acceptance"]) == 3 and stream["charge"]
            assert len(hpcmc.open(out).streams["tempered"].history["energy"]) >= seen[-1] - 1
        assert seen[-1] > seen[0] and hpcmc.analyze(out)["tempered"]["energy"].value
        (out / "stop").touch()
        assert job.wait(60) == 75
    shown = hpcmc_command("status", out).stdout
    assert "tempered: not running" in shown and "stop exists" in shown
    assert "remove it" in hpcmc_command("run", path, status=2).stderr
    hpcmc.run(
        path,
        tmp_path / "whole",
        [f"streams.tempered.samples={latest_progress(out / 'tempered').samples}", "checkpoint_every=600"],
    )
    assert_same_results(tmp_path / "whole", out)


def test_status_shows_acceptance_and_ess(tmp_path):
    ensemble = hpcmc.run(campaign("hmc", "driven"), tmp_path, ["checkpoint_every=600", "streams.hmc.samples=10"])
    streams, found = json.loads(hpcmc_command("status", tmp_path, "--json").stdout)["streams"], hpcmc.analyze(ensemble)
    assert streams["hmc"]["acceptance"] == found["hmc"]["acceptance"].value and streams["hmc"]["state"] == "finished"
    assert streams["driven"]["ess"] == pytest.approx(found["driven"]["ess"].value)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_disk_that_takes_no_more_ends_the_job_by_name_and_loses_nothing(tmp_path, ranks):
    """A limit on the size of files stands in for a full disk. It is set once MPI has its shared memory."""
    path = write_config(tmp_path, configuration())
    before = results(hpcmc.run(path).path)
    limit = "import resource; from hpcmc.ranks import world; world()"
    limit += "; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, -1))"
    hpcmc_command("run", path, "--output", tmp_path / "warm", ranks=ranks)
    command = [
        sys.executable,
        "-c",
        f"{limit}; from hpcmc.cli import main; main()",
        "run",
        path,
        "--set",
        "streams.s.samples=9",
    ]
    done = execute(command, ranks=ranks, status=1)
    assert "cannot write" in done.stderr and "checkpoint.h5" in done.stderr and "Traceback" not in done.stderr
    np.testing.assert_equal(results(tmp_path / "out"), before)
    assert not list((tmp_path / "out").rglob(".*.tmp"))


def test_a_disk_without_room_for_the_records_is_named_and_keeps_the_old_ones(tmp_path, monkeypatch):
    before = results(hpcmc.run(configuration(), tmp_path).path)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=4096))
    with pytest.raises(hpcmc.HpcmcError, match=r"cannot write .*ensemble\.h5: No space left"):
        hpcmc.run(configuration(), tmp_path)
    np.testing.assert_equal(results(tmp_path), before)


def test_records_count_towards_the_disk_and_slurms_limit_towards_memory(tmp_path, monkeypatch):
    measure = {"every": 1, "block": 1, "flow": {"times": [0, 0.002]}}
    config = configuration(top={"measure": measure}, samples=300, update={"overrelaxation": 0})
    hpcmc.run(config, tmp_path)
    written = sum(path.stat().st_size for path in (tmp_path / "ensemble.h5", tmp_path / "s/checkpoint.h5"))
    assert written < budget.disk(load_config(config).streams["s"]) < 2 * written
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(hpcmc.InputError, match="100 MiB are free"):
        hpcmc.run(configuration((32,) * 4), tmp_path / "large", device="cpu")


def test_status_lists_waiting_streams_and_a_finish_time_and_provenance_lists_every_job(tmp_path, monkeypatch):
    class Looking(Interrupter):
        def advance(self, *arguments):
            seen.append(hpcmc.status(tmp_path)["streams"])
            super().advance(*arguments)

    config, seen = campaign("hmc", "driven") | {"checkpoint_every": 600}, []
    monkeypatch.setattr("hpcmc.ensemble.stream.SECONDS_BETWEEN_BEATS", 0)
    for _ in range(2):
        with pytest.raises(hpcmc.Stopped):
            hpcmc.run(config, tmp_path, reporter=Looking(10))
    assert {name: each["state"] for name, each in seen[0].items()} == {"hmc": "running", "driven": "not started"}
    assert seen[9]["hmc"]["seconds_left"] > 0 and (seen[9]["hmc"]["samples_done"], seen[9]["hmc"]["samples_saved"]) == (
        6,
        0,
    )
    jobs = latest_progress(tmp_path / "hmc").provenance
    assert [(job["sample"], job["host"]) for job in jobs] == [(0, os.uname().nodename), (7, os.uname().nodename)]


def test_a_killed_rank_ends_the_job(tmp_path):
    with killed_afterwards("run", write_config(tmp_path, campaign("hmc", scale=1000)), ranks=2) as job:
        wait_for_sample(tmp_path / "out" / "hmc", 2)
        psutil.Process(job.pid).children(recursive=True)[-1].kill()
        assert job.wait(60) not in (0, 75)
    assert hpcmc.status(tmp_path / "out")["streams"]["hmc"]["samples_saved"] >= 2


@pytest.mark.parametrize(
    ("variables", "status", "words"),
    [
        ({"CXX": "no-such-compiler"}, 1, "cannot run the C++ compiler"),
        ({"HPCMC_CACHE": os.devnull + "/cache"}, 1, "cannot write to the kernel cache"),
        ({"SLURM_JOB_GPUS": "0"}, 2, "this job was given GPUs"),
    ],
)
def test_a_machine_that_is_not_ready_is_named(tmp_path, device, variables, status, words):
    if device.asynchronous:
        pytest.skip("there is a GPU")
    (message,) = hpcmc_command(
        "run", write_config(tmp_path, configuration()), env=variables, status=status
    ).stderr.splitlines()
    assert words in message


def test_check_places_a_leadership_job(tmp_path):
    table = hpcmc_command("check", write_config(tmp_path, configuration((128, 128, 128, 288))), "--ranks", 4096).stdout
    assert "0-4095" in table and "4x8x8x16" in table


def peak_bytes(path, *settings):
    """From the process itself: its rusage would start from that of this one, which forks it."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    command = [sys.executable, "-c", f"{report}; from hpcmc.cli import main; main()", "run", path]
    printed = execute([*command, *(f"--set={each}" for each in settings)]).stdout
    return 1024 * int(printed.split("VmHWM:")[1].split()[0])


@pytest.mark.long
@pytest.mark.parametrize(
    "stream",
    [
        {},
        {"update": SHORT},
        {"update": SHORT | {"kind": "fthmc"}, "measure": {"every": 1, "flow": {"times": [0.004]}}},
        {"scheme": {"kind": "parallel_tempering", "replicas": 2}, "save_every": 1},
        {"scheme": {"kind": "nonequilibrium", "steps": 1, "relax": 1}},
    ],
    ids=["heatbath", "hmc", "fthmc", "tempering", "evolutions"],
)
def test_the_estimate_of_memory_is_within_a_fifth_of_the_peak(tmp_path, device, stream):
    path = write_config(tmp_path, configuration((24,) * 4, thermalize=0, samples=1, **stream))
    estimate = budget.memory(load_config(path).streams["s"], Shape(1, (1,) * 4, 1), device.lanes) + budget.INTERPRETER
    print(estimate, peak := peak_bytes(path))
    assert estimate == pytest.approx(peak, rel=0.2)


@pytest.mark.long
def test_a_long_run_grows_neither_in_memory_nor_in_checkpoints_or_files(tmp_path):
    config = {
        "model": cpn(2, [4, 4], 0.8),
        "measure": {"every": 1, "cooling": 0},
        "streams": {"s": {"samples": 1, "chains": 8, "update": {"overrelaxation": 0}}},
    }
    path = write_config(tmp_path, config)
    peaks = [peak_bytes(path, f"streams.s.samples={samples}") for samples in (1, 25_000, 100_000)]
    print(peaks)
    assert peaks[2] < 1.15 * peaks[1] and len(list((tmp_path / "out").rglob("*.h5"))) < 20
    assert (tmp_path / "out/s/checkpoint.h5").stat().st_size < 9 << 20
