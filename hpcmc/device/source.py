"""Turns a file of `kernels/` into self-contained source for one target, with an entry point for each kernel."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from hpcmc.resources import KERNELS

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_DECLARATION = re.compile(r"^KERNEL void (\w+)\(Thread thread,([^)]*)\)", re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@cache
def _with_headers(family: str) -> str:
    """A family's text, with each header pasted in where it is first named."""
    seen: set[str] = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        return _INCLUDE.sub(lambda match: expand(match[1]), (KERNELS / name).read_text(encoding="utf-8"))

    return expand("target/common.cuh") + expand(f"{family}.cu")


def signatures(family: str, defines: Mapping[str, int]) -> dict[str, list[Parameter]]:
    """The parameters that each kernel declares after its `Thread`, with `defines` put into their types."""

    def parameter(text: str) -> Parameter:
        declared, name = text.rsplit(maxsplit=1)
        return Parameter(re.sub(r"\w+", lambda word: str(defines.get(word[0], word[0])), declared.strip()), name)

    return {
        name: [parameter(text) for text in parameters.split(",")]
        for name, parameters in _DECLARATION.findall(_with_headers(family))
    }


def _entry_point(name: str, parameters: list[Parameter]) -> str:
    members = "".join(f" {p.type} {p.name};" for p in parameters)
    arguments = "".join(f", a.{p.name}" for p in parameters)
    return (
        f"struct {name}_arguments {{ long items, groups;{members} }};\n"
        f"INLINE void {name}_call(Thread thread, const {name}_arguments& a) {{ {name}(thread{arguments}); }}\n"
        f"ENTRY({name})\n"
    )


def assemble(family: str, target: Literal["cpu", "gpu"], defines: Mapping[str, int]) -> str:
    """Source that needs no other file. Kernel NAME is entered by `NAME_entry`, with one struct of arguments."""
    return "".join(
        [
            *(f"#define {name} {value}\n" for name, value in sorted(defines.items())),
            (KERNELS / "target" / f"{target}.cuh").read_text(encoding="utf-8"),
            "namespace hpcmc {\n",
            _with_headers(family),
            *(_entry_point(name, parameters) for name, parameters in signatures(family, defines).items()),
            "}\n",
        ]
    )
