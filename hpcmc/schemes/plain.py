"""Plain Markov chains."""

import numpy as np

from hpcmc.lattice import Field, Key
from hpcmc.models import Batch
from hpcmc.schemes.base import Tables
from hpcmc.updates import Update


class Plain:
    """Every chain stays at the target's couplings, and a sample is one update."""

    def __init__(self, batch: Batch, field: Field, update: Update, key: Key) -> None:
        self.batch, self.field, self.update, self.key = batch, field, update, key
        self.fields = {"field": field}
        self.state: dict[str, np.ndarray] = {}

    def thermalize(self, number: int) -> None:
        model = self.batch.model
        self.update.thermalizer(number)(model, self.field, model.couplings, self.key.at("thermalize", number))

    def sample(self, number: int) -> Tables:
        model = self.batch.model
        diagnostics = self.update(model, self.field, model.couplings, self.key.at("sample", number))
        return {"history": self.batch.collect(model.observe(self.field) | diagnostics)}

    def target(self) -> tuple[Batch, Field]:
        return self.batch, self.field
