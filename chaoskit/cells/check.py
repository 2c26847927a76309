"""How far a map can be trusted: a sample of its cells, solved again far more tightly."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.cell import Answers
from chaoskit.cells.convergence import (
    ENOUGH,
    TOLERANCES_TO_TRY,
    adaptive,
    full_precision,
    tighter,
)
from chaoskit.cells.integration import Integration
from chaoskit.cells.verified_map import Agreement
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.kernels.precision import FLOAT64
from chaoskit.numerals import ITERATIONS, Clock, percent, spell
from chaoskit.options.defaults import DEFAULT_TOL

Mask = NDArray[np.bool_]

REFINE = "--refine solves those cells again with more digits, up to double-double."
_OUT_OF_REACH = "No precision reaches that far, so only the statistics of many cells hold."
_UNSETTLED = (
    "Their averages differ by more than chance: they have not settled, or the last digits decide "
    "where they do. A longer --transient and --t-max will tell which."
)
_MOSTLY = 0.8


@dataclass(frozen=True)
class Check:
    """Some cells of a map, which can be solved again with any integrator."""

    integration: Integration
    solve: Callable[[Integrator], Answers]
    horizon: str
    """The option that sets it, with its value."""
    more_digits_help: Callable[[Mask], bool]
    """Given the cells that float64 cannot predict, whether double-double could."""
    end_times: str | None = None
    """Which compared number, if any, says when a trajectory ended."""
    is_average: bool = False
    """Whether the results are long-time averages, which more digits would not improve."""
    unsettled: str = _UNSETTLED
    """Why such averages differ."""
    careful_tol: float = DEFAULT_TOL
    """The tolerance at which they no longer differ by the integrator's error."""

    def agreement(self, integrator: Integrator) -> Mask:
        """Which cells of that run agree with a much tighter one."""
        return self._solve(integrator).agree(self._solve(tighter(self.integration, integrator)))

    def warning(self, found: Agreement, cells: int) -> str:
        """Says how many of a map's integrated `cells` are wrong, and gives a remedy."""
        wrong = found.wrong
        fraction = found.fraction
        is_exact = found.checked == cells
        check = (ITERATIONS if self._used.iterates else Clock()).check
        if cells == 1:
            return f"The result does not agree with {check}. {self._advice()}"
        only = "Only " if fraction < ENOUGH else ""
        count = f"{wrong:,}" if is_exact else f"about {float(f'{wrong:.2g}'):,.0f}"
        return (
            f"{only}{percent(fraction)} of the cells checked agree with {check}, so {count} of the "
            f"{cells:,} {'is' if wrong == 1 else 'are'} likely to be wrong. {self._advice()}"
        )

    @property
    def _used(self) -> Integrator:
        return self.integration.integrator

    @functools.cached_property
    def _solve(self) -> Callable[[Integrator], Answers]:
        return functools.cache(self.solve)

    def _advice(self) -> str:
        """Names a tolerance or a step only after seeing it work on these same cells."""
        used = self._used
        agreed = self.agreement(self._used)
        before = agreed.mean()
        is_careful = used.iterates or (used.tol or 1) <= self.careful_tol
        if self.is_average and is_careful:  # then another tolerance could only agree by luck
            return self.unsettled
        if agreed.all():  # the cells that are wrong are not in the sample
            return REFINE
        if used.iterates:
            return self._at_the_limit(used, "")
        if (~self._solve(tighter(self.integration)).is_answered).mean() > 1 - ENOUGH:
            name = adaptive(self.integration, DEFAULT_TOL).name
            method = f"--integrator {name} with " if used.dt else ""
            return f"The tighter run failed on these starts: try {method}more --max-steps."

        goal = ENOUGH if before < ENOUGH else 1
        better = used
        remedy = ""
        for tol in TOLERANCES_TO_TRY[full_precision(used)]:
            if tol < (used.tol or math.inf):
                better = adaptive(self.integration, tol)
                if used.tol and used.precision is FLOAT64:  # the advice names no other method
                    better = replace(better, name=used.name)
                agreed = self.agreement(better)
                gain = "it does" if len(agreed) == 1 else f"{percent(agreed.mean())} do"
                if agreed.mean() >= goal:
                    return _name_the_remedy(self.integration, tol, before, gain)
                has_helped = agreed.mean() > before + 0.005
                remedy = _name_the_remedy(self.integration, tol, before, gain) if has_helped else ""
                if self.is_average:
                    return f"{remedy} {self.unsettled}".strip()

        bounded = replace(better, max_dt=tighter(self.integration).max_dt)
        reference = self._solve(tighter(self.integration, better))
        if bounded.max_dt and self._solve(bounded).agree(reference).mean() >= goal:
            return f"Its steps pass over something: give --max-dt {bounded.max_dt:.2g}."
        return self._at_the_limit(better, remedy)

    def _at_the_limit(self, best: Integrator, remedy: str) -> str:
        """`best` is the tightest run that was tried, and `remedy` names it if it helped."""
        precision = full_precision(best)
        agreed = self.agreement(best)
        limit = f"{self.horizon} is past what {precision.name} can predict here"
        if best.tol and (time := self._predictable_until(best, agreed)):
            limit += f": even --tol {spell(best.tol)} holds only to about {time:.3g} s"
        limit = f"{remedy} But {limit}." if remedy else f"{limit[0].upper()}{limit[1:]}."
        if precision is not FLOAT64:
            return limit
        return f"{limit} {REFINE if self.more_digits_help(~agreed) else _OUT_OF_REACH}"

    def _predictable_until(self, best: Integrator, agreed: Mask) -> float:
        """The longest horizon at which enough of the cells would agree, or 0 if none is known."""
        if not self.end_times or agreed.mean() >= ENOUGH:
            return 0.0
        runs = self._solve(best), self._solve(tighter(self.integration, best))
        ends = np.sort(np.fmin(*(run.values[self.end_times] for run in runs))[~agreed])
        time = float(ends[min(int((1 - ENOUGH) * len(agreed)), len(ends) - 1)])
        return time if time < self.integration.end else 0.0


def _name_the_remedy(integration: Integration, tol: float, before: float, gain: str) -> str:
    used = integration.integrator
    method = adaptive(integration, tol).name
    option = f"--tol {spell(tol)}"
    if used.precision.is_rough:
        option = f"--integrator {method} {option}" if used.dt else option
        return f"With {option} --precision float64, {gain}."
    if used.dt is None:
        is_other = METHODS[method].needs_pairs and not used.method.needs_pairs
        return f"With {f'--integrator {method} ' if is_other else ''}{option}, {gain}."
    how_large = "far too large" if before < _MOSTLY else "too large"
    option = "" if tol == DEFAULT_TOL else f" {option}"
    return (
        f"The step --dt {spell(used.dt)} is {how_large}. "
        f"With --integrator {method}{option} in its place, {gain}."
    )
