"""`hpcmc submit` and `hpcmc doctor` under a real Slurm: `make slurm`."""

import json
import re
import tempfile
from pathlib import Path

import psutil
import pytest

from hpcmc.storage.checkpoint import PREVIOUS, latest_progress
from tests.slurm.cluster import running_cluster, wait_for
from tests.support.commands import HPCMC, assert_same_results, configuration, execute, hpcmc_command, write_config

pytestmark = pytest.mark.slurm

AWKWARD = """a b %j 100% \\ 'c' "d" $(touch interpreted) #\nline"""
DEFECT = {"parameter": "defect", "defect": [2, 2, 2]}
STREAMS = {  # of similar cost, so that each gets a rank, and long enough for the signal to find it at work
    "hmc": {"samples": 500, "update": {"kind": "hmc", "length": 0.5, "steps": 6}},
    "fthmc": {"samples": 60, "update": {"kind": "fthmc", "length": 0.3, "steps": 3, "rho": 0.1}},
    "tempered": {"samples": 1500, "scheme": {"kind": "parallel_tempering", "replicas": 3, **DEFECT}},
    "driven": {"samples": 500, "scheme": {"kind": "nonequilibrium", "steps": 6, "relax": 2, **DEFECT}},
}
ENDLESS = configuration((4, 4, 4, 4), top={"checkpoint_every": 0.2}, samples=10**7)


@pytest.fixture(scope="module")
def slurm():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="slurm") as state, running_cluster(Path(state)) as cluster:
        yield cluster


class Job:
    def __init__(self, slurm, config, output, ranks, *options):
        machine = config.with_name("machine.yaml")
        comment = json.dumps(f"--comment={AWKWARD.splitlines()[0]}")
        machine.write_text(f"device: cpu\nranks_per_node: {ranks}\nsrun: [--mpi=pmi2]\nsbatch: [{comment}]\n")
        self.arguments = ["submit", config, "--machine", machine, "--nodes", 1, "--output", output, *options]
        done = hpcmc_command(*self.arguments, env=slurm.env, cwd=config.parent)
        self.slurm, self.output, self.number = slurm, output, re.match(r"submitted job (\d+)", done.stdout)[1]

    def log(self):
        path = self.output / f"slurm-{self.number}.log"
        return path.read_text() if path.exists() else ""

    def wait_until_sampling(self, *streams):
        paths = [self.output / name for name in streams]

        def sampling():
            assert "not requeued" not in self.log(), self.log()
            return all((path / PREVIOUS).exists() and latest_progress(path).samples for path in paths)

        wait_for(sampling, 90, self.log)

    def end(self):
        """Its last state, and how often it was requeued."""

        def state():
            return self.slurm.show(self.number, "State")

        wait_for(lambda: state() in ("COMPLETED", "FAILED", "CANCELLED"), 90, self.log)
        return state(), int(self.slurm.show(self.number, "RestartCnt"))


def test_a_signalled_job_requeues_and_equals_an_unbroken_run(slurm, tmp_path):
    streams = {name: {"thermalize": 2, **stream} for name, stream in STREAMS.items()}
    top = {"streams": streams, "checkpoint_every": 0.05, "save_every": 50}
    config = write_config(tmp_path, configuration((4, 4, 4, 4), top=top))
    hpcmc_command("run", config)  # which also compiles the kernels
    job = Job(slurm, config, tmp_path / AWKWARD, 4)
    config.write_text("edited: while the job is queued")
    job.wait_until_sampling(*STREAMS)
    slurm("scancel", "--signal=USR1", job.number)
    assert job.end() == ("COMPLETED", 1), job.log()
    assert all(f" {name}: stopped with a checkpoint after sample" in job.log() for name in STREAMS), job.log()
    assert_same_results(tmp_path / "out", job.output)
    assert not list(tmp_path.rglob("interpreted"))


def test_a_job_that_loses_a_rank_fails_and_is_not_requeued(slurm, tmp_path):
    job = Job(slurm, write_config(tmp_path, ENDLESS), tmp_path / "out", 2)
    job.wait_until_sampling("s")
    listed = [line.split()[0] for line in slurm("scontrol", "listpids", f"{job.number}.0").splitlines()[1:]]
    next(p for p in map(psutil.Process, map(int, listed)) if p.cmdline()[0] == HPCMC[0]).kill()
    assert job.end() == ("FAILED", 0), job.log()
    assert "not requeued" in job.log()


def test_a_cancelled_job_checkpoints_and_is_not_requeued(slurm, tmp_path):
    job = Job(slurm, write_config(tmp_path, ENDLESS), tmp_path / "out", 2)
    job.wait_until_sampling("s")
    slurm("scancel", job.number)
    assert job.end() == ("CANCELLED", 0), job.log()
    assert (job.output / "ensemble.h5").exists() and "not requeued" in job.log(), job.log()


def test_sbatch_reads_the_script_of_a_dry_run_as_it_was_meant(slurm, tmp_path):
    job = Job(slurm, write_config(tmp_path, ENDLESS), tmp_path / "out", 1)
    (tmp_path / "job").write_text(hpcmc_command(*job.arguments, "--dry-run").stdout)
    second = slurm("sbatch", "--parsable", tmp_path / "job")
    assert slurm.show(second, "Comment:100") == slurm.show(job.number, "Comment:100") == AWKWARD.splitlines()[0]
    wait_for(lambda: slurm.show(second, "Reason") == "Dependency", 10)  # one job at a time on a directory
    slurm("scancel", second, job.number)


def test_doctor_tells_a_matching_launcher_from_another(slurm, tmp_path):
    def doctor(mpi, status):
        command = ["srun", "--ntasks=2", f"--mpi={mpi}", *HPCMC, "doctor", "--device", "cpu"]
        return execute(command, env=slurm.env, status=status, cwd=tmp_path).stdout

    assert "srun" in doctor("pmi2", 0)
    assert "different MPIs" in doctor("none", None)
