"""Locates where a gait gains or loses its stability along a sweep, however coarse the grid."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.bifurcations import BRANCH_POINT, DOUBLING
from chaoskit.analyses.orbits.floquet import Multipliers, Stability
from chaoskit.analyses.orbits.scan import Sample, Scan, Test
from chaoskit.analyses.walkers.continuation import Family, GaitAt, GaitCurve
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.verification import Verdicts
from chaoskit.cells.roots.continuation import root
from chaoskit.engine.solver import Floats

_OFF_THE_CIRCLE = 1 + 1e-6  # the growth at which a neutral family has turned unstable
_LEAST_ERROR = 1e-11  # of the value


@dataclass(frozen=True)
class StabilityChange:
    value: float
    error: float
    kind: str
    stable_below: bool


@dataclass(frozen=True)
class _GaitSample(Sample[GaitAt]):
    stability: int
    growth: float
    growth_error: float


def stability_changes(
    family: Family, values: Floats, gaits: Gaits, verdicts: Verdicts
) -> list[StabilityChange]:
    """All the changes among these gaits, whose `values` are in order.

    None is sought across a value that has no gait, or whose gait the tighter run refused.
    """
    points = [GaitAt(gaits[i], value) for i, value in enumerate(values.tolist())]
    span = float(np.abs(values).max()) or 1.0
    curve = GaitCurve(family.shooting, family.parameters_at, span)
    changes = list[StabilityChange]()
    for exists, run in itertools.groupby(_samples(points, verdicts), lambda own: own.is_confirmed):
        if exists:
            changes += _GaitScan(curve, list(run)).changes()
    return changes


class _GaitScan(Scan[GaitAt, _GaitSample]):
    curve: GaitCurve

    def changes(self) -> Iterator[StabilityChange]:
        # A multiplier that stays on the circle is on either side of it by rounding alone.
        stabilities = {own.stability for own in self.samples}
        is_neutral = Stability.NEUTRAL in stabilities and Stability.STABLE not in stabilities
        level = _OFF_THE_CIRCLE if is_neutral else 1.0
        known = [own for own in self.samples if is_neutral or own.stability != Stability.NEUTRAL]
        for first, last in itertools.pairwise(known):
            if _is_past(first, level) != _is_past(last, level):
                yield self._located(first, last, level)

    def _sampled(self, orbit: GaitAt) -> _GaitSample | None:
        parameters = self.curve.parameters_at(orbit.value)
        (sample,) = _samples([orbit], Verdicts.of(self.curve.shooting, parameters, orbit.gait))
        return sample if sample.is_confirmed else None

    def _crowded(self) -> list[int]:
        """One multiplier may have come into the circle before another left it."""
        is_unstable = np.array([_is_past(own, _OFF_THE_CIRCLE) for own in self.samples])
        crossings = np.zeros(len(self.samples) - 1, int)
        for test in (self.at_one, floquet.at_minus_one, floquet.pair_near_the_circle):
            values, margins = self.measured(test)
            signs = np.sign(values) * (np.abs(values) > np.maximum(margins, floquet.MARGINAL))
            crossings += signs[:-1] * signs[1:] < 0
        return list(np.flatnonzero((crossings > 1) & is_unstable[:-1] & is_unstable[1:]).tolist())

    def _located(self, first: _GaitSample, last: _GaitSample, level: float) -> StabilityChange:
        """Where the growth passes `level` between these two."""
        smooth = self._smooth_test(first, last) if level != 1 else None

        def multipliers(point: GaitAt) -> Multipliers:
            parameters = self.curve.parameters_at(point.value)
            return np.asarray(self.curve.shooting.walked(parameters, point.gait).spectrum[0][0])

        def tested(point: GaitAt) -> float:
            if smooth:
                return float(smooth[0](multipliers(point)))
            excess = float(floquet.moduli(multipliers(point)).max()) - level
            # On the neutral side the growth is flat, so only its sign says anything.
            return excess if level == 1 else math.copysign(1, excess)

        slope = abs(last.growth - first.growth) / (last.orbit.value - first.orbit.value)
        error = max(first.growth_error, last.growth_error) / slope
        within = max(error / 100 / self.curve.span, _LEAST_ERROR)
        low, high = root(self.curve, first.orbit, last.orbit, tested, within)
        stable_below = not _is_past(first, level)
        kind = smooth[1] if smooth else _kind(multipliers(high if stable_below else low)[0])
        value = (low.value + high.value) / 2
        error += (high.value - low.value) / 2 + _LEAST_ERROR * abs(value)
        return StabilityChange(value, error, kind, stable_below)

    def _smooth_test(self, first: _GaitSample, last: _GaitSample) -> tuple[Test, str] | None:
        """The one test that changes sign, and its kind. The growth has a corner as a pair meets."""
        tests: list[tuple[Test, str]]
        tests = [(floquet.at_minus_one, DOUBLING), (self.at_one, BRANCH_POINT)]
        crossed = [own for own in tests if own[0](first.nontrivial) * own[0](last.nontrivial) < 0]
        return crossed[0] if len(crossed) == 1 else None


def _samples(points: list[GaitAt], verdicts: Verdicts) -> list[_GaitSample]:
    growths = floquet.moduli(verdicts.multipliers).max(axis=1)
    return [
        _GaitSample(
            point,
            verdicts.multipliers[i],
            verdicts.tighter_multipliers[i],
            is_confirmed=bool(verdicts.stability[i]),
            stability=verdicts.stability[i],
            growth=growths[i],
            growth_error=verdicts.multiplier_errors[i, 0],
        )
        for i, point in enumerate(points)
    ]


def _is_past(sample: _GaitSample, level: float) -> bool:
    return bool(sample.stability == Stability.UNSTABLE and sample.growth > level)


def _kind(multiplier: complex) -> str:
    """The gait exists on both sides, so a multiplier of 1 is no fold."""
    if multiplier.imag:
        return "torus"
    return BRANCH_POINT if multiplier.real > 0 else DOUBLING
