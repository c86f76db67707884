"""What a stream will take, in time, memory and disk, from its configuration alone."""

import math

from hpcmc.ensemble.config import StreamConfig
from hpcmc.ensemble.placement import Shape
from hpcmc.lattice.lattice import DENSITIES


def cost(stream: StreamConfig, thermalized: int = 0, samples: int = 0) -> float:
    """Rough core-seconds from so much progress to the end."""
    samples_left = max(0, stream.samples - samples)
    sweeps = (stream.thermalize - thermalized + samples_left) * stream.update.sweeps * stream.members
    if stream.measure:
        sweeps += samples_left / stream.measure.every * stream.measure.sweeps * stream.chains
    return 1e-9 * sweeps * stream.model.sweep_cost * math.prod(stream.model.lattice)


def memory(stream: StreamConfig, shape: Shape) -> int:
    """Bytes of fields on the rank that holds most."""
    model = stream.model
    sites = math.prod(
        extent // count + 2 * model.ghost_depth * (count > 1)
        for extent, count in zip(model.lattice, shape.grid, strict=True)
    )
    field, momenta, _ = model.site_reals
    integrates = stream.update.kind != "heatbath" or bool(stream.measure and stream.measure.flow)
    reals = field + DENSITIES + (2 * field + momenta) * integrates
    return 8 * reals * sites * math.ceil(stream.members / shape.groups)


def field_bytes(stream: StreamConfig) -> int:
    """One lattice in a file."""
    return 8 * stream.model.site_reals[2] * math.prod(stream.model.lattice)


def disk(stream: StreamConfig, samples: int = 0, checkpoints: int = 0) -> int:
    """Bytes still to be written, given the samples and checkpoints that exist. Three checkpoints exist at times."""
    stored = max(0, stream.samples // stream.save_every - samples // stream.save_every) if stream.save_every else 0
    return field_bytes(stream) * ((3 - checkpoints) * stream.members + stored * stream.chains)
