"""How couplings change between updates."""

from hpcmc.schemes.base import Scheme, Tables
from hpcmc.schemes.plain import Plain

__all__ = ["Plain", "Scheme", "Tables"]
