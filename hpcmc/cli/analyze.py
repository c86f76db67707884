"""`hpcmc analyze`"""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hpcmc.cli.options import Json
from hpcmc.cli.tables import print_table

if TYPE_CHECKING:
    from hpcmc.analysis import Estimate
    from hpcmc.analysis.summary import Results


def _as_json(quantity: "Estimate | list[Estimate]") -> dict[str, Any]:
    if not isinstance(quantity, list):
        return {key: value for key, value in asdict(quantity).items() if key != "note" or value}
    note = next((each.note for each in quantity if each.note), None)
    lists = {key: [getattr(each, key) for each in quantity] for key in ("value", "error", "tau_int")}
    return lists | ({"note": note} if note else {})


def with_error(value: float | None, error: float | None) -> str:
    """0.594261(84) and the like: two digits of the error."""
    if value is None or not error:
        return "-" if value is None else f"{value:.6g}"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    digits = f"{error:.1f}" if decimals == 1 else round(error * 10**decimals)
    return f"{value:.{decimals}f}({digits})"


def _rows(results: "Results") -> Iterator[list[str]]:
    times = results.get("flow_times")
    for name, quantity in results.items():
        if quantity is times:
            continue
        for index, each in enumerate(quantity if isinstance(quantity, list) else [quantity]):
            label = name
            if isinstance(quantity, list):
                label += (
                    f" (t = {times[index].value:g})"
                    if isinstance(times, list) and name.startswith("e_")
                    else f" [{index}]"
                )
            yield [
                label,
                with_error(each.value, each.error),
                f"{each.tau_int:.3g}" if each.tau_int else "-",
                each.note or "",
            ]


def analyze(
    directory: Annotated[
        Path, typer.Argument(help="A run's output directory, or its ensemble.h5.", show_default=False)
    ],
    as_json: Json = False,
    discard: Annotated[int, typer.Option(metavar="N", help="Leave out the first N samples of each chain.")] = 0,
) -> None:
    """Print results with errors."""
    from hpcmc import analysis

    streams = analysis.analyze(directory, discard)
    if as_json:
        document = {name: {key: _as_json(each) for key, each in results.items()} for name, results in streams.items()}
        print(json.dumps({"streams": document}, allow_nan=False))
        return
    for name, results in streams.items():
        print_table(
            name if results else f"{name}: no samples yet", ["quantity", "value", "tau_int", ""], _rows(results)
        )
