"""Takes many guesses near to equilibria, by Newton's method."""

import functools
import math

import numpy as np

from chaoskit.analyses.equilibria.field import Field
from chaoskit.analyses.equilibria.region import Region
from chaoskit.cells.roots.newton import Equations, Members, Newton
from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import ITERATING
from chaoskit.engine.solver import Floats, Solver
from chaoskit.model import Event, StepEnd, System
from chaoskit.starts.starts import Values, select
from chaoskit.trace.expr import ZERO, Expr, as_expr, maximum, symbol, total, where
from chaoskit.trace.graph import substitute
from chaoskit.trace.linalg import dot, solve_positive_definite

MOST_TRACED = 8
"""States. The graph of a linear solution grows as their cube."""

_ITERATIONS = 60
_CONVERGED = 1e-13
_NEAR = 1e-3  # a last step under this is worth polishing
_DAMPING = 1e-13  # of the normal equations' diagonal, which lets them be singular


def approached(
    field: Field, region: Region, guesses: Floats, parameters: Values, device: Device
) -> Floats:
    """Where each of these [member, state] leads, or NaN if it comes near no equilibrium."""
    if guesses.shape[1] > MOST_TRACED:
        return _in_numpy(field, region, guesses, parameters)
    values = parameters | field.named(guesses)
    for name, unit, middle in zip(field.system.states, region.units, region.middle, strict=True):
        values |= {f"@unit of {name}": unit, f"@middle of {name}": middle}
    ends = _iteration(field, device).solve(values, _ITERATIONS)
    points = np.column_stack([ends[name] for name in field.system.states])
    points[~(ends["@length"] < _NEAR)] = math.nan
    return points


@functools.lru_cache(maxsize=8)
def _iteration(field: Field, device: Device) -> Solver:
    """Newton's method as a discrete map, so that the engine runs millions of guesses at once.

    Its states are a point and the next step. A step to where the equations have no value is halved.
    """
    system = field.system
    names = system.states
    steps = [symbol(f"@step of {name}") for name in names]
    tried = [x + step for x, step in zip(system.state_symbols, steps, strict=True)]
    *new_steps, length = substitute(
        _newton_step(field), dict(zip(system.state_symbols, tried, strict=True))
    )
    has_value = length < math.inf

    rhs = {"@length": where(has_value, length, symbol("@length"))}
    for name, point, step, new_step in zip(names, tried, steps, new_steps, strict=True):
        rhs[name] = where(has_value, point, symbol(name))
        rhs[step.value] = where(has_value, new_step, step / 2)
    defaults = dict.fromkeys(rhs, 0.0) | dict(system.defaults) | {"@length": _NEAR / 2}
    defaults |= {f"@{what} of {name}": 1.0 for what in ("unit", "middle") for name in names}
    converges = Event(StepEnd(), enabled=symbol("@length") < _CONVERGED, limit=1)
    return device(System("Newton", rhs, defaults, is_discrete=True), [converges], ITERATING)


def _newton_step(field: Field) -> list[Expr]:
    """The step of each state, which is at most its own scale, and then their full length."""
    scales = []
    for name in field.system.states:
        offset = abs(symbol(name) - symbol(f"@middle of {name}"))
        scales.append(symbol(f"@unit of {name}") + (0 if name in field.system.angles else offset))

    rows, misses = [], []
    for residual, *slopes in zip(field.residuals, *field.columns, strict=True):
        row = [slope * scale for slope, scale in zip(slopes, scales, strict=True)]
        weight = 1 / maximum(total(abs(x) for x in row if x is not ZERO), 1e-300)
        rows.append([weight * x for x in row])
        misses.append(-weight * residual)

    columns = list(zip(*rows, strict=True))
    normal = [[dot(left, right) for right in columns] for left in columns]
    for i, row in enumerate(normal):
        row[i] = row[i] * (1 + _DAMPING) + as_expr(1e-28)
    moves = solve_positive_definite(normal, [dot(column, misses) for column in columns])
    length = total(map(abs, moves))
    share = 1 / maximum(1, length)
    return [*(share * move * scale for move, scale in zip(moves, scales, strict=True)), length]


def _in_numpy(field: Field, region: Region, guesses: Floats, parameters: Values) -> Floats:
    def linearised(points: Floats, members: Members) -> Equations:
        found = field.at(points, select(parameters, members))
        matrix = found.jacobian * region.scales_at(points)[:, None]
        sizes = np.abs(matrix).max(axis=2)
        misses = np.where(np.isfinite(sizes), -found.residual, math.nan)
        sizes[sizes == 0] = 1
        return Equations(matrix / sizes[..., None], misses / sizes, sizes)

    def attempt(
        members: Members, points: Floats, _: Equations, steps: Floats
    ) -> tuple[Floats, Equations]:
        tried = points + steps * region.scales_at(points)
        return tried, linearised(tried, members)

    points = guesses.copy()
    equations = linearised(points, np.arange(len(points)))
    newton = Newton(noise=1e-8, singular=1e-12, first_damping=0.01, longest_step=1.0)
    newton.solve(points, equations, attempt, _ITERATIONS)
    points[~(np.abs(equations.miss).max(axis=1) < _NEAR**2)] = math.nan
    return points
