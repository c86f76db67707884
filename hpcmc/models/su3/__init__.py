"""Four-dimensional SU(3) gauge theory."""

from hpcmc.models.su3.actions import RECTANGLE_COEFFICIENTS
from hpcmc.models.su3.model import SU3

__all__ = ["RECTANGLE_COEFFICIENTS", "SU3"]
