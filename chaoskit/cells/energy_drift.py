"""Energy drift: the one error of an integrator that can be seen without a second run."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.scales import Scales, points_near
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.model.switches import switch_in_time
from chaoskit.starts.energy_surface import energy_of
from chaoskit.starts.starts import Values, select
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ONE, ZERO, Expr, as_expr, maximum, minimum, symbol, total, where
from chaoskit.trace.graph import substitute, symbols_in

INITIAL = "@initial energy"
LARGEST_ERROR = "@largest energy error"
_WORK = "@work"
_LAST = "@last energy error"
_REFERENCE = "@reference energy"
_MOST_WORK = "@most work"

_NEAR_ZERO = 0.01  # of the energy scale
_WORTH_A_WARNING = 0.01
_UNKNOWN = as_expr(math.nan)


def watching_energy(system: System, is_absolute: bool = False) -> System:
    """`system`, with the tallies INITIAL and LARGEST_ERROR. The second looks at every step.

    Its `energy` leaves out the work of known forces, so that any change in it is an error. Unless
    `is_absolute`, an error counts for less once those have supplied more than the start had.
    """
    energy = ZERO if system.mechanics.energy is None else system.mechanics.energy
    power = system.mechanics.power
    weight = ONE
    if power is not None:
        if not is_absolute:
            system, weight = _weighing_errors(system)
        energy -= symbol(_WORK)
        system = replace(
            system.with_integrals({_WORK: power}),
            mechanics=replace(system.mechanics, energy=energy),
        )
    initial = where(TIME > 0, symbol(INITIAL), energy)
    error = weight * abs(energy - initial)
    if system.impulses:  # the step that finds one ends just past the jump, with the old speed
        system = system.with_tallies({_LAST: (0.0, error)})
        error = minimum(error, symbol(_LAST))
    largest = maximum(error, symbol(LARGEST_ERROR))
    if _may_exchange_energy(system):  # somewhere that `conserves_energy` has not looked
        rate, bulk = _rate_of_energy(system, energy)
        works = (abs(rate) > 1e-6 * bulk) & (abs(rate) * TIME > 1e-9 * abs(energy))
        largest = where(works, _UNKNOWN, largest)
    return system.with_tallies({INITIAL: (0.0, initial), LARGEST_ERROR: (0.0, largest)})


def _weighing_errors(system: System) -> tuple[System, Expr]:
    """`system` with the tallies for a weight: the start's reference, as a share of the most work.

    A drive may lift a system from next to no energy, beside which any error would look large.
    """
    reference = where(TIME > 0, symbol(_REFERENCE), _reference(system))
    most_work = maximum(symbol(_WORK), symbol(_MOST_WORK))
    tallied = system.with_tallies({_REFERENCE: (0.0, reference), _MOST_WORK: (0.0, most_work)})
    return tallied, reference / maximum(reference, most_work)


def _may_exchange_energy(system: System) -> bool:
    if system.mechanics.energy is None or system.is_tame:
        return False
    return not system.mechanics.velocities or TIME in symbols_in([system.mechanics.energy])


def _rate_of_energy(system: System, energy: Expr) -> list[Expr]:
    """With the sum of its terms' sizes."""
    terms = [partial(energy, symbol(name)) * rate for name, rate in system.rhs.items()]
    terms.append(partial(energy, TIME))
    return [total(terms), total(map(abs, terms))]


def shows_drift(system: System, values: Values) -> bool:
    """Whether the energy, less the work of known forces, ought to stay as it is."""
    if system.mechanics.power is not None:
        return not _energy_can_jump(system)
    return conserves_energy(system, values)


def _energy_can_jump(system: System) -> bool:
    """Whether an impact or a switch in time may change it, which no rate would show."""
    return bool(system.strikes) or switch_in_time([energy_of(system)])


def require_drift(system: System, values: Values) -> None:
    """Raise unless a change in the energy would be the integrator's error."""
    energy_of(system)
    if not shows_drift(system, values):
        raise InputError(
            f"The energy of {system.name} is not conserved, so its change is no drift. "
            "simulate stores it."
        )


def conserves_energy(system: System, values: Values) -> bool:
    """Whether the energy's rate is only rounding, near some of these starts and at any time."""
    if system.mechanics.energy is None or _energy_can_jump(system):
        return False
    count = len(values[system.states[0]])
    some = select(values, np.linspace(0, count - 1, 16 if count else 0).astype(int))
    size = len(some[system.states[0]])
    if system.mechanics.power is not None:
        return all(_has_no_forces(system, select(some, member)) for member in range(size))
    spans = np.ones(len(system.states))
    duration = 9.0
    if not system.is_tame:
        scales = Scales.of(system, some)
        spans = scales.spans
        duration = np.nan_to_num(100 * scales.step, nan=duration)
    points = points_near(system, some, spans, size)
    points["t"] = duration * np.random.default_rng(1).random(size)
    rate, bulk = BatchFunction(_rate_of_energy(system, system.mechanics.energy))(points)
    return not (np.abs(rate) > 1e-9 * bulk).any()


def _has_no_forces(system: System, member: Values) -> bool:
    """Whether its parameters turn the power off everywhere. A force may act far from any start."""
    assert system.mechanics.power is not None
    parameters = {symbol(name): float(member[name]) for name in system.parameters if name in member}
    return substitute([system.mechanics.power], parameters)[0] is ZERO


def _scale(system: System) -> Expr:
    """For want of a scale, how much the energy changes as each state changes by its own size."""
    energy = energy_of(system)
    changes = (
        partial(energy, symbol(s)) * (1 if s in system.angles else symbol(s)) for s in system.states
    )
    scale = (
        total(map(abs, changes))
        if system.mechanics.energy_scale is None
        else abs(system.mechanics.energy_scale)
    )
    return where(scale > 0, scale, 1)


def _reference(system: System) -> Expr:
    """What drift is relative to: |E|, or if that is near 0 a scale."""
    size = abs(energy_of(system))
    scale = _scale(system)
    return where(size < _NEAR_ZERO * scale, scale, size)


def _energy_and(quantity: Expr, system: System, values: Values) -> Floats:
    """The energy of each start, and its value of `quantity`."""
    return BatchFunction([energy_of(system), quantity, *system.state_symbols])(values)[:2]


def drift_reference(system: System, values: Values) -> tuple[Floats, Floats]:
    """Each start's energy, and what its drift is relative to."""
    initial, reference = _energy_and(_reference(system), system, values)
    return initial, reference


def has_drifted(system: System, values: Values, errors: Floats) -> NDArray[np.bool_]:
    """Whether each member is at so different an energy that its motion may differ in kind."""
    if not shows_drift(system, values):
        return np.zeros(len(errors), dtype=bool)
    sizes = np.abs(_energy_and(_scale(system), system, values)).max(axis=0)
    return np.asarray(errors > _WORTH_A_WARNING * sizes)


def remedy_for(integrator: Integrator) -> str:
    """What to tell a user whose run with this integrator is not accurate enough."""
    return "Lower --tol" if integrator.tol else "Lower --dt, or use --integrator dop853"


def report_drift(
    system: System, values: Values, errors: Floats, integrator: Integrator
) -> tuple[float, list[str]]:
    """The largest relative drift, given each member's largest error, and a warning if it is big."""
    if not shows_drift(system, values):
        return math.nan, []
    drifts = errors / drift_reference(system, values)[1]
    largest = float(np.fmax.reduce(drifts, initial=math.nan))
    if not largest > _WORTH_A_WARNING:
        return largest, []
    finding = f"The energy drifted by {100 * largest:.3g}%, so this is not the true motion."
    return largest, [f"{finding} {remedy_for(integrator)}."]
