"""The much tighter runs that check a result."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.integration import Integration, method_for, step_budget
from chaoskit.engine.integrator import PERTURBING, Integrator
from chaoskit.kernels.precision import DOUBLE_DOUBLE, FLOAT64, Precision
from chaoskit.options.defaults import DEFAULT_METHOD, DEFAULT_TOL
from chaoskit.status import Status

ENOUGH = 0.99
_FEWEST_STEPS, _OUT_OF_STEP = 997, 0.47  # uneven, so that the two runs share no times
TOLERANCES_TO_TRY = {
    FLOAT64: (DEFAULT_TOL, 1e-11, 1e-13, 1e-14),
    DOUBLE_DOUBLE: (1e-13, 1e-20, 1e-28, 1e-29),
}
_ALL_ROUNDING = {FLOAT64: 1e-16, DOUBLE_DOUBLE: 1e-31}


def full_precision(integrator: Integrator) -> Precision:
    """That of the runs which check it."""
    return FLOAT64 if integrator.precision.is_rough else integrator.precision


def adaptive(integration: Integration, tol: float) -> Integrator:
    """The default method at `tol`, with steps enough for whatever `integration` could solve."""
    used = integration.integrator
    precision = full_precision(integration.integrator)
    if used.iterates:
        return replace(used, precision=precision)
    steps = max(used.max_steps or 0, step_budget(integration.end))
    method = method_for(tol, precision, integration.may_be_stiff and used.name != DEFAULT_METHOD)
    return Integrator(
        method, tol=tol, max_steps=20 * steps, precision=precision, max_dt=used.max_dt
    )


def reference_tolerance(integrator: Integrator) -> float:
    """Ten thousand times tighter than the run, until rounding is all the error that is left."""
    tol = float(f"{min(integrator.tol or 1, DEFAULT_TOL) / 1e4:.3g}")
    return max(tol, _ALL_ROUNDING[full_precision(integrator)])


def tighter(integration: Integration, of: Integrator | None = None) -> Integrator:
    """What checks a run. Its steps are bounded too, lest it step over the same things."""
    if (used := of or integration.integrator).iterates:
        return replace(PERTURBING, precision=full_precision(used))
    longest = used.max_dt and used.max_dt * _OUT_OF_STEP
    if not integration.is_tame:
        longest = min(longest or math.inf, integration.end / _FEWEST_STEPS)
    return replace(
        adaptive(integration, reference_tolerance(used)), max_dt=longest, is_a_check=True
    )


def time_window(horizon: float) -> float:
    """How near the truth an event's time must be: 1 ms, if the time is in seconds."""
    return min(max(1e-3, 1e-6 * horizon), 1e-3 * horizon)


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
    reference = tighter(integration)
    used_tol = integration.integrator.tol
    if used_tol is None:
        return reference, solve(reference)
    tol = reference_tolerance(integration.integrator)
    reference = replace(reference, max_steps=16 * steps + 10_000)
    solution = solve(reference)
    for looser in (float(f"{tol * factor:.3g}") for factor in (10, 100)):
        if looser <= used_tol / 9 and (solution.status == Status.STEP_BUDGET).any():
            solution = solve(reference := replace(reference, tol=looser))
    return reference, solution
