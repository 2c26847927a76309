"""Samples a periodic orbit, to draw it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chaoskit.analyses.walkers.gaits import Gaits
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
    # A start a rounding before its guard must not strike again.
    strikes = system.strikes
    free = replace(system, events=tuple(e for e in system.events if e not in strikes))
    sampler = Event(Schedule(0, symbol("@every")), record=(*system.state_symbols,), limit=SAMPLES)
    values = {**parameters, **dict(zip(system.states, firsts.T, strict=True)), "@every": every}
    samples = Samples.empty(system.states, len(times), SAMPLES)
    integration.solver(free, [sampler]).solve(values, times.max(), samples.keep)
    clock = (np.cumsum(times) - times)[:, None] + np.outer(every, np.arange(SAMPLES))
    return {"time": clock.ravel(), **{name: samples[name].ravel() for name in system.states}}
