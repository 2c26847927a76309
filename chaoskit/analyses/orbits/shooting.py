"""Multiple shooting: Newton's method on all the nodes of many orbits at once.

Each segment stretches an error only a little, so an orbit converges however unstable it is. The
unknowns are the nodes, the period's logarithm and, along a branch, what varies. Further equations
keep an orbit from sliding along itself, and hold its energy.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.orbits.closing import (
    SAME_POINT,
    VANISHED,
    OrbitSolver,
    Outcome,
    checking_integrator,
)
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments
from chaoskit.analyses.orbits.units import is_exponential, is_resolved, is_tiny, local_units
from chaoskit.cells.integration import Integration
from chaoskit.cells.roots.newton import Equations, Flags, Members
from chaoskit.engine.solver import Floats

MOST_UNKNOWNS = 1024

_NODES, _MOST_STRETCH = 12, 1e4
_FIRST_DAMPING, _LONGEST_STEP = 0.3, 0.5
_LOOSEST = 1e-5  # the largest relative miss that is ever taken for closed
_A_POINT = 1e-7  # the size of an orbit that is none
_PRIMES = 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31
_NUDGE = 1e-7  # of the value
_MOST_E_FOLDS = 100  # of a tiny state, in one move


@dataclass(frozen=True)
class OrbitEquations(Equations):
    units: Floats
    """Of each unknown, as shares of those that `Shooting.moved` takes."""
    is_logarithmic: Flags
    """[orbit, node, state]: where a step changes the logarithm."""


@dataclass(frozen=True)
class Shooting:
    segments: Segments
    span: float = 1.0
    """The unit of what varies."""

    def nodes_for(self, period: float) -> int:
        if self.segments.system.is_discrete:
            return round(period)
        return max(2, min(_NODES, MOST_UNKNOWNS // len(self.segments.tracing.unit)))

    def tightened(self, integration: Integration) -> "Shooting":
        """The same equations, by the run that checks them."""
        integrator = checking_integrator(integration)
        if not integrator.iterates:
            integrator = replace(integrator, max_steps=10**6)
        return replace(self, segments=replace(self.segments, integrator=integrator))

    def close(
        self, guesses: PeriodicOrbits, most: int = 60, across: Floats | None = None
    ) -> tuple[PeriodicOrbits, Flags, Floats]:
        """Where Newton's method ends, whether that is an orbit, and its relative miss.

        With `across`, the value is an unknown too, and each step is at right angles to that.
        """

        def attempt(
            members: Members, orbits: PeriodicOrbits, equations: OrbitEquations, step: Floats
        ) -> tuple[PeriodicOrbits, OrbitEquations]:
            tried = self.moved(orbits, step * equations.units, equations.is_logarithmic)
            return tried, self.linearised(tried, across, first_sizes[members])

        def has_shrunk(members: Members, orbits: PeriodicOrbits) -> Flags:
            return self.sizes(orbits) < VANISHED * first_sizes[members]

        best = guesses[np.arange(len(guesses))]
        with np.errstate(all="ignore"):  # guesses that lead nowhere are NaN
            first_sizes = self.sizes(best)
            equations = self.linearised(best, across, first_sizes)
            self._solver.newton.solve(best, equations, attempt, most, has_shrunk)
            return best, *self._judged(best, first_sizes, equations)

    def free(self, orbit: PeriodicOrbits) -> Floats:
        """The `across` with which Newton's method goes to the nearest orbit of the branch."""
        return np.zeros(orbit.nodes.size + 2)

    def finished(self, orbit: PeriodicOrbits) -> PeriodicOrbits:
        """This orbit once round, and with as many nodes as suit it."""
        while (shorter := self._shorter(orbit)) is not None:
            orbit = shorter
        return self.remeshed(orbit)

    def remeshed(self, orbit: PeriodicOrbits) -> PeriodicOrbits:
        """With nodes enough that no segment stretches an error much, and not many more."""
        if self.segments.system.is_discrete:
            return orbit
        stretch = self._stretch(orbit)
        if stretch**2 < _MOST_STRETCH / 10 and orbit.count > _NODES:
            return self.resampled(orbit, orbit.count // 2)
        while stretch > _MOST_STRETCH and 2 * orbit.nodes.size <= MOST_UNKNOWNS:
            finer = self.resampled(orbit, 2 * orbit.count)
            if not self.segments.varied:  # along a branch, the next step corrects it
                finer, closed, _ = self.close(finer)
                if not closed[0]:
                    break
            orbit, stretch = finer, self._stretch(finer)
        return orbit

    def resampled(self, orbit: PeriodicOrbits, count: int, laps: int = 1) -> PeriodicOrbits:
        """With `count` nodes, on the first of so many laps."""
        if laps == 1 and orbit.count % count == 0:
            return replace(orbit, nodes=orbit.nodes[:, :: orbit.count // count])
        nodes = self.segments.along(orbit, np.arange(count) / count / laps)
        return PeriodicOrbits(nodes, orbit.period / laps, orbit.value)

    def repeats(self, orbit: PeriodicOrbits, laps: int, within: float) -> bool:
        """Whether it goes so many times round one path, to within this share of its size."""
        segments = self.segments
        if segments.regime.is_driven and round(orbit.period[0]) % laps:
            return False
        later = segments.along(orbit, (np.arange(orbit.count) / orbit.count + 1 / laps) % 1)
        return bool(np.abs(segments.gap(later - orbit.nodes)).max() < within * self.sizes(orbit)[0])

    def from_a_turn(self, orbit: PeriodicOrbits, state: int) -> PeriodicOrbits:
        """The same orbit, begun at the nearest place where that state turns round."""
        segments, share = self.segments, 0.0
        for reach in (1e-2, 1e-3, 1e-4, 1e-5):
            pair = segments.along(orbit, (share + np.array([-reach, reach])) % 1)
            before, after = segments.rates(orbit, pair)[0, :, state]
            if before == after:
                return orbit
            share -= reach * (before + after) / (after - before)
        nodes = segments.along(orbit, (share + np.arange(orbit.count) / orbit.count) % 1)
        turned, closed, _ = self.close(replace(orbit, nodes=nodes))
        return turned if closed[0] else orbit

    def sizes(self, orbits: PeriodicOrbits) -> Floats:
        """In units: about the radius of each. A driven or a discrete one is held by its clock."""
        segments = self.segments
        if segments.regime.is_driven:
            return np.ones(len(orbits))
        speeds = np.linalg.norm(segments.rates(orbits, orbits.nodes), axis=-1).max(axis=1)
        # An orbit that creeps past saddles may be slow at every node.
        widths = np.abs(segments.gap(orbits.nodes - orbits.nodes[:, :1])).max(axis=(1, 2))
        return np.asarray(np.minimum(1, np.maximum(speeds * orbits.period / math.tau, widths / 4)))

    def moved(
        self, orbits: PeriodicOrbits, step: Floats, is_logarithmic: Flags | None = None
    ) -> PeriodicOrbits:
        """By this change in the unknowns: the nodes in units, the period, and the value.

        A tiny state is multiplied, at the rate that the change asks for, so it keeps its sign.
        """
        unit, nodes = self.segments.tracing.unit, orbits.nodes
        if is_logarithmic is None:
            is_logarithmic = self._is_logarithmic(orbits)
        change = unit * step[:, :-2].reshape(nodes.shape)
        e_folds = np.divide(change, nodes, out=np.zeros_like(change), where=is_logarithmic)
        multiplied = nodes * np.exp(np.clip(e_folds, -_MOST_E_FOLDS, _MOST_E_FOLDS))
        period = orbits.period * np.exp(step[:, -2] * (not self.segments.regime.is_driven))
        value = orbits.value + self.span * step[:, -1]
        return PeriodicOrbits(np.where(is_logarithmic, multiplied, nodes + change), period, value)

    def between(self, first: PeriodicOrbits, last: PeriodicOrbits) -> Floats:
        """The change that `moved` would need."""
        unit = self.segments.tracing.unit
        is_logarithmic = self._is_logarithmic(first) & (np.sign(first.nodes) == np.sign(last.nodes))
        ratios = np.divide(
            last.nodes, first.nodes, out=np.ones_like(last.nodes), where=is_logarithmic
        )
        nodes = np.where(is_logarithmic, first.nodes * np.log(ratios), last.nodes - first.nodes)
        period = np.log(last.period / first.period)
        value = (last.value - first.value) / self.span
        return np.column_stack([(nodes / unit).reshape(len(last), -1), period, value])

    def linearised(
        self, orbits: PeriodicOrbits, across: Floats | None, sizes: Floats | None = None
    ) -> OrbitEquations:
        """Newton's equations, with nodes and misses in local units, times `sizes`."""
        segments = self.segments
        members, count, size = orbits.nodes.shape
        width = count * size
        sizes = self.sizes(orbits) if sizes is None else sizes
        ends, jacobians = segments.step(orbits)
        local, is_logarithmic = self._units(orbits, ends, jacobians)
        ratios = np.ones_like(ends)
        np.divide(orbits.nodes, np.roll(ends, 1, axis=1), out=ratios, where=is_logarithmic)
        local *= np.minimum(ratios, 1)
        # The equation of a logarithm is the plain one, times the ratio of the node to the end.
        gains = np.roll(ratios, -1, axis=1)
        misses = self._misses(orbits, ends, is_logarithmic)

        blocks, each = np.zeros((members, count, count, size, size)), np.arange(count)
        blocks[:, each, each] = gains[..., None] * jacobians
        blocks[:, each, (each + 1) % count] -= np.eye(size)
        matrix = np.zeros((members, width + 3, width + 2))
        matrix[:, :width, :width] = blocks.transpose(0, 1, 3, 2, 4).reshape(members, width, width)
        if not segments.regime.is_driven:
            rates, slopes, _ = segments.field(orbits, orbits.nodes)
            arriving = (gains * segments.rates(orbits, ends)).reshape(members, width)
            matrix[:, :width, -2] = arriving * orbits.period[:, None] / count
            matrix[:, width + 1, :width] = rates.reshape(members, width)
            if segments.holds_energy:
                matrix[:, width, :size] = _normalised(slopes[:, 0])
        if across is not None:
            nudge = _NUDGE * np.maximum(np.abs(orbits.value), self.span / 100)
            nudged = replace(orbits, value=orbits.value + nudge)
            gain = misses - self._misses(nudged, segments.step(nudged)[0], is_logarithmic)
            matrix[:, : width + 1, -1] = gain * self.span / nudge[:, None]
            matrix[:, -1] = across

        units = np.ones((members, width + 2))
        units[:, :width] = sizes[:, None] * local.reshape(members, width)
        miss_units = np.repeat(sizes[:, None], width + 3, axis=1)
        miss_units[:, :width] = np.roll(units[:, :width], -size, axis=1)
        matrix *= units[:, None, :]
        matrix /= miss_units[:, :, None]
        is_sound = np.isfinite(matrix).all(axis=(1, 2))
        matrix[:, -2:] = _normalised(matrix[:, -2:])
        misses = np.hstack([misses, np.zeros((members, 2))]) / miss_units
        misses[~is_sound] = math.nan
        matrix = np.nan_to_num(matrix, posinf=0, neginf=0)
        return OrbitEquations(matrix, misses, miss_units, units, is_logarithmic)

    @property
    def _solver(self) -> OrbitSolver:
        integrator = self.segments.integrator
        return OrbitSolver(integrator, _LOOSEST, _FIRST_DAMPING, _LONGEST_STEP, most_singular=1e-8)

    def _is_logarithmic(self, orbits: PeriodicOrbits) -> Flags:
        unit = self.segments.tracing.unit
        tiny = is_tiny(orbits.nodes / unit) & ~self.segments.is_angle
        if not tiny.any():
            return tiny
        ends, jacobians = self.segments.step(orbits)
        return self._units(orbits, ends, jacobians)[1]

    def _units(
        self, orbits: PeriodicOrbits, ends: Floats, jacobians: Floats
    ) -> tuple[Floats, Flags]:
        """The local units of the nodes, and where a step changes a state's logarithm."""
        unit = self.segments.tracing.unit
        nodes, ends = orbits.nodes / unit, ends / unit
        local = local_units(nodes, ends, jacobians)
        is_logarithmic = is_exponential(nodes, ends, jacobians) & is_resolved(nodes, ends, local)
        return local, is_logarithmic & ~self.segments.is_angle

    def _stretch(self, orbit: PeriodicOrbits) -> float:
        jacobians = np.nan_to_num(self.segments.step(orbit)[1][0])
        return float(np.linalg.norm(jacobians, 2, axis=(1, 2)).max())

    def _shorter(self, orbit: PeriodicOrbits) -> PeriodicOrbits | None:
        """The orbit that this one goes round several times, if it does."""
        segments, period = self.segments, round(orbit.period[0])
        choices = np.array(_PRIMES)
        if segments.regime.is_driven:
            choices = np.array([k for k in range(2, period + 1) if period % k == 0], int)
        gaps = segments.gap(segments.along(orbit, 1 / choices) - orbit.nodes[:, :1])[0]
        returns = np.abs(gaps).max(axis=1, initial=0) < SAME_POINT * self.sizes(orbit)[0]
        for laps in choices[returns].tolist():
            if not self.repeats(orbit, laps, 100 * SAME_POINT):
                continue
            count = orbit.count // (laps if segments.system.is_discrete else 1)
            once, closed, _ = self.close(self.resampled(orbit, count, laps))
            if closed[0]:
                return once
        return None

    def _misses(self, orbits: PeriodicOrbits, ends: Floats, is_logarithmic: Flags) -> Floats:
        """In units: each node less the end of the segment before it, and the energy's shortfall."""
        segments = self.segments
        nodes = np.roll(orbits.nodes, -1, axis=1)
        is_logarithmic = np.roll(is_logarithmic, -1, axis=1)
        ratios = np.divide(nodes, ends, out=np.ones_like(ends), where=is_logarithmic)
        logarithmic = nodes * np.log(ratios) / segments.tracing.unit
        gaps = np.where(is_logarithmic, logarithmic, segments.gap(nodes - ends))
        shortfall = np.zeros((len(orbits), 1))
        if segments.holds_energy:
            _, slopes, energy = segments.field(orbits, orbits.nodes[:, :1])
            steepness = np.linalg.norm(slopes, axis=-1)
            shortfall = (segments.values(orbits)["energy"] - energy) / steepness
        return np.hstack([gaps.reshape(len(orbits), -1), shortfall])

    def _judged(
        self, orbits: PeriodicOrbits, first: Floats, equations: OrbitEquations
    ) -> tuple[Flags, Floats]:
        sizes, unit = self.sizes(orbits), self.segments.tracing.unit
        shrinkage = sizes / first
        rounding = 1e-14 * np.abs(orbits.nodes / unit).max(axis=(1, 2))
        # A segment stretches its node's last digit too, as when it leaves a saddle away from 0.
        digits = np.spacing(np.abs(orbits.nodes / unit)).reshape(len(orbits), -1)
        digits /= equations.units[:, :-2]
        rounding += 10 * np.vecdot(np.abs(equations.matrix[:, :-2, :-2]), digits[:, None]).max(
            axis=1
        )
        allowed = (self._solver.noise + rounding) / np.sqrt(sizes)
        relative = replace(equations, miss=equations.miss / shrinkage[:, None])
        outcomes = self._solver.outcomes(relative, allowed, shrinkage)
        return (outcomes == Outcome.CLOSED) & (sizes > _A_POINT), np.abs(relative.miss).max(axis=1)


def _normalised(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
