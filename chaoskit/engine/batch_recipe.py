"""Does what a recipe says for many starts at once, on whichever device its solvers use."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.engine.recipe import Ending, Formulas, OnArrays
from chaoskit.engine.solver import Floats, ProgressCallback, Records, Solution, Solver, members_in
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.double_double import low_name, low_part
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.trace.expr import FALSE, Expr, Scalar, as_expr, symbol
from chaoskit.trace.graph import symbols_in

Known = dict[str, Any]
"""The value of each symbol so far: a number, or an array with one for each start."""

_HORIZON, _SKIP = "@horizon", "@skip"
_NEARLY_DONE = 0.999


class _Table:
    """Evaluates named formulas. A bare symbol or a number needs no kernel."""

    def __init__(self, formulas: Formulas, precision: Precision, keeps_low_parts: bool) -> None:
        exprs = {name: as_expr(formula) for name, formula in formulas.items()}
        self._copied = {name: x.value for name, x in exprs.items() if x.op == "symbol"}
        self._numbers = {name: x.value for name, x in exprs.items() if x.op == "constant"}
        self._computed = {name: x for name, x in exprs.items() if x.args}
        if keeps_low_parts:
            self._copied |= {low_name(new): low_name(old) for new, old in self._copied.items()}
        if keeps_low_parts and precision.is_paired:
            self._computed |= {low_name(name): low_part(x) for name, x in self._computed.items()}
        self._precision = precision
        self.needs = {x.value for x in symbols_in(exprs.values())}

    def __call__(self, known: Known) -> Known:
        found = {new: known[old] for new, old in self._copied.items() if old in known}
        if self._computed:
            found |= zip(self._computed, self._function(known), strict=True)
        return found | self._numbers

    @functools.cached_property
    def _function(self) -> BatchFunction:
        return BatchFunction(list(self._computed.values()), self._precision)


@dataclass(frozen=True, eq=False)
class _Trajectory:
    """One recorded call of `solve`. The symbols of its ending begin with `prefix`."""

    prefix: str
    solver: Solver
    inputs: _Table
    since: float

    def run(self, known: Known, size: int, needs: set[str], progress: ProgressCallback) -> Known:
        """The parts of its ending that are among `needs`."""
        values = self.inputs(known)
        horizons = values.pop(_HORIZON)
        is_left = np.broadcast_to(values.pop(_SKIP) == 0, size)
        names = [name for name in needs if name.startswith(self.prefix)]
        ends: Known = {}
        while is_left.any():  # one call of the solver has one horizon
            horizon = float(np.broadcast_to(horizons, size)[is_left.argmax()])
            members = np.flatnonzero(is_left & (horizons == horizon))
            if len(members) == size:
                return self._solve(values, size, horizon, names, progress)
            chosen = {name: x[members] if np.ndim(x) else x for name, x in values.items()}
            for name, end in self._solve(chosen, len(members), horizon, names, progress).items():
                ends.setdefault(name, np.zeros(size))[members] = end
            is_left = is_left & (horizons != horizon)
        return dict.fromkeys(names, 0.0) | ends

    def _solve(
        self, values: Known, size: int, horizon: float, names: list[str], progress: ProgressCallback
    ) -> Known:
        greatest = np.full((len(self.solver.traced.program.events), size), -math.inf)

        def keep(records: Records) -> None:
            np.maximum.at(greatest[records.event], records.member, records.values[:, 0])

        solution = self.solver.solve(values, horizon, keep, progress, self.since)
        ends = {self.prefix + name: x for name, x in _parts(solution, greatest).items()}
        lows = {low_name(self.prefix + name): low_name(name) for name in (*solution.names, "t")}
        found = {name: ends[name] for name in names}
        if solution.low_parts:
            found |= {new: solution.low_parts[old] for new, old in lows.items()}
        return found


@dataclass(frozen=True, eq=False)
class _Computation:
    """One recorded call of `compute`."""

    prefix: str
    function: OnArrays
    inputs: _Table

    def run(self, known: Known, size: int, _: set[str], progress: ProgressCallback) -> Known:
        values = {name: np.broadcast_to(x, size) for name, x in self.inputs(known).items()}
        return {self.prefix + name: x for name, x in self.function(values, progress).items()}


def _parts(solution: Solution, greatest: Floats) -> Known:
    parts: Known = dict(zip(solution.names, solution.state, strict=True))
    parts |= {"t": solution.time, "@status": solution.status, "@last event": solution.last_event}
    parts |= {f"@count {event}": row for event, row in enumerate(solution.counts)}
    return parts | {f"@greatest {event}": row for event, row in enumerate(greatest)}


class BatchRecipe:
    """A `Recipe` whose starts are arrays. Its formulas are worked out in `precision`."""

    def __init__(
        self, given: Iterable[str], precision: Precision = FLOAT64, compares: bool = True
    ) -> None:
        self.given = {name: symbol(name) for name in given}
        self.compares = compares
        self._precision = precision
        self._trajectories: list[_Trajectory | _Computation] = []

    def solve(
        self,
        solver: Solver,
        values: Formulas,
        t_max: Scalar,
        since: float = 0.0,
        unless: Expr = FALSE,
    ) -> Ending:
        prefix = f"@run {len(self._trajectories)}: "
        inputs = {**values, _HORIZON: t_max, _SKIP: unless}
        table = _Table(inputs, self._precision, keeps_low_parts=True)
        self._trajectories.append(_Trajectory(prefix, solver, table, since))
        events = range(len(solver.traced.program.events))
        return Ending(
            symbol(f"{prefix}@status"),
            symbol(f"{prefix}t"),
            {name: symbol(prefix + name) for name in solver.names},
            symbol(f"{prefix}@last event"),
            [symbol(f"{prefix}@count {event}") for event in events],
            [symbol(f"{prefix}@greatest {event}") for event in events],
        )

    def compute(self, function: OnArrays, values: Formulas, names: Sequence[str]) -> list[Expr]:
        prefix = f"@run {len(self._trajectories)}: "
        table = _Table(values, self._precision, keeps_low_parts=True)
        self._trajectories.append(_Computation(prefix, function, table))
        return [symbol(prefix + name) for name in names]

    def giving(self, outputs: Formulas) -> "CompiledRecipe":
        """The function from starts to these outputs."""
        return CompiledRecipe(self._trajectories, _Table(outputs, self._precision, False))


class CompiledRecipe:
    """A recipe with its outputs chosen, which can be called on arrays of starts."""

    def __init__(self, trajectories: list[_Trajectory | _Computation], outputs: _Table) -> None:
        self._trajectories = trajectories
        self._outputs = outputs
        self._needs = outputs.needs.union(*(each.inputs.needs for each in trajectories))

    def __call__(
        self, values: Mapping[str, Any], progress: ProgressCallback | None = None
    ) -> dict[str, np.ndarray]:
        """Each output, for each of the starts in `values`."""
        size = members_in(values)
        known = dict(values)
        report = progress or (lambda _: None)
        longest = self._longest()
        done = 0.0
        for trajectory in self._trajectories:
            share = _NEARLY_DONE / len(longest) if trajectory in longest else 0.0
            callback = functools.partial(_report_part, report, done, share)
            known |= trajectory.run(known, size, self._needs, callback)
            done += share
        return {name: np.broadcast_to(x, size) for name, x in self._outputs(known).items()}

    def _longest(self) -> Sequence[_Trajectory | _Computation]:
        """What is nearly all of the work: a computation, or the first run and its later legs."""
        runs = [x for x in self._trajectories if isinstance(x, _Trajectory)]
        legs = [x for x in runs if x is runs[0] or x.since > runs[0].since]
        return [x for x in self._trajectories if isinstance(x, _Computation)][:1] or legs


def _report_part(report: ProgressCallback, before: float, share: float, done: float) -> None:
    """A part with no `share` makes no headway, but still lets the work be stopped."""
    report(before + share * done)
