"""`hpcmc analyze`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hpcmc.cli.options import Json
from hpcmc.cli.tables import print_table

if TYPE_CHECKING:
    from hpcmc.analysis.errors import Estimate


def _as_json(quantity: "Estimate | list[Estimate]") -> dict[str, Any]:
    if not isinstance(quantity, list):
        return {key: value for key, value in asdict(quantity).items() if key != "note" or value}
    note = next((each.note for each in quantity if each.note), None)
    lists = {key: [getattr(each, key) for each in quantity] for key in ("value", "error", "tau_int")}
    return lists | ({"note": note} if note else {})


def analyze(
    directory: Annotated[
        Path, typer.Argument(help="A run's output directory, or its ensemble.h5.", show_default=False)
    ],
    as_json: Json = False,
    discard: Annotated[int, typer.Option(metavar="N", help="Leave out the first N samples of each chain.")] = 0,
) -> None:
    """Print results with errors."""
    from hpcmc import analysis
    from hpcmc.analysis.wording import result_rows

    streams = analysis.analyze(directory, discard)
    if as_json:
        document = {name: {key: _as_json(each) for key, each in results.items()} for name, results in streams.items()}
        print(json.dumps({"streams": document}, allow_nan=False))
        return
    for name, results in streams.items():
        print_table(
            name if results else f"{name}: no samples yet", ["quantity", "value", "tau_int", ""], result_rows(results)
        )
