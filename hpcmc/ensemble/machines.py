"""What a Slurm job needs to know of a cluster: a shipped file in `jobs/`, or the user's own."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ValidationError

from hpcmc.ensemble.config.loading import explain, parse_yaml
from hpcmc.ensemble.config.values import AnyCase, Positive, Section
from hpcmc.ensemble.stopping import in_seconds
from hpcmc.errors import InputError
from hpcmc.resources import JOBS

_DEFAULT_SECONDS = 3600
# Options of sbatch and srun that the job sets itself, or that would break its requeueing.
_TAKEN = {
    "ntasks-per-node": "set `ranks_per_node`",
    "ntasks": "set `ranks_per_node`",
    "cpus-per-task": "set `cores_per_rank`",
    "account": "set `account`",
    "partition": "set `partition`",
    "signal": "set `margin`",
    "nodes": "give --nodes to hpcmc submit",
    "time": "give --time to hpcmc submit",
} | dict.fromkeys(
    ["job-name", "output", "error", "requeue", "no-requeue", "dependency", "array", "kill-on-bad-exit"], "remove it"
)


def as_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _duration(value: Any) -> int:
    try:
        seconds = int(in_seconds(str(value)))
    except InputError:
        seconds = 0
    if not seconds:
        raise ValueError(f"must be a time above zero, as HH:MM:SS or DAYS-HH:MM:SS, not {value!r}")
    return seconds


def _option(text: str) -> str:
    match = re.fullmatch(r"--([a-z][a-z-]*)(=.+)?", text)
    if not match or not text.isprintable():
        raise ValueError(f"write each option on one line, as --name or --name=value, not {text!r}")
    if match[1] in _TAKEN:
        raise ValueError(f"hpcmc decides --{match[1]}; {_TAKEN[match[1]]}")
    return text


Duration = Annotated[int, BeforeValidator(_duration)]
Options = tuple[Annotated[str, AfterValidator(_option)], ...]


class Machine(Section):
    device: Annotated[Literal["cpu", "gpu"], AnyCase]  # never auto: a job with GPUs must not fall back on the CPU
    ranks_per_node: Positive
    cores_per_rank: Positive | None = None
    account: str | None = None
    partition: str | None = None
    time_limits: dict[Positive, Duration] = {}  # noqa: RUF012
    margin: Duration = 300  # between the request to stop and the end of the job
    sbatch: Options = ()
    srun: Options = ()
    setup: str = ""  # shell lines

    def seconds(self, time: str | None, nodes: int, partition: str | None) -> int:
        """A job's wall time: by default the longest allowed. The limits are those of the machine's own partition."""
        limits = self.time_limits if partition in (None, self.partition) else {}
        limit = limits.get(max((least for least in limits if least <= nodes), default=0))
        try:
            seconds = limit or _DEFAULT_SECONDS if time is None else _duration(time)
        except ValueError as error:
            raise InputError(f"--time: {error}") from error
        if limit and seconds > limit:
            enough = min((least for least in limits if least > nodes and limits[least] >= seconds), default=None)
            raise InputError(
                f"--time: this machine allows {as_time(limit)} on {nodes} node{'s' * (nodes > 1)}, not {time}; "
                "ask for less, since the job requeues itself" + (f", or for {enough} nodes" if enough else "")
            )
        return seconds


def load_machine(name: str | Path) -> Machine:
    """A shipped machine by its name, or any other by the path of its file."""
    shipped = {path.stem: path for path in sorted(JOBS.glob("*.yaml"))}
    path = shipped.get(str(name).lower()) or Path(name).expanduser()
    try:
        document = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(
            f"--machine: cannot read {path} ({error.strerror}); give {', '.join(shipped)} or the path of a YAML file"
        ) from error
    if not isinstance(document, dict):
        raise InputError(f"{path} must map keys such as `device` and `ranks_per_node` to values")
    try:
        return Machine.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error.errors()[0], document)}") from error
