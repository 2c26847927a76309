"""The return map of any flow to its guards, with its exact Jacobian, on batches."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.sizes import Measure, with_travel
from chaoskit.cells.impacts import MOST, by_strike, counting
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, symbol, wrap_angles

INSTANT = 1e-4  # of the first step

_DEAF_UNTIL, _DEADLINE = "@deaf until", "@deadline"
_PATIENCE = 30  # times as long as the guess took


def on_circle(system: System, change: Floats) -> Floats:
    """A change of state, less the whole turns of its angles."""
    return wrap_angles(change, np.isin(system.states, system.angles))


class ReturnMap:
    """From a start to just after each of its next strikes. A walker's steps have lengths too."""

    def __init__(self, system: System, integration: Integration, measure: Measure) -> None:
        self.system, self.integrator = system, integration.integrator
        self._measure = measure
        size, units = len(system.states), measure.units
        displaced = tangent(
            _deaf_at_first(system), np.eye(size).tolist(), at_events=True, scales=units.tolist()
        )
        measured, self._travel = with_travel(displaced, system.states)
        foothold = system.walking.foothold if system.walking else ZERO
        counted, lasts = counting(measured, [*system.state_symbols, TIME, foothold], most=1)
        too_late = Event(Schedule(symbol(_DEADLINE)), limit=1)
        self._solver = integration.solver(counted, [too_late, *lasts])
        self._names = [[tangent_name(name, k) for k in range(size)] for name in system.states]

    def __call__(
        self,
        parameters: Mapping[str, Any],
        guesses: Gaits,
        deaf: float = INSTANT,
        integrator: Integrator | None = None,
    ) -> tuple[Gaits, NDArray[np.uint8]]:
        """The steps from each guess's start, and how they ended.

        Nothing strikes for the share `deaf` of the guess's first step, so that it makes no
        difference which side of a section the start is on.
        """
        system, integrator = self.system, integrator or self.integrator
        count, period = guesses.times.shape
        deadlines = _PATIENCE * guesses.times.sum(axis=1)
        values = {
            **parameters,
            **dict(zip(system.states, guesses.start.T, strict=True)),
            MOST: period,
            _DEAF_UNTIL: deaf * guesses.times[:, 0],
            _DEADLINE: deadlines,
        }
        strikes = Samples.empty([*system.states, "@time", "@foothold"], count, period)
        horizon = 2 * np.nanmax(deadlines, initial=0)
        ends = self._solver.using(integrator).solve(
            values, horizon, lambda records: strikes.keep(by_strike(records))
        )
        status = np.where(ends.counts[0] > 0, Status.HORIZON, ends.status).astype(np.uint8)

        start = guesses.start.copy()
        points = np.moveaxis(strikes.table[: len(system.states)], 0, -1)
        points[:, -1] = start + on_circle(system, points[:, -1] - start)
        scaled = np.moveaxis(np.array([[ends[name] for name in row] for row in self._names]), -1, 0)
        travel = np.abs([ends[name] for name in self._travel]).T
        jumps = np.abs(on_circle(system, points - start[:, None])).max(axis=1)
        lengths = np.diff(strikes["@foothold"], prepend=0)
        gaits = Gaits(
            start,
            points,
            times=np.diff(strikes["@time"], prepend=0),
            lengths=lengths if system.walking else np.full_like(lengths, np.nan),
            jacobian=scaled * self._measure.units[:, None] / self._measure.units,
            sizes=self._measure.sizes(start, travel, jumps),
        )
        return gaits.only(status == Status.EVENT), status


def _deaf_at_first(system: System) -> System:
    listening, strikes = symbol(_DEAF_UNTIL) < TIME, system.strikes
    events = (
        replace(event, enabled=event.enabled & listening) if event in strikes else event
        for event in system.events
    )
    return replace(system, events=tuple(events))
