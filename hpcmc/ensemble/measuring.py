"""Observables of stored fields."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from hpcmc.device import Device, DeviceName, open_device
from hpcmc.ensemble.config.models import FlowConfig
from hpcmc.ensemble.config.updates import FthmcConfig
from hpcmc.ensemble.config.values import Section
from hpcmc.errors import InputError
from hpcmc.lattice import Field, Seam
from hpcmc.models import Record
from hpcmc.models.cpn import CPN
from hpcmc.models.cpn import observables as cpn
from hpcmc.models.su3 import SU3
from hpcmc.models.su3 import flow as su3
from hpcmc.models.su3.stout import StoutMap
from hpcmc.ranks import Ranks, world
from hpcmc.storage.formats import FieldFile, open_field

S = TypeVar("S", bound=Section)


def _option(section: type[S], prefix: str, **keys: object) -> S:
    """Validates options as the section of a configuration that has the same keys."""
    try:
        return section.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        raise InputError(f"--{prefix}{first['loc'][0]}: {message}") from error


def _plain(record: Record, *index: int) -> dict[str, Any]:
    """The first chain's values as numbers and lists."""
    return {name: values[(0, *index)].tolist() for name, values in record.items()}


def _along(flow: FlowConfig, flowed: Record) -> list[dict[str, Any]]:
    return [{"t": t} | _plain(flowed, index) for index, t in enumerate(flow.times)]


def _of_su3(model: SU3, field: Field, flow: FlowConfig) -> dict[str, Any]:
    found = _plain(model.observe(field) | {"rectangle": model.rectangle(field)})
    found["polyakov"] = [found["polyakov"].real, found["polyakov"].imag] if "polyakov" in found else None
    return found | {"flow": _along(flow, su3.measure_flow(model, field, flow.times, flow.step))}


def _transformed(model: SU3 | CPN, field: Field, rho: Sequence[float]) -> dict[str, Any]:
    """With the stored field taken as V."""
    if not isinstance(model, SU3):
        raise InputError("--rho: the field transformation is for SU(3)")
    stout = StoutMap(model, rho)
    plaquette = model.plaquette(stout.forward(field, model.couplings))
    return _plain({"plaquette": plaquette, "log_jacobian": stout.log_jacobians(field, model.couplings).sum(axis=1)})


def _of_cpn(model: CPN, field: Field, flow: FlowConfig, cooling: int) -> dict[str, Any]:
    return {
        "n": model.n,
        **_plain(model.observe(field) | model.other_charges(field) | cpn.correlations(model, field)),
        "cooled": _plain(cpn.measure_cooled(model, field, cooling)),
        "flow": _along(flow, cpn.measure_flow(model, field, flow.times, flow.step)),
    }


class _Models:
    """Builds the model of a file, and keeps it for the next file of the same kind."""

    def __init__(self, device: Device, ranks: Ranks) -> None:
        @lru_cache(1)
        def build(extents: tuple[int, ...], seam: Seam, z: tuple[int, ...] | None, action: str | None) -> SU3 | CPN:
            if z:
                return CPN(z[0], extents, 0.0, device, action or "symanzik", seam, ranks=ranks)
            return SU3(extents, 0.0, device, seam=seam, ranks=ranks)

        self._build = build

    def of(self, file: FieldFile) -> SU3 | CPN:
        try:
            return self._build(file.extents, Seam(file.open_boundaries), file.datasets.get("z"), file.action)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from error


def measure(
    paths: Sequence[Path | str] | Path | str,
    flow_times: Sequence[float | str] | str = (0.0, 0.5, 1.0),
    flow_step: float = 0.02,
    device: DeviceName = "auto",
    cooling: int = 20,
    rho: Sequence[float] | float | str | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields the observables of each file in turn, as plain numbers and lists. Collective over the job."""
    flow, ranks = _option(FlowConfig, "flow-", times=flow_times, step=flow_step), world()
    rhos = () if rho is None else _option(FthmcConfig, "", kind="fthmc", rho=rho).rho
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = ranks.ask_leader(lambda: [open_field(path) for path in listed])
    models = _Models(open_device(device, ranks), ranks)
    for file in files:
        model = models.of(file)
        field = file.load(model)
        yield {
            "file": str(file.path),
            "lattice": list(file.extents),
            "boundary": "open" if file.open_boundaries else "periodic",
            **file.labels,
            **({"transformation": _transformed(model, field, rhos)} if rhos else {}),
            **(_of_su3(model, field, flow) if isinstance(model, SU3) else _of_cpn(model, field, flow, cooling)),
        }
