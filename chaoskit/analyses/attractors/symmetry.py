"""Turns of the phases that change nothing, and the system that is left without them.

If turning some angles together leaves the equations as they are, nothing can attract along that
turn. Attractors are then sought among the phase differences, with one angle as the reference.
"""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import Crossing, System
from chaoskit.starts.starts import Values, select
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import Expr, as_expr, symbol, total
from chaoskit.trace.graph import substitute, symbols_in

_POINTS = 256
_ROUNDING = 1e-11  # of the size of a rate and its derivatives
_HIGHEST_RATIO = 16  # of one angle's turn to another's, as in a resonance

Turn = NDArray[np.int64]
"""How many times each state goes round."""


@dataclass(frozen=True)
class Symmetry:
    """The turns of a system's angles that leave its equations as they are. It may have none."""

    system: System
    references: tuple[int, ...] = ()
    """For each turn that changes nothing, the state that is left out."""
    rows: tuple[tuple[int, ...], ...] = ()
    """A unimodular change of coordinates, after which the turns change only the references."""

    @classmethod
    def of(cls, system: System, values: Values, swept: Collection[str]) -> "Symmetry":
        """The symmetry near some starts that share their parameters.

        An angle that is `swept` becomes a reference only if no other can.
        """
        angles = sorted(_free_angles(system), key=lambda name: name in swept)
        turns = _neutral_turns(system, values, angles) if angles else []
        if not 0 < len(turns) < len(system.states):
            return cls(system)
        order = [system.states.index(name) for name in angles]
        rows = np.eye(len(system.states), dtype=np.int64)
        references: list[int] = []
        for turn in turns:
            left = rows @ turn
            left[references] = 0
            left //= math.gcd(*left)
            while True:  # Euclid's algorithm
                least, *others = sorted((i for i in order if left[i]), key=lambda i: abs(left[i]))
                if not others:
                    break
                quotients = left[others] // left[least]
                left[others] -= quotients * left[least]
                rows[others] -= np.outer(quotients, rows[least])
            references.append(least)
        return cls(system, tuple(references), tuple(map(tuple, rows.tolist())))

    def reduce(self, values: Values) -> Values:
        """Numbers or expressions, with the phases as their differences from the references."""
        if not self.references:
            return values
        states = [values[name] for name in self.system.states]
        return values | {
            name: sum(weight * x for weight, x in zip(row, states, strict=True) if weight)
            for name, row in self.kept_rows.items()
        }

    def reduce_state(self, state: Floats) -> Floats:
        """`reduce`, for one state as a vector."""
        if not self.references:
            return state
        return np.asarray(np.array(list(self.kept_rows.values())) @ state)

    def restore(self, state: Floats, fixed: Values) -> Floats:
        """A whole state with these differences. Each reference is as in `fixed`, or else 0."""
        if not self.references:
            return state
        named = fixed | dict(zip(self.kept_rows, state, strict=True))
        return np.asarray(self.inverse @ [named.get(name, 0) for name in self.system.states])

    @property
    def kept_rows(self) -> dict[str, tuple[int, ...]]:
        """For each state that is no reference, its weights on the original states."""
        pairs = enumerate(zip(self.system.states, self.rows, strict=True))
        return {name: row for i, (name, row) in pairs if i not in self.references}

    @property
    def inverse(self) -> Floats:
        """The change of coordinates back to the original states."""
        return np.asarray(np.rint(np.linalg.inv(self.rows)))


@functools.lru_cache(maxsize=8)
def reduced_system(symmetry: Symmetry) -> System:
    """The equations of the differences, and of the states that are no phases."""
    system = symmetry.system
    if not symmetry.references:
        return system
    kept = symmetry.kept_rows
    differences = [symbol(name) if name in kept else as_expr(0) for name in system.states]
    phases = {
        x: total(weight * y for weight, y in zip(row, differences, strict=True) if weight)
        for x, row in zip(system.state_symbols, symmetry.inverse.tolist(), strict=True)
    }
    rates = substitute(list(system.rhs.values()), phases)
    reduced = symmetry.reduce(dict(zip(system.states, rates, strict=True)))
    return System(
        system.name,
        rhs={name: reduced[name] for name in kept},
        defaults={name: system.defaults[name] for name in (*kept, *system.parameters)},
        angles=tuple(name for name in system.angles if name in kept),
        events=system.events,
        impulses=system.impulses,
        memory=system.memory,
        is_discrete=system.is_discrete,
        scales={name: size for name, size in system.scales.items() if name in kept},
    )


def _free_angles(system: System) -> list[str]:
    """Those that no event reads or resets, last first."""
    used: list[Expr] = list(system.memory.values())
    for event in (*system.events, *system.impulses):
        used += [event.enabled, *event.reset.values(), *map(symbol, event.reset)]
        if isinstance(event.trigger, Crossing):
            used.append(event.trigger.guard)
    taken = symbols_in(used)
    return [name for name in reversed(system.angles) if symbol(name) not in taken]


def _neutral_turns(system: System, values: Values, angles: Sequence[str]) -> list[Turn]:
    """A basis of the turns that change no rate: found from derivatives, and then tried in full."""
    points = _scattered(system, values)
    evaluate = _rates_and_slopes(system)
    count = len(system.states)
    directions = {f"@turn {name}": (np.array(angles) == name)[:, None] for name in system.angles}
    with np.errstate(all="ignore"):
        rates, slopes = np.split(evaluate(points | directions)[:-1], 2)
        sizes = np.abs(rates[:, 0]) + np.abs(slopes).max(axis=1)
        gradients = np.moveaxis(slopes / sizes[:, None], 1, -1).reshape(-1, len(angles))
    gradients = np.nan_to_num(gradients, posinf=0, neginf=0)
    _, strengths, basis = np.linalg.svd(gradients, full_matrices=False)

    turns = []
    for weights in _in_whole_numbers(basis[strengths < _ROUNDING]):
        shifts = np.outer(weights, np.random.default_rng(1).uniform(0, math.tau, _POINTS))
        turned = {name: points[name] + shift for name, shift in zip(angles, shifts, strict=True)}
        with np.errstate(all="ignore"):
            changes = evaluate(points | directions | turned)[:count, 0] - rates[:, 0]
            if system.is_discrete:
                is_angle = np.isin(system.states, system.angles)
                changes[is_angle] = np.sin(changes[is_angle] / 2)
        if not (np.abs(changes) > _ROUNDING * (sizes + system.is_discrete)).any():
            named = dict(zip(angles, weights, strict=True))
            turns.append(np.array([named.get(name, 0) for name in system.states]))
    return turns


def _in_whole_numbers(basis: Floats) -> list[list[int]]:
    """The rows of its reduced echelon form, each times its common denominator."""
    pivots: list[int] = []
    for column in range(basis.shape[1] if len(basis) else 0):
        if np.linalg.matrix_rank(basis[:, [*pivots, column]], tol=1e-6) > len(pivots):
            pivots.append(column)
    rows = []
    for row in np.linalg.solve(basis[:, pivots], basis):
        ratios = [Fraction(x).limit_denominator(_HIGHEST_RATIO) for x in row]
        denominator = math.lcm(*(ratio.denominator for ratio in ratios))
        rows.append([int(ratio * denominator) for ratio in ratios])
    return rows


def _scattered(system: System, values: Values) -> Values:
    """States and times of many sizes, since a term that breaks the symmetry may act only there."""
    rng = np.random.default_rng(0)
    points = select(values, rng.integers(len(values[system.states[0]]), size=_POINTS))
    for name in system.states:
        if name in system.angles:
            points[name] = rng.uniform(-math.pi, math.pi, _POINTS)
        else:
            reach = (np.abs(points[name]).max() or 1) * 10 ** rng.uniform(-3, 3, _POINTS)
            points[name] = points[name] + reach * rng.normal(size=_POINTS)
    return points | {"t": 10 ** rng.uniform(-6, 6, _POINTS)}


@functools.lru_cache(maxsize=8)
def _rates_and_slopes(system: System) -> BatchFunction:
    """How fast each state changes, and the derivative of that along a turn. The last is a spare."""
    rates = [
        rate - symbol(name) if system.is_discrete and name in system.angles else rate
        for name, rate in system.rhs.items()
    ]
    turn = {symbol(name): symbol(f"@turn {name}") for name in system.angles}
    spare = total([*turn, *turn.values()])  # so that each has a value for every point and turn
    return BatchFunction([*rates, *derivative_along(rates, turn), spare])
