"""What can be seen to be wrong with a system's equations, at one point."""

import math
from collections.abc import Mapping

import numpy as np

from chaoskit.engine.recipe import evaluated
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, System
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.evaluation import evaluate, origin
from chaoskit.trace.expr import FALSE, Expr, symbol
from chaoskit.trace.graph import symbols_in, walk
from chaoskit.trace.linalg import factorise

Point = Mapping[str, float]
"""Every state and parameter, and `t`."""

_VANISHED = 1e-7  # of its value at the start

_NO_VALUE = {
    "sqrt": "takes the root of a negative number",
    "pow": "takes a power that has no finite real value",
    "log": "takes the logarithm of a number that is not positive",
    "log1p": "takes the logarithm of a number that is not positive",
    **dict.fromkeys(("sin", "cos", "tan"), "has an angle too large to hold"),
}


def rates_at(system: System, point: Point) -> Floats:
    """The right-hand side at a point."""
    values = evaluate(list(system.rhs.values()), point)
    return np.array([values[rate] for rate in system.rhs.values()])


def ahead(system: System, point: Point, rates: Floats, time: float) -> Point:
    """The point that these rates lead to in so much time, in a straight line."""
    moved = {s: point[s] + time * rate for s, rate in zip(system.states, rates, strict=True)}
    return {**point, **moved, "t": point["t"] + time}


def undefined(system: System, point: Point) -> str | None:
    """Which equation has no value here, and why."""
    values = evaluate(list(system.rhs.values()), point)
    for name, rate in system.rhs.items():
        if not math.isfinite(values[rate]):
            node = origin(rate, values)
            problem = _NO_VALUE.get(node.op, "overflows")
            if node.op == "sqrt" and any(x.op == "atan2" and node in x.args for x in walk([rate])):
                problem = "takes an inverse sine or cosine out of its range"
            if node.op == "sqrt" and node.args[0].op == "where" and values[node.args[0]] == -1:
                problem = "is in a branch where its function raises an error or returns no number"
            if node.op == "div" and values[node.args[1]] == 0:
                problem = "divides by zero" if values[node.args[0]] else "comes to 0/0"
            return f"the equation for {name} {problem}"
    return None


def pole(system: System, start: Point, end: Point, beyond: Point) -> str | None:
    """Which equation has a divisor that has all but vanished at `end`, or does just `beyond`."""
    first, last, then = (evaluate(list(system.rhs.values()), at) for at in (start, end, beyond))
    for name, rate in system.rhs.items():
        for node in walk([rate]):
            divisor = node.args[-1] if node.op in ("div", "log") else None
            if divisor is not None and _varies(system, divisor):
                if last[divisor] * then[divisor] <= 0 or _vanished(first[divisor], last[divisor]):
                    what = "divides by" if node.op == "div" else "takes the logarithm of"
                    return f"the equation for {name} {what} a quantity that goes to zero"
            elif node.op == "tan" and abs(last[node]) * _VANISHED > 1:
                return f"the equation for {name} meets a pole of tan"
    return None


def has_met_a_pole(system: System, start: Mapping[str, Expr], end: Mapping[str, Expr]) -> Expr:
    """Whether a divisor has all but vanished between two points, as a graph."""
    rates = system.at_the_start(list(system.rhs.values()))
    divisors = [node.args[-1] for node in walk(rates) if node.op == "div"]
    has_vanished = FALSE
    for first, last in zip(evaluated(divisors, start), evaluated(divisors, end), strict=True):
        has_vanished |= abs(last) < _VANISHED * abs(first)
    return has_vanished


def singular_mass(system: System, start: Point, end: Point) -> str | None:
    """Which coordinate has lost its inertia between two points, in words, or None."""
    momenta = list(system.mechanics.to_canonical.values())
    inertia = [derivative_along(momenta, {symbol(v): 1}) for v in system.mechanics.to_canonical]
    pivots = factorise(inertia)[1]
    first, last = (evaluate(pivots, point) for point in (start, end))
    for coordinate, pivot in zip(system.mechanics.velocities, pivots, strict=False):
        if _vanished(first[pivot], last[pivot]) or first[pivot] * last[pivot] < 0:
            return f"the mass matrix is singular, and leaves {coordinate} no inertia"
    return None


def fastest_decay(system: System, point: Point) -> tuple[float, str]:
    """Its rate, and the state that takes the greatest part in it."""
    columns = [derivative_along(list(system.rhs.values()), {x: 1}) for x in system.state_symbols]
    values = evaluate([entry for column in columns for entry in column], point)
    jacobian = np.array([[values[entry] for entry in column] for column in columns]).T
    if not np.isfinite(jacobian).all():
        return 0.0, ""
    rates, vectors = np.linalg.eig(jacobian)
    k = rates.real.argmin()
    parts = np.abs(vectors[:, k] * np.linalg.pinv(vectors)[k])  # these do not depend on the units
    return float(-rates[k].real), system.states[parts.argmax()]


def _vanished(first: float, last: float) -> bool:
    return abs(last) <= _VANISHED * abs(first) < math.inf


def _varies(system: System, expr: Expr) -> bool:
    return not {TIME, *system.state_symbols}.isdisjoint(symbols_in([expr]))
