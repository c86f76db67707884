"""Marginal costs through `hpcmc run`, Python and all: the best difference between a long and a short run.

python benchmarks/through_run.py [--ranks N] [--threads N] [--set KEY=VALUE]... 8x8x8x8 114x114:21

Two extents and `:N` mean CP^(N-1).
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

SECONDS = 1.0  # by which a long run exceeds the short one, roughly
REPEATS = 3


def hmc(n: int, action: str = "wilson", kind: str = "hmc") -> dict:
    update = {"kind": kind, "integrator": "leapfrog", "steps": n, "length": 0.01 * n}
    return {"samples": 1, "update": update, "model": {"action": action}}


def evolution(n: int, chains: int, region: str | int) -> dict:
    scheme = {"kind": "nonequilibrium", "steps": n, "relax": 1, "region": region}
    return {"samples": 1, "chains": chains, "scheme": scheme}


# For each kind of work: rough nanoseconds a unit, lattices at once, and the stream that does it n times.
SU3_WORK = {
    "MD step, Wilson": (50, 1, hmc),
    "MD step, Iwasaki": (200, 1, lambda n: hmc(n, "iwasaki")),
    "FTHMC step, Wilson": (500, 1, lambda n: hmc(n, kind="fthmc")),
    "flow step": (
        150,
        1,
        lambda n: {"samples": 1, "measure": {"every": 1, "flow": {"times": [0.01 * n], "step": 0.01}}},
    ),
    "heat-bath sweep and its observables": (100, 1, lambda n: {"samples": n, "update": {"overrelaxation": 0}}),
    "over-relaxation sweep": (50, 1, lambda n: {"thermalize": 0, "samples": 1, "update": {"overrelaxation": n}}),
    "clover and plaquette E and Q": (  # at flow times too close for a step between them
        60,
        1,
        lambda n: {
            "samples": 1,
            "measure": {"every": 1, "flow": {"times": [1e-15 * k for k in range(n)], "step": 0.01}},
        },
    ),
}
CPN_WORK = {
    "update": (300, 1, lambda n: {"samples": n}),
    "update, 8 chains": (300, 8, lambda n: {"samples": n, "chains": 8}),
    "tempering round, 10 replicas": (300, 10, lambda n: {"samples": n, "scheme": {"kind": "parallel_tempering"}}),
    "evolution step": (300, 1, lambda n: evolution(n, 1, "all")),
    "evolution step, 8 chains": (300, 8, lambda n: evolution(n, 8, "all")),
    "the same within 6 of the defect": (10, 8, lambda n: evolution(n, 8, 6)),
    "the same within 12 of the defect": (20, 8, lambda n: evolution(n, 8, 12)),
}


def seconds(model: dict, stream: dict, options: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "config.yaml")
        config = {
            "output": directory + "/out",
            "seed": 1,
            "model": model,
            "streams": {"s": {"thermalize": 2, **stream}},
        }
        path.write_text(yaml.safe_dump(config))
        launcher = ["mpiexec", "-n", str(options.ranks)] if options.ranks > 1 else []
        command = [*launcher, sys.executable, "-m", "hpcmc", "run", path, *(f"--set={each}" for each in options.set)]
        began = time.perf_counter()
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": options.threads}
        )
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lattices", nargs="+")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--threads", default="1")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--only", default="", help="the work whose name holds this")
    options = parser.parse_args()
    for lattice in options.lattices:
        extents, _, n = lattice.partition(":")
        model = {"kind": "cpn", "n": n, "beta": 0.7} if n else {"kind": "su3", "beta": 6.0}
        units = math.prod(map(int, extents.split("x"))) * (1 if n else 4)
        for name, (guess, lattices, stream) in (CPN_WORK if n else SU3_WORK).items():
            if options.only in name:
                extra = math.ceil(1e9 * SECONDS / (guess * units * lattices))
                runs = (
                    [seconds(model | {"lattice": extents}, stream(k), options) for _ in range(REPEATS)]
                    for k in (2, 2 + extra)
                )
                short, long = map(min, runs)
                cost = 1e9 * (long - short) / (extra * units * lattices)
                print(f"{lattice:14} {name:40} {cost:7.1f} ns per {'site' if n else 'link'}", flush=True)


if __name__ == "__main__":
    main()
