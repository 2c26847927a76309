"""What a search for attractors or orbits must know first: a system's units, bounds and clock."""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.cells.drive import Drive, holds_time, is_kicked
from chaoskit.cells.scales import ESCAPE_FACTOR, Scales, rounded
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.options.defaults import PERIODS_TO_SETTLE, STEPS_TO_SETTLE
from chaoskit.starts.starts import Values

_STEPS_IN_AN_OSCILLATION = 16
_ITERATIONS_TO_SETTLE = STEPS_TO_SETTLE / 4
_BETWEEN_KICKS = 0.382  # of a period


@dataclass(frozen=True)
class Regime:
    """A system at one value of each parameter, as its long-term scales and its drive show it."""

    parameters: dict[str, float]
    scale: Floats
    """For each state, the unit of distance."""
    bound: Floats
    """For each state, the size past which it has escaped."""
    is_driven: bool
    """Whether a clock paces it: a periodic drive, or the iterations of a discrete map."""
    base_period: float
    """That clock's period, or else about the time of one oscillation."""
    patience: float
    """How long it is usual to wait for a motion to settle."""
    phase: float = 0.0
    """When in each period a driven flow is looked at. It is 0, unless a kick could come then."""

    @classmethod
    def of(cls, system: System, values: Values, device: Device) -> "Regime":
        """From some starts that share their parameters. Any drive must be periodic."""
        parameters = {name: float(np.ravel(values[name])[0]) for name in system.parameters}
        scales = Scales.long_term(system, values, device)
        is_unbounded = np.isin(system.states, system.angles) | (scales.sizes == 0)
        bound = np.where(is_unbounded, math.inf, ESCAPE_FACTOR * scales.sizes)

        if system.is_discrete:
            if holds_time(list(system.rhs.values())):
                raise InputError(
                    f"{system.name} holds the time: make the phase of its drive a state."
                )
            return cls(parameters, scales.spans, bound, True, 1.0, _ITERATIONS_TO_SETTLE)

        step = 1.0 if math.isnan(scales.step) else scales.step
        drive = Drive.of(system, values, device, scales)
        if not drive.is_on:
            oscillation = _STEPS_IN_AN_OSCILLATION * step
            patience = rounded(STEPS_TO_SETTLE * step)
            return cls(parameters, scales.spans, bound, False, oscillation, patience)

        if drive.period is None:
            raise InputError(
                f"The equations of {system.name} hold the time, and never repeat, so no orbit or "
                "attractor stays in one place. Write the phase of each drive as a state, and list "
                "it under angles."
            )
        period = drive.period_at(parameters)
        patience = rounded(max(STEPS_TO_SETTLE * step, PERIODS_TO_SETTLE * period))
        phase = _BETWEEN_KICKS * period if is_kicked(system) else 0.0
        return cls(parameters, scales.spans, bound, True, period, patience, phase)

    def whole_periods(self, time: float) -> float:
        """`time`, rounded up to a whole number of base periods."""
        return self.base_period * math.ceil(time / self.base_period)
