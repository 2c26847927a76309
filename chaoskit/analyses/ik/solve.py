"""Inverse kinematics: the pose that reaches a target, and the way that each method takes to it."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.ik.convergence_map import ConvergenceMap
from chaoskit.analyses.ik.goals import (
    Reacher,
    Targets,
    check_limits,
    choose_reacher,
    choose_targets,
)
from chaoskit.analyses.ik.options import DAMPING, DEFAULTS, ITERATIONS, RELATIVE_TOL, GivenIk
from chaoskit.cells.analysis import Analysis
from chaoskit.cells.pool import Pool
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.cells.trajectories import batches
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError, one_of, refuse_with
from chaoskit.mechanics.ik.arm import Floats
from chaoskit.mechanics.ik.search import Found, Search
from chaoskit.mechanics.ik.steps import DAMPED, STEPS, length
from chaoskit.mechanics.ik.two_links import both_elbows
from chaoskit.numerals import numbers_in, spell_list
from chaoskit.starts.choice import asks_for_a_map, choose_starts
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Variable, counter, status_variable

_ANALYTIC = "analytic"
_MOST_WITH_HISTORY = 1000


def plan(given: GivenIk) -> Analysis:
    """The analysis that the options ask for: poses for the targets, or a map of starting poses."""
    given.refuse_with("ik, which integrates nothing, and has no code for a GPU", "device")
    reacher = choose_reacher(given.system, given.lengths, given.link)
    arm = reacher.arm
    targets = choose_targets(arm, given.target)
    method = one_of([*STEPS, _ANALYTIC], given.method, "method")
    as_map = asks_for_a_map(given)
    if not as_map:
        given.refuse_without("--grid, --x or --y", "verify", "refine")
    starts = choose_starts(reacher.system, given, DEFAULTS, as_map=as_map)
    swept = {axis.name: axis.centres for axis in starts.axes}
    for name, body in zip(reacher.system.states, arm.tree.bodies, strict=True):
        if body.mimic and name in {*starts.assigned, *swept}:
            raise InputError(f"{name} is a mimic joint, so it starts where its leader puts it.")
    check_limits(arm, reacher.system.states, {**starts.fixed, **swept}, "The start")

    options: dict[str, Any] = {"tol": given.tol or float(f"{RELATIVE_TOL * arm.size:.0e}")}
    settings = {**reacher.settings, "target": targets.setting, "method": method}
    if method == _ANALYTIC:
        if given.lengths is None or len(arm.turns) != 2:
            raise InputError("--method analytic is for two links, given as --lengths A,B.")
        why = "--method analytic, which does not search"
        refuse_with(why, set=given.set or None)
        given.refuse_with(why, "x", "y", "grid", "damping", "rest", "max_step", "max_iterations")
    else:
        settings |= {key: value for key, value in starts.settings.items() if key != "system"}
        options |= _choose_iteration(reacher, method, given)
    search = Search(arm, method, **{"damping": DAMPING, "max_iterations": ITERATIONS, **options})
    settings |= options
    if "rest" in options:
        settings["rest"] = spell_list(options["rest"])
    if not as_map:
        return Reaching(settings, starts, search, targets)
    if targets.is_batch:
        raise InputError("A map is of one target: give --target once for each link.")
    return ConvergenceMap(settings, starts, search, targets.flat[0], given)


def _choose_iteration(reacher: Reacher, method: str, given: GivenIk) -> dict[str, Any]:
    """The checked options of an iterative method, as keywords for `Search`."""
    options: dict[str, Any] = {"max_iterations": given.max_iterations or ITERATIONS}
    if method in DAMPED:
        options["damping"] = given.damping or DAMPING
    else:
        given.refuse_without(f"--method {' or '.join(DAMPED)}", "damping")
    if method != "pinv":
        given.refuse_without("--method pinv", "rest")
    elif given.rest is not None:
        names = reacher.system.states
        pose = numbers_in(given.rest, "--rest")
        if len(pose) != len(names):
            raise InputError(f"--rest takes one value for each of: {', '.join(names)}.")
        check_limits(reacher.arm, names, dict(zip(names, pose, strict=True)), "--rest")
        options["rest"] = np.array(pose)
    if given.max_step:
        options["max_step"] = given.max_step
    return options


class Reaching(SeriesAnalysis):
    """The pose that reaches each target from one starting pose, with the path to it."""

    def __init__(
        self, settings: dict[str, Any], starts: Starts, search: Search, targets: Targets
    ) -> None:
        self.settings = settings
        self.starts = starts
        self.search = search
        self.targets = targets
        self._start = np.array([starts.fixed[name] for name in starts.system.states])
        self._keeps_history = len(targets.points) <= _MOST_WITH_HISTORY

    @property
    def size_label(self) -> str:
        return str(len(self.targets.points))

    @property
    def nbytes(self) -> float:
        poses = 2 + self._keeps_history * self.search.max_iterations
        return 8 * len(self.targets.points) * (len(self._start) + 4) * poses

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        joint_units = set(self.starts.system.presentation.units.values())
        units = " or ".join(sorted(joint_units, reverse=True))
        per_target = {
            "q": Variable(("joint",), "joint value", units),
            "residual": Variable((), "distance left", "m"),
            "iterations": Variable((), "iterations", dtype="int64"),
            "converged": Variable((), "whether it is there", dtype="bool"),
            "target": Variable(("link", "axis"), "target", "m"),
            "status": status_variable((), EVENT="reached", HORIZON="not_reached"),
        }
        if self.search.method == _ANALYTIC:
            per_target["solutions"] = Variable(("elbow", "joint"), "joint value", units)
        lead = ("member",) if self.targets.is_batch else ()
        variables = {name: replace(v, dims=(*lead, *v.dims)) for name, v in per_target.items()}
        if self._keeps_history:
            dims = *(lead or ["solver"]), "iteration"
            variables |= counter("iteration")
            variables["q_history"] = Variable((*dims, "joint"), "joint value", units)
            variables["residual_history"] = Variable(dims, "distance left", "m")
        return variables | {name: Variable((name,), name, dtype="str") for name in self._labels}

    @functools.cached_property
    def _labels(self) -> dict[str, list[str]]:
        arm = self.search.arm
        method = self.search.method
        labels = {"joint": [*self.starts.system.states], "link": arm.links, "axis": [*arm.space]}
        if method == _ANALYTIC:
            labels["elbow"] = ["positive", "negative"]
        if not self.targets.is_batch:
            # As a dimension, "method" would clash in `sel`.
            labels["solver"] = list(dict.fromkeys([method, *STEPS]))
        return labels

    def compute(self, pool: Pool) -> Result:
        search = self.search
        targets = self.targets
        found = self._solve(search, pool)
        converged = found.residual <= search.tol
        arrays: dict[str, Any] = {
            "q": found.q,
            "residual": found.residual,
            "iterations": found.iterations,
            "converged": converged,
            "target": targets.points,
            "status": np.where(converged, Status.EVENT, Status.HORIZON),
        }
        if search.method == _ANALYTIC:
            arrays["solutions"] = self._both_elbows(targets.flat)
        if not targets.is_batch:
            arrays = {name: values[0] for name, values in arrays.items()}
            others = (
                replace(search, method=name, rest=None) for name in self._labels["solver"][1:]
            )
            attempts = [found, *(self._solve(other, pool) for other in others)]
            arrays |= self._history([attempt.path[0] for attempt in attempts])
        elif self._keeps_history:
            arrays |= self._history(found.path)
        return Result(arrays | self._labels, self._summary(found, arrays))

    def _summary(self, found: Found, arrays: dict[str, Any]) -> dict[str, Any]:
        missed = found.residual > self.search.tol
        most = self.search.max_iterations
        listed = [name for name in ("q", "solutions") if name in arrays and self._keeps_history]
        cut_short = int((missed & (found.iterations >= most)).sum())
        warning = (
            f"Searches that were still going after {most:,} iterations: {cut_short:,}. Their poses "
            "may not be the nearest: raise --max-iterations."
        )
        return {
            "joints": self.starts.system.states,
            **{name: arrays[name] for name in listed},
            "residual": found.residual.max(),
            "iterations": found.iterations.max(),
            "newton_steps": found.newton_steps.max(),
            "converged": not missed.any(),
            "targets": len(missed),
            "reached": (~missed).sum(),
            "warnings": [warning] if cut_short else [],
        }

    def _both_elbows(self, targets: Floats) -> Floats:
        first, second = numbers_in(self.settings["lengths"], "")
        return both_elbows(first, second, targets)

    def _solve(self, search: Search, pool: Pool) -> Found:
        targets = self.targets.flat
        if search.method == _ANALYTIC:
            q = self._both_elbows(targets)[:, 0]
            residual = length(targets - search.arm.measure(q)[0])
            no_steps = np.zeros(len(targets), dtype=np.int64)
            return Found(q, residual, no_steps, no_steps, list(q[:, None]))

        def work(span: range, progress: ProgressCallback) -> Found:
            starts = np.tile(self._start, (len(span), 1))
            return search.solve(starts, targets[span], self._keeps_history, progress)

        return Found.joined(pool.map(work, batches(len(targets), pool), "targets"))

    def _history(self, paths: list[Floats]) -> dict[str, Any]:
        poses = np.full((len(paths), max(map(len, paths)), len(self._start)), np.nan)
        for row, path in zip(poses, paths, strict=True):
            row[: len(path)] = path
        misses = length(self.targets.flat[:, None] - self.search.arm.measure(poses)[0])
        misses[np.isnan(poses[..., 0])] = np.nan
        return {
            "iteration": np.arange(poses.shape[1]),
            "q_history": poses,
            "residual_history": misses,
        }
