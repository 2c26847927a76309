"""Samples a periodic orbit, to draw it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.rescaling import TIME_UNIT, power_of_two, rescaled, rescaled_start
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.solver import Floats
from chaoskit.model import Event, Schedule, System
from chaoskit.trace.expr import symbol

SAMPLES = 200  # of each step


def sample_cycle(
    system: System, integration: Integration, parameters: Mapping[str, float], gait: Gaits
) -> dict[str, Floats]:
    """Each step is followed from its own start, to just short of its strike."""
    times, firsts = gait.times[0], np.roll(gait.points[0], 1, axis=0)
    every = times * (1 - 1e-9) / (SAMPLES - 1)
    units = np.broadcast_to(gait.units, firsts.shape)
    time_unit = 1.0 if integration.integrator.dt else power_of_two(times)
    # A start a rounding before its guard must not strike again.
    strikes = system.strikes
    free = replace(system, events=tuple(e for e in system.events if e not in strikes))
    sampler = Event(Schedule(0, symbol("@every")), record=(*system.state_symbols,), limit=SAMPLES)
    values = {**parameters, **rescaled_start(system, firsts, units), TIME_UNIT: time_unit}
    samples = Samples.empty(system.states, len(times), SAMPLES)
    integration.solver(rescaled(free), [sampler]).solve(
        values | {"@every": every / time_unit}, (times / time_unit).max(), samples.keep
    )
    clock = (np.cumsum(times) - times)[:, None] + np.outer(every, np.arange(SAMPLES))
    states = zip(system.states, gait.units[0], strict=True)
    return {"time": clock.ravel(), **{name: unit * samples[name].ravel() for name, unit in states}}
