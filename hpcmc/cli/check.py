"""`hpcmc check`"""

import warnings
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from hpcmc.cli.options import Config, Output, Settings
from hpcmc.cli.tables import print_table
from hpcmc.errors import InputError

if TYPE_CHECKING:
    from hpcmc.ensemble.config.models import ModelConfig

_R0 = 0.5  # fm
_LANES = 8  # the widest vectors leave most lanes idle, so a GPU takes no more memory than is shown


def _spacing(model: "ModelConfig") -> str:
    from hpcmc.models.su3.actions import spacing_in_r0

    spacing = spacing_in_r0(model.action, model.beta)
    return f"{_R0 * spacing:.4f} fm" if spacing else "-"


def check(
    config: Config,
    ranks: Annotated[int, typer.Option(min=1, metavar="N", help="The size of the job.")] = 1,
    output: Output = None,
    settings: Settings = None,
) -> None:
    """Validate a configuration, and show where its streams would run and what they would take."""
    from hpcmc.ensemble import budget
    from hpcmc.ensemble.config import load_config
    from hpcmc.ensemble.plan import check_disk, in_units, make_plan

    plan = make_plan(load_config(config, settings or (), output), ranks)
    rows = [
        [
            name,
            f"{team.ranks[0]}-{team.ranks[-1]}" if len(team.ranks) > 1 else str(team.ranks[0]),
            f"{turn} of {len(team.shapes)}",
            f"{stream.members} in {shape.groups} group{'s' * (shape.groups > 1)}",
            "x".join(map(str, shape.grid)),
            in_units(budget.memory(stream, shape, _LANES) + budget.INTERPRETER),
            in_units(plan.disk[name]),
            str(timedelta(seconds=round(min(plan.costs[name] * shape.time, 1e12)))),
            _spacing(stream.model),
        ]
        for team in plan.teams
        for turn, (name, shape) in enumerate(team.shapes.items(), 1)
        for stream in [plan.config.streams[name]]
    ]
    header = ["stream", "ranks", "turn", "lattices", "grid", "memory a rank", "disk", "time on CPU cores", "spacing"]
    print_table(f"{config} is valid; its output is {plan.config.output}", header, rows)
    try:
        check_disk(plan)
    except InputError as error:
        warnings.warn(f"here the run would be refused: {error}", stacklevel=1)
