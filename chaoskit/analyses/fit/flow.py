"""Short runs of the model, as one batch, with derivatives by their starts and the parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from chaoskit.analyses.fit.record import Mask
from chaoskit.cells.integration import Integration
from chaoskit.engine.solver import Floats, Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import START_TIME, TIME, Event, Schedule, System
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.starts.start_time import with_start_time
from chaoskit.status import Status
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ONE, ZERO, Expr, symbol
from chaoskit.trace.graph import substitute, symbols_in

_SPAN = symbol("@span")
_RUNS_AT_ONCE = 2048
_START = str(START_TIME.value)


class Reached(NamedTuple):
    """Where each run ended. All of it is NaN for one that failed."""

    states: Floats  # [run, state]
    values: Floats  # [run, quantity]
    jacobian: Floats  # [run, quantity, start value or free parameter]
    most_steps: int


def with_sensitivities(system: System, free: Sequence[str]) -> System:
    """`system` with a tangent vector for each state, and then for each free parameter."""
    still = {name: symbol(name) if system.is_discrete else ZERO for name in free}
    widened = replace(system, rhs={**system.rhs, **still})
    linear = tangent(widened, np.eye(len(widened.rhs)).tolist())
    # The parameters were states only to be differentiated by. As constants they cost far less.
    known = {
        tangent_name(name, vector): ONE if name == varied else ZERO
        for name in free
        for vector, varied in enumerate(widened.rhs)
    }
    linear = linear.substituted({symbol(name): value for name, value in known.items()})

    def moving(table: Mapping[str, Any]) -> dict[str, Any]:
        return {name: x for name, x in table.items() if name not in known and name not in free}

    return replace(
        linear,
        rhs=moving(linear.rhs),
        tolerance_scale=moving(linear.tolerance_scale),
        events=tuple(replace(event, reset=moving(event.reset)) for event in linear.events),
        switches=tuple(replace(event, reset=moving(event.reset)) for event in linear.switches),
    )


@dataclass(frozen=True)
class Flow:
    """A system whose runs may each begin at any time, and last for any span."""

    system: System
    measured: tuple[Expr, ...]
    free: tuple[str, ...]
    fixed: Mapping[str, float]
    integration: Integration
    solver: Solver
    read_measured: BatchFunction
    each: Callable[..., Any] = map
    """Calls a function on each of some tasks, perhaps on several threads."""

    @classmethod
    def of(
        cls,
        system: System,
        measured: Sequence[Expr],
        free: Sequence[str],
        fixed: Mapping[str, float],
        integration: Integration,
    ) -> "Flow":
        if _START not in system.defaults and not system.walking:
            measured = substitute(measured, {TIME: TIME + START_TIME})
            system = with_start_time(system)
        linear = with_sensitivities(system, free)
        readings = list(measured)
        for vector, varied in enumerate([*system.states, *free]):
            direction = {symbol(s): symbol(tangent_name(s, vector)) for s in system.states}
            if varied in free:
                direction[symbol(varied)] = ONE
            readings += derivative_along(measured, direction)
        # With a reset, a step ends at the very time, and does not go past it first.
        arrival = Event(Schedule(_SPAN), reset={system.states[0]: system.state_symbols[0]}, limit=1)
        solver = integration.solver(linear, [arrival])
        read = BatchFunction(readings)
        return cls(system, tuple(measured), tuple(free), fixed, integration, solver, read)

    @property
    def is_angle(self) -> Mask:
        """For each state, whether it is one."""
        return np.isin(self.system.states, self.system.angles)

    @property
    def is_driven(self) -> bool:
        """Whether its equations depend on the time."""
        return TIME in symbols_in(self.system.rhs.values())

    @property
    def clock(self) -> int | None:
        """Which of the free parameters is the time at the start, if any."""
        return self.free.index(_START) if _START in self.free else None

    def with_a_free_clock(self) -> "Flow":
        """This flow, with the time at the start as one more free parameter."""
        free = [*self.free, _START]
        flow = Flow.of(self.system, self.measured, free, self.fixed, self.integration)
        return replace(flow, each=self.each)

    def with_most_steps(self, count: int) -> "Flow":
        """This flow, giving up sooner if `count` is less than the user's limit."""
        integrator = self.integration.integrator
        if integrator.max_steps is None:
            return self
        hasty = replace(integrator, max_steps=min(count, integrator.max_steps))
        return replace(self, solver=self.solver.using(hasty))

    def values(self, starts: Floats, parameters: Floats, since: Floats) -> dict[str, Any]:
        """What the engine takes for runs from these states and times."""
        values: dict[str, Any] = {**self.fixed, **dict(zip(self.free, parameters, strict=True))}
        values |= dict(zip(self.system.states, starts.T, strict=True))
        return values | {_START: since + values.get(_START, 0.0)}

    def run(
        self, starts: Floats, parameters: Floats, since: Floats, spans: Floats, measured: bool
    ) -> Reached:
        """The quantities are the `measured` ones, or else the states."""

        def some(first: int) -> Reached:
            part = slice(first, first + _RUNS_AT_ONCE)
            return self._run(starts[part], parameters, since[part], spans[part], measured)

        *arrays, steps = zip(*self.each(some, range(0, len(starts), _RUNS_AT_ONCE)), strict=True)
        states, values, jacobian = map(np.concatenate, arrays)
        return Reached(states, values, jacobian, max(steps))

    def _run(
        self, starts: Floats, parameters: Floats, since: Floats, spans: Floats, measured: bool
    ) -> Reached:
        names = self.system.states
        vectors = len(names) + len(self.free)
        values = self.values(starts, parameters, since) | {_SPAN.value: spans}
        end = self.solver.solve(values, spans.max() + self.integration.integrator.tick)

        states = end.state[: len(names)].T.copy()
        if measured:
            finals = dict(zip(end.names, end.state, strict=True))
            table = self.read_measured(values | finals | {"t": spans})
        else:
            table = end.state[: len(names) * (1 + vectors)]
        table = table.reshape(1 + vectors, -1, len(spans)).transpose(2, 1, 0).copy()
        has_failed = (end.status != Status.EVENT) | ~np.isfinite(table).all(axis=(1, 2))
        states[has_failed] = table[has_failed] = np.nan
        most_steps = int(end.steps[~has_failed].max(initial=0))
        return Reached(states, table[..., 0], table[..., 1:], most_steps)
