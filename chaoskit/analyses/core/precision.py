"""Reads --precision, and refuses what a rough one cannot hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.integration import Integration
from chaoskit.errors import InputError
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.numerals import spell
from chaoskit.options.declaration import Given
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Starts


def in_precision(integration: Integration, given: Given, starts: Starts) -> Integration:
    precision: Precision = given.precision or FLOAT64
    integrator = replace(integration.integrator, precision=precision)
    if precision.is_rough and (integrator.method.symplectic or starts.system.events):
        what = "systems with events" if starts.system.events else integrator.name
        raise InputError(f"--precision {precision.name} is too coarse for {what}.")
    if integrator.tol and integrator.max_steps:
        tol = given.tol or precision.usual_tol or integrator.tol
        if tol < precision.tightest_tol:
            least = spell(precision.tightest_tol)
            raise InputError(f"In {precision.name}, --tol can be no less than {least}.")
        steps = int(min(integrator.max_steps, precision.most_steps))
        integrator = replace(integrator, tol=tol, max_steps=steps)
    most_ticks = precision.most_steps if integrator.dt else precision.longest_time
    if integrator.ticks(integration.end) > most_ticks:
        raise InputError(
            f"That is more time than a clock in {precision.name} can count: lower --t-max."
        )
    if precision.is_rough:
        _check_range(starts, precision)
        _check_axes(starts, precision)
    return replace(integration, integrator=integrator)


def _check_range(starts: Starts, precision: Precision) -> None:
    values: dict[str, Any] = {**starts.fixed, **starts.coordinates()[1]}
    largest = precision.largest_value
    for name in values.keys() & {*starts.system.defaults, ENERGY}:
        too_small = name in starts.system.positive and np.min(values[name]) < 1 / largest
        if too_small or np.abs(values[name]).max() > largest:
            raise InputError(f"{name} is out of the range that {precision.name} can work in.")


def _check_axes(starts: Starts, precision: Precision) -> None:
    """Neighbours on an axis must differ. The engine sees no energy, only the solved state."""
    for index, axis in enumerate(starts.axes):
        seen = axis.centres
        if axis.name == ENERGY:
            line = [np.arange(n) if i == index else n // 2 for i, n in enumerate(starts.shape)]
            seen = starts.values(np.ravel_multi_index(line, starts.shape))[str(starts.solved)]
        if not np.diff(seen.astype(precision.name)).all():
            raise InputError(
                f"{precision.name} cannot resolve {axis.size:,} cells in the range {axis}: use "
                "--precision float64, a wider range or a coarser --grid."
            )
