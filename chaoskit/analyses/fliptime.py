"""The time until an arm first passes upright."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import FlowMap, Summary, in_two_parts
from chaoskit.analyses.core.convergence import ENOUGH, Check, tighter, time_window
from chaoskit.analyses.core.integration import choose_integration, in_precision
from chaoskit.analyses.core.sampling import Samples
from chaoskit.analyses.core.scales import Scales
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Records, Solver
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import Crossing, Event, Schedule, StepEnd, System
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status, count_unanswered, has_answer
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import TRUE, any_of, symbol, total

_UPRIGHT = 1e-12
_TIME_BINS = 2000
_EVERY = symbol("@every")
_SAME_STATE = 0.01  # of each state's range
_LOOKS = 100  # at two runs that saw no flip, to find when they parted
_ENERGY_MARGIN = 1e-12  # relative to the barriers: far above rounding, so a skip is a proof


def _require_angles(system: System) -> None:
    if system.walking:
        raise InputError(f"{system.name} falls, and cannot flip: see `chaoskit basin`.")
    if system.is_discrete:
        raise InputError(
            f"{system.name} is a discrete map, with no arm to flip: see `sweep --until`."
        )
    if not system.angles:
        raise InputError(f"{system.name} has no angles, so nothing in it can flip.")


def _choose_arm(system: System, arm: int | str | None) -> str:
    numbers = [str(i + 1) for i in range(len(system.angles))]
    arm = system.angles.index(str(arm)) + 1 if arm in system.angles else arm
    choice = numbers[-1] if arm is None else str(arm).strip().lower()
    if choice not in (*numbers, "any"):
        raise InputError(
            f"--arm must be {', '.join(numbers)}, an angle's name or any, not '{arm}'."
        )
    return choice


class FlipTime(FlowMap):
    outcomes = "flipped", "no_flip"

    def __init__(self, given: Given) -> None:
        self.system, self.verify = given.system, given.verify
        _require_angles(self.system)
        starts = choose_starts(self.system, given, as_map=True)
        integration = in_precision(choose_integration(given, t_max=10.0), given, starts)
        super().__init__(starts, integration, shortcuts=not given.no_shortcuts)
        arm = _choose_arm(self.system, given.arm)
        numbered = dict(enumerate(self.system.angles, 1))
        self.arms = numbered if arm == "any" else {int(arm): numbered[int(arm)]}
        options = {"arm": arm, **integration.settings, "no_shortcuts": given.no_shortcuts}
        self.settings = starts.settings | options | {"verify": self.verify}
        self._solvers: dict[tuple[bool, bool], Solver] = {}

    @property
    def results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        trusted = Variable(dims, "whether a much tighter run agrees", dtype="bool")
        return {
            "flip_time": Variable(dims, "flip time", "s"),
            "flip_arm": Variable(
                dims, "arm that flipped, positive if counter-clockwise", dtype="i1"
            ),
            **({"trusted": trusted} if self.verify else {}),
            "status": status_variable(dims, EVENT="flipped", HORIZON="no_flip"),
        }

    @property
    def has_changed_since_0_1(self) -> bool:
        return self.verify or super().has_changed_since_0_1

    def outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        return np.asarray(arrays["status"] != Status.EVENT, dtype=np.uint8)

    def mirrored(self, arrays: Arrays) -> Arrays:
        return arrays | {"flip_arm": -arrays["flip_arm"]}

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        integrator, t_max = self.integration.integrator, self.integration.t_max
        if not self.verify:
            return self._flips(values, integrator, t_max, progress)
        first, second = in_two_parts(progress, 0.25)
        ours, truth = self._samples(values, 1), self._samples(values, 1)
        arrays = self._flips(values, integrator, t_max, first, ours)
        times = self._times_for_checking(values, tighter(self.integration), second, truth)
        answers = _with_ends(arrays["flip_time"], ours), _with_ends(times, truth)
        return arrays | {"trusted": self._agree(*answers, integrator)}

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        if self.verify:
            flipped, trusted = arrays["status"] == Status.EVENT, arrays["trusted"]
            places = arrays["flip_time"][flipped] * (_TIME_BINS / self.integration.t_max)
            bins = np.minimum(np.ceil(places - 1e-6), _TIME_BINS).astype(np.int64)
            for name, counted in (("flips", bins), ("trusted flips", bins[trusted[flipped]])):
                statistics.counts[name] = np.bincount(counted, minlength=_TIME_BINS + 1)
            statistics.counts["trusted"] = np.asarray(trusted.sum())
        return statistics

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        cells, times, unanswered = statistics.answered("flip_time")
        values = self.starts.values(cells)
        solve = functools.partial(self._answers, values)
        check = Check(self.integration, solve, self._agree, _predictable_until)
        answers = solve(self.integration.integrator) if self.verify else times[:, None]
        checked, known = len(cells) + unanswered, None
        if self.verify and checked:
            skipped = counts[Status.CANNOT_FLIP]
            checked = self.starts.size - skipped - counts[Status.NO_SUCH_START]
            known = float((statistics.counts["trusted"] - skipped) / checked)
        fraction, warnings = check.run(answers, unanswered, known)
        summary: Summary = {
            "cells": self.starts.size,
            "flipped": counts[Status.EVENT],
            "no_flip": counts[Status.HORIZON],
            "cannot_flip": counts[Status.CANNOT_FLIP],
            **count_unanswered(counts),
            "converged_fraction": fraction,
            "checked": checked,
        }
        if self.verify:
            summary["trusted_until"] = min(
                self._flips_hold_until(statistics), self._calm_holds_until(statistics)
            )
        if not self.starts.dims:
            summary["flip_time"] = statistics.extremes["flip_time"][0]
        return summary | {"warnings": self.failures(statistics) + warnings}

    def _flips_hold_until(self, statistics: TileStatistics) -> float:
        """The latest time such that 99% of the flips in any span that ends there are trusted."""
        flips, trusted = (np.cumsum(statistics.counts[name]) for name in ("flips", "trusted flips"))
        surplus = 100 * trusted - round(100 * ENOUGH) * flips
        last = np.flatnonzero(surplus == surplus.max())[-1]
        return float(f"{last * self.integration.t_max / _TIME_BINS:.12g}")

    def _calm_holds_until(self, statistics: TileStatistics) -> float:
        """Until when 99% of the sampled cells either flip, or stay with the tighter run."""
        sample, integration = statistics.sample, self.integration
        doubtful = sample["cell"][(sample["status"] == Status.HORIZON) & ~sample["trusted"]]
        if len(doubtful) <= (spare := int((1 - ENOUGH) * len(sample["cell"]))):
            return integration.t_max
        values = self.starts.values(doubtful)
        ours, truth = self._samples(values, _LOOKS), self._samples(values, _LOOKS)
        self._flips(values, integration.integrator, integration.t_max, None, ours)
        self._flips(values, tighter(integration), integration.t_max, None, truth)
        together = self._same_state(*(np.moveaxis(each.table, 0, -1) for each in (ours, truth)))
        looks = np.sort(np.logical_and.accumulate(together, axis=1).sum(axis=1))[spare]
        return float(f"{looks * integration.t_max / _LOOKS:.12g}")

    def _samples(self, values: Values, count: int) -> Samples:
        return Samples.empty(self.system.states, len(values[self.system.states[0]]), count)

    def _answers(self, values: Values, integrator: Integrator) -> Floats:
        """A row for each start: its flip time, and with --verify its last state."""
        ends = self._samples(values, 1) if self.verify else None
        return _with_ends(self._times_for_checking(values, integrator, None, ends), ends)

    def _times_for_checking(
        self,
        values: Values,
        integrator: Integrator,
        progress: ProgressCallback | None,
        samples: Samples | None,
    ) -> Floats:
        # A flip at the very end must be found by the tighter run too.
        horizon = self.integration.t_max + self._window(self.integration.integrator)
        return self._flips(values, integrator, horizon, progress, samples)["flip_time"]

    def _flips(
        self,
        values: Values,
        integrator: Integrator,
        t_max: float,
        progress: ProgressCallback | None,
        samples: Samples | None = None,
    ) -> Arrays:
        """`samples` gets the states at even times, of which the last is the horizon."""
        down = {name: self.system.hanging.get(name, 0.0) for name in self.system.angles}
        values = values | {name: _wrapped(values[name], zero) for name, zero in down.items()}
        angles = [values[name] - down[name] for name in self.arms.values()]
        upright = np.logical_or.reduce([np.abs(angle) >= math.pi - _UPRIGHT for angle in angles])
        status = np.full(len(upright), Status.CANNOT_FLIP, dtype=np.uint8)
        time, arm = np.full(len(status), math.inf), np.zeros(len(status), dtype=np.int8)
        status[upright], time[upright] = Status.EVENT, 0
        arm[upright] = self._furthest([angle[upright] for angle in angles])

        moving = np.flatnonzero(~upright & ~self._cannot_flip(values))

        def keep(records: Records) -> None:
            assert samples
            samples.keep(replace(records, member=moving[records.member]))

        if samples:
            samples.table[:, status == Status.CANNOT_FLIP] = 0
            samples.table[:, moving] = math.nan
            values[_EVERY.value] = self.integration.t_max / samples.table.shape[2]
        solver = self._solver(integrator, samples is not None)
        places = moving if len(moving) < len(status) else slice(None)
        solution = solver.solve(select(values, places), t_max, keep, progress)
        flipped, failed = solution.status == Status.EVENT.value, ~has_answer(solution.status)
        times = np.where(flipped, solution.time, math.inf)
        times[failed] = math.nan
        ends = [solution[name] - down[name] for name in self.arms.values()]
        status[places], time[places] = solution.status, times
        arm[places] = flipped * self._furthest(ends)
        return {"flip_time": time, "flip_arm": arm, "status": status}

    def _furthest(self, angles: list[Floats]) -> NDArray[np.int8]:
        """That arm's number, with its angle's sign: two may pass upright in one fixed step."""
        named = [
            (1 - 2 * (x < 0).view(np.int8)) * n for n, x in zip(self.arms, angles, strict=True)
        ]
        if len(named) == 1:
            return named[0]
        return np.asarray(np.array(named)[np.abs(angles).argmax(axis=0), np.arange(len(named[0]))])

    def _solver(self, integrator: Integrator, is_sampled: bool) -> Solver:
        adaptive = integrator.method.adaptive
        if (adaptive, is_sampled) not in self._solvers:
            sampler = Event(Schedule(_EVERY, _EVERY), record=tuple(self.system.state_symbols))
            events = self._flip_events(adaptive) + ([sampler] if is_sampled else [])
            integration = replace(self.integration, integrator=integrator)
            self._solvers[adaptive, is_sampled] = integration.solver(self.system, events)
        return self._solvers[adaptive, is_sampled].using(integrator)

    def _flip_events(self, adaptive: bool) -> list[Event]:
        angles = [symbol(name) - self.system.hanging.get(name, 0) for name in self.arms.values()]
        if adaptive:
            return [Event(Crossing(angle**2 - math.pi**2), limit=1) for angle in angles]
        return [Event(StepEnd(), any_of(abs(angle) > math.pi for angle in angles), limit=1)]

    def _cannot_flip(self, values: Values) -> NDArray[np.bool_]:
        test = self._below_barriers
        return np.asarray(test is not None and test(values)[0] > 0)

    @functools.cached_property
    def _below_barriers(self) -> BatchFunction | None:
        """The energy never rises, so an arm cannot reach a pose whose least energy is higher."""
        energy, barriers = self.system.energy, self.system.barriers
        if not self.shortcuts or energy is None or self.arms.values() - barriers.keys():
            return None
        margin = _ENERGY_MARGIN * (abs(energy) + total(map(abs, barriers.values())))
        below = TRUE
        for name in self.arms.values():
            below &= energy + margin < barriers[name]
        return BatchFunction([below])

    def _agree(self, ours: Floats, theirs: Floats, integrator: Integrator) -> NDArray[np.bool_]:
        t_max, times, truth = self.integration.t_max, ours[:, 0], theirs[:, 0]
        with np.errstate(invalid="ignore"):
            close: NDArray[np.bool_] = np.abs(times - truth) <= self._window(integrator)
        neither = (times > t_max) & (truth > t_max)
        if self.verify:  # two runs that have parted can both miss a flip
            neither &= self._same_state(ours[:, 1:], theirs[:, 1:])
        return close | neither

    def _same_state(self, ours: Floats, theirs: Floats) -> NDArray[np.bool_]:
        spans = np.maximum(self._spans, np.minimum(np.abs(theirs), 1))  # a late kick widens them
        return np.asarray((np.abs(ours - theirs) <= _SAME_STATE * spans).all(axis=-1))

    @functools.cached_property
    def _spans(self) -> Floats:
        t_max, device = self.integration.t_max, self.integration.device
        return Scales.of(self.system, self.starts.some(16), t_max, device).spans

    def _window(self, integrator: Integrator) -> float:
        """How near the truth a flip time must be. Fixed steps report it up to a step late."""
        window = time_window(self.integration.t_max)
        return window if integrator.dt is None else min(1.5 * integrator.dt, 50 * window)


def _with_ends(times: Floats, ends: Samples | None) -> Floats:
    return np.column_stack([times, *(ends.table[:, :, -1] if ends else ())])


def _predictable_until(ours: Floats, theirs: Floats, agreed: NDArray[np.bool_]) -> float:
    times, truth = ours[:, 0], theirs[:, 0]
    parted = np.sort(np.fmin(times, truth)[~agreed])
    time = float(parted[min(int((1 - ENOUGH) * len(times)), len(parted) - 1)])
    return time if math.isfinite(time) else 0.0


def _wrapped(angle: Floats, down: float) -> Floats:
    """To within π of `down`, leaving alone what is there already, and treating both sides alike."""
    raised = angle - down
    if (outside := np.abs(raised) > math.pi).any():
        size = np.abs(raised[outside])
        raised[outside] = np.sign(raised[outside]) * np.arctan2(np.sin(size), np.cos(size))
    raised += down
    return raised
