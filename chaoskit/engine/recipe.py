"""What is done for one start, written once as graphs: formulas, and the trajectories between them.

An analysis calls `solve` with graphs, and gets graphs back. That only records the work.
`BatchRecipe` then does it for arrays of starts, on the CPU or a GPU, and a page does it in wasm.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from chaoskit.engine.solver import ProgressCallback, Solver
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, Expr, Scalar, any_of, symbol
from chaoskit.trace.graph import substitute

Formulas = Mapping[str, Any]
"""The values of one start by name, each as a number or a graph."""

OnArrays = Callable[[dict[str, Any], ProgressCallback], Mapping[str, Any]]
"""From the values of many starts, by name, to results for each."""


@dataclass(frozen=True)
class Ending:
    """How a trajectory ended: a `Solution`, as graphs."""

    status: Expr
    time: Expr
    states: dict[str, Expr]
    last_event: Expr
    counts: list[Expr]
    greatest: list[Expr]
    """For each event, the greatest value that it recorded first, or -inf."""

    @property
    def values(self) -> dict[str, Expr]:
        return self.states | {"t": self.time}


class Recipe(Protocol):
    """Records the trajectories that a cell needs."""

    compares: bool
    """Whether the result will be compared with another run's, and so needs its margins."""

    def solve(
        self,
        solver: Solver,
        values: Formulas,
        t_max: Scalar,
        since: float = 0.0,
        unless: Expr = FALSE,
    ) -> Ending:
        """Record a call of `Solver.solve`. Where `unless` holds, the ending means nothing."""

    def compute(self, function: OnArrays, values: Formulas, names: Sequence[str]) -> list[Expr]:
        """Record a call of `function`, which gives arrays of these names. No page can do that."""


def evaluated(exprs: Iterable[Expr], values: Formulas) -> list[Expr]:
    """`exprs` with `values` in place of their symbols. The time is 0, unless it is given."""
    return substitute(list(exprs), {symbol(name): x for name, x in {"t": 0, **values}.items()})


def is_among(value: Expr, *codes: Scalar) -> Expr:
    """Whether `value` is equal to one of `codes`."""
    return any_of((value <= code) & (value >= code) for code in codes)


def is_answer(status: Expr) -> Expr:
    """Whether what became of the start is known."""
    return is_among(status, *(code for code in Status if code.is_answer))
