"""Inverse kinematics: the pose that reaches a target, and the way that each method takes to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import Analysis, Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.trajectories import batches
from chaoskit.analyses.ik.convergence_map import ConvergenceMap
from chaoskit.analyses.ik.goals import (
    Reacher,
    Targets,
    check_limits,
    choose_reacher,
    choose_targets,
)
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError, one_of, refuse_with, refuse_without
from chaoskit.mechanics.ik.arm import Floats
from chaoskit.mechanics.ik.search import Found, Search
from chaoskit.mechanics.ik.steps import DAMPED, STEPS, length
from chaoskit.mechanics.ik.two_links import both_elbows
from chaoskit.numerals import Number, numbers_in, positive, spell_list, whole
from chaoskit.starts.axes import AxisLike
from chaoskit.starts.choice import Assignments, GridLike, choose_starts
from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import Status, status_variable
from chaoskit.systems import SystemLike

_ANALYTIC = "analytic"
_DAMPING, _ITERATIONS, _MOST_ITERATIONS = 0.1, 1000, 100_000
_MOST_WITH_HISTORY = 1000


def plan(
    *,
    lengths: str | Sequence[Number] | None = None,
    system: SystemLike | None = None,
    link: str | Sequence[str] | None = None,
    target: Any = None,
    method: str = "dls",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    grid: GridLike | None = None,
    damping: Number | None = None,
    rest: str | Sequence[Number] | None = None,
    max_step: Number | None = None,
    tol: Number | None = None,
    max_iterations: Number | None = None,
) -> Analysis:
    """Find the joint values `q` that bring a planar arm's tip, or a robot's `link`, to `target`.

    `target` is a point, or one for each of several links, or a batch of such along a first axis.
    The search begins at zero, or where `set` says. Out of reach, `q` is the nearest pose, and
    `converged` is False. With `grid`, `x` or `y`, map the `solution` that each start leads to.

    >>> chaoskit.ik(lengths=[1, 0.7], target=[1.1, 0.6])
    >>> chaoskit.ik(system="arm.urdf", link="hand", target=points)
    """
    reacher = choose_reacher(system, lengths, link)
    arm, targets = reacher.arm, choose_targets(reacher.arm, target)
    method = one_of([*STEPS, _ANALYTIC], method, "method")
    as_map = any(option is not None for option in (x, y, grid))
    starts = choose_starts(reacher.system, set, x, y, grid, as_map=as_map)
    swept = {axis.name: axis.centres for axis in starts.axes}
    check_limits(arm, reacher.system.states, {**starts.fixed, **swept}, "The start")

    options: dict[str, Any] = {
        "tol": float(f"{1e-12 * arm.size:.0e}") if tol is None else positive(tol, "--tol")
    }
    settings = {**reacher.settings, "target": targets.setting, "method": method}
    if method == _ANALYTIC:
        if lengths is None or len(arm.turns) != 2:
            raise InputError("--method analytic is for two links, given as --lengths A,B.")
        why = "--method analytic, which does not search"
        refuse_with(why, set=set or None, x=x, y=y, grid=grid, damping=damping, rest=rest)
        refuse_with(why, max_step=max_step, max_iterations=max_iterations)
    else:
        settings |= {key: value for key, value in starts.settings.items() if key != "system"}
        options |= _choose_iteration(reacher, method, damping, rest, max_step, max_iterations)
    search = Search(arm, method, **{"damping": _DAMPING, "max_iterations": _ITERATIONS, **options})
    options |= {"rest": spell_list(options["rest"])} if "rest" in options else {}
    run = Run("ik", settings | options)
    if not as_map:
        return Reaching(run, starts, search, targets)
    if targets.is_batch:
        raise InputError("A map is of one target: give --target once for each link.")
    return ConvergenceMap(run, starts, search, targets.flat[0])


def _choose_iteration(
    reacher: Reacher,
    method: str,
    damping: Number | None,
    rest: Any,
    max_step: Number | None,
    max_iterations: Number | None,
) -> dict[str, Any]:
    most = _ITERATIONS if max_iterations is None else whole(max_iterations, "--max-iterations")
    if most > _MOST_ITERATIONS:
        raise InputError(f"--max-iterations can be at most {_MOST_ITERATIONS:,}.")
    options: dict[str, Any] = {"max_iterations": most}
    if method in DAMPED:
        options["damping"] = _DAMPING if damping is None else positive(damping, "--damping")
    else:
        refuse_without(f"--method {' or '.join(DAMPED)}", damping=damping)
    if method != "pinv":
        refuse_without("--method pinv", rest=rest)
    elif rest is not None:
        names, pose = reacher.system.states, numbers_in(rest, "--rest")
        if len(pose) != len(names):
            raise InputError(f"--rest takes one value for each of: {', '.join(names)}.")
        check_limits(reacher.arm, names, dict(zip(names, pose, strict=True)), "--rest")
        options["rest"] = np.array(pose)
    return options | ({} if max_step is None else {"max_step": positive(max_step, "--max-step")})


class Reaching(SeriesAnalysis):
    def __init__(self, run: Run, starts: Starts, search: Search, targets: Targets) -> None:
        self.run, self.starts, self.search, self.targets = run, starts, search, targets
        self._start = np.array([starts.fixed[name] for name in starts.system.states])
        self._keeps_history = len(targets.points) <= _MOST_WITH_HISTORY

    @property
    def size_label(self) -> str:
        return str(len(self.targets.points))

    @property
    def nbytes(self) -> float:
        poses = 2 + self._keeps_history * self.search.max_iterations
        return 8 * len(self.targets.points) * (len(self._start) + 4) * poses

    def compute(self, pool: Pool) -> Result:
        search, targets, arm = self.search, self.targets, self.search.arm
        found = self._solve(search, pool)
        converged = found.residual <= search.tol
        lead = ("member",) if targets.is_batch else ()
        units = " or ".join(sorted(set(self.starts.system.units.values()), reverse=True))
        each: dict[str, tuple[Variable, Any]] = {
            "q": (Variable(("joint",), "joint value", units), found.q),
            "residual": (Variable((), "distance left", "m"), found.residual),
            "iterations": (Variable((), "iterations", dtype="int64"), found.iterations),
            "converged": (Variable((), "whether it is there", dtype="bool"), converged),
            "target": (Variable(("link", "axis"), "target", "m"), targets.points),
            "status": (
                status_variable((), EVENT="reached", HORIZON="not_reached"),
                np.where(converged, Status.EVENT, Status.HORIZON),
            ),
        }
        if search.method == _ANALYTIC:
            elbows = Variable(("elbow", "joint"), "joint value", units)
            each["solutions"] = elbows, self._both_elbows(targets.flat)
        arrays = {
            name: (replace(v, dims=(*lead, *v.dims)), values if lead else values[0])
            for name, (v, values) in each.items()
        }
        labels = {"joint": self.starts.system.states, "link": arm.links, "axis": list(arm.space)}
        labels |= {"elbow": ["positive", "negative"]} if "solutions" in arrays else {}
        if not lead:
            others = (replace(search, method=name, rest=None) for name in STEPS)
            paths = {s.method: self._solve(s, pool) for s in others if s.method != search.method}
            paths = {search.method: found, **paths}
            labels["solver"] = list(paths)  # as a dimension, "method" would clash in `sel`
            arrays |= self._history("solver", [one.path[0] for one in paths.values()], units)
        elif self._keeps_history:
            arrays |= self._history("member", found.path, units)
        for name, texts in labels.items():
            arrays[name] = Variable((name,), name, dtype="str"), list(texts)
        return Result(arrays, self._summary(found, arrays))

    def _summary(self, found: Found, arrays: dict[str, tuple[Variable, Any]]) -> dict[str, Any]:
        missed, most = found.residual > self.search.tol, self.search.max_iterations
        listed = [name for name in ("q", "solutions") if name in arrays and self._keeps_history]
        cut_short = int((missed & (found.iterations >= most)).sum())
        warning = (
            f"Searches that were still going after {most:,} iterations: {cut_short:,}. Their poses "
            "may not be the nearest: raise --max-iterations."
        )
        return {
            "joints": self.starts.system.states,
            **{name: arrays[name][1] for name in listed},
            "residual": found.residual.max(),
            "iterations": found.iterations.max(),
            "newton_steps": found.newton_steps.max(),
            "converged": not missed.any(),
            "targets": len(missed),
            "reached": (~missed).sum(),
            "warnings": [warning] if cut_short else [],
        }

    def _both_elbows(self, targets: Floats) -> Floats:
        first, second = numbers_in(self.run.settings["lengths"], "")
        return both_elbows(first, second, targets)

    def _solve(self, search: Search, pool: Pool) -> Found:
        targets, parts = self.targets.flat, dict[int, Found]()
        if search.method == _ANALYTIC:
            q, none = self._both_elbows(targets)[:, 0], np.zeros(len(targets), dtype=np.int64)
            return Found(
                q, length(targets - search.arm.measure(q)[0]), none, none, list(q[:, None])
            )

        def work(span: range, progress: ProgressCallback) -> dict[int, Found]:
            starts = np.tile(self._start, (len(span), 1))
            return {span.start: search.solve(starts, targets[span], self._keeps_history, progress)}

        pool.run(work, batches(len(targets), pool), parts.update, "targets")
        return Found.joined([parts[first] for first in sorted(parts)])

    def _history(
        self, dim: str, paths: list[Floats], units: str
    ) -> dict[str, tuple[Variable, Any]]:
        poses = np.full((len(paths), max(map(len, paths)), len(self._start)), np.nan)
        for row, path in zip(poses, paths, strict=True):
            row[: len(path)] = path
        misses = length(self.targets.flat[:, None] - self.search.arm.measure(poses)[0])
        misses[np.isnan(poses[..., 0])] = np.nan
        count = Variable(("iteration",), "iteration", dtype="int64"), np.arange(poses.shape[1])
        return {
            "iteration": count,
            "q_history": (Variable((dim, "iteration", "joint"), "joint value", units), poses),
            "residual_history": (Variable((dim, "iteration"), "distance left", "m"), misses),
        }
