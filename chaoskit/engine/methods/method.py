"""What a method is asked, what it answers, and how an adaptive one chooses its next step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from chaoskit.trace.expr import FALSE, ONE, TRUE, ZERO, Expr, maximum, minimum

Vector = Sequence[Expr]

_LEAST_GROWTH, _MOST_GROWTH = 0.2, 6


class Tolerance(Protocol):
    """Given a step's end, the local error allowed in each state that has a say.

    A method that damps the errors in its slopes gives what it `passes_on` of them.
    """

    def __call__(
        self, end: Vector, passes_on: Callable[[Vector], Vector] | None = None
    ) -> dict[int, Expr]: ...


@dataclass(frozen=True, eq=False)
class Step:
    """What a method is asked to do."""

    field: Callable[[Expr, Vector], Vector]
    time: Expr
    size: Expr
    state: Vector
    slope: Vector
    allowed_errors: Tolerance = lambda end, passes_on=None: {}
    memory: Vector = ()
    """What the method's last attempt left for this one. It starts as zeros."""
    epsilon: Expr = ZERO
    velocities: Sequence[tuple[int, int]] = ()
    """The index of each state whose rate is simply another state, with that of the other."""
    jacobian: Sequence[dict[int, Expr]] = ()
    """For a method that needs it: each rate's derivatives by the states, and last by the time."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A method's answer: the state at the step's end, and whether to take it."""

    state: Vector
    accepted: Expr = TRUE
    growth: Expr = ONE
    """The next step's size, as a multiple of this one's."""
    settled: Expr = TRUE
    """False for "not yet": the same step is to be attempted again."""
    diverged: Expr = FALSE
    memory: Vector = ()
    is_unsuited: Expr = FALSE
    """Whether this step would have been stiff for an explicit method, or easy for a stiff one."""
    is_needed: Expr = FALSE
    """Whether an explicit method could have taken only a small part of this step."""


class Method(ABC):
    """A way to take one step, written on graphs."""

    adaptive: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False
    """Whether it is for tolerances past float64. No other is, since their tableaux are rounded."""
    symplectic: ClassVar[bool] = False
    """If so, it is given the state in canonical coordinates."""
    needs_jacobian: ClassVar[bool] = False
    most_abreast: ClassVar[int] = 10
    """The most numbers in a stage for which two registers abreast are faster than one."""
    foresight: float = 0.0
    """How much of the trend in the wanted step the next one follows (Gustafsson, 1994).

    It takes an estimate of error that varies smoothly, which Dormand and Prince's does not.
    """

    stiff_partner: "Method | None" = None
    """What takes over from it wherever a trajectory is stiff."""

    @property
    @abstractmethod
    def order(self) -> int: ...

    @property
    @abstractmethod
    def evaluations(self) -> int:
        """Of the right-hand side, in one attempt. The last is the slope at the step's end."""

    def memory_size(self, states: int) -> int:
        return 0

    @abstractmethod
    def attempt(self, step: Step) -> Attempt: ...


def controlled(state: Vector, log_error: Expr, power: int, safety: float) -> Attempt:
    """The attempt whose error, as a share of what is allowed, has this logarithm to base 2.

    The error grows as the step to this `power`. The next step waits for its size, so that is
    worked out roughly, with no root or division.
    """
    wanted = math.log(safety) - log_error * (math.log(2) / power)
    quarter = minimum(maximum(wanted / 4, math.log(_LEAST_GROWTH) / 4), math.log(_MOST_GROWTH) / 4)
    exponential = 1 + quarter * (1 + quarter * (1 / 2 + quarter * (1 / 6)))
    return Attempt(state, log_error <= 0, exponential**4)
