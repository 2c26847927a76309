"""A pair of twins as one system, the distances between them, and whether those can be believed."""

import functools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.convergence import solve_tighter
from chaoskit.analyses.core.energy_drift import conserves_energy, report_drift
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.sampling import Joints, Samples, Sampling
from chaoskit.analyses.core.scales import Scales
from chaoskit.analyses.divergence.growth_fit import before_saturation
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError
from chaoskit.model import Event, System
from chaoskit.model.transforms import of_twin, twin, twin_name
from chaoskit.numerals import spell
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Values
from chaoskit.trace.expr import ZERO, Expr, on_circle, symbol
from chaoskit.trace.linalg import norm

_CLEAR_OF_ROUNDING = 100  # times the start's last digit
_AGREEMENT = 2  # the factor within which a tighter run's curve must stay
_TOLERANCE_TO_TRY = 1e-14


@dataclass(frozen=True)
class Pair:
    start: Values
    offset: float
    samples: Samples
    status: NDArray[np.uint8]
    steps: int

    def curve(self, name: str) -> Floats:
        row: Floats = self.samples[name][0]
        return row


@dataclass(frozen=True)
class Twins:
    system: System
    perturbed: str
    integration: Integration
    sampling: Sampling
    _solvers: dict[tuple[Expr, ...], Solver] = field(default_factory=dict)

    def solver(self, record: tuple[Expr, ...], integrator: Integrator | None = None) -> Solver:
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
        origin = {
            f"@origin of {s}": 0 if system.has_unit_scale else values[s] for s in system.states
        }
        reach = [x - symbol(name) for x, name in zip(system.state_symbols, origin, strict=True)]
        recorded = distances(system) | {"orbit_size": _length(system, reach)}
        recorded[ENERGY] = ZERO if system.energy is None else system.energy
        joints = Joints(system).recorded
        recorded |= joints
        recorded |= zip(map(twin_name, joints), of_twin(system, list(joints.values())), strict=True)
        samples = Samples.empty(list(recorded), 1, self.sampling.count)
        solver = self.solver(tuple(recorded.values()), integrator)
        starts = paired(system, values, self.perturbed, offset)
        solution = solver.solve(starts | origin, self.integration.end, samples.keep, progress)
        if not system.has_unit_scale:  # the first twin may be at rest
            widest = np.fmax.reduce(samples["phase_distance"], axis=None)
            np.maximum(samples["orbit_size"], widest, out=samples["orbit_size"])
        return Pair(values, offset, samples, solution.status, int(solution.steps[0]))

    def joints(self, pair: Pair) -> dict[str, Floats]:
        """As [twin, time, joint]."""
        own, theirs = (Joints(self.system).arrays(pair.samples, s) for s in ("", twin_name("")))
        return {name: np.concatenate([own[name], theirs[name]]) for name in own}

    def check_offset(self, values: Values, offset: float) -> None:
        rounding = max(self._rounding(values), math.ulp(offset))
        if abs(offset) < rounding:
            raise InputError(
                f"--offset {spell(offset)} is below the start's rounding of {rounding:.1e}, so the "
                f"twins would be the same. Use {_CLEAR_OF_ROUNDING * rounding:.0e} or more."
            )
        if self.perturbed in self.system.angles and abs(offset) > math.pi:
            raise InputError(
                f"--offset {spell(offset)} is over half a turn. Angles are in radians."
            )

    def warnings(self, pair: Pair, progress: ProgressCallback) -> list[str]:
        """A warning if the curve is the arithmetic's more than the system's."""
        values, integrator, energy = pair.start, self.integration.integrator, pair.curve(ENERGY)
        subject = f"With --offset {spell(pair.offset)},"
        if abs(pair.offset) < _CLEAR_OF_ROUNDING * self._rounding(values):
            return [f"{subject} rounding drives the curve: the offset is too small for float64."]
        again = functools.partial(self.follow, values, pair.offset, progress)
        reference, truth = solve_tighter(self.integration, pair.steps, again)
        with np.errstate(invalid="ignore"):  # a change that both runs have is real
            error = np.abs(energy - energy[0]) - np.fmax.reduce(
                np.abs(truth.curve(ENERGY) - energy[0])
            )
        drifted = report_drift(
            self.system, values, np.fmax.reduce(error, keepdims=True), integrator
        )[1]
        if drifted and conserves_energy(self.system, values):
            return drifted
        if (time := self._disagreement(pair, truth)) is None:
            return []
        if integrator.iterates:
            return [f"{subject} rounding drives the curve from iteration {time:g} on."]
        tight, tightest = (
            again(replace(reference, tol=tol))
            for tol in (_TOLERANCE_TO_TRY, _TOLERANCE_TO_TRY / 100)
        )
        finding = f"drives the curve from {time:g} s on, where a tighter run gives another."
        if self._disagreement(tight, tightest) is not None:
            return [f"{subject} rounding {finding} The offset is too small for float64."]
        method = "--integrator dop853 " if integrator.dt else ""
        remedy = f"Use {method}--tol {spell(_TOLERANCE_TO_TRY)}, or a larger offset."
        return [f"{subject} integration error {finding} {remedy}"]

    def _disagreement(self, pair: Pair, truth: Pair) -> float | None:
        ours, theirs = pair.curve("phase_distance"), truth.curve("phase_distance")
        # Just short of saturation, any two runs differ.
        count = before_saturation(theirs, truth.curve("orbit_size") / 10)
        # The greatest so far is compared, so that a spike that comes a little late is forgiven.
        ratio = np.maximum.accumulate(ours[:count]) / np.maximum.accumulate(theirs[:count])
        apart = (ratio > _AGREEMENT) | (ratio < 1 / _AGREEMENT)
        return float(self.sampling.times[apart.argmax()]) if apart.any() else None

    def _rounding(self, values: Values) -> float:
        """A small start value is no help: the states soon mix, and reach their usual size."""
        system = self.system
        if system.has_unit_scale:
            return math.ulp(max(1, *(np.nanmax(np.abs(values[name])) for name in system.states)))
        sizes = Scales.of(system, values, self.integration.end / 8, self.integration.device).sizes
        return math.ulp(sizes[system.states.index(self.perturbed)])

    def cause_of_failure(self, values: Values, offset: float) -> str | None:
        """Of whichever twin fails when it is followed alone."""
        diagnosis = Diagnosis(self.system, self.integration)
        other = values | {self.perturbed: values[self.perturbed] + offset}
        if cause := diagnosis.cause(values):
            return cause
        cause = diagnosis.cause(other)
        return cause and f"is the twin that --offset {spell(offset)} has moved, and it {cause}"


def paired(system: System, values: Values, perturbed: str, offset: float) -> Values:
    copies = {twin_name(name): values[name] for name in system.states}
    return values | copies | {twin_name(perturbed): values[perturbed] + offset}


def distances(system: System) -> dict[str, Expr]:
    phase = _length(system, [symbol(twin_name(name)) - symbol(name) for name in system.states])
    tip = system.joints[-1] if system.joints else ()
    apart = [theirs - own for own, theirs in zip(tip, of_twin(system, tip), strict=True)]
    return {"separation": norm(apart) if tip else phase, "phase_distance": phase}


def _length(system: System, vector: list[Expr]) -> Expr:
    pairs = zip(system.states, vector, strict=True)
    return norm([on_circle(x) if name in system.angles else x for name, x in pairs])
