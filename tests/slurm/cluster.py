"""A one-node Slurm with private state. Its daemons listen on every interface, so it needs a network of its own."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={state}/munge.socket,cred_expire=10
StateSaveLocation={state}/controller
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
KillOnBadExit=1
KillWait=8
NodeName={host} NodeAddr=127.0.0.1 CPUs=16
PartitionName=debug Nodes=ALL Default=YES State=UP
"""


def has_private_network():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def wait_for(condition, seconds=90, otherwise=str):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, otherwise()
        time.sleep(0.1)


class Cluster:
    """`env` points Slurm's commands at it."""

    def __init__(self, state):
        self.env = {"SLURM_CONF": str(state / "slurm.conf")}

    def __call__(self, *command):
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True).stdout.strip()

    def show(self, job, field):
        return self("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={field}")


@contextmanager
def _daemon(log, env, *command):
    with log.open("a") as stream:
        process = subprocess.Popen(command, env=os.environ | env, stdout=stream, stderr=stream)
    try:
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()


@contextmanager
def running_cluster(state):
    assert has_private_network() and os.geteuid() == 0, "run `make slurm` as root, which makes a private network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Without a second address, Slurm's look-ups take the machine to have no IPv4.
    subprocess.run(["ip", "address", "replace", "127.0.0.2/8", "dev", "lo"], check=True)
    (state / "slurm.conf").write_text(_CONFIGURATION.format(host=socket.gethostname().split(".")[0], state=state))
    (state / "munge.key").touch(0o600)
    (state / "munge.key").write_bytes(os.urandom(128))
    cluster, log = Cluster(state), state / "daemons.log"
    files = [f"--{name}-file={state}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as daemons:
        munged = ["munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files]
        daemons.enter_context(_daemon(log, {}, *munged))
        wait_for((state / "munge.socket").exists, 20, log.read_text)
        for name in ("slurmctld", "slurmd"):
            daemons.enter_context(_daemon(log, cluster.env, name, "-D"))
        wait_for(lambda: cluster("sinfo", "--noheader", "--format=%T") == "idle", 30, log.read_text)
        try:
            yield cluster
        finally:
            cluster("scancel", "--partition=debug")
            wait_for(lambda: not cluster("squeue", "--noheader"), 45, log.read_text)
