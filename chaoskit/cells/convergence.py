"""How far a map can be trusted: a sample of its cells, solved again far more tightly."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.integration import (
    DEFAULT_METHOD,
    DEFAULT_TOL,
    Integration,
    method_for,
    step_budget,
)
from chaoskit.engine.integrator import JOSTLING, Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.engine.solver import Floats
from chaoskit.kernels.precision import DOUBLE_DOUBLE, FLOAT64, Precision
from chaoskit.numerals import ITERATIONS, Clock, percent, spell
from chaoskit.status import Status

ENOUGH = 0.99
_MOSTLY = 0.8
_FEWEST_STEPS, _OUT_OF_STEP = 997, 0.47  # uneven, so that the two runs share no times
TOLERANCES_TO_TRY = {
    FLOAT64: (DEFAULT_TOL, 1e-11, 1e-13, 1e-14),
    DOUBLE_DOUBLE: (1e-13, 1e-20, 1e-28, 1e-29),
}
_ALL_ROUNDING = {FLOAT64: 1e-16, DOUBLE_DOUBLE: 1e-31}
MORE_DIGITS = f"--precision {DOUBLE_DOUBLE.name} reaches about twice as far."


def full_precision(integrator: Integrator) -> Precision:
    """That of the runs which check it."""
    return FLOAT64 if integrator.precision.is_rough else integrator.precision


def adaptive(integration: Integration, tol: float) -> Integrator:
    """The default method at `tol`, with steps enough for whatever `integration` could solve."""
    own, precision = integration.integrator, full_precision(integration.integrator)
    if own.iterates:
        return replace(own, precision=precision)
    steps = max((own.max_steps or 0) + own.spare_steps, step_budget(integration.end))
    method = method_for(tol, precision)
    return Integrator(method, tol=tol, max_steps=20 * steps, precision=precision, max_dt=own.max_dt)


def reference_tolerance(integrator: Integrator) -> float:
    """Ten thousand times tighter than the run, until rounding is all the error that is left."""
    tol = float(f"{min(integrator.tol or 1, DEFAULT_TOL) / 1e4:.3g}")
    return max(tol, _ALL_ROUNDING[full_precision(integrator)])


def tighter(integration: Integration, of: Integrator | None = None) -> Integrator:
    """What checks a run. Its steps are bounded too, lest it step over the same things."""
    if (own := of or integration.integrator).iterates:
        return replace(JOSTLING, precision=full_precision(own))
    longest = own.max_dt and own.max_dt * _OUT_OF_STEP
    if not integration.is_tame:
        longest = min(longest or math.inf, integration.end / _FEWEST_STEPS)
    return replace(adaptive(integration, reference_tolerance(own)), max_dt=longest, is_a_check=True)


def time_window(horizon: float) -> float:
    """How near the truth an event's time must be: 1 ms, if the time is in seconds."""
    return min(max(1e-3, 1e-6 * horizon), 1e-3 * horizon)


def same_times(ours: Floats, truth: Floats, horizon: float) -> NDArray[np.bool_]:
    return np.isclose(ours, truth, rtol=0, atol=time_window(horizon))


class _HasEnded(Protocol):
    @property
    def status(self) -> NDArray[np.uint8]: ...


Solved = TypeVar("Solved", bound=_HasEnded)


def solve_tighter(
    integration: Integration, steps: int, solve: Callable[[Integrator], Solved]
) -> tuple[Integrator, Solved]:
    """With `tighter`, or less tightly if that takes far more than the run's own `steps`.

    Below the rounding of a system's own equations, steps shrink without end.
    """
    reference, own = tighter(integration), integration.integrator.tol
    if own is None:
        return reference, solve(reference)
    tol = reference_tolerance(integration.integrator)
    reference = replace(reference, max_steps=16 * steps + 10_000)
    solution = solve(reference)
    for looser in (float(f"{tol * factor:.3g}") for factor in (10, 100)):
        if looser <= own / 9 and (solution.status == Status.STEP_BUDGET).any():
            solution = solve(reference := replace(reference, tol=looser))
    return reference, solution


@dataclass(frozen=True)
class Check:
    """A sample of cells, and what it means for two answers for them to agree."""

    integration: Integration
    solve: Callable[[Integrator], Floats]
    agree: Callable[[Floats, Floats, Integrator], NDArray[np.bool_]]
    """Given an integrator's answers, the reference's, and that integrator."""
    predictable_until: Callable[[Floats, Floats, NDArray[np.bool_]], float] | None = None
    """Given both answers and where they agree, the longest horizon at which enough would."""
    horizon: str | None = None
    """The option that sets it, if that is not --t-max."""
    solve_with_care: Callable[[Integrator], Floats] | None = None
    """For the tighter runs, if they differ in more than their integrator."""
    more_digits: str | None = None
    """What to say of a horizon that is past float64, if the command can go further."""

    def run(
        self, answers: Floats, unanswered: int, known: float | None = None
    ) -> tuple[float, list[str]]:
        """The share that agrees, and a warning if it is too low. Failed cells count against it.

        `known` is that share for the whole map, where every cell has been checked.
        """
        if not len(answers):
            return known or (0.0 if unanswered else 1.0), []
        solve = functools.cache(self.solve_with_care or self.solve)
        used = self.integration.integrator
        agreed = self.agree(answers, solve(tighter(self.integration)), used)
        fraction = float(agreed.sum() / (len(answers) + unanswered)) if known is None else known
        # Failures have a warning of their own.
        if (agreed.mean() if unanswered else fraction) >= ENOUGH:
            return fraction, []

        check = (ITERATIONS if used.iterates else Clock()).check
        finding = (
            f"The result does not agree with {check}."
            if len(answers) == 1
            else f"Only {percent(fraction)} of the cells checked agree with {check}."
        )
        return fraction, [f"{finding} {self._advise(answers, agreed.mean(), solve)}"]

    def _at_the_limit(self, precision: Precision, detail: str = "", remedy: str = "") -> str:
        horizon = self.horizon or f"--t-max {spell(self.integration.t_max)}"
        limit = f"{horizon} is past what {precision.name} can predict here{detail}."
        limit = f"{remedy} But {limit}" if remedy else limit[0].upper() + limit[1:]
        return f"{limit} {self.more_digits}" if self.more_digits and precision is FLOAT64 else limit

    def _advise(self, answers: Floats, before: float, solve: Callable[[Integrator], Floats]) -> str:
        """Name a remedy only after seeing it work on these same cells."""
        used = self.integration.integrator
        if used.iterates:
            return self._at_the_limit(used.precision)
        tolerances = TOLERANCES_TO_TRY[full_precision(used)]
        reference = solve(tighter(self.integration))
        agreed, remedy = self.agree(answers, reference, used), ""
        if np.isnan(reference.reshape(len(answers), -1)[:, 0]).mean() > 1 - ENOUGH:
            adaptive_with = f"--integrator {DEFAULT_METHOD} with " if used.dt else ""
            return f"The tighter run failed on these starts: try {adaptive_with}more --max-steps."
        better = adaptive(self.integration, used.tol or DEFAULT_TOL)
        for tol in (tol for tol in tolerances if tol < (used.tol or math.inf)):
            better = adaptive(self.integration, tol)
            answers, reference = self.solve(better), solve(tighter(self.integration, better))
            agreed = self.agree(answers, reference, better)
            gain = "it does" if len(answers) == 1 else f"{percent(agreed.mean())} do"
            remedy = (
                _name_the_remedy(used, tol, before, gain) if agreed.mean() > before + 0.005 else ""
            )
            if agreed.mean() >= ENOUGH:
                return _name_the_remedy(used, tol, before, gain)

        bounded = replace(better, max_dt=tighter(self.integration).max_dt)
        if bounded.max_dt and self.agree(self.solve(bounded), reference, bounded).mean() >= ENOUGH:
            return f"Its steps pass over something: give --max-dt {bounded.max_dt:.2g}."
        detail = ""
        if self.predictable_until and (time := self.predictable_until(answers, reference, agreed)):
            detail = f": even --tol {spell(tolerances[-1])} holds only to about {time:.3g} s"
        return self._at_the_limit(full_precision(used), detail, remedy)


def _name_the_remedy(used: Integrator, tol: float, before: float, gain: str) -> str:
    option = f"--tol {spell(tol)}"
    if used.precision.is_rough:
        method = f"--integrator {DEFAULT_METHOD} " if used.dt else ""
        return f"With {method}{option} --precision float64, {gain}."
    method = method_for(tol, used.precision)
    if used.dt is None:
        is_other = METHODS[method].needs_pairs and not used.method.needs_pairs
        return f"With {f'--integrator {method} ' if is_other else ''}{option}, {gain}."
    how_large = "far too large" if before < _MOSTLY else "too large"
    option = "" if tol == DEFAULT_TOL else f" {option}"
    return (
        f"The step --dt {spell(used.dt)} is {how_large}. "
        f"With --integrator {method}{option} in its place, {gain}."
    )
