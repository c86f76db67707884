"""`hpcmc submit`"""

from typing import Annotated

import typer

from hpcmc.cli.options import Config, Output, Settings


def submit(
    config: Config,
    machine: Annotated[str, typer.Option(metavar="NAME|FILE", help="frontier, perlmutter, generic, or a YAML file.")],
    nodes: Annotated[int, typer.Option(metavar="N", help="The size of the job.")],
    time: Annotated[
        str | None, typer.Option(metavar="HH:MM:SS", help="Of each turn; by default the machine's limit, or an hour.")
    ] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="Replaces the machine's.")] = None,
    partition: Annotated[str | None, typer.Option(metavar="NAME", help="Replaces the machine's.")] = None,
    output: Output = None,
    settings: Settings = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the job's script and submit nothing.")] = False,
) -> None:
    """Submit a Slurm job that requeues itself until the run is done."""
    from hpcmc.ensemble import slurm

    submission = slurm.submit(config, machine, nodes, time, account, partition, output, settings or (), dry_run)
    if dry_run:
        print(submission.script, end="")
    else:
        print(f"submitted job {submission.job}; its log will be {submission.log}")
