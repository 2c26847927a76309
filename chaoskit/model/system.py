"""A dynamical system, as data: names, defaults and expression graphs."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chaoskit.model.events import Event
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ZERO, Expr, Scalar, symbol
from chaoskit.trace.graph import substitute, substitute_within, symbols_in
from chaoskit.trace.parity import ODD, have_parity
from chaoskit.trace.smoothness import is_gentle

TIME = symbol("t")
START_TIME = symbol("t(0)")
"""A parameter of those systems that may start at any time. Users call it `t`."""


@dataclass(frozen=True, eq=False)
class Walking:
    """What a walker has beyond its equations. Its states begin with the stance angle and rate."""

    foothold: Expr
    """How far down the ramp its stance foot is."""
    time_scale: Expr
    """Its own unit of time."""
    patience: Expr
    """The longest that a step can take."""
    after_a_strike: Mapping[str, Expr]
    """The states that then follow from those first two."""


@dataclass(frozen=True, eq=False)
class Mechanics:
    """What is known of a system's energy and momenta. Any of it may be lacking."""

    energy: Expr | None = None
    power: Expr | None = None
    """The rate at which known forces, such as damping, change the energy."""
    energy_scale: Expr | None = None
    """A typical energy, to measure drift against where the energy itself is near zero."""
    barriers: Mapping[str, Expr] = field(default_factory=dict)
    """For an angle, the least energy with it at ±π. Given only if the energy can never rise."""
    hanging: Mapping[str, float] = field(default_factory=dict)
    """Where an angle hangs down, if not at 0. It is upright half a turn from there."""
    velocities: Mapping[str, str] = field(default_factory=dict)
    """For each coordinate, the state that is its rate."""
    to_canonical: Mapping[str, Expr] = field(default_factory=dict)
    """For each velocity, its canonical momentum."""
    from_canonical: Mapping[str, Expr] = field(default_factory=dict)
    """Each velocity again, if the velocities' symbols stand for those momenta. May be unknown."""


@dataclass(frozen=True, eq=False)
class Presentation:
    """How a system is shown. None of it changes the motion."""

    units: Mapping[str, str] = field(default_factory=dict)
    map_axes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The states that a map sweeps unless told otherwise, if not the angles over a whole turn."""
    joints: tuple[tuple[Expr, ...], ...] = ()
    """Where each joint is, in the plane or in space. The last is the tip."""
    parents: tuple[int, ...] = ()
    """The joint that each hangs from, or -1 for the origin. By default, they are a chain."""
    bobs: tuple[Expr, ...] = ()
    """The mass at each joint, if that is where all the mass is."""


@dataclass(frozen=True, eq=False)
class Conventions:
    """How the author of a model meant it to be run. An XPPAUT file says that."""

    horizon: float | None = None
    start_time: float = 0.0
    outputs: Mapping[str, Expr] = field(default_factory=dict)
    """What a trajectory records beside the states."""
    ignores_case: bool = False

    def spelled(self, text: str) -> str:
        """A name or a formula that a user typed, in the letter case of the model's names."""
        return text.lower() if self.ignores_case else text


@dataclass(frozen=True, eq=False)
class System:
    """Equations of motion, written in the symbols of its states, its parameters and `TIME`."""

    name: str
    rhs: Mapping[str, Expr]
    """The right-hand side: each state's time derivative, or in a discrete map its next value."""
    defaults: Mapping[str, float]
    """A value for every state (the usual start) and every parameter."""
    angles: tuple[str, ...] = ()
    """States in which the equations have period 2π. In order, they are the arms that can flip."""
    positive: tuple[str, ...] = ()
    """Parameters that mean nothing unless above zero."""
    not_negative: tuple[str, ...] = ()
    named: Mapping[str, Expr] = field(default_factory=dict)
    """The definitions in a user's system, which other formulas may use too."""
    events: tuple[Event, ...] = ()
    """Events that are part of the motion, such as impacts. One with a limit is a fall."""
    impulses: tuple[Event, ...] = ()
    """Where its Lagrangian jumps. These are no strikes, and `located` makes them switches."""
    switches: tuple[Event, ...] = ()
    """The events that `located` adds, at which the equations change branch."""
    memory: Mapping[str, Expr] = field(default_factory=dict)
    """What its events keep between them, with its value at the start. These are no states."""
    walking: Walking | None = None
    definition: Mapping[str, Any] | None = None
    """What a user's system was built from. A built-in one goes by its name."""
    mechanics: Mechanics = field(default_factory=Mechanics)
    presentation: Presentation = field(default_factory=Presentation)
    conventions: Conventions = field(default_factory=Conventions)

    is_discrete: bool = False
    runs_backward: bool = False
    scales: Mapping[str, float] = field(default_factory=dict)
    """The usual size of each state for which that is known. Any other is held to its own size."""
    tolerance_scale: Mapping[str, float] = field(default_factory=dict)
    """How many times the tolerance a hidden state of order 1 may err by. With inf, any amount."""
    tallies: Mapping[str, Expr] = field(default_factory=dict)
    """States that do not flow, and the value that each takes after every step and at the start."""

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self.rhs)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(name for name in self.defaults if name not in self.rhs)

    @property
    def visible_states(self) -> list[str]:
        """Those that are the motion's own, and no tangent, tally or other hidden state."""
        hidden = self.tolerance_scale.keys() | self.tallies.keys()
        return [name for name in self.rhs if name not in hidden]

    @property
    def has_scales(self) -> bool:
        """Whether the usual size of every state is known."""
        return all(name in self.scales for name in self.visible_states)

    @functools.cached_property
    def is_tame(self) -> bool:
        """Whether nothing in its equations is far quicker or finer than its states' scales.

        A step then needs no bound but its error. A drive may have any pace.
        """
        rates = [self.rhs[name] for name in self.visible_states]
        if not self.has_scales or TIME in symbols_in(rates):
            return False
        return is_gentle(rates, self.state_symbols, may_divide=True)  # by a mass matrix

    @property
    def counts_crossings(self) -> bool:
        """Whether it stops only at an event's later crossing, so that its state is not all."""
        return any((event.limit or 0) > 1 for event in self.events)

    @property
    def is_hamiltonian(self) -> bool:
        """Whether it is mechanical, and no force but that of a potential acts between impacts."""
        return bool(self.mechanics.to_canonical) and self.mechanics.power is None

    @property
    def settable(self) -> list[str]:
        """Every name that a start may give a value to."""
        energy = [] if self.mechanics.energy is None else ["energy"]
        return [*map(_as_users_name_it, self.defaults), *energy, *self.replaced_by_momenta]

    @property
    def start_time(self) -> Expr:
        """The time in its equations while the run's clock is at 0."""
        return START_TIME if START_TIME.value in self.defaults else ZERO

    @property
    def replaced_by_momenta(self) -> dict[str, str]:
        """The velocity that each momentum may stand in for, unless the system uses its name."""
        taken = {name.lower() for name in self.defaults}
        pairs = zip(self.momenta, self.mechanics.velocities.values(), strict=False)
        return {momentum: velocity for momentum, velocity in pairs if momentum not in taken}

    @property
    def hanging_pose(self) -> dict[str, float]:
        """The value of each angle at which its arm hangs down."""
        return {name: self.mechanics.hanging.get(name, 0.0) for name in self.angles}

    @property
    def state_symbols(self) -> list[Expr]:
        return [symbol(name) for name in self.rhs]

    @property
    def space(self) -> str:
        """The letters of the joints' coordinates."""
        return "xyz"[: len(self.presentation.joints[0]) if self.presentation.joints else 0]

    @property
    def momenta(self) -> dict[str, Expr]:
        """The canonical momenta, named p1, p2, ... in the order of the coordinates."""
        rates = self.mechanics.velocities.values() if self.mechanics.to_canonical else ()
        return {f"p{i}": self.mechanics.to_canonical[v] for i, v in enumerate(rates, 1)}

    @property
    def strikes(self) -> list[Event]:
        return [event for event in self.events if event.reset]

    @property
    def description(self) -> dict[str, Any]:
        """What a store says of it. A built-in system's equations go by its name."""
        return {
            "name": self.name,
            "states": list(self.states),
            "parameters": list(map(_as_users_name_it, self.parameters)),
            "angles": list(self.angles),
            "velocities": dict(self.mechanics.velocities),
            "units": dict(self.presentation.units),
            **({"discrete": True} if self.is_discrete else {}),
            **({"parents": list(self.presentation.parents)} if self.presentation.parents else {}),
            **({"hanging": dict(self.mechanics.hanging)} if self.mechanics.hanging else {}),
        }

    @property
    def is_odd(self) -> bool:
        """Whether negating every state is proven to turn one motion into another."""
        return not self.events and have_parity(ODD, list(self.rhs.values()), self.state_symbols)

    def substituted(self, replacements: Mapping[Expr, Scalar]) -> "System":
        """This system, with those replacements in every formula that it holds, however deep."""
        return substitute_within(self, replacements)

    def without_parameter(self, name: str) -> "System":
        """This system with that parameter folded away as 0. Formulas may still name it."""
        folded = self.substituted({symbol(name): ZERO})
        mechanics = folded.mechanics
        if mechanics.power is ZERO:
            mechanics = replace(mechanics, power=None)
        units = {key: unit for key, unit in self.presentation.units.items() if key != name}
        return replace(
            folded,
            defaults={key: value for key, value in self.defaults.items() if key != name},
            named={**folded.named, name: ZERO},
            mechanics=mechanics,
            presentation=replace(folded.presentation, units=units),
        )

    def at_the_start(self, quantities: Sequence[Expr]) -> list[Expr]:
        """With its memory as it is then, so that they need only a start's own values."""
        return substitute(quantities, {symbol(name): x for name, x in self.memory.items()})

    def rates(self, quantities: Sequence[Expr]) -> list[Expr]:
        """The time derivatives of `quantities` along the motion."""
        flow = {symbol(name): rate for name, rate in self.rhs.items()}
        return derivative_along(quantities, {**flow, TIME: 1})

    def with_integrals(self, rates: Mapping[str, Expr]) -> "System":
        """This system, also adding up `rates` over time or over its iterations, from zero."""
        sums = {name: symbol(name) + rate for name, rate in rates.items()}
        return replace(
            self,
            rhs={**self.rhs, **(sums if self.is_discrete else rates)},
            defaults={**self.defaults, **dict.fromkeys(rates, 0.0)},
            tolerance_scale={**self.tolerance_scale, **dict.fromkeys(rates, math.inf)},
        )

    def with_tallies(self, tallies: Mapping[str, tuple[float, Expr]]) -> "System":
        """This system, also keeping tallies, each given as its first value and its update."""
        return replace(
            self,
            rhs={**self.rhs, **dict.fromkeys(tallies, ZERO)},
            defaults={**self.defaults, **{name: first for name, (first, _) in tallies.items()}},
            tallies={**self.tallies, **{name: update for name, (_, update) in tallies.items()}},
        )


def _as_users_name_it(name: str) -> str:
    return "t" if name == START_TIME.value else name
