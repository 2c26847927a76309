"""Follows a failed start again, to say why it failed. A remedy is named only if it can help."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.convergence import adaptive
from chaoskit.cells.failures import equations
from chaoskit.cells.integration import Integration
from chaoskit.engine.solver import Floats, Records, Solution
from chaoskit.kernels.precision import FLOAT64
from chaoskit.model import Event, Schedule, System
from chaoskit.model.surfaces import branch_symbol
from chaoskit.model.switches import LAST_SWITCH, located
from chaoskit.model.underflow import return_of
from chaoskit.options.defaults import DEFAULT_TOL, STIFF_METHOD
from chaoskit.starts.starts import Values, select
from chaoskit.status import FAILURES, Status, count_codes, describe_failures
from chaoskit.trace.graph import symbols_in

_ESCAPED = 1000  # times its greatest size in the first half of its life
_MOST_STEPS = 1e10  # that are worth advising
_TRIAL_STEPS = 2000
_LOOKS = 200
_RISE = 1.1
_SLOWING = 0.02  # of the mean step so far: at this, the pace is no guide
_NEXT = np.geomspace(1e-15, 1e-5, 11)  # shares of the time so far, to look ahead by


@dataclass(frozen=True)
class Diagnosis:
    """Finds why trajectories of a system failed, and puts that into words."""

    system: System
    integration: Integration
    extended: System | None = None
    """What was integrated, if that is more than `system`: its tangent, say."""
    events: Sequence[Event] = ()
    completed: Callable[[Values], Values] = dict
    """Adds to a start whatever else those need."""

    def of_members(self, status: NDArray[np.uint8], values: Values) -> list[str]:
        """A warning for each kind of failure."""
        return self.warnings(
            count_codes(status), lambda s: select(values, [(status == s).argmax()])
        )

    def warnings(self, counts: NDArray[np.int64], first: Callable[[Status], Values]) -> list[str]:
        """The same, given the first start that failed in each way."""
        causes = {status: self.cause(first(status)) for status in FAILURES if counts[status]}
        return describe_failures(counts, {status: why for status, why in causes.items() if why})

    def cause(self, values: Values) -> str | None:
        """To follow the word "it". None if this start does not fail."""
        integration = self.integration
        values = self.completed(values)
        solver = integration.solver(self.extended or self.system, self.events)
        if not (
            status := Status((end := solver.solve(values, integration.end)).status[0])
        ).is_failure:
            return None
        used = integration.integrator
        when = f"at t = {end.time[0]:.6g}"
        if status is Status.FELL:
            return self._stop(end, when)
        for name in self.system.states:
            if return_of(name) in end.names and end[return_of(name)][0] > 1:
                return (
                    f"cannot go on {when}: {name} sank below the smallest float, and would have "
                    "grown again by now. Use its logarithm as the state"
                )
        if used.iterates:
            return self._in_a_map(values, end)
        if used.dt or used.precision.is_rough:
            finer = replace(integration, integrator=adaptive(integration, DEFAULT_TOL))
            finer = replace(finer, integrator=replace(finer.integrator, max_steps=10**6))
            if cause := replace(self, integration=finer).cause(values):
                return cause
            how = "blew up" if status is Status.NON_FINITE else "could not go on"
            if not used.dt:
                return f"{how} {when} in {used.precision.name}: use --precision float64"
            return f"{how} {when}: lower --dt, or use --integrator {finer.integrator.name}"
        if status is Status.CHATTER:
            return self._chatter(end, when)
        return self._in_the_equations(values, end, when) or self._in_the_steps(values, end, when)

    def _in_a_map(self, values: Values, end: Solution) -> str:
        system = self.system
        when = f"after {end.time[0]:,.0f} iterations"
        last = _point(values) | {name: end[name][0] for name in system.states} | {"t": end.time[0]}
        largest = max(system.states, key=lambda name: abs(last[name]))
        if abs(last[largest]) > _ESCAPED * max(1, *(abs(_point(values)[s]) for s in system.states)):
            return f"escaped: {largest} reached {last[largest]:.3g} {when}"
        problem = equations.undefined(system, last) or "the map or its derivative is not finite"
        return f"cannot go on {when}: {problem}"

    def _stop(self, end: Solution, when: str) -> str:
        if self.system.walking:
            return f"fell {when} (`chaoskit gait` finds a start that walks)"
        return f"was stopped by the system's event {self._number(end)} {when}"

    def _number(self, end: Solution) -> int:
        return int(end.last_event[0] - len(self.events)) % max(len(self.system.events), 1) + 1

    def _chatter(self, end: Solution, when: str) -> str:
        system = self.extended or self.system
        if end.last_event[0] - len(self.events) < len(system.events):
            return f"met endless impacts of event {self._number(end)} {when}"
        return self._caught(end, when)

    def _caught(self, end: Solution, when: str) -> str:
        system = located(self.extended or self.system)
        names = []
        if LAST_SWITCH.value in end.names:
            branch = branch_symbol(int(end[LAST_SWITCH.value][0]))
            names = [s for s in self.system.states if branch in symbols_in([system.rhs[s]])]
        place = f" in the equation for {names[0]}" if names else ""
        return f"was caught on a switch{place} {when}, crossing it ever faster"

    def _in_the_equations(self, values: Values, end: Solution, when: str) -> str | None:
        system = self.system
        start = _point(values)
        last = start | {name: end[name][0] for name in system.states} | {"t": end.time[0]}
        if not np.isfinite(list(last.values())).all() and end.last_event[0] >= len(self.events):
            return f"cannot go on {when}: the reset of event {self._number(end)} has no value"
        if escape := self._escape(values, last):
            return f"escaped: {escape} {when}"
        rates = equations.rates_at(system, last)
        problem = equations.singular_mass(system, start, last) or equations.undefined(system, last)
        if problem or end.status[0] == Status.STEP_BUDGET:
            return problem and f"cannot go on {when}: {problem}"
        problem = equations.pole(system, start, last, last)
        sizes = np.array([last[name] for name in system.states])
        with np.errstate(all="ignore"):
            soaring = np.nan_to_num(rates / sizes * last["t"], posinf=0)
        if not problem and soaring.max() > 1e6:
            return f"escaped: {system.states[soaring.argmax()]} runs to infinity {when}"
        nearby = [equations.ahead(system, last, rates, time) for time in _NEXT * (last["t"] or 1)]
        for point in nearby:
            problem = problem or equations.undefined(system, point)
        problem = problem or equations.pole(system, start, last, nearby[-1])
        return problem and f"cannot go on {when}: {problem}"

    def _escape(self, values: Values, last: equations.Point) -> str | None:
        states = [name for name in self.system.states if name not in self.system.angles]
        if not states or not last["t"]:
            return None
        (early,) = self._greatest_sizes(values, last["t"] / 2, 1)
        sizes = dict(zip(self.system.states, early, strict=True))
        growth = {name: abs(last[name]) / sizes[name] for name in states if sizes[name]}
        name = max(growth, key=lambda name: growth[name], default=None)
        if name is None or growth[name] < _ESCAPED:
            return None
        start = _point(values)
        if equations.pole(self.system, start, last, last):  # a collision is no escape
            return None
        return f"{name} reached {last[name]:.3g}"

    def _greatest_sizes(self, values: Values, time: float, parts: int) -> Floats:
        """[part, state], in each of so many equal parts of the motion up to `time`."""
        sizes = np.zeros((parts, len(self.system.states)))

        def keep(records: Records) -> None:
            part = np.minimum(records.count * parts // _LOOKS, parts - 1)
            np.fmax.at(sizes, part, np.abs(records.values))

        sampler = Event(Schedule(0, time / _LOOKS), record=tuple(self.system.state_symbols))
        self.integration.solver(self.system, [sampler]).solve(values, time, keep)
        return sizes

    def _keeps_slowing(self, values: Values, time: float) -> bool:
        """Whether each quarter of its life took clearly more steps than the one before."""
        solver = self.integration.solver(self.extended or self.system, self.events)
        steps = [solver.solve(values, time * k / 4).steps[0] for k in range(5)]
        return _keeps_rising(np.diff(steps))

    def _growing(self, values: Values, time: float) -> str | None:
        """The state that has grown most, of those that grew in every quarter of its life."""
        sizes = self._greatest_sizes(values, time, 4)
        growth = {
            name: by_quarter[-1] / by_quarter[-2]
            for name, by_quarter in zip(self.system.states, sizes.T, strict=True)
            if name not in self.system.angles and _keeps_rising(by_quarter)
        }
        return max(growth, key=lambda name: growth[name], default=None)

    def _in_the_steps(self, values: Values, end: Solution, when: str) -> str:
        integration = self.integration
        time = float(end.time[0])
        last = {name: end[name] for name in self.system.states}
        trial = replace(integration.integrator, max_steps=_TRIAL_STEPS)
        solver = integration.solver(self.system).using(trial)
        then = solver.solve(values | last, integration.end, since=time)
        step = float(then.time[0] - time) / max(then.steps[0], 1)
        rate, state = equations.fastest_decay(self.system, _point(values | last) | {"t": time})
        is_stiff = rate * step > 1 and not integration.integrator.method.needs_jacobian
        if is_stiff and solver.partner.has_taken_over:
            if self.extended:
                return (
                    f"is stiff {when}: {state} relaxes in {1 / rate:.2g}, and so does a tangent "
                    "vector, which bounds the step. Ask for fewer exponents with --count"
                )
            is_stiff = False
        stiff = f"is stiff {when}: {state} relaxes in {1 / (rate or 1):.2g}, which bounds the step"
        if is_stiff and not solver.partner.patience:
            only = "" if integration.integrator.precision is FLOAT64 else " --precision float64"
            return f"{stiff}. Use --integrator {STIFF_METHOD}{only}"
        if end.status[0] != Status.STEP_BUDGET:
            if self.extended and then.status[0] in (Status.HORIZON, Status.STEP_BUDGET):
                return f"cannot go on {when}: the equations have no finite derivative there"
            if rate * time > 1e12:
                return stiff
            if integration.integrator.precision.is_paired:
                return f"needed a step too small for the clock, a float64, {when}: raise --tol"
            return f"needed a step too small for float64 {when}"

        slows = step < _SLOWING * time / end.steps[0]
        switches = then.counts[len(self.system.events) :, 0]
        if switches.sum() > then.steps[0] / 20 and step < time / end.steps[0] / 2:
            return self._caught(end, when)
        needed = end.steps[0] + (integration.end - time) / (step or 1e-300)
        cause = stiff if is_stiff else f"ran out of steps {when}"
        point = _point(values | last) | {"t": time}
        pole = equations.pole(self.system, _point(values), point, point)
        if pole and (slows or needed > _MOST_STEPS):
            return f"is caught {when}, as when it sticks or collides: {pole}"
        if self._keeps_slowing(values, time):  # so that its pace is no guide to the steps needed
            growing = self._growing(values, time)
            why = f"because {growing} grows without bound" if growing else ""
            return f"{cause}, where they keep shrinking {why}".rstrip()
        if slows and not is_stiff:
            return f"{cause}, where they keep shrinking"
        if needed > _MOST_STEPS:
            return cause if is_stiff else f"{cause}. It would need {needed:.1e}: lower --t-max"
        enough = 10 ** math.ceil(math.log10(2 * needed))
        return f"{cause}. It needs about {needed:.1e} steps: give --max-steps {enough}"


def _keeps_rising(series: Floats) -> bool:
    return bool((series[1:] > _RISE * series[:-1]).all())


def _point(values: Mapping[str, NDArray[np.float64] | float]) -> dict[str, float]:
    return {"t": 0.0} | {name: float(np.ravel(value)[0]) for name, value in values.items()}
