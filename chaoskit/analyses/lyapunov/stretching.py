"""What the legs of many tangent vectors add up to: their growth, and the flow's Jacobian."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.legs import Journey, Legs
from chaoskit.cells.averages import BLOCKS
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.sampling import Sampling
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.model import System
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import Expr

_COMPONENTS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Stretching:
    """Of some starts, from the end of the transient. It is what `TangentQR` keeps, as arrays."""

    status: NDArray[np.uint8]
    growths: Floats  # [start, vector]
    histories: list[Floats]  # [start, vector, sample], for each sampling
    columns: Floats  # [start, basis vector, vector]
    lengths: Floats  # [start, vector]


def stretching(
    legs: Legs, values: Values, integrator: Integrator, progress: ProgressCallback
) -> Stretching:
    """Follows the starts to the end. What belongs to one that fails is NaN."""
    integration = legs.integration
    journey = Journey(legs, values, integrator)
    for _ in journey.until(integration.transient):
        progress(journey.time.mean() / integration.end)
    journey.growths[:] = 0

    starts, count = journey.growths.shape
    histories = [np.full((starts, count, each.count), math.nan) for each in legs.samplings]
    columns = np.tile(np.eye(count), (starts, 1, 1))
    lengths = np.zeros((starts, count))
    for leg in journey.until(integration.end):
        for history, seen in zip(histories, leg.seen, strict=True):
            gains = legs.lengths(np.asarray(np.linalg.qr(seen.vectors.mT, mode="r")))
            history[seen.start, :, seen.number] = journey.growths[seen.start] + gains
        stretched = leg.factors @ columns[leg.starts]
        sizes = np.linalg.norm(stretched, axis=1)
        columns[leg.starts] = stretched / np.where(sizes > 0, sizes, 1)[:, None]
        with np.errstate(divide="ignore"):
            lengths[leg.starts] += np.log(sizes)
        progress(journey.time.mean() / integration.end)

    has_failed = journey.status != Status.HORIZON
    journey.growths[has_failed] = lengths[has_failed] = math.nan
    for history in histories:  # the first sample is at the end of the transient
        history[..., 0] = 0
    return Stretching(journey.status, journey.growths, histories, columns, lengths)


@dataclass(frozen=True)
class Stretch:
    """What the indicators are made of, as graphs. All are logarithms."""

    growths: list[Expr]
    errors: list[Expr]
    """Of those, if they are averages."""
    lengths: list[Expr]
    """Of the vectors, had they never been made orthogonal."""
    largest: Expr
    """The largest singular value of the Jacobian, if the vectors are a whole basis."""


class StretchInLegs:
    """Gives a map's cell the `Stretch` of many vectors."""

    def __init__(
        self, system: System, vectors: Floats, integration: Integration, is_average: bool
    ) -> None:
        blocks = Sampling(integration.transient, integration.t_max / BLOCKS, BLOCKS + 1)
        self._legs = Legs(system, vectors, integration, [blocks] if is_average else [])

    def recorded(
        self, recipe: Recipe, start: Values, integrator: Integrator
    ) -> tuple[Expr, Stretch]:
        """With the status of its trajectory."""
        count = len(self._legs.vectors)
        names = [str(number) for number in range(3 * count + 2)]

        def compute(values: Values, progress: ProgressCallback) -> dict[str, Floats]:
            return dict(zip(names, self._table(values, integrator, progress), strict=True))

        status, largest, *rest = recipe.compute(compute, start, names)
        return status, Stretch(rest[:count], rest[count:-count], rest[-count:], largest)

    def _table(self, values: Values, integrator: Integrator, progress: ProgressCallback) -> Floats:
        """A row for each number, worked out for so few starts at a time that they fit in memory."""
        size = len(values[self._legs.states[0]])
        at_once = max(1, _COMPONENTS_AT_ONCE // self._legs.vectors.size)
        parts = [np.empty((0, 3 * len(self._legs.vectors) + 2))]
        for first in range(0, size, at_once):
            some = select(values, np.arange(first, min(first + at_once, size)))
            _, rest = in_two_parts(progress, first / size)
            part, _ = in_two_parts(rest, min(at_once / (size - first), 1))
            found = stretching(self._legs, some, integrator, part)
            errors = np.zeros_like(found.growths)
            if found.histories:
                with np.errstate(invalid="ignore"):
                    errors = np.diff(found.histories[0]).std(axis=2) * math.sqrt(BLOCKS)
            columns = found.status, self._largest(found), found.growths, errors, found.lengths
            parts.append(np.column_stack(columns))
        return np.asarray(np.concatenate(parts).T)

    def _largest(self, found: Stretching) -> Floats:
        vectors = self._legs.vectors
        longest: Floats = found.lengths.max(axis=1)
        if len(vectors) < vectors.shape[1]:
            return np.full_like(longest, math.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            weights = np.nan_to_num(np.exp(found.lengths - longest[:, None]))
            jacobians = found.columns * weights[:, None]
            if not self._legs.integration.transient:  # after one, the vectors are orthonormal
                jacobians = jacobians @ np.linalg.inv(vectors.T)
            return np.asarray(longest + np.log(np.linalg.norm(jacobians, 2, axis=(1, 2))))
