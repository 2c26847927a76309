"""Trajectories: every state, the joints and the energy, sampled through time."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.simulate import trust
from chaoskit.analyses.simulate.impact_log import StrikeLog
from chaoskit.analyses.simulate.options import DEFAULTS, SPREAD, GivenSimulate
from chaoskit.analyses.walkers.starts import time_for
from chaoskit.cells.convergence import solve_tighter
from chaoskit.cells.energy_drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.impacts import as_walk, fall_wording, require_strikes
from chaoskit.cells.integration import choose_integration, with_own_horizon
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Joints, Samples, Sampling, choose_sampling, time_axis
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.cells.trajectories import Ends, follow, member_arrays, member_variables
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Records, Solution, Solver
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, Schedule, System
from chaoskit.options.defaults import DEFAULT_SAMPLE_DT
from chaoskit.starts.axes import Axis
from chaoskit.starts.choice import choose_perturbed, choose_starts
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.starts.tip import released_from
from chaoskit.status import Status, count_codes, count_unanswered, has_answer
from chaoskit.store.schema import Variable, combined, status_variable
from chaoskit.trace.expr import sqrt, symbol, total
from chaoskit.trace.linalg import dot

_NOISE = 1e-20
_NUDGES = 96.3  # in the run that checks
_NEVER = 1e200
_MEMBERS_CHECKED = 16
_FEWEST_USUAL_SAMPLES = 100
_MOST_USUAL_SAMPLES = 1_000_000
_PATH = "@path"
_ENDINGS = Status.EVENT, Status.FELL


def _fanned(starts: Starts, name: str, count: int, width: float) -> Starts:
    """`count` copies of one start, with the state `name` spread evenly over `width`."""
    if name in starts.derived:
        source = "the energy" if name == starts.solved else "its momentum"
        raise InputError(f"{name} follows from {source}: fan out another state with --perturb.")
    values = starts.fixed[name] + np.linspace(-width / 2, width / 2, count)
    return replace(starts, axes=(Axis(name, "list", tuple(values), count),))


def _usual_spacing(system: System, t_max: float) -> float | None:
    """A round time between samples, if a file has its own horizon. That may be in any unit."""
    if system.conventions.horizon is None:
        return None
    finest = 10.0 ** math.ceil(math.log10(t_max / _MOST_USUAL_SAMPLES))
    coarsest = 10.0 ** math.floor(math.log10(t_max / _FEWEST_USUAL_SAMPLES))
    return min(max(DEFAULT_SAMPLE_DT, finest), coarsest)


@dataclass(frozen=True)
class _Motion:
    """What the integration of all the members has recorded."""

    solver: Solver
    sampling: Sampling
    samples: Samples
    ends: Ends
    status: NDArray[np.uint8]
    peaks: Floats  # [member, speed]
    path: Floats
    energy_errors: Floats


class Simulation(SeriesAnalysis):
    """The sampled trajectory of each start, with its peak speeds and how long it can be trusted."""

    def __init__(self, given: GivenSimulate) -> None:
        system = given.system
        self.starts = released_from(choose_starts(system, given, DEFAULTS), given)
        self.settings = self.starts.settings
        defaults = with_own_horizon(DEFAULTS, system)
        if given.steps:
            require_strikes(system, "--steps")
            given.refuse_with("--steps", "transient")
            self.settings["steps"] = given.steps
            defaults = replace(DEFAULTS, t_max=time_for(self.starts, given.steps))
        self.integration = choose_integration(given, defaults)
        if given.fan:
            given.refuse_with("--fan", "x", "y", "random", "starts")
            name = choose_perturbed(system, given.perturb)
            width = given.spread or SPREAD
            self.starts = _fanned(self.starts, name, given.fan, width)
            self.settings |= {"fan": given.fan, "spread": width, "perturb": name}
        else:
            given.refuse_without("--fan", "spread", "perturb")
        spacing = _usual_spacing(system, self.integration.t_max)
        self.sampling = choose_sampling(given.sample_dt, self.integration, spacing)
        self.settings |= self.integration.settings | {"sample_dt": self.sampling.every}

        joints = system.presentation.joints
        tip_velocity = system.rates(joints[-1] if joints else [])
        tip = dot(tip_velocity, tip_velocity)
        self._squared_speeds = {
            name: symbol(name) ** 2 for name in system.mechanics.velocities.values()
        }
        if joints:
            self._squared_speeds["tip"] = tip
        squares = list(self._squared_speeds.values())
        self._strikes = StrikeLog(system, squares, given.steps, self.integration.transient)
        watched = watching_energy(system).with_integrals({_PATH: sqrt(tip)})
        self._system, self._strike_events = self._strikes.watching(watched)
        self._series = {name: symbol(name) for name in system.states}
        if system.mechanics.energy is not None:
            self._series[ENERGY] = system.mechanics.energy
        if system.walking:
            self._series["hip_x"], self._series["hip_y"] = joints[-1]
        self._series |= system.conventions.outputs
        self._joints = Joints(system)
        self._sampled = self._series | self._joints.recorded

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        system = self.starts.system
        units = system.presentation.units
        per_member = ("member",)
        series = "member", "time"
        peaks = {
            f"peak_{name}": Variable(per_member, f"greatest speed of {name}", units.get(name, "1"))
            for name in system.mechanics.velocities.values()
        }
        tip = {
            "peak_tip_speed": Variable(per_member, "greatest speed of tip", "m/s"),
            **self._joints.axis,
            "path_length": Variable(per_member, "length of the tip's path", "m"),
        }
        return combined(
            time_axis(system),
            member_variables(self.starts),
            {name: Variable(series, name, units.get(name, "1")) for name in self._series},
            self._joints.variables(*series),
            peaks,
            tip if system.presentation.joints else {},
            self._strikes.variables,
            {"status": status_variable(per_member, **fall_wording(system))},
        )

    @property
    def nbytes(self) -> float:
        count = self._sampling_for(self.starts.some(_MEMBERS_CHECKED)).count
        return 8 * len(self._sampled) * count * self.starts.size

    def _sampling_for(self, values: Values) -> Sampling:
        if not self._strike_events:
            return self.sampling
        duration = self._strikes.duration(self.starts, values, self.integration)
        return Sampling.over(0, self.sampling.every, max(duration, self.sampling.every))

    def compute(self, pool: Pool) -> Result:
        system = self.starts.system
        values = self.starts.values()
        motion = self._follow(pool, values)
        arrays = self._arrays(values, motion)
        counts = count_codes(motion.status)
        drift, warnings = report_drift(
            system, values, motion.energy_errors, self.integration.integrator
        )
        early = (motion.status == Status.EVENT) & (motion.ends.time < self.integration.transient)
        if early.any():
            warnings.append(f"Members that ended within --transient, unsampled: {early.sum():,}.")
        trusted_until, lost = self._check(values, motion)
        failures = Diagnosis(system, self.integration).of_members(motion.status, values)
        summary = {
            "members": self.starts.size,
            "samples": motion.sampling.count,
            **count_unanswered(counts),
            **({"fell": counts[Status.EVENT]} if system.events else {}),
            **({"steps": arrays["steps"].max()} if system.strikes else {}),
            "end_time": np.fmax.reduce(motion.ends.time),
            "peak_speed": dict(
                zip(self._squared_speeds, np.fmax.reduce(motion.peaks), strict=True)
            ),
            "path_length": np.fmax.reduce(motion.path) if system.presentation.joints else None,
            "max_energy_drift": drift,
            "trusted_until": trusted_until,
            **({} if system.has_scales else {"relative_agreement": trust.RELATIVE}),
            "warnings": failures + warnings + lost,
        }
        return Result(arrays, summary)

    def _follow(self, pool: Pool, values: Values) -> _Motion:
        system = self.starts.system
        integration = self.integration
        members = self.starts.size
        sampling = self._sampling_for(values)
        events = self._events(sampling)
        samples = Samples.empty(list(self._sampled), members, sampling.count)
        totals = Samples.empty([_PATH, LARGEST_ERROR], members, 2)
        peaks = np.full((members, len(self._squared_speeds)), np.nan)

        def keep(records: Records) -> None:
            if records.event == 0:
                samples.keep(records)
            elif records.event == 1:
                totals.keep(records)
            else:
                is_strike = records.event >= len(events)
                squares = self._strikes.keep(records) if is_strike else records.values
                counted = records.time >= integration.transient
                np.fmax.at(peaks, records.member[counted], squares[counted])

        solver = integration.solver(self._system, events + self._strike_events)
        final = [_PATH, *system.states, *system.memory]
        unmoved = values | {trust.NUDGE.value: np.full(members, _NEVER)}
        ends = follow(pool, solver, self.starts, unmoved, integration.end, keep, final)
        status = as_walk(ends.status)
        fallen = (status == Status.EVENT) & (ends.time >= integration.transient)
        if fallen.any():
            at_end = BatchFunction([*self._squared_speeds.values(), TIME])
            last = at_end({**values, **ends.state, "t": ends.time})[:-1].T
            peaks[fallen] = np.fmax(peaks, last)[fallen]
        sound = (status == Status.HORIZON) | fallen
        return _Motion(
            solver,
            sampling,
            samples,
            ends,
            status,
            peaks=np.where(sound[:, None], np.sqrt(peaks), np.nan),
            path=np.where(sound, ends.state[_PATH] - totals[_PATH][:, 0], np.nan),
            energy_errors=totals[LARGEST_ERROR][:, 1],
        )

    def _events(self, sampling: Sampling) -> list[Event]:
        """The samples, the totals at both ends, and then each place where a speed may peak."""
        integration = self.integration
        squares = tuple(self._squared_speeds.values())
        ends = Schedule(integration.transient, integration.t_max)
        rates = self._system.rates(squares)
        # The far links of a straight chain move by rounding alone, which peaks without end.
        least = _NOISE * total(map(abs, rates)) if self.starts.system.has_scales else 0
        turns = [Crossing(rate + least, "down") for rate in rates]
        return [
            Event(sampling.schedule, record=tuple(self._sampled.values())),
            Event(ends, record=(symbol(_PATH), symbol(LARGEST_ERROR))),
            Event(ends, record=squares),
            *(Event(turn, record=squares) for turn in turns),
            *trust.nudges(self.starts.system),
        ]

    def _arrays(self, values: Values, motion: _Motion) -> dict[str, Any]:
        system = self.starts.system
        samples = motion.samples
        arrays = {"time": motion.sampling.times, **member_arrays(self.starts, values)}
        arrays |= {name: samples[name] for name in self._series}
        arrays |= self._joints.arrays(samples) | self._joints.labels
        for name, peak in zip(self._squared_speeds, motion.peaks.T, strict=True):
            arrays["peak_tip_speed" if name == "tip" else f"peak_{name}"] = peak
        if system.presentation.joints:
            arrays["path_length"] = motion.path
        return arrays | self._strikes.arrays(self.starts.size) | {"status": motion.status}

    def _check(self, values: Values, motion: _Motion) -> tuple[float, list[str]]:
        """The last sample up to which some members, spread over them all, match a tighter run."""
        system = self.starts.system
        states = system.states
        times = motion.sampling.times
        existing = self.starts.existing(values)
        stride = math.ceil(len(existing) / _MEMBERS_CHECKED)
        chosen = existing[::stride]
        truth = Samples.empty(motion.samples.names, len(chosen), motion.sampling.count)

        checked = select(values, chosen)
        end = self.integration.end
        is_sampled = ~np.isnan(motion.samples.table[0]).all(axis=0)
        if not has_answer(motion.status[chosen]).any():  # it would only fail again, slowly
            end = times[is_sampled].max(initial=times[0])

        def again(reference: Integrator) -> Solution:
            return motion.solver.using(reference).solve(
                checked | {trust.NUDGE.value: self.integration.end / _NUDGES},
                end,
                lambda records: None if records.event else truth.keep(records),
            )

        _, solution = solve_tighter(self.integration, motion.ends.steps.max(), again)
        ours = motion.samples.table[: len(states), chosen]
        theirs = truth.table[: len(states)]
        have_ended = np.isnan(ours) & np.isnan(theirs) & np.isin(solution.status, _ENDINGS)[:, None]
        errors = np.where(have_ended & is_sampled, 0, np.abs(ours - theirs))
        epsilon = self.integration.integrator.precision.epsilon
        agreeing = trust.samples_in_agreement(system, checked, times, errors, theirs, epsilon)
        warnings = []
        if lost := trust.lost_and_needed(system, checked, times, ours):
            name, sample = lost
            agreeing = min(agreeing, sample)
            warnings.append(
                f"{name} sank below the smallest float, and can grow again from t = "
                f"{times[sample]:.6g}, so what follows may be wrong. Integrate its logarithm."
            )
        trusted_until = float(times[agreeing - 1]) if agreeing else math.nan
        return trusted_until, warnings
