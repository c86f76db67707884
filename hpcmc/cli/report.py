"""`hpcmc report`"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    directories: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Runs' output directories, or their ensemble.h5.", show_default=False),
    ],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it, if not to report.html in the first DIR.")
    ] = None,
    discard: Annotated[int, typer.Option(metavar="N", help="Leave out the first N samples of each chain.")] = 0,
) -> None:
    """Write one HTML page of plots and tables."""
    from hpcmc.analysis.report import report as write_report

    print(write_report(directories, output, discard))
