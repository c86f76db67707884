"""`python -m tests.support.runs JOBS.json` makes several runs in one process, with all fresh memory poisoned."""

import json
import sys
from pathlib import Path

import numpy as np

import hpcmc
from hpcmc.models import Model
from tests.support.commands import execute


def run_all(directory, jobs, ranks=1, env=None, python=sys.executable):
    """`jobs` are the keyword arguments of `hpcmc.run`."""
    path = Path(directory) / f"jobs{ranks}.json"
    path.write_text(json.dumps(jobs, default=str))
    return execute([python, "-m", "tests.support.runs", path], ranks, env)


def _poisoned_field(model):
    field = model.lattice.field(model.components)
    field.array.data[...] = np.nan
    return field


if __name__ == "__main__":
    from hpcmc.lattice import pieces

    Model.new_field, pieces.PIECE_SITES = _poisoned_field, 500
    for job in json.loads(Path(sys.argv[1]).read_text()):
        hpcmc.run(**job)
