"""How long a run must be for its growth to be a long-time average, in the system's own time."""

from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.analyses.lyapunov.long_run import still_if_linear
from chaoskit.cells.integration import Integration
from chaoskit.cells.pilot import FOR_EVER, MEMBERS, Pilot, range_symbols, range_tallies
from chaoskit.cells.scales import rounded
from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Solution
from chaoskit.model import TIME, System
from chaoskit.options.defaults import DEFAULT_TOL, SWITCHING_METHOD
from chaoskit.starts.starts import Starts, select
from chaoskit.status import Status
from chaoskit.trace.expr import Expr, symbol, where

_PILOT = Integrator(SWITCHING_METHOD, tol=DEFAULT_TOL, max_steps=8000)
_STEPS = 32_000
_MOST_STEPS = 500_000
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
        values = starts.some(MEMBERS)
        vector = generic_basis(system)[:1].tolist()
        qr = TangentQR(system, vector, Integration(_PILOT, FOR_EVER))
        tallies = range_tallies(system) | _swing_tallies(system)
        solver = device(still_if_linear(qr.system, system).with_tallies(tallies), qr.events, _PILOT)
        ends = solver.solve(select(values, starts.existing(values)), FOR_EVER)
        lasted = ends.status == Status.STEP_BUDGET
        if not lasted.any():  # they all fall, escape, or have nothing to pace them
            return cls(1000.0, 100.0)
        # Steps grow without bound while an angle turns steadily, so each radian counts as one.
        radians = Pilot.of(system, ends).spans[np.isin(system.states, system.angles)]
        steps = np.maximum.reduce([ends.steps, *radians])
        step = _slow(ends.time[lasted] / steps[lasted])
        period = _slow(_longest_periods(system, ends)[lasted])
        usual = np.clip(_OSCILLATIONS * period, _STEPS * step, _MOST_STEPS * step)
        return cls(rounded(usual), usual / 64)


def _slow(times: Floats) -> float:
    """A time that suits the slow cells, and serves even the slowest."""
    return float(np.clip(_SLOWEST * np.median(times), times.max() / _LEAST_SHARE, times.max()))


def _longest_periods(system: System, ends: Solution) -> Floats:
    """For each member, the mean period of its slowest state that oscillates, or 0 if none does."""
    periods = np.zeros(len(ends.status))
    for name in system.states:
        swings = ends[f"@swings of {name}"]
        period = 2 * ends[f"@last swing of {name}"] / np.maximum(swings, 1)
        periods = np.maximum(periods, np.where(swings > 2, period, 0))
    return periods


def _swing_tallies(system: System) -> dict[str, tuple[float, Expr]]:
    """Tallies of how often, and when last, each state has crossed the middle half of its range."""
    tallies = {}
    for name in system.states:
        x = symbol(name)
        least, most = range_symbols(name)
        side = symbol(f"@side of {name}")
        swings = symbol(f"@swings of {name}")
        last_swing = symbol(f"@last swing of {name}")
        margin = (most - least) / 4
        new_side = where(x > most - margin, 1, where(x < least + margin, -1, side))
        has_swung = new_side * side < 0
        tallies[side.value] = 0.0, new_side
        tallies[swings.value] = 0.0, swings + has_swung
        tallies[last_swing.value] = 0.0, where(has_swung, TIME, last_swing)
    return tallies
