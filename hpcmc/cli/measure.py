"""`hpcmc measure`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcmc.cli.exits import whole_job
from hpcmc.cli.options import DeviceOption, Json
from hpcmc.cli.tables import print_table

_COLUMNS = ("t", "plaquette", "e_plaquette", "e_clover", "q")


def _print(result: dict[str, Any]) -> None:
    title = (
        f"{result['file']}: {'x'.join(map(str, result['lattice']))}, {result['boundary']}\n"
        f"plaquette {result['plaquette']:.12f}, rectangle {result['rectangle']:.12f}"
    )
    if result["polyakov"]:
        title += f", Polyakov loop {complex(*result['polyakov']):.8f}"
    print_table(title, _COLUMNS, ([f"{row[name]:.10g}" for name in _COLUMNS] for row in result["flow"]))


def measure(
    files: Annotated[list[Path], typer.Argument(help="Fields in HDF5, NERSC or openQCD format.", show_default=False)],
    flow_times: Annotated[str, typer.Option(metavar="T,T,...", help="Ascending flow times.")] = "0,0.5,1",
    flow_step: Annotated[float, typer.Option(metavar="H", help="The longest step of the flow.")] = 0.02,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Print the observables of stored fields."""
    with whole_job() as ranks:
        from hpcmc.ensemble import measuring

        for result in measuring.measure(files, flow_times.replace(",", " ").split(), flow_step, device):
            if ranks.leads and as_json:
                print(json.dumps(result), flush=True)
            elif ranks.leads:
                _print(result)
