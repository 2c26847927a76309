"""Batches of periodic orbits, or of attempts at them, with their multipliers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits.floquet import largest_first
from chaoskit.cells.roots.batches import Batch
from chaoskit.cells.roots.newton import Flags
from chaoskit.engine.solver import Floats


@dataclass(frozen=True)
class Gaits(Batch):
    """Some steps from each of a batch of starts. All is NaN for one that did not finish them."""

    start: Floats  # [member, state]
    points: Floats  # [member, step, state], after each strike
    times: Floats  # [member, step]
    lengths: Floats  # [member, step]
    jacobian: Floats  # [member, state, state]
    sizes: Floats  # [member, state], which distances are measured against

    @classmethod
    def guessed(cls, start: Floats, times: Floats) -> "Gaits":
        """Guesses that have not been walked, with about how long each step should take."""
        count, period = times.shape
        size = start.shape[1]
        points = np.full((count, period, size), np.nan)
        jacobian = np.full((count, size, size), np.nan)
        return cls(start, points, times, np.full_like(times, np.nan), jacobian, np.ones_like(start))

    def blank(self, count: int) -> "Gaits":
        """So many gaits of this shape that do not exist."""
        return Gaits(*(np.full((count, *a.shape[1:]), np.nan) for a in vars(self).values()))

    def only(self, is_kept: Flags) -> "Gaits":
        """These gaits, with a blank for each that is not to be kept."""
        if is_kept.all():
            return self
        kept = self.blank(len(self))
        kept[is_kept] = self[is_kept]
        return kept

    @property
    def period(self) -> int:
        """How many steps each has."""
        return int(self.times.shape[1])

    @property
    def exists(self) -> Flags:
        """Which members finished their steps."""
        return np.asarray(np.isfinite(self.jacobian).all(axis=(1, 2)))

    @property
    def gap(self) -> Floats:
        """The state after the last strike, less the start."""
        return self.points[:, -1] - self.start

    @property
    def residual(self) -> Floats:
        """The largest gap in any state."""
        return np.asarray(np.abs(self.gap).max(axis=1))

    @property
    def relative_residual(self) -> Floats:
        """The largest gap, as a share of the orbit's size."""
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
        """The largest modulus of a multiplier."""
        return np.abs(self.spectrum[0][:, 0])

    def steadiest(self) -> "Gaits":
        """The most stable member."""
        return self[[np.nan_to_num(self.radius, nan=np.inf).argmin()]]


def distance(a: Floats, b: Floats) -> Floats:
    """Relative, between vectors whose entries share a unit."""
    return np.asarray(np.abs(a - b).max(axis=-1) / (np.abs(b).max(axis=-1) + 1e-300))
