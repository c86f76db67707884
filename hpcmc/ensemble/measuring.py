"""Observables of stored fields."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hpcmc.device import DeviceName, open_device
from hpcmc.ensemble.config.models import FlowConfig
from hpcmc.errors import InputError
from hpcmc.lattice import Seam
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.flow import measure_flow
from hpcmc.ranks import world
from hpcmc.storage.formats import open_field


def _flow_config(times: Sequence[float | str], step: float) -> FlowConfig:
    try:
        return FlowConfig.model_validate({"times": times, "step": step})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--flow-{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from error


def measure(
    paths: Sequence[Path | str],
    flow_times: Sequence[float | str] = (0.0, 0.5, 1.0),
    flow_step: float = 0.02,
    device: DeviceName = "auto",
) -> Iterator[dict[str, Any]]:
    """Yields the observables of each file in turn, as plain numbers and lists. Collective over the job."""
    flow, ranks = _flow_config(flow_times, flow_step), world()
    files = ranks.ask_leader(lambda: [open_field(path) for path in paths])
    chosen = open_device(device, ranks)

    @lru_cache(1)
    def model_for(extents: tuple[int, ...], open_boundaries: bool) -> SU3:
        return SU3(extents, 0.0, chosen, seam=Seam(open_boundaries), ranks=ranks)

    for file in files:
        try:
            model = model_for(file.extents, file.open_boundaries)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from error
        field = file.load(model)
        plain = {name: values[0] for name, values in model.observe(field).items()}
        flowed = measure_flow(model, field, flow.times, flow.step)
        yield {
            "file": str(file.path),
            "lattice": list(file.extents),
            "boundary": "open" if file.open_boundaries else "periodic",
            "plaquette": float(plain["plaquette"]),
            "rectangle": float(model.rectangle(field)[0]),
            "polyakov": [float(plain["polyakov"].real), float(plain["polyakov"].imag)] if "polyakov" in plain else None,
            "flow": [
                {"t": t} | {name: values[0, index].tolist() for name, values in flowed.items()}
                for index, t in enumerate(flow.times)
            ],
        }
