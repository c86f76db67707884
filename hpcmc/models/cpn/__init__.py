"""The two-dimensional CP^(N-1) model."""

from hpcmc.models.cpn.model import CPN

__all__ = ["CPN"]
