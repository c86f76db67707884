"""The typed launcher: checks arguments against a kernel's declaration and packs them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from typing import Any

from hpcmc.device.source import Parameter

Entry = Callable[[int, int, bytes], None]  # items, groups, the packed arguments

_SCALARS = {"long": struct.Struct("q").pack, "double": struct.Struct("d").pack}
_EXTENT = struct.Struct("qq").pack


class Struct:
    """A kernel argument: a C++ type and its 8-byte members.

    `domain` names the shape of the data behind it; all arguments of a launch that have one must agree.
    """

    def __init__(self, ctype: str, *members: int | Struct, domain: object = None) -> None:
        self.ctype = ctype
        self.packed: bytes = b"".join(m.packed if isinstance(m, Struct) else m.to_bytes(8, "little") for m in members)
        self.domain = domain
        self._members = members  # keeps their memory alive


class Kernel:
    """Call it as `kernel(items, groups, *arguments)`. On a GPU the call returns before the work is done."""

    def __init__(self, name: str, parameters: list[Parameter], entry: Entry) -> None:
        self.name = name
        self._entry = entry
        self._parameters = [(p.name, p.type.removeprefix("const "), _SCALARS.get(p.type)) for p in parameters]

    def __call__(self, items: int, groups: int, *arguments: Any) -> None:
        if len(arguments) != len(self._parameters):
            raise TypeError(f"{self.name} takes {len(self._parameters)} arguments, not {len(arguments)}")
        parts = [_EXTENT(items, groups)]
        domain = None
        for (name, ctype, pack), argument in zip(self._parameters, arguments, strict=False):
            try:
                if pack:
                    parts.append(pack(argument))
                    continue
                matches = argument.ctype == ctype
            except (struct.error, AttributeError):
                matches = False
            if not matches:
                given = getattr(argument, "ctype", type(argument).__name__)
                raise TypeError(f"{self.name}: {name} must be {ctype}, not {given}")
            if argument.domain is not None:
                if domain is not None and argument.domain is not domain:
                    raise TypeError(f"{self.name}: {name} has another layout than the arguments before it")
                domain = argument.domain
            parts.append(argument.packed)
        if items:
            self._entry(items, groups, b"".join(parts))


class Family:
    """The kernels of one source file, as attributes. It is compiled when the first of them is asked for."""

    def __init__(self, signatures: Mapping[str, list[Parameter]], load: Callable[[], Callable[[str], Entry]]) -> None:
        self._signatures = signatures
        self._load = load

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_") or name not in self._signatures:
            raise AttributeError(name)
        entry_of = self._load()
        for kernel, parameters in self._signatures.items():
            setattr(self, kernel, Kernel(kernel, parameters, entry_of(f"{kernel}_entry")))
        return getattr(self, name)
