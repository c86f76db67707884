"""`hpcmc convert`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hpcmc.cli.exits import whole_job
from hpcmc.cli.options import DeviceOption


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A field in any format.", show_default=False)],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.", show_default=False)],
    format: Annotated[
        Literal["hdf5", "nersc", "ildg", "openqcd", "milc"] | None,
        typer.Option(help="By default, the one that OUT's suffix names."),
    ] = None,
    precision: Annotated[
        int | None, typer.Option(metavar="32|64", help="Bits of a number; by default, the most that the format has.")
    ] = None,
    lattice: Annotated[
        str | None, typer.Option(metavar="XxYxZxT", help="The extents, if IN does not state them.")
    ] = None,
    rows: Annotated[int | None, typer.Option(metavar="2|3", help="Rows of a link, for NERSC; by default 3.")] = None,
    byte_order: Annotated[
        Literal["big", "little"] | None, typer.Option(help="By default big for NERSC, and little for MILC.")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Write a stored field in another format."""
    with whole_job():
        from hpcmc.ensemble import converting

        converting.convert(source, target, format, precision, lattice, rows, byte_order, device)
