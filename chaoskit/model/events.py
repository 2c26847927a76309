"""Events: the one mechanism behind flips, samples, sections and impacts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from chaoskit.trace.expr import TRUE, Expr, Scalar, symbol
from chaoskit.trace.graph import substitute

# What an event may ask of the engine: whether it follows another at the same instant, and the
# relative rounding of the run's states and of its clock.
AT_ONCE, EPSILON, CLOCK_EPSILON = symbol("@at once"), symbol("@epsilon"), symbol("@clock epsilon")
LATE = symbol("@late")
"""How long after its instant a rough crossing is served."""


@dataclass(frozen=True, eq=False)
class Crossing:
    """The instant at which `guard` passes through zero, located inside the step.

    A guard that passes zero and comes back within one step is found too, provided that a cubic
    through both ends of that step shows it turning. Starting on the surface is no crossing.
    An event that resets or ends the trajectory also happens when a reset carries it past zero.
    """

    guard: Expr
    direction: Literal["up", "down", "both"] = "up"
    bounces: bool = field(default=True, kw_only=True)
    """Whether its reset acts on the motion. If so, resets ever closer together end the run."""
    is_rough: bool = field(default=False, kw_only=True)
    """Whether it may be served LATE, which is far quicker. The motion is then so nearly straight
    that a state's rate leads back to the surface within the tolerance."""

    @property
    def guards(self) -> tuple[Expr, ...]:
        """Each formula whose crossing sets it off."""
        return (self.guard,)


@dataclass(frozen=True, eq=False)
class Switch(Crossing):
    """Where the equations change branch. Its guard is never left above zero, even at a start."""

    jumps: Expr = TRUE
    """Whether the right-hand side jumps at a time that depends on the state."""
    parts: tuple[Expr, ...] = ()
    """The guards that set it off. Then `guard` has the value of the one that did."""

    @property
    def guards(self) -> tuple[Expr, ...]:
        return self.parts


@dataclass(frozen=True, eq=False)
class Schedule:
    """The times `first`, `first + every`, and so on. Both may depend on parameters."""

    first: Scalar
    every: Scalar = 1e200  # that is, only once


@dataclass(frozen=True, eq=False)
class StepEnd:
    """The end of every step. The event's `enabled` picks those that matter.

    One that resets is also tried after other resets, since those may cut every step short.
    """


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
    requires: Expr = TRUE
    """What must hold for a crossing to be enabled, as `&` and `|` of other events' `guard >= 0`.

    It only saves work: a step in which it cannot hold is not searched for this crossing.
    """

    def after(self, exprs: Sequence[Expr]) -> list[Expr]:
        """What `exprs` will be just after the reset, in terms of the state before it."""
        return substitute(exprs, {symbol(name): value for name, value in self.reset.items()})
