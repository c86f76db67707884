"""The section `scheme`."""

from __future__ import annotations

from typing import Annotated, Literal

from hpcmc.ensemble.config.values import Section, by_kind


class PlainConfig(Section):
    kind: Literal["plain"] = "plain"


SchemeConfig = Annotated[PlainConfig, by_kind(PlainConfig, default="plain")]
