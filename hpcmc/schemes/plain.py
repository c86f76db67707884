"""Plain Markov chains."""

from hpcmc.schemes.base import Scheme, Tables


class Plain(Scheme):
    """Every chain stays at the target's couplings, and a sample is one update."""

    def thermalize(self, number: int) -> None:
        self.update.thermalizer(number)(self.model, self.field, self.model.couplings, self.key.at("thermalize", number))

    def sample(self, number: int) -> Tables:
        diagnostics = self.update(self.model, self.field, self.model.couplings, self.key.at("sample", number))
        return {"history": self.batch.collect(self.model.observe(self.field) | diagnostics)}
