"""What the code that runs an analysis needs of it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.layout import Outcome
from chaoskit.engine.solver import Pulse, Solution
from chaoskit.results.schema import Arrays, Schema, Variable
from chaoskit.results.settings import Run
from chaoskit.results.starts import Starts, Values
from chaoskit.results.status import Status
from chaoskit.results.tally import Tally
from chaoskit.results.tiles import Tiling

Summary = dict[str, Any]
"""What `--json` prints. Its `warnings` are a list of sentences."""

_STATUS_OF_OUTCOME = np.array([Status.__members__.get(o.name, 0) for o in Outcome], dtype=np.uint8)


def status_of(solution: Solution) -> NDArray[np.uint8]:
    return _STATUS_OF_OUTCOME[solution.outcome]


class MapAnalysis(ABC):
    """An analysis whose cells are independent, so that they can be solved tile by tile."""

    run: Run
    starts: Starts

    @property
    @abstractmethod
    def variables(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, `status` among them."""

    @abstractmethod
    def solve(self, values: Values, pulse: Pulse | None = None) -> Arrays:
        """Those arrays, for the starts in `values`."""

    @abstractmethod
    def summarise(self, tally: Tally, pulse: Pulse | None = None) -> Summary: ...

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        """The axes whose reversal is proven to turn the map into `mirrored` of itself."""
        return ()

    def mirrored(self, arrays: Arrays) -> Arrays:
        """The results for the negatives of these cells' starts."""
        return arrays

    @functools.cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.starts.shape)

    @property
    def schema(self) -> Schema:
        starts, units = self.starts, self.starts.system.units
        labels = {
            a.name: Variable(
                (a.name,), a.name, units.get(a.name, "1"), notes={"spacing": a.spacing}
            )
            for a in starts.axes
        }
        return Schema(
            variables={**self.variables, **labels},
            sizes=dict(zip(starts.dims, starts.shape, strict=True)),
            chunks=dict(zip(starts.dims, self.tiling.chunks, strict=True)),
            coordinates={axis.name: axis.centres for axis in starts.axes},
        )
