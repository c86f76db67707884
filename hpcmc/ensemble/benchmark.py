"""Times the kernels on this machine."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from hpcmc.device import Device
from hpcmc.lattice import Key
from hpcmc.models import Model
from hpcmc.models.cpn import CPN
from hpcmc.models.cpn.observables import SpinFlow, cool, correlations
from hpcmc.models.flow import flow
from hpcmc.models.su3 import SU3
from hpcmc.models.su3.flow import GaugeFlow
from hpcmc.models.su3.observables import clover
from hpcmc.models.su3.stout import StoutMap
from hpcmc.ranks import Ranks
from hpcmc.updates import HeatBath
from hpcmc.updates.integrators import integrate

_MD_STEPS = 8
_BETAS = {"wilson": 6.0, "iwasaki": 2.6, "symanzik": 0.7}


@dataclass(frozen=True)
class Timing:
    work: str
    lattice: tuple[int, ...]
    chains: int
    nanoseconds: float
    per: str


def _best_seconds(model: Model, work: Callable[[], object], seconds: float) -> float:
    """The fastest of the repeats that fit in `seconds`, after one that compiles."""
    lattice, best = model.lattice, float("inf")
    work()
    lattice.device.synchronize()
    deadline = time.perf_counter() + seconds
    while True:
        began = time.perf_counter()
        work()
        lattice.device.synchronize()
        now = time.perf_counter()
        best = min(best, now - began)
        if not lattice.ranks.minimum(now < deadline):
            return best


def _work(model: SU3 | CPN) -> dict[str, tuple[Callable[[], object], int]]:
    """Each kind of work on a thermalised field, and how many steps one call makes."""
    key, couplings = Key.seeded(0, "bench", range(model.lattice.chains)), model.couplings
    field, keys = model.hot(key), (key.at(number) for number in range(10**9))
    for _ in range(3):
        HeatBath()(model, field, couplings, next(keys))
    model.draw_momenta(field, model.momenta, next(keys))
    moves = [(0.01, 0.01)] * _MD_STEPS
    work: dict[str, tuple[Callable[[], object], int]] = {
        "MD step": (lambda: integrate(model, field, couplings, moves), _MD_STEPS),
        "heat-bath sweep": (lambda: model.heatbath(field, couplings, next(keys)), 1),
        "over-relaxation sweep": (lambda: model.overrelax(field, couplings), 1),
    }
    if model.action_name != "iwasaki":  # the rest does not depend on the action
        equation = GaugeFlow(model) if isinstance(model, SU3) else SpinFlow(model)
        work["flow step"] = (lambda: list(flow(equation, field, [0.02], 0.01)), 2)
        if isinstance(model, SU3):
            stout = StoutMap(model, [0.124])
            work["FTHMC step"] = (lambda: integrate(model, field, couplings, moves[:1], stout), 1)
            work["inverse of the stout map"] = (lambda: stout.inverse(field, couplings), 1)
            work["clover E and Q"] = (lambda: clover(model, field), 1)
        if isinstance(model, CPN):
            work["cooling step"] = (lambda: cool(model, field, 5), 5)
            work["correlator"] = (lambda: correlations(model, field), 1)
    return work


def bench(
    device: Device, ranks: Ranks, extents: Sequence[int], chains: int, n: int, seconds: float
) -> Iterator[Timing]:
    """Wall-clock time for SU(3) or, on two axes, CP^(n-1), with every lattice spread over all ranks. Collective."""
    for action in ["wilson", "iwasaki"] if len(extents) == 4 else ["symanzik"]:
        model: SU3 | CPN
        if len(extents) == 4:
            model, label, per = SU3(extents, _BETAS[action], device, action, chains=chains, ranks=ranks), action, "link"
        else:
            model, label, per = CPN(n, extents, _BETAS[action], device, chains=chains, ranks=ranks), f"N = {n}", "site"
        units = model.lattice.volume * chains * (4 if per == "link" else 1)
        for name, (work, steps) in _work(model).items():
            nanoseconds = 1e9 * _best_seconds(model, work, seconds) / (steps * units)
            yield Timing(f"{name}, {label}", tuple(extents), chains, nanoseconds, per)
