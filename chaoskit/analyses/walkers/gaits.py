"""Batches of periodic orbits, or of attempts at them, with their multipliers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits.floquet import largest_first, moduli
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.model import System

Flags = NDArray[np.bool_]

SAME_POINT = 1e-6  # as a share of the orbit's size


@dataclass(frozen=True)
class Gaits:
    """Some steps from each of a batch of starts. All is NaN for one that did not finish them."""

    start: Floats  # [member, state]
    points: Floats  # [member, step, state], after each strike
    times: Floats  # [member, step]
    lengths: Floats  # [member, step]
    jacobian: Floats  # [member, state, state]
    sizes: Floats  # [member, state], which distances are measured against
    units: Floats  # [member, state], which the integration works in

    def __getitem__(self, members: Any) -> "Gaits":
        return Gaits(*(array[members] for array in vars(self).values()))

    def __setitem__(self, members: Any, other: "Gaits") -> None:
        for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            own[members] = theirs

    @classmethod
    def joined(cls, batches: list["Gaits"]) -> "Gaits":
        fields = zip(*(vars(batch).values() for batch in batches), strict=True)
        return cls(*map(np.concatenate, fields))

    def blank(self, count: int) -> "Gaits":
        return Gaits(*(np.full((count, *a.shape[1:]), np.nan) for a in vars(self).values()))

    @property
    def exists(self) -> Flags:
        return np.asarray(np.isfinite(self.jacobian).all(axis=(1, 2)))

    @property
    def gap(self) -> Floats:
        return self.points[:, -1] - self.start

    @property
    def residual(self) -> Floats:
        return np.asarray(np.abs(self.gap).max(axis=1))

    @property
    def relative_residual(self) -> Floats:
        return self.relative(self.gap)

    def relative(self, change: Floats) -> Floats:
        """The largest share of the orbit's size that `change` is in any state."""
        return np.asarray(np.abs(change / self.sizes).max(axis=1))

    def jacobian_in(self, scales: Floats) -> Floats:
        """With each state measured in its scale."""
        return self.jacobian * scales[:, None, :] / scales[:, :, None]

    @property
    def spectrum(self) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """The multipliers, largest first, and their eigenvectors as [member, multiplier, state]."""
        exists = self.exists[:, None, None]
        values, vectors = np.linalg.eig(np.where(exists, self.jacobian, 0))
        order = largest_first(values)
        vectors = np.take_along_axis(vectors.mT, order[..., None], 1)
        missing = complex(np.nan, np.nan)
        values = np.where(exists[..., 0], np.take_along_axis(values, order, 1), missing)
        return values, np.where(exists, vectors, missing)

    @property
    def radius(self) -> Floats:
        return np.abs(self.spectrum[0][:, 0])

    @property
    def growth(self) -> Floats:
        """The radius, as far as rounding lets it be known."""
        return np.asarray(moduli(self.spectrum[0]).max(axis=1))

    def steadiest(self) -> "Gaits":
        return self[[np.nan_to_num(self.radius, nan=np.inf).argmin()]]


class GaitFinder(Protocol):
    """A way to a system's periodic orbits. Whatever it does not find is NaN."""

    system: System

    def find(self, parameters: Mapping[str, float], period: int) -> Gaits:
        """One gait. Raises `RunError` with the reason if there is none."""

    def correct(self, parameters: Mapping[str, Any], predicted: Gaits) -> Gaits:
        """The gaits that are very near these."""

    def repeat(self, parameters: Mapping[str, Any], gaits: Gaits, integrator: Integrator) -> Gaits:
        """The same steps, by another method."""


def distance(a: Floats, b: Floats) -> Floats:
    """Relative, between vectors whose entries share a unit."""
    return np.asarray(np.abs(a - b).max(axis=-1) / (np.abs(b).max(axis=-1) + 1e-300))
