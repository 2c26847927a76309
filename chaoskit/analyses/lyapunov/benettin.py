"""How the motion stretches small displacements: the machinery behind exponents and indicators.

The exact tangent vectors are made orthonormal again whenever they have grown or sheared, and the
logarithms of their lengths add up (Benettin, Galgani, Giorgilli and Strelcyn, 1980).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chaoskit.analyses.lyapunov.deviation_vectors import oblique_vectors
from chaoskit.analyses.lyapunov.verdicts import Evidence, Witness
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.model import Event, Schedule, StepEnd, System
from chaoskit.model.transforms import tangent, tangent_name, without_winding
from chaoskit.trace.expr import FALSE, ONE, ZERO, Expr, log, symbol, total, where
from chaoskit.trace.graph import walk
from chaoskit.trace.linalg import dot, gram_schmidt, norm
from chaoskit.trace.rounding import rounding_errors

# How much the vectors may be distorted before they are made orthonormal again.
DISTORTION = 30  # little enough that the error control sees every direction
_DISTORTION_FOR_FIXED_STEPS = 1e4  # where only rounding sets a limit
_DISTORTION_FOR_ITERATIONS = 300  # since one iteration can distort as much as many steps
_STRETCH_OF_A_LONE_VECTOR = 1e80

_COLLAPSED = 1e-10  # what is left of a direction that a strike has wiped out, is rounding
_COLLAPSED_IN_AN_ITERATION = 1e-305
_ROUNDINGS = 4
_MOST_OPERATIONS = 100_000


class TangentQR:
    """A system with tangent vectors, the events that renormalise them, and what they measure."""

    evidence: Evidence
    """For a verdict. It is kept only if `scales` are given."""

    def __init__(
        self,
        system: System,
        vectors: Sequence[Sequence[float]],
        integration: Integration,
        scales: Scales | None = None,
        with_columns: bool = False,
    ) -> None:
        """With `scales`, lengths are in their weights.

        `with_columns` keeps what the vectors would be, had they never been made orthogonal.
        """
        count = len(vectors)
        check_size(system, count)
        weights = scales.weights if scales else None
        extended, lost = with_tangent_vectors(system, vectors, integration, weights)
        self.can_collapse = lost > 0

        self.vectors = [[symbol(tangent_name(s, k)) for s in system.states] for k in range(count)]
        """As they are now."""
        basis, self.factors = gram_schmidt(self.vectors, lost)
        """The columns of R, which make the vectors from an orthonormal basis."""
        sums = [symbol(f"@growth{k}") for k in range(count)]
        self.growths = [x + log(factor[-1]) for x, factor in zip(sums, self.factors, strict=True)]
        """The logarithm of each direction's stretch so far."""
        self.columns: list[list[Expr]] = []
        """With `with_columns`: those vectors at length 1, in the orthonormal basis."""
        self.lengths: list[Expr] = []
        """And the logarithms of their lengths."""

        # Each hidden sum, as the measurement begins, and once the vectors are orthonormal again.
        self._initial = dict.fromkeys(sums, ZERO)
        self._carried = dict(zip(sums, self.growths, strict=True))
        if with_columns:
            self._keep_columns()
        updates: dict[Expr, Expr] = {}
        if scales:
            wrapped = without_winding(system)
            witness = Witness(
                wrapped, integration, scales, self.growths[0], extended.rhs, basis, self.factors
            )
            self.evidence, updates = witness.evidence, witness.tallies
            self._initial |= witness.initial
            self._carried |= witness.carried
        tallies = {x.value: (first.value, x) for x, first in self._initial.items()}
        tallies |= {x.value: (0.0, update) for x, update in updates.items()}
        self.system = extended.with_tallies(tallies)

        most = _most_distortion(system, integration, is_alone=count == 1 and not scales)
        renormalise = self._reset(basis, self._carried)
        self.events = [Event(StepEnd(), self._is_distorted(most), reset=renormalise)]
        if integration.transient:
            if self.can_collapse:  # what happened in the transient must leave no trace
                basis = _revived(self.vectors, lost)
            begin = self._reset(basis, self._initial)
            self.events.append(Event(Schedule(integration.transient), reset=begin))

    def _keep_columns(self) -> None:
        for k in range(len(self.vectors)):
            kept = [symbol(f"@column{k},{i}") for i in range(k + 1)]
            column = [
                total(self.factors[i][j] * kept[i] for i in range(j, k + 1)) for j in range(k + 1)
            ]
            length = norm(column)
            logarithm = symbol(f"@length{k}")
            self.columns.append([where(length > 0, x / length, 0) for x in column])
            self.lengths.append(logarithm + log(length))
            self._initial |= {**dict.fromkeys(kept, ZERO), kept[k]: ONE, logarithm: ZERO}
            self._carried |= zip(kept, self.columns[k], strict=True)
            self._carried[logarithm] = self.lengths[k]

    def _is_distorted(self, most: float) -> Expr:
        is_distorted = FALSE
        for k, (vector, factor) in enumerate(zip(self.vectors, self.factors, strict=True)):
            square = dot(vector, vector)
            # The first is compared as a square, since the whole step would wait for its root.
            is_short = square < most**-2 if k == 0 else factor[-1] < 1 / most
            if self.can_collapse:  # one that is gone stays so
                is_short &= total(map(abs, vector)) > 0
            is_distorted |= (square > most**2) | is_short
        return is_distorted

    def _reset(self, basis: Sequence[Sequence[Expr]], sums: dict[Expr, Expr]) -> dict[str, Expr]:
        """What gives the vectors the values in `basis`, and the hidden sums those in `sums`."""
        changes: dict[Expr, Expr] = {}
        for vector, unit in zip(self.vectors, basis, strict=True):
            changes |= zip(vector, unit, strict=True)
        return {x.value: value for x, value in (changes | sums).items()}


def with_tangent_vectors(
    system: System,
    vectors: Sequence[Sequence[float]] | Floats,
    integration: Integration,
    weights: Sequence[float] | None,
) -> tuple[System, float]:
    """The system with them, and the length below which a direction has been wiped out, or 0."""
    extended = tangent(without_winding(system), np.asarray(vectors).tolist(), scales=weights)
    if system.is_discrete:
        epsilon = integration.integrator.precision.epsilon
        return _without_mere_rounding(extended, system, epsilon), _COLLAPSED_IN_AN_ITERATION
    return extended, _COLLAPSED if extended.strikes or extended.switches else 0


def _most_distortion(system: System, integration: Integration, is_alone: bool) -> float:
    if system.is_discrete:
        lone = min(_STRETCH_OF_A_LONE_VECTOR, integration.integrator.precision.largest_value)
        return lone if is_alone else _DISTORTION_FOR_ITERATIONS
    return DISTORTION if integration.integrator.tol else _DISTORTION_FOR_FIXED_STEPS


def _revived(vectors: Sequence[Sequence[Expr]], lost: float) -> list[list[Expr]]:
    """An orthonormal basis from them, with a new direction for each that has collapsed."""
    basis, factors = gram_schmidt(vectors, lost)
    spares = oblique_vectors(len(vectors[0])).tolist()
    completed = [
        [where(factor[-1] > 0, x, spare) for x, spare in zip(unit, spares[k], strict=True)]
        for k, (unit, factor) in enumerate(zip(basis, factors, strict=True))
    ]
    return gram_schmidt(completed)[0]


def _without_mere_rounding(extended: System, system: System, epsilon: float) -> System:
    """With 0 for each displacement that is only rounding, as it is at a superstable point."""
    names = [name for name in extended.states if name not in system.states]
    images = [extended.rhs[name] for name in names]
    bounds = rounding_errors(images, dict.fromkeys(system.state_symbols, ZERO))
    flushed = {
        name: where(abs(image) < _ROUNDINGS * epsilon * bound, 0, image)
        for name, image, bound in zip(names, images, bounds, strict=True)
    }
    return replace(extended, rhs={**extended.rhs, **flushed})


def check_size(system: System, count: int) -> None:
    """Raise if so many tangent vectors would take too long to compile."""
    if _operations(system) * (1 + 5 * count) < _MOST_OPERATIONS / 2:
        return
    # From one vector and two, since to trace them all could take minutes.
    one, two = (
        _operations(tangent(system, np.ones((n, len(system.states))).tolist())) for n in (1, 2)
    )
    work = one + (count - 1) * (two - one)
    if work > _MOST_OPERATIONS:
        raise InputError(
            f"{count} tangent vectors of {system.name} take {work:,} operations, and "
            f"{_MOST_OPERATIONS:,} is the most that compiles in good time."
        )


def _operations(system: System) -> int:
    return sum(1 for _ in walk(system.rhs.values()))
