"""How long a run must be for its growth to be a long-time average, in the system's own time."""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.analyses.lyapunov.long_run import still_if_linear
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import FOR_EVER
from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, System
from chaoskit.options.defaults import DEFAULT_METHOD, DEFAULT_TOL
from chaoskit.starts.starts import Starts, select
from chaoskit.status import Status
from chaoskit.trace.expr import Expr, maximum, minimum, symbol, where

_PILOT = Integrator(DEFAULT_METHOD, tol=DEFAULT_TOL, max_steps=8000)
_STEPS, _MOST_STEPS = 32_000, 500_000
_OSCILLATIONS = 200  # of the slowest state, which in a burster take far more steps
_SLOWEST = 4  # times the median. One slow cell must not make all the others dear
_LEAST_SHARE = 16  # but none gets less than one part in so many of the steps that it needs


@dataclass(frozen=True)
class Horizons:
    """The lengths of run that suit some starts of a system."""

    usual: float
    """What gives an exponent to about 1% of the system's rate of stretching."""
    least: float
    """The shortest run that can pass for an average."""

    @classmethod
    def of(cls, starts: Starts, device: Device) -> "Horizons":
        """From a pilot run of a few starts. Its tangent vector sets a pace even at rest."""
        system = starts.system
        if system.is_discrete:
            return cls(10_000.0, 100.0)
        values = starts.some(16)
        vector = generic_basis(system)[:1].tolist()
        qr = TangentQR(system, vector, Integration(_PILOT, FOR_EVER))
        pilot = still_if_linear(qr.system, system).with_tallies(_swing_counters(system))
        solver = device(pilot, qr.events, _PILOT)
        ends = solver.solve(select(values, starts.existing(values)), FOR_EVER)
        lasted = ends.status == Status.STEP_BUDGET
        if not lasted.any():  # they all fall, escape, or have nothing to pace them
            return cls(1000.0, 100.0)
        step = _slow(ends.time[lasted] / ends.steps[lasted])
        periods = np.zeros(len(lasted))
        for name in system.states:
            swings, time = ends[f"@swings of {name}"], ends[f"@last swing of {name}"]
            periods = np.maximum(periods, np.where(swings > 2, 2 * time / (swings + 1e-9), 0))
        usual = np.clip(_OSCILLATIONS * _slow(periods[lasted]), _STEPS * step, _MOST_STEPS * step)
        return cls(rounded(usual), usual / 64)


def rounded(time: float) -> float:
    """To two digits, so that a default reads well and does not depend on the last bits."""
    return float(f"{time:.1e}")


def _slow(times: Floats) -> float:
    """A time that suits the slow cells, and serves even the slowest."""
    return float(np.clip(_SLOWEST * np.median(times), times.max() / _LEAST_SHARE, times.max()))


def _swing_counters(system: System) -> dict[str, tuple[float, Expr]]:
    """Tallies of how often, and when last, each state has crossed the middle half of its range."""
    tallies = {}
    for x in system.state_symbols:
        least, most, side, swings, last = (
            symbol(f"@{word} of {x.value}")
            for word in ("least", "most", "side", "swings", "last swing")
        )
        margin = (most - least) / 4
        now = where(x > most - margin, 1, where(x < least + margin, -1, side))
        tallies[least.value] = math.inf, minimum(x, least)
        tallies[most.value] = -math.inf, maximum(x, most)
        tallies[side.value] = 0.0, now
        tallies[swings.value] = 0.0, swings + (now * side < 0)
        tallies[last.value] = 0.0, where(now * side < 0, TIME, last)
    return tallies
