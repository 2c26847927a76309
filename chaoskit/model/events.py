"""Events: the one mechanism behind flips, samples, sections and impacts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from chaoskit.trace.expr import TRUE, Expr, Scalar, symbol
from chaoskit.trace.graph import substitute


@dataclass(frozen=True, eq=False)
class Crossing:
    """The instant at which `guard` passes through zero, located inside the step.

    A guard that passes zero and comes back within one step is found too, provided that a cubic
    through both ends of that step shows it turning. Starting on the surface is no crossing.
    """

    guard: Expr
    direction: Literal["up", "down", "both"] = "up"


@dataclass(frozen=True, eq=False)
class Schedule:
    """The times `first`, `first + every`, and so on. Both may depend on parameters."""

    first: Scalar
    every: Scalar = 1e200  # that is, only once


@dataclass(frozen=True, eq=False)
class StepEnd:
    """The end of every step. The event's `enabled` picks those that matter."""


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens at each of `trigger`'s times at which `enabled` holds.

    `record` is evaluated first, then `reset` gives new values to the states that it names. The
    trajectory ends once the event has happened `limit` times. Recording never changes the steps
    that the integrator takes. Events of one instant are served in the order given.
    """

    trigger: Crossing | Schedule | StepEnd
    enabled: Expr = TRUE
    record: tuple[Expr, ...] = ()
    reset: Mapping[str, Expr] = field(default_factory=dict)
    limit: int | None = None

    def after(self, exprs: Sequence[Expr]) -> list[Expr]:
        """What `exprs` will be just after the reset, in terms of the state before it."""
        return substitute(exprs, {symbol(name): value for name, value in self.reset.items()})
