"""Energy drift: the one error of an integrator that can be seen without a second run."""

import math

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.results.starts import Values
from chaoskit.results.surface import energy_of
from chaoskit.system import TIME, System
from chaoskit.trace.expr import maximum, symbol, where

INITIAL, LARGEST_ERROR = "@initial energy", "@largest energy error"

_NEAR_ZERO = 0.01  # of the energy scale
_WORTH_A_WARNING = 0.01


def watching_energy(system: System) -> System:
    """`system`, with the tallies INITIAL and LARGEST_ERROR. The second looks at every step."""
    energy = energy_of(system)
    initial = where(TIME > 0, symbol(INITIAL), energy)
    largest = maximum(abs(energy - initial), symbol(LARGEST_ERROR))
    return system.with_tallies({INITIAL: (0.0, initial), LARGEST_ERROR: (0.0, largest)})


def _energy_and_scale(system: System, values: Values) -> Floats:
    scale = energy_of(system) if system.energy_scale is None else system.energy_scale
    return BatchFunction([energy_of(system), abs(scale)])(values)


def drift_reference(system: System, values: Values) -> tuple[Floats, Floats]:
    """Each start's energy, and what drift is relative to: |E0|, or if that is near 0 a scale."""
    initial, scale = _energy_and_scale(system, values)
    return initial, np.where(np.abs(initial) < _NEAR_ZERO * scale, scale, np.abs(initial))


def has_drifted(system: System, values: Values, errors: Floats) -> NDArray[np.bool_]:
    """Whether each member is at so different an energy that its motion may differ in kind."""
    return np.asarray(
        errors > _WORTH_A_WARNING * np.abs(_energy_and_scale(system, values)).max(axis=0)
    )


def mend_for(integrator: Integrator) -> str:
    return "Lower --tol" if integrator.tol else "Lower --dt, or use --integrator dop853"


def report_drift(
    system: System, values: Values, errors: Floats, integrator: Integrator
) -> tuple[float, list[str]]:
    """The largest relative drift, given each member's largest error, and a warning if it is big."""
    drifts = errors / drift_reference(system, values)[1]
    largest = float(np.fmax.reduce(drifts, initial=math.nan))
    if not largest > _WORTH_A_WARNING:
        return largest, []
    finding = f"The energy drifted by {100 * largest:.3g}%, so this is not the true motion."
    return largest, [f"{finding} {mend_for(integrator)}."]
