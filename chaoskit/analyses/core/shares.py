"""The share of the starts that has each outcome, with its error."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.store.schema import Floats, Variable


@dataclass(frozen=True)
class Shares:
    counts: NDArray[np.int64]
    """[..., outcome]."""
    unknown: int
    """So many outcomes, at the end, are for starts that might have any of the others."""
    draws: int | None
    """If the starts are random, how many of those counted share the same random numbers."""

    @property
    def fractions(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.counts / self.counts.sum(axis=-1, keepdims=True))

    @property
    def errors(self) -> Floats:
        """The share that is unknown, plus the standard error of a random sample."""
        p, errors = self.fractions, np.zeros(self.counts.shape)
        if self.draws:
            size = self.counts.sum(axis=-1, keepdims=True) / self.draws
            least = 1 / (size + 1)  # what was never seen may still be there
            errors += np.maximum(np.sqrt(p * (1 - p) / size), least)
        errors[..., : -self.unknown] += p[..., -self.unknown :].sum(axis=-1, keepdims=True)
        return errors


def share_variables(name: str, dims: tuple[str, ...]) -> dict[str, Variable]:
    words = name.replace("_", " ")
    return {
        f"{name}_fraction": Variable(dims, f"share of the starts: {words}", notes={"share": words}),
        f"{name}_fraction_error": Variable(dims, f"error of the share: {words}"),
    }
