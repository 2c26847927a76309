"""Reads --precision, and refuses what float32 cannot hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.integration import Integration
from chaoskit.errors import InputError, one_of
from chaoskit.kernels.precision import FLOAT32, PRECISIONS
from chaoskit.numerals import spell
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Starts

_USUAL_TOL, _TIGHTEST_TOL = 1e-6, 1e-7
_MOST_STEPS, _LONGEST = 2**22, 1e4  # the clock and the count of steps are float32 too
_SMALLEST, _LARGEST = 1e-12, 1e12  # whose cubes it holds


def in_precision(
    integration: Integration, precision: str | None, starts: Starts, has_tol: bool
) -> Integration:
    if one_of(list(PRECISIONS), precision or "float64", "precision") != FLOAT32.name:
        return integration
    integrator = replace(integration.integrator, precision=FLOAT32.name)
    if integrator.method.symplectic or starts.system.events:
        what = "systems with events" if starts.system.events else integrator.name
        raise InputError(f"--precision float32 is too coarse for {what}.")
    if integrator.tol:
        if has_tol and integrator.tol < _TIGHTEST_TOL:
            raise InputError(f"In float32, --tol can be no less than {spell(_TIGHTEST_TOL)}.")
        tol = integrator.tol if has_tol else _USUAL_TOL
        integrator = replace(
            integrator, tol=tol, max_steps=min(integrator.max_steps or 0, _MOST_STEPS)
        )
    if integrator.ticks(integration.end) > (_MOST_STEPS if integrator.dt else _LONGEST):
        raise InputError("That is more time than a clock in float32 can count: lower --t-max.")
    _check_range(starts)
    for index, axis in enumerate(starts.axes):
        if not _is_resolved(starts, index):
            raise InputError(
                f"float32 cannot resolve {axis.size:,} cells in the range {axis}: use --precision "
                "float64, a wider range or a coarser --grid."
            )
    return replace(integration, integrator=integrator)


def _check_range(starts: Starts) -> None:
    given: dict[str, Any] = {**starts.fixed, **starts.coordinates()[1]}
    for name in given.keys() & {*starts.system.defaults, ENERGY}:
        too_small = name in starts.system.positive and np.min(given[name]) < _SMALLEST
        if too_small or np.abs(given[name]).max() > _LARGEST:
            raise InputError(f"{name} is out of the range that float32 can work in.")


def _is_resolved(starts: Starts, index: int) -> bool:
    """Whether neighbours on an axis differ. The engine sees no energy, only the solved state."""
    axis = starts.axes[index]
    if axis.name != ENERGY:
        return bool(np.diff(axis.centres.astype(np.float32)).all())
    line = [np.arange(n) if i == index else n // 2 for i, n in enumerate(starts.shape)]
    solved = starts.values(np.ravel_multi_index(line, starts.shape))[str(starts.solved)]
    return bool(np.diff(solved.astype(np.float32)).all())
