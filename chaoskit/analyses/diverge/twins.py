"""A pair of twins as one system, the distances between them, and whether those can be believed."""

import functools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.diverge.growth_fit import before_saturation
from chaoskit.cells.convergence import TOLERANCES_TO_TRY, adaptive, solve_tighter
from chaoskit.cells.energy_drift import conserves_energy, report_drift
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Joints, Samples, Sampling
from chaoskit.cells.scales import Scales
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError
from chaoskit.kernels.double_double import low_name
from chaoskit.kernels.precision import DOUBLE_DOUBLE, FLOAT64
from chaoskit.model import Event, System
from chaoskit.model.transforms import of_twin, twin, twin_name
from chaoskit.numerals import clock_of, spell
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Values
from chaoskit.trace.expr import ZERO, Expr, on_circle, symbol
from chaoskit.trace.linalg import norm

_CLEAR_OF_ROUNDING = 100  # times the start's last digit
_AGREEMENT = 2  # the factor within which a tighter run's curve must stay


@dataclass(frozen=True)
class Pair:
    """The sampled run of one start and its twin."""

    start: Values
    offset: float
    samples: Samples
    status: NDArray[np.uint8]
    steps: int

    def curve(self, name: str) -> Floats:
        """The samples of one recorded quantity through time."""
        row: Floats = self.samples[name][0]
        return row


@dataclass(frozen=True)
class Twins:
    """Integrates pairs of starts that differ by an offset in the state `perturbed`."""

    system: System
    perturbed: str
    integration: Integration
    sampling: Sampling
    _solvers: dict[tuple[Expr, ...], Solver] = field(default_factory=dict)

    def solver(self, record: tuple[Expr, ...], integrator: Integrator | None = None) -> Solver:
        """The solver for a pair that records these graphs at each sample time."""
        if record not in self._solvers:
            sampler = Event(self.sampling.schedule, record=record)
            self._solvers[record] = self.integration.solver(twin(self.system), [sampler])
        return self._solvers[record].using(integrator or self.integration.integrator)

    def follow(
        self,
        values: Values,
        offset: float,
        progress: ProgressCallback | None,
        integrator: Integrator | None = None,
    ) -> Pair:
        """One pair's distances, the size of its orbit, and both twins' joints."""
        system = self.system
        # In a system of unknown units, the origin means nothing.
        origin = {f"@origin of {s}": 0 if system.has_scales else values[s] for s in system.states}
        reach = [x - symbol(name) for x, name in zip(system.state_symbols, origin, strict=True)]
        recorded = distances(system) | {"orbit_size": _length(system, reach)}
        recorded[ENERGY] = ZERO if system.mechanics.energy is None else system.mechanics.energy
        joints = Joints(system).recorded
        recorded |= joints
        recorded |= zip(map(twin_name, joints), of_twin(system, list(joints.values())), strict=True)
        samples = Samples.empty(list(recorded), 1, self.sampling.count)
        solver = self.solver(tuple(recorded.values()), integrator)
        starts = paired(system, values, self.perturbed, offset)
        solution = solver.solve(starts | origin, self.integration.end, samples.keep, progress)
        if not system.has_scales:  # the first twin may be at rest
            widest = np.fmax.reduce(samples["phase_distance"], axis=None)
            np.maximum(samples["orbit_size"], widest, out=samples["orbit_size"])
        return Pair(values, offset, samples, solution.status, int(solution.steps[0]))

    def joints(self, pair: Pair) -> dict[str, Floats]:
        """The positions of both twins' joints, each array as [twin, time, joint]."""
        joints = Joints(self.system)
        first = joints.arrays(pair.samples, "")
        second = joints.arrays(pair.samples, twin_name(""))
        return {name: np.concatenate([first[name], second[name]]) for name in first}

    def check_offset(self, values: Values, offset: float) -> None:
        """Refuse an offset that rounding would lose, or that is over half a turn of an angle."""
        rounding = max(self._rounding(values), math.ulp(offset))
        if abs(offset) < rounding:
            raise InputError(
                f"--offset {spell(offset)} is below the start's rounding of {rounding:.1e}, so the "
                f"twins would be the same. Use {_CLEAR_OF_ROUNDING * rounding:.0e} or more"
                f"{self._precision_advice}."
            )
        if self.perturbed in self.system.angles and abs(offset) > math.pi:
            raise InputError(
                f"--offset {spell(offset)} is over half a turn. Angles are in radians."
            )

    def warnings(self, pair: Pair, progress: ProgressCallback) -> list[str]:
        """A warning if rounding or integration error, and not the system, shapes the curve."""
        values = pair.start
        integrator = self.integration.integrator
        precision = integrator.precision
        energy = pair.curve(ENERGY)
        subject = f"With --offset {spell(pair.offset)},"
        too_small = f"is too small for {precision.name}. Use a larger one{self._precision_advice}."
        if abs(pair.offset) < _CLEAR_OF_ROUNDING * self._rounding(values):
            return [f"{subject} rounding drives the curve: the offset {too_small}"]
        again = functools.partial(self.follow, values, pair.offset, progress)
        reference, truth = solve_tighter(self.integration, pair.steps, again)
        with np.errstate(invalid="ignore"):  # a change that both runs have is real
            real_change = np.fmax.reduce(np.abs(truth.curve(ENERGY) - energy[0]))
            errors = np.abs(energy - energy[0]) - real_change
        largest_error = np.fmax.reduce(errors, keepdims=True)
        _, drifted = report_drift(self.system, values, largest_error, integrator)
        if drifted and conserves_energy(self.system, values):
            return drifted
        time = self._disagreement(pair, truth)
        if time is None:
            return []
        if integrator.iterates:
            return [f"{subject} rounding drives the curve from iteration {time:g} on."]
        tol = TOLERANCES_TO_TRY[precision][-1]
        better = replace(reference, name=adaptive(self.integration, tol).name)
        tight = again(replace(better, tol=tol))
        tightest = again(replace(better, tol=tol / 100))
        unit = clock_of({"system": self.system.description}).time
        finding = f"drives the curve from t = {time:g}{unit} on, where a tighter run gives another."
        if self._disagreement(tight, tightest) is not None:
            return [f"{subject} rounding {finding} The offset {too_small}"]
        is_other = integrator.dt or better.method.needs_pairs != integrator.method.needs_pairs
        method = f"--integrator {better.name} " if is_other else ""
        remedy = f"Use {method}--tol {spell(tol)}, or a larger offset."
        return [f"{subject} integration error {finding} {remedy}"]

    def _disagreement(self, pair: Pair, truth: Pair) -> float | None:
        """The time from which two runs' distances differ by too large a factor, if they do."""
        ours, theirs = pair.curve("phase_distance"), truth.curve("phase_distance")
        # Just short of saturation, any two runs differ.
        count = before_saturation(theirs, truth.curve("orbit_size") / 10)
        # The greatest so far is compared, so that a spike that comes a little late is forgiven.
        ratio = np.maximum.accumulate(ours[:count]) / np.maximum.accumulate(theirs[:count])
        apart = (ratio > _AGREEMENT) | (ratio < 1 / _AGREEMENT)
        return float(self.sampling.times[apart.argmax()]) if apart.any() else None

    @property
    def _precision_advice(self) -> str:
        is_paired = self.integration.integrator.precision.is_paired
        return "" if is_paired else f", or --precision {DOUBLE_DOUBLE.name}"

    def _rounding(self, values: Values) -> float:
        """The size of the last digit of the perturbed state, in the run's precision.

        A small start value is no help: the states soon mix, and reach their usual size.
        """
        system = self.system
        integration = self.integration
        if system.has_scales:
            size = max(1, *(np.nanmax(np.abs(values[name])) for name in system.states))
        else:
            sizes = Scales.of(system, values, integration.end / 8, integration.device).sizes
            size = sizes[system.states.index(self.perturbed)]
        return math.ulp(size) * integration.integrator.precision.epsilon / FLOAT64.epsilon

    def cause_of_failure(self, values: Values, offset: float) -> str | None:
        """What became of the twin that fails when it is followed alone, if either does."""
        diagnosis = Diagnosis(self.system, self.integration)
        other = values | _moved(values, self.perturbed, offset)
        if cause := diagnosis.cause(values):
            return cause
        cause = diagnosis.cause(other)
        return cause and f"is the twin that --offset {spell(offset)} has moved, and it {cause}"


def paired(system: System, values: Values, perturbed: str, offset: float) -> Values:
    """The start values of both twins, with `offset` added to the second's state `perturbed`."""
    copies = {twin_name(name): values[name] for name in system.states}
    for name in system.states:
        if low_name(name) in values:
            copies[low_name(twin_name(name))] = values[low_name(name)]
    both = values | copies
    return both | _moved(both, twin_name(perturbed), offset)


def _moved(values: Values, name: str, offset: float) -> Values:
    """One value plus `offset`, with what float64 rounds off, which only double-double reads."""
    start = values[name]
    moved = start + offset
    taken = moved - start
    rounded_off = (start - (moved - taken)) + (offset - taken)
    return {name: moved, low_name(name): values.get(low_name(name), 0.0) + rounded_off}


def distances(system: System) -> dict[str, Expr]:
    """The graphs of the twins' distance in phase space, and of the separation of their tips.

    In a system that has no tip, the two are the same.
    """
    phase = _length(system, [symbol(twin_name(name)) - symbol(name) for name in system.states])
    tip = system.presentation.joints[-1] if system.presentation.joints else ()
    apart = [second - first for first, second in zip(tip, of_twin(system, tip), strict=True)]
    return {"separation": norm(apart) if tip else phase, "phase_distance": phase}


def _length(system: System, vector: list[Expr]) -> Expr:
    pairs = zip(system.states, vector, strict=True)
    return norm([on_circle(x) if name in system.angles else x for name, x in pairs])
