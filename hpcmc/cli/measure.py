"""`hpcmc measure`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcmc.cli.exits import whole_job
from hpcmc.cli.options import DeviceOption, Json
from hpcmc.cli.tables import print_table


def _numbers(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value:.12f}" for name, value in values.items() if isinstance(value, float))


def _print(result: dict[str, Any]) -> None:
    lines = [f"{result['file']}: {'x'.join(map(str, result['lattice']))}, {result['boundary']}", _numbers(result)]
    if result.get("polyakov"):
        lines.append(f"Polyakov loop {complex(*result['polyakov']):.8f}")
    lines += [f"{name}: {_numbers(result[name])}" for name in ("cooled", "transformation") if name in result]
    if "work" in result:
        lines.append("This field ends an evolution: average it only with the weight exp(-work).")
    columns = [name for name, value in result["flow"][0].items() if isinstance(value, float)]
    print_table("\n".join(lines), columns, ([f"{row[name]:.10g}" for name in columns] for row in result["flow"]))


def measure(
    files: Annotated[list[Path], typer.Argument(help="Fields in HDF5, NERSC or openQCD format.", show_default=False)],
    flow_times: Annotated[str, typer.Option(metavar="T,T,...", help="Ascending flow times.")] = "0,0.5,1",
    flow_step: Annotated[float, typer.Option(metavar="H", help="The longest step of the flow.")] = 0.02,
    cooling: Annotated[int, typer.Option(min=0, metavar="N", help="Cooling steps, for CP^(N-1).")] = 20,
    rho: Annotated[str | None, typer.Option(metavar="R,R,...", help="Also apply a stout step for each rho.")] = None,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Print the observables of stored fields."""
    with whole_job() as ranks:
        from hpcmc.ensemble import measuring

        for result in measuring.measure(files, flow_times, flow_step, device, cooling, rho):
            if ranks.leads and as_json:
                print(json.dumps(result), flush=True)
            elif ranks.leads:
                _print(result)
