"""`hpcmc example`"""

from typing import Annotated

import typer

from hpcmc.errors import InputError
from hpcmc.resources import CONFIGS


def example(name: Annotated[str | None, typer.Argument(help="The one to print.", show_default=False)] = None) -> None:
    """List the shipped configurations, or print one."""
    texts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(CONFIGS.glob("*.yaml"))}
    if name is None:
        for each, text in texts.items():
            print(f"{each:<{max(map(len, texts))}}  {text.splitlines()[0].removeprefix('# ')}")
    elif name.removesuffix(".yaml") in texts:
        print(texts[name.removesuffix(".yaml")], end="")
    else:
        raise InputError(f"there is no example {name!r}; choose one of {', '.join(texts)}")
