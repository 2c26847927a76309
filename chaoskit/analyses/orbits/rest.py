"""Finds a system's regime where no motion shows it: at rest, or in an angle that only turns."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chaoskit.cells.regime import Regime
from chaoskit.cells.scales import typical
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import symbols_in

_BESIDE = 0.05  # of each state
_STILL = 1e-4  # of the speed there
_TIMES = np.geomspace(1e-9, 1e9, 19)  # some fall within a drive's period, whatever that is
_SWEEPS = 20


def regime_from(
    system: System, parameters: Mapping[str, float], starts: Floats, device: Device
) -> Regime:
    """The regime from these [state, member], whether they move or not."""
    regime = _moving_or_at_rest(system, parameters, starts, device)
    if regime.is_driven:
        return regime
    turn = _quickest_turn(system, parameters, starts)
    return replace(regime, base_period=min(regime.base_period, turn))


def _quickest_turn(system: System, parameters: Mapping[str, float], starts: Floats) -> float:
    """The time for a turn of an angle that no rate depends on, or infinity if there is none.

    One step of the integrator can span any number of such turns, so the steps do not show it.
    """
    felt = symbols_in(system.rhs.values())
    rates = [system.rhs[name] for name in system.angles if symbol(name) not in felt]
    if not rates:
        return math.inf
    values = {**parameters, **dict(zip(system.states, starts, strict=True)), "t": 0.0}
    fastest = typical(np.abs(BatchFunction(rates)(values)).max(axis=0, keepdims=True))
    return math.tau / fastest if fastest > 0 else math.inf


def _moving_or_at_rest(
    system: System, parameters: Mapping[str, float], starts: Floats, device: Device
) -> Regime:
    def named(states: Floats) -> dict[str, Floats | float]:
        return {**parameters, **dict(zip(system.states, states, strict=True))}

    def greatest(formulas: list[Expr], states: Floats) -> Floats:
        function = BatchFunction([*formulas, *system.state_symbols])
        table = function(named(states) | {"t": _TIMES[:, None]})[: len(formulas)]
        return np.asarray(np.fmax.reduce(np.abs(table).reshape(len(formulas), -1), axis=1))

    rates = list(system.rhs.values())
    beside = starts * (1 + _BESIDE * np.linspace(1, 0.5, len(starts))[:, None])
    if (
        system.is_discrete
        or not (greatest(rates, starts) <= _STILL * greatest(rates, beside)).all()
    ):
        return Regime.of(system, named(starts), device)
    regime = Regime.of(system, named(beside), device)
    if starts.any():
        return regime
    slopes = [partial(rate, x) for rate in rates for x in system.state_symbols]
    return replace(regime, scale=_balancing(greatest(slopes, starts).reshape(len(rates), -1)))


def _balancing(couplings: Floats) -> Floats:
    """Units of at most 1, in which each state drives the others as much as they drive it.

    This is Osborne's method, on the sizes of a Jacobian's entries.
    """
    units = np.ones(len(couplings))
    couplings = np.nan_to_num(couplings, posinf=0) * (1 - np.eye(len(units)))
    for state in _SWEEPS * list(range(len(units))):
        driven, driving = couplings[state] @ units, couplings[:, state] @ (1 / units)
        if driven and driving:
            units[state] = np.sqrt(driven / driving)
    return np.asarray(units / units.max())
