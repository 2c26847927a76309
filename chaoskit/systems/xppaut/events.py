"""Turns XPPAUT's `global` statements into the events of a system file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.model import TIME
from chaoskit.systems.functions import CONDITIONS
from chaoskit.systems.xppaut.formulas import Scope, changed
from chaoskit.systems.xppaut.lines import blaming, unsupported
from chaoskit.systems.xppaut.statements import Formula
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ONE, ZERO, Expr, magnitude, symbol
from chaoskit.trace.graph import substitute

_STOP = "arret"
_ABOUT_OUTPUT = "out_put", "no_interp"
_JUST_PAST = 1e-30  # in XPPAUT, a start on the surface has crossed it already
_INSTANT = 1e-9


@dataclass
class Crossing:
    """All that happens as one guard rises through zero."""

    guard: Expr
    reset: dict[str, Expr] = field(default_factory=dict)
    stops: bool = False

    def table(self, rates: Mapping[str, Expr], names: Mapping[str, str]) -> dict[str, Any]:
        """Its table, given the states' rates. `names` has the key of each state in a reset."""
        table = {"guard": self.guard + _JUST_PAST, "direction": "up"}
        if self.stops:
            return table | {"stop": True}
        table["reset"] = {names[state]: value for state, value in self.reset.items()}

        # If the reset leaves the motion at rest on the surface, XPPAUT lets it be pushed through.
        flow = {TIME: ONE, **{symbol(state): rate for state, rate in rates.items()}}
        (speed,) = derivative_along([self.guard], flow)
        (after,) = substitute([speed], {symbol(state): x for state, x in self.reset.items()})
        if after is ZERO and speed is not ZERO:
            (push,) = derivative_along([speed], flow)
            table["when"] = magnitude(speed) > _INSTANT * magnitude(push)
        return table


def crossings_in(scope: Scope) -> list[Crossing]:
    """The model's events that change something. Those that watch one guard become one."""
    crossings: dict[Expr, Crossing] = {}
    for event in scope.model.events:
        with blaming(event.guard.line):
            if scope.model.is_discrete:
                raise unsupported("events (global) in a discrete map")
            guard = scope.graph(event.guard)
            if guard.op in ("constant", *CONDITIONS):
                raise InputError("the condition must pass through zero: write x-1, not x>1")
            if not event.rises:
                guard = guard.args[1] - guard.args[0] if guard.op == "sub" else -guard
            _assign(scope, event.assignments, crossings.setdefault(guard, Crossing(guard)))
    return [crossing for crossing in crossings.values() if crossing.reset or crossing.stops]


def _assign(scope: Scope, assignments: list[tuple[str, Formula]], crossing: Crossing) -> None:
    """Each formula sees the states that were set before it.

    Parameters and named formulas keep their old values until the event is over.
    """
    model = scope.model
    for name, formula in assignments:
        new = {changed(key): x for key, x in crossing.reset.items() if key in model.equations}
        value = scope.graph(formula, new)
        if name in model.equations or name in model.parameters:
            crossing.reset[name] = value
        elif name == _STOP:
            crossing.stops |= scope.number(value, f"a stop ({_STOP})") > 0
        elif name not in _ABOUT_OUTPUT:
            raise unknown("state or parameter", name, [*model.equations, *model.parameters])
