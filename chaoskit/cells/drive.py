"""The period with which a flow's equations repeat, as a formula in its parameters.

Time can only be periodic through a wave: a sine, cosine or tangent, or the `floor` or `round` that
a square wave or a sawtooth is made with. So the candidates are the multiples of half of each
wave's period. They are tried, shortest first, on the equations at many states and times.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.cells.scales import Scales, points_near
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, System
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ZERO, Expr
from chaoskit.trace.graph import substitute, symbols_in, walk

_CYCLES = {"sin": math.tau, "cos": math.tau, "tan": math.pi, "floor": 1, "round": 1}
"""For each kind of wave, how far its argument moves in one period."""
_MOST_HARMONICS = 64
_POINTS = 4096
_ROUNDING = 1e-7  # of a formula's greatest value, or of a wave's period


@dataclass(frozen=True)
class Drive:
    """How a system's equations depend on the time, for some values of its parameters."""

    is_on: bool
    """Whether they change with the time. With an amplitude of 0 they do not."""
    period: Expr | None
    """The least time after which they repeat for all those values, or None if there is none.

    A drive that is off has the period of its waves.
    """

    @classmethod
    def of(
        cls, system: System, values: Values, device: Device, scales: Scales | None = None
    ) -> "Drive":
        """The drive near these starts. Without `scales`, a short pilot on `device` finds them."""
        if system.is_discrete or not holds_time(_formulas(system)):
            return cls(False, None)
        trial = _Trial(system, values, scales or Scales.of(system, values, device=device))
        is_on = not trial.is_steady()
        repeats_after = trial.equations_repeat_after if is_on else trial.waves_repeat_after
        for formula, periods in trial.candidates():
            if repeats_after(periods):
                return cls(is_on, formula)
        return cls(is_on, None)

    def period_at(self, parameters: Mapping[str, Any]) -> float:
        """The period as a number, for one value of each parameter."""
        assert self.period is not None
        return float(BatchFunction([self.period])(parameters).item())


def holds_time(formulas: list[Expr]) -> bool:
    """Whether the time appears in any of these."""
    return TIME in symbols_in(formulas)


def is_kicked(system: System) -> bool:
    """Whether the time is in the guard of an impact, which may then come as a period ends."""
    return holds_time(_guards(system))


def frequencies(system: System, values: Mapping[str, Any]) -> Floats:
    """The frequency of each wave in a driven flow's equations, in cycles for a unit of time."""
    return np.nan_to_num(_frequency_function(system)({**system.defaults, **values})[:-1])


class _Trial:
    """The equations at many points near some starts, each at a time of its own."""

    def __init__(self, system: System, values: Values, scales: Scales) -> None:
        self._waves = _wave_periods(system)
        self._equations = _equation_function(system)
        self._points = points_near(system, values, scales.spans, _POINTS)
        with np.errstate(divide="ignore"):
            self._periods = 1 / frequencies(system, self._points)  # [wave, point]

        step = np.nan_to_num(scales.step, nan=1.0)
        longest = self._periods.max(axis=0, where=np.isfinite(self._periods), initial=step)
        self._times = longest * 10 ** np.random.default_rng(0).uniform(-1, 3, _POINTS)
        self._now = self._at(self._times)
        greatest = np.fmax.reduce(np.abs(self._now), axis=1, keepdims=True)
        self._tolerance = np.nan_to_num(_ROUNDING * greatest)

    def candidates(self) -> list[tuple[Expr, Floats]]:
        """Possible periods, shortest first: each as a formula, and its value at each point."""
        candidates = [
            (halves / 2 * formula, halves / 2 * periods)
            for formula, periods in zip(self._waves, self._periods, strict=True)
            if np.isfinite(periods).any()
            for halves in range(1, 2 * _MOST_HARMONICS + 1)
        ]
        return sorted(candidates, key=lambda candidate: candidate[1].min())

    def is_steady(self) -> bool:
        """Whether the equations are at all times as they are at the start."""
        return self._are_the_same_at(np.zeros(_POINTS))

    def equations_repeat_after(self, periods: Floats) -> bool:
        """Where a frequency of 0 makes the period infinite, they must be steady."""
        return self._are_the_same_at(np.where(np.isfinite(periods), self._times + periods, 0))

    def waves_repeat_after(self, periods: Floats) -> bool:
        """Whether every wave goes through whole cycles in that time."""
        with np.errstate(invalid="ignore"):
            cycles = periods / self._periods
            return not (np.abs(cycles - np.rint(cycles)) > _ROUNDING).any()

    def _are_the_same_at(self, times: Floats) -> bool:
        then = self._at(times)
        return bool(np.isclose(then, self._now, rtol=0, atol=self._tolerance, equal_nan=True).all())

    def _at(self, times: Floats) -> Floats:
        return self._equations(self._points | {"t": times})


def _guards(system: System) -> list[Expr]:
    """The guard of each impact. Its sign does not matter if it acts both ways."""
    triggers = [event.trigger for event in system.strikes]
    return [
        abs(trigger.guard) if trigger.direction == "both" else trigger.guard
        for trigger in triggers
        if isinstance(trigger, Crossing)
    ]


@functools.lru_cache(maxsize=8)
def _formulas(system: System) -> list[Expr]:
    """All that shapes the motion: the right-hand side, and where and how impacts act."""
    formulas = [*system.rhs.values(), *_guards(system)]
    for event in system.strikes:
        formulas.append(event.enabled)
        formulas += [value for name, value in event.reset.items() if name in system.rhs]
    return system.at_the_start(formulas)


@functools.lru_cache(maxsize=8)
def _wave_periods(system: System) -> list[Expr]:
    """The period of each wave in time whose frequency depends on the parameters alone."""
    periods = []
    for wave in walk(_formulas(system)):
        if wave.op not in _CYCLES or not holds_time([wave]):
            continue
        (rate,) = substitute([partial(wave.args[0], TIME)], {TIME: 0})
        if rate is not ZERO and set(system.state_symbols).isdisjoint(symbols_in([rate])):
            periods.append(_CYCLES[wave.op] / abs(rate))
    return list(dict.fromkeys(periods))


@functools.lru_cache(maxsize=8)
def _equation_function(system: System) -> BatchFunction:
    return BatchFunction(_formulas(system))


@functools.lru_cache(maxsize=8)
def _frequency_function(system: System) -> BatchFunction:
    """Its last row is a spare, which gives the others a value for every point."""
    rates = [1 / period for period in _wave_periods(system)]
    return BatchFunction([*rates, system.state_symbols[0]])
