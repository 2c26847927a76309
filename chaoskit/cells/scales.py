"""A system's own units of state and time, from a short pilot run."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.engine.devices import CPU, Device
from chaoskit.engine.integrator import ITERATING, Integrator
from chaoskit.engine.solver import Floats, Solution, Solver
from chaoskit.model import TIME, System
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import maximum, minimum, symbol, where

_PILOT = Integrator("dop853", tol=1e-9)
_STEPS = 500
FOR_EVER = 1e30
_MEMBERS = 16
_ALIKE = 1000  # states within this factor of each other are measured in the units given


@dataclass(frozen=True)
class Scales:
    """Each is the median over the starts."""

    sizes: Floats
    """Each state's greatest size, or failing that the others'."""
    spans: Floats
    """How far each state ranges, or failing that its size."""
    step: float
    """The time of an adaptive step. NaN if nothing moves."""

    @classmethod
    def of(
        cls, system: System, values: Values, horizon: float = FOR_EVER, device: Device = CPU
    ) -> "Scales":
        ends, least, most = pilot_run(system, values, horizon, device)
        sizes = np.array([typical(row) for row in np.maximum(-least, most)])
        sizes[np.isnan(sizes)] = typical(sizes, otherwise=1.0)
        spans = np.array(list(map(typical, most - least, sizes)))
        for i in map(system.states.index, system.angles):  # they wind, and are in radians
            sizes[i], spans[i] = min(sizes[i], math.pi), min(spans[i], math.tau)
        is_paced = (ends.status != Status.HORIZON) | (horizon < FOR_EVER)
        return cls(sizes, spans, typical((ends.time / np.maximum(ends.steps, 1))[is_paced]))

    @property
    def weights(self) -> list[float]:
        """Units in which the states are alike. As powers of two, they round nothing."""
        if self.spans.max() <= _ALIKE * self.spans.min():
            return [1.0] * len(self.spans)
        return [2.0 ** round(math.log2(span / self.spans.max())) for span in self.spans]


_ENDS = {"least": minimum, "most": maximum}


def pilot_run(
    system: System, values: Values, horizon: float, device: Device, steps: int = _STEPS
) -> tuple[Solution, Floats, Floats]:
    """Of a few of these starts: how each ended, and its least and its greatest states."""
    existing = np.flatnonzero(np.isfinite([values[s] for s in system.states]).all(axis=0))
    chosen = existing[:: max(1, len(existing) // _MEMBERS)]
    if system.is_discrete:
        ends = _pilot(system, device).solve(select(values, chosen), min(math.ceil(horizon), steps))
        ends.status[(ends.status == Status.HORIZON) & (steps < horizon)] = Status.STEP_BUDGET
    else:
        solver = _pilot(system, device).using(replace(_PILOT, max_steps=steps))
        ends = solver.solve(select(values, chosen), horizon)
    least, most = (np.array([ends[f"@{end} {s}"] for s in system.states]) for end in _ENDS)
    return ends, least, most


@functools.lru_cache(maxsize=8)
def _pilot(system: System, device: Device) -> Solver:
    tallies = {
        f"@{end} {x.value}": (0.0, where(TIME > 0, extreme(x, symbol(f"@{end} {x.value}")), x))
        for x in system.state_symbols
        for end, extreme in _ENDS.items()
    }
    return device(system.with_tallies(tallies), [], ITERATING if system.is_discrete else _PILOT)


def typical(values: Floats, otherwise: float = math.nan) -> float:
    usable = values[(values > 0) & (values < math.inf)]
    return float(np.median(usable)) if len(usable) else otherwise
