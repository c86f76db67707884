"""`hpcmc analyze`"""

import csv
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hpcmc.cli.options import Json
from hpcmc.cli.tables import print_table
from hpcmc.errors import InputError

if TYPE_CHECKING:
    from hpcmc.analysis.errors import Estimate

_NUMBERS = ("value", "error", "tau_int", "tau_int_error")


def _as_json(quantity: "Estimate | list[Estimate]") -> dict[str, Any]:
    if not isinstance(quantity, list):
        return {key: value for key, value in asdict(quantity).items() if key != "note" or value}
    note = next((each.note for each in quantity if each.note), None)
    lists = {key: [getattr(each, key) for each in quantity] for key in _NUMBERS}
    return lists | ({"note": note} if note else {})


def analyze(
    directory: Annotated[
        Path, typer.Argument(help="A run's output directory, or its ensemble.h5.", show_default=False)
    ],
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only CSV.")] = False,
    discard: Annotated[int, typer.Option(metavar="N", help="Leave out the first N samples of each chain.")] = 0,
) -> None:
    """Print results with errors."""
    from hpcmc import analysis
    from hpcmc.analysis.wording import result_rows

    if as_json and as_csv:
        raise InputError("--csv: choose either it or --json")
    streams = analysis.analyze(directory, discard)
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["stream", "quantity", "index", *_NUMBERS, "note"])
        for name, key, quantity in ((name, *item) for name, results in streams.items() for item in results.items()):
            for index, each in enumerate(quantity) if isinstance(quantity, list) else [(None, quantity)]:
                writer.writerow([name, key, index, *(getattr(each, number) for number in _NUMBERS), each.note])
        return
    if as_json:
        document = {name: {key: _as_json(each) for key, each in results.items()} for name, results in streams.items()}
        print(json.dumps({"streams": document}, allow_nan=False))
        return
    for name, results in streams.items():
        print_table(
            name if results else f"{name}: no samples yet", ["quantity", "value", "tau_int", ""], result_rows(results)
        )
