"""The method for stiff equations. It is linearly implicit, so every lane does the same work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from chaoskit.engine.methods.method import Attempt, Method, Step, controlled
from chaoskit.engine.methods.tableaux import RosenbrockTableau
from chaoskit.trace.expr import FALSE, ZERO, Expr, any_of, minimum, rough_log2, total, where
from chaoskit.trace.linalg import dot
from chaoskit.trace.routh import count_unstable
from chaoskit.trace.sparse import Factorised, SparseRow

_SAFETY = 0.8
_EXPLICIT_LIMIT = 6  # of hλ, up to which dop853 is stable
_CLEAR_GAIN = 4
_LENGTHENING = 1.005  # as steps are while they damp the noise that the explicit method left
_RESOLVED = 1  # of hλ, up to which a step follows a mode however small that is
# In e-folds for each step. The step then follows an oscillation that gains 3% or so in a period.
_MOST_GROWTH = 0.01


@dataclass(frozen=True)
class Rosenbrock(Method):
    """Each stage solves one linear system, whose matrix I - γ h J serves them all."""

    tableau: RosenbrockTableau
    adaptive = True
    needs_jacobian = True

    @property
    def order(self) -> int:
        return self.tableau.order

    @property
    def evaluations(self) -> int:
        return len(self.tableau.points) + 1

    def attempt(self, step: Step) -> Attempt:
        tableau = self.tableau
        size = len(step.state)
        gamma_h = tableau.gamma * step.size
        jacobian = [{j: x for j, x in row.items() if j < size} for row in step.jacobian]
        by_time = [step.size * row.get(size, ZERO) for row in step.jacobian]
        matrix = Factorised(_shifted(jacobian, gamma_h))

        def increment(slope: Sequence[Expr], drift: float, carried: Sequence[Expr]) -> list[Expr]:
            parts = zip(slope, by_time, carried, strict=True)
            return matrix.solve([c + gamma_h * (f + drift * d) for f, d, c in parts])

        increments = [increment(step.slope, tableau.gamma, [ZERO] * size)]
        point = step.state
        stages = zip(tableau.points, tableau.couplings, tableau.times, tableau.drifts, strict=True)
        for weights, couplings, time, drift in stages:
            so_far = list(zip(*increments, strict=True))
            point = [y + dot(weights, ks) for y, ks in zip(step.state, so_far, strict=True)]
            carried = [dot([tableau.gamma * c for c in couplings], ks) for ks in so_far]
            slope = step.field(step.time + time * step.size, point)
            increments.append(increment(slope, float(drift), carried))

        errors = increments[-1]
        state = [y + error for y, error in zip(point, errors, strict=True)]
        allowed = step.allowed_errors(state, matrix.solve)
        square = total((errors[i] / allowed[i]) ** 2 for i in allowed) / len(allowed)
        attempt = controlled(state, 0.5 * rough_log2(square), self.order, _SAFETY)

        # A step far longer than a mode takes to grow would damp it, and estimate no error.
        stiffness = step.size**2 * _fastest_rate_squared(jacobian)
        pair_grows = any_of(_has_a_growing_pair(jacobian, b, step.size) for b in matrix.blocks)
        overshoots = matrix.has_a_negative_block | (pair_grows & (stiffness > _RESOLVED**2))
        return replace(
            attempt,
            accepted=attempt.accepted & ~overshoots,
            growth=where(overshoots, minimum(attempt.growth, 0.3), attempt.growth),
            is_unsuited=(stiffness < _EXPLICIT_LIMIT**2) & (attempt.growth < _LENGTHENING),
            is_needed=stiffness > (_CLEAR_GAIN * _EXPLICIT_LIMIT) ** 2,
        )


def _shifted(jacobian: Sequence[SparseRow], factor: Expr) -> list[SparseRow]:
    """I - factor J."""
    matrix = [{j: -factor * x for j, x in row.items()} for row in jacobian]
    for i, row in enumerate(matrix):
        row[i] = 1 + row.get(i, ZERO)
    return matrix


def _has_a_growing_pair(jacobian: Sequence[SparseRow], block: Sequence[int], size: Expr) -> Expr:
    """Whether two modes of a block grow much in a step of this size, as past a Hopf point.

    The sign of a determinant shows only an odd number of them.
    """
    place = {k: i for i, k in enumerate(block)}
    growths = [{place[j]: size * x for j, x in jacobian[k].items() if j in place} for k in block]
    for i, row in enumerate(growths):
        row[i] = row.get(i, ZERO) - _MOST_GROWTH
    return count_unstable(growths) > 1 if len(block) > 1 else FALSE


def _fastest_rate_squared(jacobian: Sequence[SparseRow]) -> Expr:
    """Roughly, as a bound on the sum of the eigenvalues' squares. Units do not change it."""
    return total(
        abs(x * jacobian[j].get(i, ZERO)) for i, row in enumerate(jacobian) for j, x in row.items()
    )
