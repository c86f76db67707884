"""Where the shipped kernels, configurations and job scripts are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# They lie inside an installed package, and beside it in a checkout.
_ROOT = _PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent

KERNELS = _ROOT / "kernels"
CONFIGS = _ROOT / "configs"
JOBS = _ROOT / "jobs"
