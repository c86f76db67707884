"""Results with errors, from files. It needs no device."""

from hpcmc.analysis.errors import Estimate
from hpcmc.analysis.summary import analyze

__all__ = ["Estimate", "analyze"]
