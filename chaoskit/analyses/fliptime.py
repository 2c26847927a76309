"""The time until an arm first passes upright."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import FlowMap, Summary, in_two_parts
from chaoskit.analyses.core.convergence import ENOUGH, Check, tighter
from chaoskit.analyses.core.integration import choose_integration, in_precision
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import Crossing, Event, StepEnd, System
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status, count_unanswered, has_answer
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import TRUE, any_of, symbol, total

_UPRIGHT = 1e-12
_TIME_BINS = 2000
_ENERGY_MARGIN = 1e-12  # relative to the barriers: far above rounding, so a skip is a proof


def _require_angles(system: System) -> None:
    if system.walking:
        raise InputError(f"{system.name} falls, and cannot flip: see `chaoskit basin`.")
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
        self._solvers: dict[bool, Solver] = {}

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

    def mirrored(self, arrays: Arrays) -> Arrays:
        return arrays | {"flip_arm": -arrays["flip_arm"]}

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        integrator, t_max = self.integration.integrator, self.integration.t_max
        if not self.verify:
            return self._flips(values, integrator, t_max, progress)
        first, second = in_two_parts(progress, 0.25)
        arrays = self._flips(values, integrator, t_max, first)
        truth = self._times_for_checking(values, tighter(self.integration), second)
        return arrays | {"trusted": self._agree(arrays["flip_time"], truth, integrator)}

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
        solve = functools.partial(self._times_for_checking, self.starts.values(cells))
        check = Check(self.integration, solve, self._agree, _predictable_until)
        checked, known = len(cells) + unanswered, None
        if self.verify and checked:
            skipped = counts[Status.CANNOT_FLIP]
            checked = self.starts.size - skipped - counts[Status.NO_SUCH_START]
            known = float((statistics.counts["trusted"] - skipped) / checked)
        fraction, warnings = check.run(times, unanswered, known)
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
            summary["trusted_until"] = self._trusted_until(statistics)
        if not self.starts.dims:
            summary["flip_time"] = statistics.extremes["flip_time"][0]
        return summary | {"warnings": self.describe_failures(counts) + warnings}

    def _trusted_until(self, statistics: TileStatistics) -> float:
        """The latest time such that 99% of the flips up to it are trusted."""
        flips, trusted = (np.cumsum(statistics.counts[name]) for name in ("flips", "trusted flips"))
        last = np.flatnonzero(trusted >= ENOUGH * flips).max(initial=0)
        return float(f"{last * self.integration.t_max / _TIME_BINS:.12g}")

    def _times_for_checking(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Floats:
        # A flip at the very end must be found by the tighter run too.
        horizon = self.integration.t_max + _window(self.integration.integrator)
        return self._flips(values, integrator, horizon, progress)["flip_time"]

    def _flips(
        self,
        values: Values,
        integrator: Integrator,
        t_max: float,
        progress: ProgressCallback | None,
    ) -> Arrays:
        down = {name: self.system.hanging.get(name, 0.0) for name in self.system.angles}
        raised = {name: _wrapped(values[name] - zero) for name, zero in down.items()}
        values = values | {name: raised[name] + zero for name, zero in down.items()}
        angles = np.array([raised[name] for name in self.arms.values()])
        upright = (np.abs(angles) >= math.pi - _UPRIGHT).any(axis=0)
        status = np.where(upright, Status.EVENT, Status.CANNOT_FLIP).astype(np.uint8)
        time = np.zeros(len(status))

        moving = np.flatnonzero(~upright & ~self._cannot_flip(values))
        solution = self._solver(integrator).solve(select(values, moving), t_max, progress=progress)
        status[moving], time[moving] = solution.status, solution.time
        for row, name in zip(angles, self.arms.values(), strict=True):
            row[moving] = solution[name] - down[name]

        flipped = status == Status.EVENT
        time[~flipped] = np.where(has_answer(status[~flipped]), math.inf, math.nan)
        # If two arms pass upright in one fixed step, name the one that went furthest.
        furthest = np.abs(angles).argmax(axis=0)
        direction = np.sign(angles[furthest, np.arange(len(status))])
        arm = np.where(flipped, np.array(list(self.arms))[furthest] * direction, 0)
        return {"flip_time": time, "flip_arm": arm.astype(np.int8), "status": status}

    def _solver(self, integrator: Integrator) -> Solver:
        if (adaptive := integrator.method.adaptive) not in self._solvers:
            integration = replace(self.integration, integrator=integrator)
            self._solvers[adaptive] = integration.solver(self.system, self._flip_events(adaptive))
        return self._solvers[adaptive].using(integrator)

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

    def _agree(self, times: Floats, truth: Floats, integrator: Integrator) -> NDArray[np.bool_]:
        t_max = self.integration.t_max
        with np.errstate(invalid="ignore"):
            close: NDArray[np.bool_] = np.abs(times - truth) <= _window(integrator)
        return close | ((times > t_max) & (truth > t_max))


def _window(integrator: Integrator) -> float:
    """How near the truth a flip time must be. Fixed steps report it up to a step late."""
    return 1e-3 if integrator.dt is None else min(1.5 * integrator.dt, 0.05)


def _predictable_until(times: Floats, truth: Floats, agreed: NDArray[np.bool_]) -> float:
    parted = np.sort(np.fmin(times, truth)[~agreed])
    return float(parted[min(int((1 - ENOUGH) * len(times)), len(parted) - 1)])


def _wrapped(angle: Floats) -> Floats:
    """Into [-π, π], leaving alone what is there already, and treating ±angle alike."""
    angle, outside = np.array(angle), np.abs(angle) > math.pi
    size = np.abs(angle[outside])
    angle[outside] = np.sign(angle[outside]) * np.arctan2(np.sin(size), np.cos(size))
    return angle
