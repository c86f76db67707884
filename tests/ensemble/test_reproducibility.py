"""A chain has the same bits however it is computed, and however often it is interrupted."""

import copy
import os
import random
import time
from pathlib import Path

import numpy as np
import pytest

import hpcmc
from hpcmc.storage import ledger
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
from tests.support.runs import run_all

MEASURED = {"measure": {"every": 10, "flow": {"times": [0, 0.2], "step": 0.1}}, "save_every": 10}
SHORT_HMC = {"kind": "hmc", "length": 0.2, "steps": 1}


def both_updates(lattice, model=None, **stream):
    """Twenty updates of the heat bath and of HMC."""
    config = configuration(lattice, model, MEASURED, thermalize=0, samples=20, update={"overrelaxation": 1}, **stream)
    config["streams"]["hmc"] = {"thermalize": 4, "samples": 20, "update": SHORT_HMC, **stream}
    return config


def on_grid(config, grid):
    config = copy.deepcopy(config)
    for stream in config["streams"].values():
        stream["grid"] = grid
    return config


def assert_grids_agree(tmp_path, ranks, cases, device="auto", **options):
    jobs = []
    for number, (config, grid) in enumerate(cases):
        hpcmc.run(config, tmp_path / f"alone{number}")
        jobs.append({"config": on_grid(config, grid), "output": tmp_path / f"split{number}", "device": device})
    run_all(tmp_path, jobs, ranks, **options)
    for number in range(len(cases)):
        assert_same_results(tmp_path / f"alone{number}", tmp_path / f"split{number}")


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_ranks_along_each_axis(tmp_path, ranks):
    lattice, grid = [12, 4, 6, 8], [ranks, 1, 1, 1]
    cases = [(both_updates(np.roll(lattice, n).tolist()), np.roll(grid, n).tolist()) for n in range(4)]
    assert_grids_agree(tmp_path, ranks, cases)


def test_ranks_along_two_axes_at_once(tmp_path):
    grids = [[2, 2, 1, 1], [1, 2, 1, 2], [2, 1, 2, 1], [1, 1, 2, 2]]
    assert_grids_agree(tmp_path, 4, [(both_updates([4, 6, 8, 10]), grid) for grid in grids])


def test_rectangles_open_boundaries_and_blocks_thinner_than_the_halo(tmp_path):
    model = {"action": "iwasaki", "beta": 2.4, "boundary": "open"}
    cases = [(both_updates([4, 6, 4, 8], model), grid) for grid in ([1, 2, 1, 2], [4, 1, 1, 1])]
    assert_grids_agree(tmp_path, 4, cases)


def test_the_zeuthen_flow_in_adaptive_steps_with_the_improved_charge(tmp_path):
    measure = {"every": 2, "improved_charge": True, "flow": {"kind": "zeuthen", "times": [0.1], "tolerance": 1e-3}}
    config = configuration((4, 6, 4, 8), top={"measure": measure}, samples=2, chains=3)
    assert_grids_agree(tmp_path, 4, [(config, [1, 2, 1, 2]), (config, [1, 1, 2, 1])])


def test_chains_shared_unevenly_among_groups_of_ranks(tmp_path):
    assert_grids_agree(tmp_path, 4, [(both_updates([4, 4, 6, 4], chains=3), grid) for grid in ([1, 1, 2, 1], None)])


def test_folds_along_an_axis_that_is_cut_between_ranks(tmp_path):
    assert_grids_agree(tmp_path, 2, [(both_updates([6, 6, 6, 16]), [1, 1, 1, 2])])


@pytest.mark.parametrize(("ranks", "grid"), [(1, [1, 1, 1, 1]), (2, [2, 1, 1, 1])])
def test_the_gpu_layout(tmp_path, ranks, grid):
    cases = [
        (both_updates([6, 4, 8, 10]), grid),
        (both_updates([6, 4, 4, 4], {"action": "dbw2", "boundary": "open", "beta": 1}, chains=2), grid),
    ]
    assert_grids_agree(tmp_path, ranks, cases, device="gpu-layout")


def test_cpn_on_any_grid(tmp_path):
    model = {"kind": "cpn", "n": 4, "beta": 0.8}
    cases = [(both_updates([12, 10], model), [3, 1]), (both_updates([14, 6], model | {"action": "standard"}), [1, 3])]
    assert_grids_agree(tmp_path, 3, cases)


def test_two_threads(tmp_path):
    assert_grids_agree(
        tmp_path,
        1,
        [(both_updates([8, 6, 10, 12]), None), (both_updates([96, 80], {"kind": "cpn", "n": 4, "beta": 0.8}), None)],
        device="cpu",
        env={"OMP_NUM_THREADS": "2"},
    )


@pytest.mark.skipif(
    "avx2" not in Path("/proc/cpuinfo").read_text() if os.uname().sysname == "Linux" else True, reason="no AVX2"
)
@pytest.mark.parametrize("flags", ["-mavx2 -mfma", "-mfma"], ids=["four lanes", "two lanes"])
def test_other_vector_widths(tmp_path, flags):
    assert_grids_agree(tmp_path, 1, [(both_updates([4, 6, 8, 10]), None)], device="cpu", env={"HPCMC_CXXFLAGS": flags})


def test_a_cold_and_a_warm_cache(tmp_path):
    path, env = write_config(tmp_path, configuration()), {"HPCMC_CACHE": str(tmp_path / "cache")}
    for name in ("cold", "warm"):
        hpcmc_command("run", path, "--output", tmp_path / name, env=env, ranks=2)
    assert_same_results(tmp_path / "cold", tmp_path / "warm")


def test_the_mpio_route(tmp_path):
    python = os.environ.get("HPCMC_MPIO_PYTHON")
    if not python:
        pytest.skip("HPCMC_MPIO_PYTHON does not name a Python whose h5py is built with MPI")
    config = both_updates([4, 4, 6, 8], chains=3)
    hpcmc.run(config, tmp_path / "alone")
    command = [
        Path(python).with_name("mpiexec"),
        "-n",
        4,
        python,
        "-m",
        "hpcmc",
        "run",
        write_config(tmp_path, on_grid(config, [2, 1, 1, 1])),
    ]
    execute([*command, "--set", "streams.s.samples=10", "--set", "streams.hmc.samples=0"])
    execute(command)
    assert latest_progress(tmp_path / "out" / "s").provenance[-1]["hdf5"] == "mpio"
    assert_same_results(tmp_path / "alone", tmp_path / "out")


def test_a_chain_does_not_depend_on_measurements_or_on_its_company(tmp_path):
    config = both_updates([4, 4, 6, 8])
    bare = {**config, "measure": None, "save_every": None, "streams": {"hmc": config["streams"]["hmc"] | {"chains": 3}}}
    full, alone = (results(hpcmc.run(each, tmp_path / name).path) for name, each in (("a", config), ("b", bare)))
    np.testing.assert_array_equal(full["hmc/field/links"][0], alone["hmc/field/links"][0])
    np.testing.assert_array_equal(full["streams/hmc/history/dh"][:, 0], alone["streams/hmc/history/dh"][:, 0])
    assert len(np.unique(alone["streams/hmc/history/dh"])) == 60


def test_the_seed_counts_and_an_omitted_one_is_drawn_and_kept(tmp_path):
    config = configuration(top={"seed": None})
    seeds = [hpcmc.run(config, tmp_path / name).streams["s"].configuration["seed"] for name in "ab"]
    assert seeds[0] != seeds[1]
    assert not np.array_equal(*(results(tmp_path / name)["s/field/links"] for name in "ab"))
    hpcmc.run(config, tmp_path / "a", ["streams.s.samples=9"])
    hpcmc.run(config, tmp_path / "c", ["streams.s.samples=9", f"seed={seeds[0]}"])
    assert_same_results(tmp_path / "a", tmp_path / "c")


def test_a_run_stopped_again_and_again_in_thermalisation_too_equals_an_unbroken_one(tmp_path, monkeypatch):
    config = configuration(top=MEASURED, thermalize=60, samples=40, chains=2, update=SHORT_HMC)
    hpcmc.run(config, tmp_path / "whole")
    monkeypatch.setattr(ledger, "SEGMENT_BYTES", 700)
    for steps in (1, 30, 24, 5, 13, 17):
        with pytest.raises(hpcmc.Stopped):
            hpcmc.run(config, tmp_path / "broken", reporter=Interrupter(steps))
    assert len(hpcmc.open(tmp_path / "broken").streams["s"].history["dh"]) == 30
    hpcmc.run(config, tmp_path / "broken")
    assert latest_progress(tmp_path / "broken" / "s").segments > 3
    assert_same_results(tmp_path / "whole", tmp_path / "broken")


def test_a_run_continues_on_other_grids_and_devices(tmp_path):
    config = configuration((4, 6, 4, 12), top=MEASURED, samples=20, chains=2)
    hpcmc.run(config, tmp_path / "whole")
    for ranks, samples, device in [(4, 5, "cpu"), (3, 12, "gpu-layout"), (1, 20, "cpu")]:
        hpcmc_command(
            "run",
            write_config(tmp_path, config),
            "--set",
            f"streams.s.samples={samples}",
            "--device",
            device,
            ranks=ranks,
        )
    assert_same_results(tmp_path / "whole", tmp_path / "out")


@pytest.mark.parametrize("ranks", [1, 2])
def test_sigkill_at_random_moments_loses_and_doubles_nothing(tmp_path, ranks):
    config = configuration(top={**MEASURED, "checkpoint_every": 0}, samples=200, update=SHORT_HMC)
    hpcmc.run(config, tmp_path / "whole", ["checkpoint_every=600"])
    rng, stream = random.Random(ranks), tmp_path / "out" / "s"
    for goal in (0, 10, 25, 40):
        with killed_afterwards("run", write_config(tmp_path, config), ranks=ranks):
            wait_for_sample(stream, goal)
            time.sleep(rng.uniform(0, 0.03))
    assert latest_progress(stream).samples < 200
    hpcmc_command("run", tmp_path / "config.yaml", "--set", "checkpoint_every=600")
    assert_same_results(tmp_path / "whole", tmp_path / "out")
