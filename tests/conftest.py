import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
os.environ.setdefault("HPCMC_CACHE", str(ROOT / "build" / "kernel-cache"))
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def device():
    """A GPU if there is one, and else the CPU's vector units."""
    from hpcmc.device import open_device

    return open_device("auto")


@pytest.fixture(scope="session")
def reference_data():
    """Fields and numbers from other codes."""
    if not os.environ.get("HPCMC_REFERENCE"):
        pytest.skip("HPCMC_REFERENCE does not name the directory of other codes' reference data")
    return Path(os.environ["HPCMC_REFERENCE"])
