"""What a map computes for one start, as graphs, and on what a tighter run must agree."""

import functools
import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.batch_recipe import BatchRecipe, CompiledRecipe
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, is_among, is_answer
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.model import System
from chaoskit.starts.starts import Values
from chaoskit.status import Status, has_answer
from chaoskit.store.schema import Arrays
from chaoskit.trace.expr import FALSE, Expr, Scalar, where


class Compared(NamedTuple):
    """A number on which two runs must agree, to `within` the greater of their two margins."""

    value: Expr
    within: Scalar = 0
    of_the_spread: float = 0
    """Or within this share of how far it ranges over the map."""


@dataclass(frozen=True)
class Cell:
    """What a map gives for one start, as graphs."""

    arrays: dict[str, Expr]
    """Its results, with `status` among them."""
    compared: Mapping[str, Compared] = field(default_factory=dict)
    is_open: Expr = FALSE
    """Whether it has no answer yet, although nothing failed."""


CellFunction = Callable[[Recipe, Values, Integrator], Cell]
"""Records in the recipe what is done for the start that has these values, as graphs."""


@dataclass(frozen=True)
class Answers:
    """Of some cells, with all that it takes to compare them with another run's."""

    arrays: Arrays
    values: dict[str, Floats]
    margins: dict[str, Floats]
    spreads: dict[str, float]
    """For each compared number, its `of_the_spread`."""
    is_answered: NDArray[np.bool_]

    def agree(
        self, truth: "Answers", share: float = 1, sample: "Answers | None" = None
    ) -> NDArray[np.bool_]:
        """Whether each cell agrees in everything, to this `share` of the usual margins.

        The spread of a value is taken from `sample`, or else from `truth`.
        """
        agreed = self.is_answered & truth.is_answered
        for name in self.values:
            agreed &= self.agree_on(name, truth, share, sample)
        return agreed

    def agree_on(
        self, name: str, truth: "Answers", share: float = 1, sample: "Answers | None" = None
    ) -> NDArray[np.bool_]:
        margin = np.nan_to_num(np.fmax(self.margins[name], truth.margins[name]), posinf=0)
        if self.spreads[name]:
            margin = np.maximum(
                margin, self.spreads[name] * _spread((sample or truth).values[name])
            )
        ours = self.values[name]
        theirs = truth.values[name]
        return np.isclose(ours, theirs, rtol=0, atol=share * margin, equal_nan=True)

    def __getitem__(self, cells: NDArray[np.bool_]) -> "Answers":
        tables = self.arrays, self.values, self.margins
        arrays, values, margins = ({name: x[cells] for name, x in each.items()} for each in tables)
        return Answers(arrays, values, margins, self.spreads, self.is_answered[cells])


def _spread(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.ptp(np.quantile(finite, [0.1, 0.9]))) if len(finite) else 0.0


class CellSolver:
    """Computes a cell for many starts at once. It is traced once for each integrator."""

    def __init__(self, system: System, cell: CellFunction) -> None:
        self._system = system
        self._cell = cell
        self._lock, self._trace = threading.Lock(), functools.cache(self._traced)

    def arrays(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Arrays:
        """The results alone, as floats."""
        with self._lock:
            _, results = self._trace(integrator, compares=False)
        return results(values, progress)

    def answers(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Answers:
        with self._lock:
            cell, everything = self._trace(integrator, compares=True)
        found = everything(values, progress)
        return Answers(
            {name: found[name] for name in cell.arrays},
            {name: found[f"@value of {name}"] for name in cell.compared},
            {name: found[f"@margin of {name}"] for name in cell.compared},
            {name: compared.of_the_spread for name, compared in cell.compared.items()},
            has_answer(found["status"]),
        )

    def _traced(self, integrator: Integrator, compares: bool) -> tuple[Cell, CompiledRecipe]:
        recipe = BatchRecipe(self._system.defaults, integrator.precision, compares)
        cell = self._cell(recipe, dict(recipe.given), integrator)
        outputs = dict[str, Scalar](cell.arrays)
        if compares:
            for name, (value, within, _) in cell.compared.items():
                outputs |= {f"@value of {name}": value, f"@margin of {name}": within}
        return cell, recipe.giving(outputs)


def time_of_event(status: Expr, time: Expr, *events: Status) -> Expr:
    """`time` if the trajectory ended in an event, inf if none happened, and NaN after a failure."""
    without = where(is_answer(status), math.inf, math.nan)
    return where(is_among(status, Status.EVENT, *events), time, without)
