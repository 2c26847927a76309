"""Integration methods, traced: each turns the start of a step into an attempt at its end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from chaoskit.engine.methods import tableaux
from chaoskit.engine.methods.method import Attempt, Method, Step, Vector, controlled
from chaoskit.engine.methods.rosenbrock import Rosenbrock
from chaoskit.engine.methods.tableaux import Row, Tableau
from chaoskit.engine.methods.taylor import Taylor
from chaoskit.errors import unknown
from chaoskit.trace.expr import TRUE, ZERO, Expr, floor, rough_log2, sin, symbol, total, where
from chaoskit.trace.graph import Subroutine
from chaoskit.trace.linalg import dot
from chaoskit.trace.packed import each

# Below the usual 0.9: far fewer steps are rejected, so the same work buys more accuracy.
_SAFETY = 0.63
_HIGH_ORDER_SAFETY = 0.78  # its power is what counts
_STABILITY_RATIO = 0.07


@dataclass(frozen=True)
class _Tabulated(Method):
    tableau: Tableau

    @property
    def order(self) -> int:
        return self.tableau.order

    @property
    def evaluations(self) -> int:
        return len(self.tableau.stages) + 1


class RungeKutta(_Tabulated):
    """An explicit method with a fixed step."""

    def attempt(self, step: Step) -> Attempt:
        return Attempt(self._advance(step, self.tableau.weights, self._slopes(step)))

    def _slopes(self, step: Step) -> list[Vector]:
        slopes = [step.slope]
        for row in self.tableau.stages:
            slopes.append(step.field(_time_of(step, row), self._advance(step, row, slopes)))
        return slopes

    def _advance(self, step: Step, weights: Row, slopes: Sequence[Vector]) -> Vector:
        return _advance(step, weights, slopes)


@dataclass(frozen=True)
class Embedded(RungeKutta):
    """A pair in which every lane chooses its own step, from an estimate of its error."""

    errors: tuple[Row, ...]
    """Weights that estimate the error. Dormand and Prince's two make one estimate, as a ratio."""
    error_order: int
    """The estimate shrinks as the step to this power, plus one."""
    foresight: float = 0.0
    stiff_partner: Method | None = None
    adaptive = True

    def attempt(self, step: Step) -> Attempt:
        slopes = self._slopes(step)
        state = self._advance(step, self.tableau.weights, slopes)
        allowed = step.allowed_errors(state)
        weights = {i: step.size / allowed[i] for i in allowed}
        fine, *coarse = (
            total((errors[i] * weights[i]) ** 2 for i in allowed)
            for errors in (self._error(step, row, slopes) for row in self.errors)
        )
        # The error is fine / √(n (fine + coarse / 100)). The 1e-300 keeps 0 / 0 out of problems
        # that the method solves exactly.
        divisor = len(allowed) * (fine + 0.01 * total(coarse)) + 1e-300
        log_error = rough_log2(fine) - 0.5 * rough_log2(divisor)
        attempt = controlled(state, log_error, self.error_order + 1, _SAFETY)
        # The ratio of the two estimates grows with hλ, for the mode that bounds the step. It tells
        # for nothing that hλ is past 3, where only a mode that has died away can be (Shampine).
        is_near_unstable = fine > _STABILITY_RATIO**2 * total(coarse)
        return replace(attempt, is_unsuited=is_near_unstable & (attempt.growth < 2))

    def _advance(self, step: Step, weights: Row, slopes: Sequence[Vector]) -> Vector:
        """A position comes from the accelerations, so that no stage's velocity need be kept.

        This is Nyström's form of the same method.
        """
        if not step.velocities:
            return _advance(step, weights, slopes)
        state = list(_advance(step, weights, slopes))
        twice = self.tableau.twice(weights)
        for x, v in step.velocities:
            coasted = step.state[x] + step.size * math.fsum(weights) * step.state[v]
            state[x] = _added(coasted, step.size**2, twice, [slope[v] for slope in slopes])
        return state

    def _error(self, step: Step, weights: Row, slopes: Sequence[Vector]) -> Vector:
        """Over the step's size. These weights add up to 0, so the first velocity drops out."""
        errors = list(_mix(weights, slopes))
        twice = self.tableau.twice(weights)
        for x, v in step.velocities:
            errors[x] = step.size * dot(twice, [slope[v] for slope in slopes])
        return errors


@dataclass(frozen=True)
class Extrapolation(Method):
    """The midpoint rule with ever more substeps, extrapolated to substeps of length zero.

    This is the method of Gragg, Bulirsch and Stoer. Its weights are fractions, so it suits any
    precision. Each rule sums only the change of state, so that rounding shrinks with the step.
    """

    substeps: tuple[int, ...]
    adaptive = True
    needs_pairs = True

    @property
    def order(self) -> int:
        return 2 * len(self.substeps)

    @property
    def evaluations(self) -> int:
        return 1 + sum(count - 1 for count in self.substeps)

    def attempt(self, step: Step) -> Attempt:
        substep = self._substep(step)
        size = len(step.state)
        changes = []
        for count in self.substeps:
            h = step.size / count
            first = [h * slope for slope in step.slope]
            carried = *first, *[ZERO] * size, step.time + h
            changes.append(substep.repeated(count - 1).called(*carried, h, *step.state)[:size])
        best = _weights(self.substeps)
        lower = (0, *_weights(self.substeps[1:]))
        state = [y + d for y, d in zip(step.state, _mix(best, changes), strict=True)]
        errors = _mix(tuple(a - b for a, b in zip(best, lower, strict=True)), changes)
        allowed = step.allowed_errors(state)
        square = total((errors[i] / allowed[i]) ** 2 for i in allowed) / len(allowed)
        return controlled(state, 0.5 * rough_log2(square), self.order - 1, _HIGH_ORDER_SAFETY)

    @staticmethod
    def _substep(step: Step) -> Subroutine:
        now, before, start = (
            [symbol(f"@{name}{i}") for i in range(len(step.state))]
            for name in ("now", "before", "start")
        )
        time, h = symbol("@subtime"), symbol("@substep")
        slopes = step.field(time, [y + d for y, d in zip(start, now, strict=True)])
        after = [d + 2 * h * slope for d, slope in zip(before, slopes, strict=True)]
        return Subroutine.of([*now, *before, time, h, *start], [*after, *now, time + h])


def _weights(substeps: Sequence[int]) -> Row:
    """Those of Lagrange's polynomial in the substep's square, at zero."""
    return tuple(
        math.prod(Fraction(n * n, n * n - m * m) for m in substeps if m != n) for n in substeps
    )


class Gauss(_Tabulated):
    """Gauss-Legendre collocation. Each attempt is one round of a fixed-point iteration.

    It is symplectic only as far as that converges, so it goes on until only rounding is left.
    """

    symplectic = True
    _MOST_ROUNDS = 200

    def memory_size(self, states: int) -> int:
        return 2 + len(self.tableau.stages) * states

    def attempt(self, step: Step) -> Attempt:
        rounds, last_change, *kept = step.memory
        size = len(step.state)
        guesses = [
            [where(rounds > 0, kept[stage * size + i], step.slope[i]) for i in range(size)]
            for stage in range(len(self.tableau.stages))
        ]
        slopes = [
            step.field(_time_of(step, row), _advance(step, row, guesses))
            for row in self.tableau.stages
        ]
        state = _advance(step, self.tableau.weights, slopes)

        moved = total(
            abs(new - old)
            for stage, guess in zip(slopes, guesses, strict=True)
            for new, old in zip(stage, guess, strict=True)
        )
        change = step.size * moved / (total(map(abs, [*state, *step.state])) + 1e-300)
        stalled = (rounds > 0) & (change >= last_change) & (change < 1e-13)
        settled = (change < 1e-16) | stalled
        diverged = ~settled & ~((rounds < self._MOST_ROUNDS) & (change < math.inf))
        rounds = where(settled | diverged, 0, rounds + 1)
        memory = [rounds, change, *(k for stage in slopes for k in stage)]
        return Attempt(state, settled=settled, diverged=diverged, memory=memory)


@dataclass(frozen=True)
class Iteration(_Tabulated):
    """For a discrete map, whose slope is its next state. Between two iterations it stays put."""

    perturbs: bool = False
    """Whether it rounds otherwise, which is all that a check of a map can do."""
    is_whole: bool = False
    """Whether each step is known to end with an iteration."""

    def attempt(self, step: Step) -> Attempt:
        state = list(step.slope)
        if self.perturbs:  # by up to a last digit, and never a value that stays as it is
            shifts = (sin(k * (step.time + 1)) * step.epsilon for k in range(1, len(state) + 1))
            pairs = zip(state, step.state, shifts, strict=True)
            state = [where(abs(new - old) > 0, new + new * x, new) for new, old, x in pairs]
        is_due = TRUE if self.is_whole else floor(step.time + step.size) > step.time
        return Attempt([where(is_due, *pair) for pair in zip(state, step.state, strict=True)])


def _time_of(step: Step, row: Row) -> Expr:
    return step.time + math.fsum(row) * step.size


def _mix(weights: Row, slopes: Sequence[Vector]) -> Vector:
    return each(lambda _, *ks: dot(weights, ks), ZERO, *slopes)


def _added(y: Expr, size: Expr, weights: Row, slopes: Vector) -> Expr:
    """y + size Σ weight slope.

    Taking the first weight out of the sum saves a multiplication for every state. The latest slope
    comes last, so that the rest of the sum need not wait for it.
    """
    first = next(filter(None, weights), 1)
    return y + size * first * dot([weight / first for weight in weights], slopes)


def _advance(step: Step, weights: Row, slopes: Sequence[Vector]) -> Vector:
    return each(lambda h, y, *ks: _added(y, h, weights, ks), step.size, step.state, *slopes)


_RODAS = Rosenbrock(tableaux.RODAS5P)
_DOP853 = Embedded(
    tableaux.DOP853,
    (tableaux.DOP853_FIFTH_ORDER_ERROR, tableaux.DOP853_THIRD_ORDER_ERROR),
    error_order=7,
)
METHODS: dict[str, Method] = {
    "euler": RungeKutta(tableaux.EULER),
    "rk4": RungeKutta(tableaux.RK4),
    "gauss": Gauss(tableaux.GAUSS),
    "auto": replace(_DOP853, stiff_partner=_RODAS),
    "dop853": _DOP853,
    "rodas": _RODAS,
    "prince9": Embedded(tableaux.PRINCE9, (tableaux.PRINCE9_ERROR,), error_order=7, foresight=0.5),
    "taylor": Taylor(12, stiff_partner=_RODAS),
    # With 14 and 18 in place of 24 and 30, its weights would magnify rounding tenfold more.
    "gbs": Extrapolation((2, 4, 6, 8, 10, 12, 16, 20, 24, 30)),
}


ITERATE, PERTURB = "iterate", "perturb"
ITERATIONS = {ITERATE: Iteration(tableaux.EULER), PERTURB: Iteration(tableaux.EULER, perturbs=True)}


def method_named(name: str) -> str:
    """Its key in METHODS."""
    if str(name).lower() not in METHODS:
        raise unknown("integrator", str(name), METHODS)
    return name.lower()
