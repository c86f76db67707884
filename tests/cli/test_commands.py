import json
import os
import pty
import signal
import subprocess
import sys

import pytest

import hpcmc
from hpcmc.analysis.wording import with_error
from tests.support.commands import (
    HPCMC,
    configuration,
    environment,
    execute,
    hpcmc_command,
    killed_afterwards,
    wait_for_sample,
    write_config,
)

ENDLESS = configuration(top={"checkpoint_every": 0.05}, samples=10**7)


def test_an_example_runs_and_is_analysed_and_measured(tmp_path):
    assert "demo" in hpcmc_command("example").stdout
    (tmp_path / "demo.yaml").write_text(hpcmc_command("example", "demo").stdout)
    settings = ["model.lattice=4x4x4x4", "streams.local.samples=100", "save_every=100"]
    log = hpcmc_command("run", "demo.yaml", *(f"--set={each}" for each in settings), cwd=tmp_path).stdout
    assert "sample 100/100" in log and "\x1b" not in log
    directory = tmp_path / "runs" / "demo"
    found = json.loads(hpcmc_command("analyze", directory, "--json", "--discard", 10).stdout)["streams"]["local"]
    history = hpcmc.open(directory).streams["local"].history["plaquette"]
    assert found["plaquette"]["value"] == pytest.approx(history[10:].mean()) and found["plaquette"]["tau_int"] >= 0.5
    assert len(found["e_clover"]["error"]) == 7 and found["chi"]["error"] is None
    assert "e_clover (t = 0.8)" in hpcmc_command("analyze", directory).stdout
    field = directory / "local/fields/0_100.h5"
    lines = hpcmc_command("measure", field, field, "--json").stdout.splitlines()
    assert [json.loads(line)["plaquette"] for line in lines] == [history[-1, 0]] * 2
    assert f"{history[-1, 0]:.12f}" in hpcmc_command("measure", field).stdout


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [*HPCMC, "run", write_config(tmp_path, configuration())]
    subprocess.run(
        command, stdout=theirs, env=environment({"TERM": "xterm", "COLUMNS": "100"}), check=True, timeout=300
    )
    shown = os.read(ours, 1 << 16).decode()
    assert "━" in shown and "s: sample" in shown


def test_bench_and_check(tmp_path):
    timings = json.loads(hpcmc_command("bench", "--lattice", "4", "--seconds", 0, "--json").stdout)["timings"]
    assert {"MD step, wilson", "flow step, wilson", "heat-bath sweep, iwasaki"} <= {each["work"] for each in timings}
    table = hpcmc_command("check", write_config(tmp_path, configuration(chains=2)), "--ranks", 4).stdout
    assert "2 in 2 groups" in table and "1x1x1x2" in table and "0.1117 fm" in table
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("setting", "ranks", "words"),
    [
        ("model.betta=6", 1, ["model.betta", "'beta'"]),
        ("model.lattice=[4,4,4,7]", 2, ["model.lattice", "6 or 8"]),
        ("streams.s.samples=many", 1, ["streams.s.samples", "whole number"]),
        ("model.lattice=[4,4,4,4]", 3, ["model.lattice", "2 or 4 ranks"]),
    ],
)
def test_a_mistake_exits_with_2_and_one_message_before_anything_is_written(tmp_path, setting, ranks, words):
    done = hpcmc_command("run", write_config(tmp_path, configuration()), "--set", setting, ranks=ranks, status=2)
    (message,) = (done.stdout + done.stderr).splitlines()
    assert all(word in message for word in words)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_stops_the_run_with_75_and_a_second_job_is_kept_out(tmp_path, number):
    path = write_config(tmp_path, ENDLESS)
    with killed_afterwards("run", path) as job:
        wait_for_sample(tmp_path / "out" / "s", 1)
        with pytest.raises(hpcmc.InputError, match="another job"):
            hpcmc.run(path)
        assert len(hpcmc.open(tmp_path / "out").streams["s"].history["plaquette"]) >= 1
        job.send_signal(number)
        assert job.wait(60) == 75
    assert (tmp_path / "out" / "ensemble.h5").exists()


def test_the_wall_time_stops_all_ranks_with_75(tmp_path):
    done = hpcmc_command("run", write_config(tmp_path, ENDLESS), "--walltime", "0:00:01", ranks=2, status=75)
    assert done.stderr.count("stopped early") == 1


@pytest.mark.parametrize("failure", ["1 / 0", "sys.exit(0)"])
@pytest.mark.parametrize("call", ["main()", "hpcmc.run(sys.argv[2])"])
def test_a_failure_on_one_rank_ends_all(tmp_path, failure, call):
    program = f"""
import sys
import hpcmc
from hpcmc.cli import main
from hpcmc.ranks import world
from hpcmc.schemes import Plain
if world().rank == 1:
    Plain.sample = lambda *arguments: {failure}
{call}
"""
    done = execute([sys.executable, "-c", program, "run", write_config(tmp_path, ENDLESS)], ranks=2, status=1)
    assert "on rank 1" in done.stderr and ("ZeroDivisionError" in done.stderr or "SystemExit" in done.stderr)


def test_a_launcher_of_another_mpi_is_refused(tmp_path):
    pytest.importorskip("mpi4py")
    path = write_config(tmp_path, configuration())
    done = hpcmc_command("run", path, env={"SLURM_STEP_NUM_TASKS": "4"}, status=2)
    assert "different MPIs" in done.stderr and not (tmp_path / "out").exists()
    hpcmc_command("run", path, env={"SLURM_NTASKS": "4"})


def test_a_single_process_loads_neither_mpi_nor_the_analysis_libraries(tmp_path):
    done = execute([sys.executable, "-X", "importtime", "-m", "hpcmc", "run", write_config(tmp_path, configuration())])
    assert "h5py" in done.stderr
    assert not any(name in done.stderr for name in ("mpi4py", "matplotlib", "pyerrors", "scipy"))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.594261, 8.4e-5, "0.594261(84)"),
        (1234.5, 150, "1234(150)"),
        (2.0, None, "2"),
        (2.72e-18, 5.4e-19, "2.72(54)e-18"),
        (None, None, "-"),
        (3.14159, 1.2, "3.1(1.2)"),
    ],
)
def test_errors_in_brackets(value, error, text):
    assert with_error(value, error) == text
