"""Marginal costs through `hpcmc run`, Python and all: the best difference between a long and a short run.

python benchmarks/through_run.py [--ranks N] [--threads N] [--set KEY=VALUE]... 8x8x8x8 16x16x16x16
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

LINK_UPDATES = 2e7  # by which the long run exceeds the short one
REPEATS = 3


def hmc(n: int, action: str = "wilson") -> dict:
    update = {"kind": "hmc", "integrator": "leapfrog", "steps": n, "length": 0.01 * n}
    return {"samples": 1, "update": update, "model": {"action": action}}


# For each kind of work, the stream that does n units of it.
SU3_WORK = {
    "MD step, Wilson": hmc,
    "MD step, Iwasaki": lambda n: hmc(n, "iwasaki"),
    "flow step": lambda n: {"samples": 1, "measure": {"every": 1, "flow": {"times": [0.01 * n], "step": 0.01}}},
    "heat-bath sweep, with its sample's observables": lambda n: {"samples": n, "update": {"overrelaxation": 0}},
    "over-relaxation sweep": lambda n: {"thermalize": 0, "samples": 1, "update": {"overrelaxation": n}},
    "clover and plaquette E and Q": lambda n: {
        "samples": 1,
        "measure": {"every": 1, "flow": {"times": [1e-15 * k for k in range(n)]}},  # too close for a step between
    },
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
    options = parser.parse_args()
    for lattice in options.lattices:
        model, links = {"kind": "su3", "lattice": lattice, "beta": 6.0}, 4 * math.prod(map(int, lattice.split("x")))
        extra = math.ceil(LINK_UPDATES / links)
        for name, stream in SU3_WORK.items():
            short, long = (min(seconds(model, stream(n), options) for _ in range(REPEATS)) for n in (2, 2 + extra))
            print(f"{lattice:14} {name:48} {1e9 * (long - short) / (extra * links):7.1f} ns per link", flush=True)


if __name__ == "__main__":
    main()
