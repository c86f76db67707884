"""The theories: their fields, actions, forces, local moves and observables."""

from hpcmc.models.base import Model, Record
from hpcmc.models.batch import Batch

__all__ = ["Batch", "Model", "Record"]
