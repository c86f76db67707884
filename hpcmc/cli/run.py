"""`hpcmc run`"""

import re
from typing import Annotated

import typer

from hpcmc.cli.exits import whole_job
from hpcmc.cli.options import Config, DeviceOption, Output, Settings
from hpcmc.errors import InputError


def _seconds(walltime: str) -> float:
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", walltime.strip())
    if not match:
        raise InputError(f"--walltime: write HH:MM:SS or DAYS-HH:MM:SS, not {walltime!r}")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def run(
    config: Config,
    output: Output = None,
    settings: Settings = None,
    device: DeviceOption = "auto",
    walltime: Annotated[
        str | None, typer.Option(metavar="HH:MM:SS", help="Stop with a checkpoint before then.")
    ] = None,
) -> None:
    """Start or continue a run, alone or under mpirun or srun."""
    with whole_job() as ranks:
        from hpcmc.cli.progress import reporter_for
        from hpcmc.ensemble import driver

        with reporter_for(ranks) as reporter:
            seconds = None if walltime is None else _seconds(walltime)
            ensemble = driver.run(config, output, settings or (), device, seconds, reporter)
        if ranks.leads:
            print(f"done: results are in {ensemble.path / 'ensemble.h5'}")
