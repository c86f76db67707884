"""How couplings change between updates."""

from hpcmc.schemes.base import Scheme, Tables
from hpcmc.schemes.plain import Plain
from hpcmc.schemes.tempering import ParallelTempering

__all__ = ["ParallelTempering", "Plain", "Scheme", "Tables"]
