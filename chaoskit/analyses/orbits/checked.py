"""What is said of an orbit, and how well each part of it is known."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.scan import Sample
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.engine.solver import Floats
from chaoskit.trace.expr import wrap_angles

PATH_SAMPLES = 512

_BESIDE, _A_BREAK = 1e-10, 1e-4  # in units
_NEARLY_CLOSED = 1e-7  # a relative miss that can be counted into the error
_EPSILON = float(np.finfo(float).eps)
_LEAST_MULTIPLIER_ERROR = 1e-13  # relative


@dataclass(frozen=True)
class Checked(Sample[PeriodicOrbits]):
    """An orbit, with the errors that a tighter run shows."""

    tighter_orbit: PeriodicOrbits
    path: Floats
    """[sample, state], once round. Angles wind."""
    turns: Floats
    energy: float
    stability: floquet.Stability
    residual: float
    state_errors: Floats
    """[node, state]"""
    relative_error: float
    period_error: float
    value_error: float
    is_rounding: bool
    """Whether most of the error is rounding, which no tolerance would lessen."""
    is_on_a_break: bool

    @classmethod
    def of(
        cls,
        shooting: Shooting,
        tighter: Shooting,
        orbit: PeriodicOrbits,
        path_samples: int = PATH_SAMPLES,
    ) -> "Checked":
        """On a branch the value may move too, since a fold or a canard has no orbit beside it."""
        segments, unit = shooting.segments, shooting.segments.tracing.unit
        system = segments.system
        across = shooting.free(orbit) if segments.varied else None
        multipliers = Monodromy.of(segments, orbit).multipliers
        again, closed, miss = tighter.close(orbit, 6, across)
        theirs, errors = multipliers, np.full(orbit.nodes.size + 2, math.inf)
        is_rounding = False
        if closed[0] or miss[0] < _NEARLY_CLOSED:
            theirs = Monodromy.of(tighter.segments, again).multipliers
            errors = np.abs(shooting.between(orbit, again)[0])
            unresolved = _unresolved(tighter, again, across, theirs)
            is_rounding = bool(unresolved.max() > errors.max())
            errors += unresolved
        node_errors = errors[:-2].reshape(-1, len(unit))

        ends = segments.step(orbit)[0]
        gaps = segments.gap(np.roll(orbit.nodes, -1, axis=1) - ends) * unit
        period_error = 0.0 if segments.regime.is_driven else errors[-2]
        stability = floquet.stability(multipliers, theirs, segments.holds_energy)
        return cls(
            orbit,
            multipliers,
            theirs,
            is_confirmed=bool(node_errors.max() < math.inf),
            tighter_orbit=again,
            path=_path(segments, orbit, path_samples),
            turns=segments.is_angle * np.rint((ends - orbit.nodes)[0].sum(axis=0) / math.tau) + 0.0,
            energy=float(segments.field(orbit, orbit.nodes[:, :1])[2][0, 0]),
            stability=floquet.Stability(int(stability)),
            residual=float(np.abs(gaps).max()),
            state_errors=node_errors * unit,
            relative_error=float(max(node_errors.max() / shooting.sizes(orbit)[0], period_error)),
            period_error=float(period_error * orbit.period[0]),
            value_error=float(errors[-1] * shooting.span + _EPSILON * abs(orbit.value[0])),
            is_rounding=is_rounding,
            is_on_a_break=system.is_discrete and _is_on_a_break(segments, orbit),
        )

    @property
    def period(self) -> float:
        return float(self.orbit.period[0])

    @property
    def value(self) -> float:
        return float(self.orbit.value[0])

    @property
    def error(self) -> float:
        return float(self.state_errors.max())

    @property
    def multipliers(self) -> floquet.Multipliers:
        """With the trivial ones, largest first."""
        return self._with_errors()[0]

    def summary(self, segments: Segments) -> dict[str, Any]:
        system = segments.system
        multipliers, errors = self._with_errors()
        # A driven orbit's point may lie between two nodes.
        point_errors = (
            self.state_errors.max(axis=0) if segments.regime.phase else self.state_errors[0]
        )
        point_errors = point_errors + np.spacing(np.abs(self.path[0]))
        summary = {
            "point": dict(zip(system.states, self.path[0], strict=True)),
            "point_error": dict(zip(system.states, point_errors, strict=True)),
            "period": round(self.period) if segments.regime.is_driven else self.period,
            "period_error": self.period_error,
            "multipliers": np.column_stack([multipliers.real, multipliers.imag]),
            "multiplier_errors": errors,
            "multiplier_error": float((errors / np.maximum(np.abs(multipliers), 1)).max()),
            "residual": self.residual,
            "stability": self.stability.name.lower(),
            "error": self.error,
        }
        if system.angles:
            turns = zip(system.states, self.turns, strict=True)
            summary["turns"] = {name: int(x) for name, x in turns if name in system.angles}
        if segments.holds_energy:
            summary["energy"] = self.energy
        return summary

    def _with_errors(self) -> tuple[floquet.Multipliers, Floats]:
        trivial = self.path.shape[1] - len(self.nontrivial)
        errors = 2 * floquet.shifts(self.nontrivial, self.tighter_multipliers)
        errors += _LEAST_MULTIPLIER_ERROR * np.abs(self.nontrivial)
        errors[np.abs(self.nontrivial) > 1e299] = math.inf  # it is too large for a float
        if not self.is_confirmed:
            errors[:] = math.inf
        multipliers = np.append(self.nontrivial, np.ones(trivial, dtype=np.complex128))
        order = floquet.largest_first(multipliers)
        return multipliers[order], np.append(errors, np.zeros(trivial))[order]


def _unresolved(
    shooting: Shooting,
    orbit: PeriodicOrbits,
    across: Floats | None,
    multipliers: floquet.Multipliers,
) -> Floats:
    """How far each unknown may be out, for all that Newton's method can tell.

    It leaves alone what it can hardly see, so a tighter run may agree with a wrong orbit. This
    carries rounding and the last miss through the whole inverse, but for true families of orbits.
    """
    segments = shooting.segments
    with np.errstate(all="ignore"):
        equations = shooting.linearised(orbit, across)
    matrix, miss, miss_units = equations.matrix[0], equations.miss[0], equations.miss_units[0]
    sizes = np.abs(np.roll(orbit.nodes, -1, axis=1) / segments.tracing.unit).ravel()
    noise = np.abs(miss) + 4 * _EPSILON * (1 + np.append(sizes, np.zeros(3)) / miss_units)
    # The value is either no unknown, or free to move along the branch. A drive fixes the period.
    in_families = int((np.abs(multipliers - 1) < floquet.NEAR_ONE).sum())
    undetermined = 1 + segments.regime.is_driven + in_families
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = max(len(values) - undetermined, int((values > 1e-8).sum()))
    inverse = right[:rank].T / np.maximum(values[:rank], 1e-100) @ left[:, :rank].T
    return np.asarray(equations.units[0] * np.linalg.norm(inverse * noise, axis=1))


def _is_on_a_break(segments: Segments, orbit: PeriodicOrbits) -> bool:
    """Whether the map or its slope jumps there, so that it may close from one side only."""
    nudges = _BESIDE * np.diag(segments.tracing.unit)[:, None]
    copies = orbit[np.zeros(len(nudges), int)]
    (ends, slopes), (other_ends, other_slopes) = (
        segments.step(replace(copies, nodes=orbit.nodes + side * nudges)) for side in (1, -1)
    )
    jumps = np.abs(segments.gap(ends - other_ends)).max(), np.abs(slopes - other_slopes).max()
    return bool(max(jumps) > _A_BREAK * max(1, np.abs(slopes).max()))


def _path(segments: Segments, orbit: PeriodicOrbits, samples: int) -> Floats:
    """It begins at a whole number of driving periods, within half a turn of 0."""
    system, regime, period = segments.system, segments.regime, float(orbit.period[0])
    count = round(period) if system.is_discrete else samples
    shift = (1 - 1e-10 - regime.phase / regime.base_period) / period if regime.phase else 0
    path = segments.along(orbit, (shift + np.arange(count) / count) % 1)[0]
    if system.is_discrete:
        return wrap_angles(path, segments.is_angle)
    path = np.where(segments.is_angle, np.unwrap(path, axis=0), path)
    whole_turns = path[0] - wrap_angles(path[0], segments.is_angle)
    return np.asarray(path - whole_turns)
