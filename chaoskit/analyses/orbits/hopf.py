"""The cycles that are born at Hopf points, which need no guess, whether they are stable or not."""

import math
from dataclasses import dataclass, field

import numpy as np

from chaoskit.analyses.equilibria.branches import Diagram
from chaoskit.analyses.equilibria.curve import EquilibriumCurve, Parameter
from chaoskit.analyses.equilibria.problem import Problem
from chaoskit.analyses.orbits.bifurcations import HOPF, Bifurcation
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.endings import SHRINKS, Ending
from chaoskit.analyses.orbits.family import Family, Follower
from chaoskit.analyses.orbits.modes import ring
from chaoskit.analyses.orbits.rest import regime_from
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments, Tracing
from chaoskit.cells.drive import Drive
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.integration import Integration
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.errors import RunError
from chaoskit.starts.starts import Starts

_MOST_BRANCHES = 8
_ERROR = 1e-11  # of the value and the range
_SAME = 1e-6
_RADII = np.geomspace(1e-6, 10, 29)  # in the equilibria's units
_NONLINEAR = 0.3  # the share of the linear terms that the others reach
_FAR_OUT = 0.05  # in units


@dataclass(frozen=True)
class HopfPoint:
    bifurcation: Bifurcation
    shape: np.ndarray
    """The complex eigenvector, as long as the radius at which the motion stops being linear."""
    is_degenerate: bool

    def ring(self, count: int) -> Floats:
        """So many states round it at that radius, as [node, state]."""
        return ring(self.bifurcation.point, self.shape, count)

    def is_like(self, other: Bifurcation, span: float) -> bool:
        """Whether that is this Hopf point, or its image under a symmetry."""
        own = self.bifurcation
        is_level = abs(own.value - other.value) < _SAME * span
        is_in_tune = math.isclose(own.period, other.period, rel_tol=100 * _SAME)
        return other.kind == HOPF and is_level and is_in_tune

    def family(self, follower: Follower) -> Family | None:
        """The branch of its cycles, unless none is found in the range."""
        own, shooting = self.bifurcation, follower.shooting
        count = shooting.nodes_for(own.period)
        nodes = np.tile(own.point, (1, count, 1))
        at_rest = PeriodicOrbits(nodes, np.array([own.period]), np.array([own.value]))
        outward = (self.ring(count) - own.point) / shooting.segments.tracing.unit
        outward = np.append(outward, [0, 0]) * OrbitCurve.weights(at_rest)
        outward /= np.linalg.norm(outward)
        if self.is_degenerate:
            # Round a centre the cycles all have one value, so they form no branch along it.
            large = follower.beside(at_rest, _FAR_OUT * outward)
            if large is None or abs(large.value[0] - own.value) < 100 * own.error:
                return None
        first = follower.newborn(at_rest, outward)
        if first is None:
            return None
        return follower.away_from(own, first, outward, Ending(SHRINKS, own))


@dataclass
class HopfPoints:
    """Those along the axis of these starts, and the branches that begin at them."""

    starts: Starts
    integration: Integration
    progress: ProgressCallback
    points: list[HopfPoint] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def find(self) -> None:
        """Keeps those that `equilibria` finds: one for each pair of eigenvalues that crosses."""
        if not _may_have_hopf_points(self.starts, self.integration.device):
            return
        problem = Problem(self.starts, {}, self.integration.device)
        parameter = Parameter(self.starts.axes[0], problem.fixed)
        with np.errstate(all="ignore"):
            try:
                diagram = Diagram.of(problem.search(), parameter, self.progress)
            except RunError:  # the equilibria form lines or surfaces
                return
            for own in sorted(diagram.bifurcations, key=lambda own: own.point[-1]):
                if own.kind == HOPF and own.frequency:
                    is_degenerate = own.criticality == "degenerate"
                    self._add(diagram.curve, own.point, own.multiplicity, is_degenerate)

    def _add(self, curve: EquilibriumCurve, point: Floats, pairs: int, is_degenerate: bool) -> None:
        """Pairs of one frequency span many planes, and their cycles could be born in any."""
        value = float(curve.parameter.value(point[-1]))
        error = _ERROR * (abs(value) + self._span)
        state = curve.search.region.wrapped(point[:-1])
        frequencies = _critical_frequencies(curve, point, pairs)
        is_single = np.isclose(frequencies[:, None], frequencies, 100 * _SAME, 0).sum(axis=1) == 1
        for frequency in frequencies[is_single].tolist():
            bifurcation = Bifurcation(HOPF, value, error, math.tau / frequency, state)
            shape = _shape(curve, point, frequency)
            self.points.append(HopfPoint(bifurcation, shape, is_degenerate))
        if not is_single.all():
            self.warnings.append(
                f"Several modes of one frequency cross at the Hopf point at {self._place(value)}, "
                "so cycles that are born there may be missing: give a guess for each with --set."
            )

    def families(self, known: list[Family]) -> list[Family]:
        """The branch from each point that neither these nor one another reach."""
        families: list[Family] = []
        reached = [own for family in known for own in family.bifurcations]
        for hopf in self.points:
            if any(hopf.is_like(own, self._span) for own in reached):
                continue
            reached.append(hopf.bifurcation)
            place = self._place(hopf.bifurcation.value)
            if len(families) == _MOST_BRANCHES:
                self.warnings.append(f"Hopf points from {place} on are left out: narrow --x.")
                break
            if family := hopf.family(self._follower(hopf)):
                families.append(family)
                reached += family.bifurcations
            elif not hopf.is_degenerate:
                self.warnings.append(f"Found no cycle in the range by the Hopf point at {place}.")
        return families

    def _place(self, value: float) -> str:
        return f"{self.starts.axes[0].name}={value:.8g}"

    @property
    def _span(self) -> float:
        return float(np.ptp(self.starts.axes[0].numbers))

    def _follower(self, hopf: HopfPoint) -> Follower:
        """In the units of the motion round that point."""
        system, axis, integration = self.starts.system, self.starts.axes[0], self.integration
        values = {**self.starts.fixed, axis.name: hopf.bifurcation.value}
        fixed = {name: float(values[name]) for name in system.parameters}
        regime = regime_from(system, fixed, hopf.ring(8).T, integration.device)
        tracing = Tracing(system, integration, regime)
        segments = Segments(tracing, regime, integration.integrator, fixed, None, self.progress)
        return Follower.of(segments, integration, axis)


def _may_have_hopf_points(starts: Starts, device: Device) -> bool:
    system = starts.system
    if system.is_discrete or system.walking or starts.solved or len(system.states) < 2:
        return False
    some = starts.some(16)
    return not (Drive.of(system, some, device).is_on or conserves_energy(system, some))


def _critical_frequencies(curve: EquilibriumCurve, point: Floats, pairs: int) -> Floats:
    """Those of so many complex pairs that are nearest to the imaginary axis."""
    eigenvalues = np.linalg.eigvals(curve.equations(point)[1][:, :-1])
    upper = eigenvalues[eigenvalues.imag > 0]
    nearest = np.argsort(np.abs(upper.real) / upper.imag)[:pairs]
    return np.sort(upper.imag[nearest])


def _shape(curve: EquilibriumCurve, point: Floats, frequency: float) -> np.ndarray:
    """The eigenvector, scaled to where the equations stop being linear along it."""
    units = curve.search.region.units
    jacobian = curve.equations(point)[1][:, :-1]
    eigenvalues, vectors = np.linalg.eig(jacobian * units / units[:, None])
    shape = units * vectors[:, np.abs(eigenvalues - 1j * frequency).argmin()]
    for radius in _RADII:
        states = ring(point[:-1], radius * shape, 8)
        rates = curve.search.field.at(states, curve.parameter.at(point[-1])).residual
        linear = (states - point[:-1]) @ jacobian.T
        if not np.abs((rates - linear) / units).max() < _NONLINEAR * frequency * radius:
            break
    return np.asarray(radius * shape)
