"""A dynamical system, as data: names, defaults and expression graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from chaoskit.events import Event
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.parity import are_odd

TIME = symbol("t")


@dataclass(frozen=True, eq=False)
class System:
    """Equations of motion, written in the symbols of its states, its parameters and `TIME`."""

    name: str
    slopes: Mapping[str, Expr]
    """Each state's time derivative."""
    defaults: Mapping[str, float]
    """A value for every state (the usual start) and every parameter."""
    angles: tuple[str, ...] = ()
    """States in which the equations have period 2π. In order, they are the arms that can flip."""
    positive: tuple[str, ...] = ()
    """Parameters that mean nothing unless above zero."""
    units: Mapping[str, str] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    """Events that are part of the motion, such as impacts."""
    energy: Expr | None = None
    barriers: Mapping[str, Expr] = field(default_factory=dict)
    """For an angle, the least energy with it at ±π. Given only if the energy can never rise."""

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self.slopes)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(name for name in self.defaults if name not in self.slopes)

    @property
    def state_symbols(self) -> list[Expr]:
        return [symbol(name) for name in self.slopes]

    @property
    def is_odd(self) -> bool:
        """Whether negating every state is proven to turn one motion into another."""
        return not self.events and are_odd(list(self.slopes.values()), self.state_symbols)

    def rates(self, quantities: Sequence[Expr]) -> list[Expr]:
        """The time derivatives of `quantities` along the motion."""
        flow = {symbol(name): slope for name, slope in self.slopes.items()}
        return derivative_along(quantities, {**flow, TIME: 1})
