"""Equilibria along a parameter, as a curve that continuation can follow."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.equilibria.field import EPSILON
from chaoskit.analyses.equilibria.region import Region
from chaoskit.analyses.equilibria.search import Search
from chaoskit.analyses.equilibria.stability import Spectra, eigenvalues, growths_of, nearest
from chaoskit.cells.roots.continuation import LONGEST_STEP, Zeros
from chaoskit.engine.solver import Floats
from chaoskit.starts.axes import Axis
from chaoskit.starts.starts import Values
from chaoskit.trace.expr import wrap_angles

FINEST_STEP = 1e-5
"""Nearer than this to a branch point, rounding would hide which branch is which."""

_FINEST_UNIT = 1e-4  # of a state's distance from the box's middle
_COARSEST_GRAIN = 3e-9  # of a unit, so that the shortest steps still move
_LOOK_AHEAD = 1e-6
_SHARE_OF_THE_WAY = 0.8
_MOST_GROWTH = 0.4  # of a branch on its way to infinity, in a step
_NOISE = 1e-12  # of the largest eigenvalue


@dataclass(frozen=True)
class Parameter:
    """The parameter that is followed. Along a logarithmic range, its `place` is its logarithm."""

    axis: Axis
    fixed: Values

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.axis.numbers
        return (math.log(low), math.log(high)) if self.axis.spacing == "log" else (low, high)

    def value(self, place: Floats) -> Floats:
        return np.exp(place) if self.axis.spacing == "log" else place

    def rate(self, place: Floats) -> Floats:
        """The derivative of the value by the place."""
        return np.exp(place) if self.axis.spacing == "log" else np.ones_like(place)

    def at(self, place: Floats) -> Values:
        """All the parameters."""
        return self.fixed | {self.axis.name: self.value(place)}


@dataclass(frozen=True)
class EquilibriumCurve(Zeros):
    """A point holds the states, and then the parameter's place."""

    search: Search
    parameter: Parameter
    middle: Floats
    """A point amid the equilibria. Far from it, the steps are longer."""

    @classmethod
    def of(cls, search: Search, parameter: Parameter, seeds: Floats) -> "EquilibriumCurve":
        """In units that suit these equilibria, as [member, state]."""

        @functools.lru_cache(maxsize=4)  # each step asks for its own start several times
        def evaluated(*entries: float) -> tuple[Floats, Floats]:
            point = np.array(entries)
            found = search.field.at(point[None, :-1], parameter.at(point[-1]))
            by_place = found.by_parameter[0] * parameter.rate(point[-1])
            return found.residual[0], np.column_stack([found.jacobian[0], by_place])

        def equations(point: Floats) -> tuple[Floats, Floats]:
            return evaluated(*point.tolist())

        seeds = seeds if len(seeds) else search.region.start[None]
        units = np.append(_units(search.region, seeds), np.ptp(parameter.ends))
        return cls(equations, units, search, parameter, np.append(np.median(seeds, axis=0), 0))

    @property
    def is_discrete(self) -> bool:
        return self.search.field.system.is_discrete

    @property
    def grain(self) -> float:
        """The share of a unit that is lost to rounding."""
        return float(EPSILON * np.abs(self.middle / self.units).max())

    def between(self, first: Floats, last: Floats) -> Floats:
        if not self.search.field.system.angles:
            return super().between(first, last)
        return wrap_angles(last - first, np.append(self.search.field.is_angle, False)) / self.units

    def spectra(self, points: Floats) -> Spectra:
        """At these [member, entry]."""
        return Spectra.of(self.search, points[:, :-1], self.parameter.at(points[:, -1]))

    def remoteness(self, points: Floats) -> Floats:
        """How many units each point is from the middle, or 1. Lengths count for that much less."""
        return np.asarray(np.abs(self.between(self.middle, points)[..., :-1]).max(-1, initial=1))

    def longest_step(self, point: Floats, direction: Floats) -> float:
        """Short of where a bifurcation seems to lie, until that is very near.

        So no pair of bifurcations hides in a step, and none jumps an imperfect pitchfork's gap.
        """
        remoteness = float(self.remoteness(point))
        usual = remoteness * min(LONGEST_STEP * remoteness, _MOST_GROWTH)

        probe = _LOOK_AHEAD * remoteness
        tangent = self.tangent(point, direction)
        ahead = self.moved(point, probe * tangent)
        jacobians = np.array([self.equations(own)[1] for own in (point, ahead)])
        rate = max(
            self._eigenvalues_approach(jacobians), self._branches_approach(jacobians, tangent)
        )
        way = probe / rate if rate > 0 else math.inf
        finest = FINEST_STEP * remoteness
        if way < 2 * finest:
            return way + finest
        return float(min(usual, _SHARE_OF_THE_WAY * way))

    def _eigenvalues_approach(self, jacobians: Floats) -> float:
        """The greatest share of its way to a bifurcation that one goes between two Jacobians."""
        values, later = eigenvalues(jacobians[..., :-1], self.is_discrete)
        both = np.array([values, nearest(values, later)])
        growths = growths_of(both, self.is_discrete)
        noise = _NOISE * np.abs(values).max()
        # A neutral pair, as of a conservative system, turns unstable only after it meets.
        now, then = np.where(np.abs(growths[0]) <= noise, both.imag**2, growths)
        counts = (now != 0) & (np.abs(both[1] - values) > noise / 1000)
        return float((1 - then[counts] / now[counts]).max(initial=0))

    def _branches_approach(self, jacobians: Floats, tangent: Floats) -> float:
        """The same for the determinant that vanishes where two branches cross."""
        bordered = np.concatenate([jacobians * self.units, [[tangent], [tangent]]], axis=1)
        (sign, later_sign), (size, later_size) = np.linalg.slogdet(bordered)
        return float(1 - sign * later_sign * np.exp(later_size - size))


def _units(region: Region, seeds: Floats) -> Floats:
    """How far each state ranges. A few seeds on their way to infinity count only up to the box."""
    low, middle, high = np.quantile(seeds, [0.1, 0.5, 0.9], axis=0)
    spans = np.maximum(high - low, np.minimum(np.ptp(seeds, axis=0), region.units))
    is_still = spans < 1e-10 * region.units
    spans = np.maximum(spans, _FINEST_UNIT * np.abs(middle - region.middle))
    units = np.where(region.is_angle | is_still, region.units, spans)
    return np.maximum(units, region.grain / _COARSEST_GRAIN * region.units)
