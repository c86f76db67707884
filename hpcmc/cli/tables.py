"""Tables for a terminal."""

from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are plain text, never markup, and a narrow terminal cuts off no digit."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(name, overflow="fold") for name in header),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_header=any(header),
    )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(Text(title, style="bold"), soft_wrap=True)
    console.print(table)
