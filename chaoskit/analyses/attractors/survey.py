"""What a search must know of a system first: its drive, its own units, and if it can attract."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.attractors.options import PERIODS_TO_WAIT, STEPS_TO_WAIT
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.scales import FOR_EVER, pilot_run, typical
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, System
from chaoskit.model.switches import located
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol, total
from chaoskit.trace.graph import symbols_in, walk

_PILOTS = 16
_PILOT_STEPS = 20, 200, 4000, 16_000
_PATIENT_STEPS = 64_000, 256_000, 1_024_000
_STEPS_IN_A_BEAT = 16  # about one oscillation
_ESCAPED = 1000  # times the greatest size that a bounded motion reached
_MOST_HARMONICS = 64
_BETWEEN_KICKS = 0.382  # of a period
_CYCLES = {"sin": math.tau, "cos": math.tau, "tan": math.pi, "floor": 1, "round": 1}


@dataclass(frozen=True)
class Survey:
    parameters: dict[str, float]
    is_driven: bool
    beat: float
    """The driving period, or else about the time of one oscillation."""
    phase: float
    """When in each period a driven flow is looked at. It is 0, unless a kick could come then."""
    patience: float
    """How long it is usual to wait."""
    scale: Floats
    """For each state, the unit of distance."""
    bound: Floats
    """For each state, the size past which it has escaped."""

    @classmethod
    def of(cls, system: System, values: Values, device: Device) -> "Survey":
        """`values` are some starts that share their parameters."""
        parameters = {name: float(np.ravel(values[name])[0]) for name in system.parameters}
        pilots = _pilots(system, values, device)
        runs = [pilot_run(system, pilots, FOR_EVER, device, steps) for steps in _PILOT_STEPS]
        early, middle, late = (np.maximum(-least, most) for _, least, most in runs[1:])
        ends, least, most = runs[-1]
        is_angle = np.isin(system.states, system.angles)
        speeds = np.abs(_rates(system)(parameters | dict(zip(ends.names, ends.state, strict=True))))
        with np.errstate(all="ignore"):
            is_still = (speeds * ends.time <= 0.01 * late).all(axis=0)
            lasts = (ends.status == Status.STEP_BUDGET) | (
                (ends.status == Status.HORIZON) & is_still
            )
            is_bounded = lasts & (late <= 2 * middle)[~is_angle].all(axis=0)
            if is_bounded.any():
                sizes = late[:, is_bounded].max(axis=1)
                spans = most[:, is_bounded].max(axis=1) - least[:, is_bounded].min(axis=1)
            else:
                first = np.maximum(-runs[0][1], runs[0][2]) if not lasts.any() else early
                if system.is_discrete and not lasts.any():  # a few iterations can reach 1e100
                    given = [
                        abs(x) for s in system.states for x in (*values[s], system.defaults[s])
                    ]
                    first = np.fmin(first, np.nanmax(given) or 1)
                spans = np.fmin(late.max(axis=1), np.median(first, axis=1))
                sizes = np.fmin(late.max(axis=1), 1e3 * spans)
            if (lasts & ~is_bounded).any():
                ends_of_growth = _where_growth_ends(system, pilots, device, late)
                sizes, spans = np.fmax([sizes, spans], ends_of_growth)
        sizes = np.fmax(sizes, np.fmax.reduce(np.abs([values[s] for s in system.states]), axis=1))
        scale = np.fmax(spans, 1e-3 * sizes) if not system.has_scales else np.fmax(spans, 1)
        scale = np.where(scale > 0, scale, typical(scale, otherwise=1.0))
        scale = np.where(is_angle, np.minimum(scale, math.tau), scale)
        bound = np.where(is_angle | (sizes == 0), math.inf, _ESCAPED * sizes)

        if system.is_discrete:
            if TIME in symbols_in(system.rhs.values()):
                raise InputError(
                    f"{system.name} holds the time: make the phase of its drive a state."
                )
            return cls(parameters, True, 1.0, 0.0, STEPS_TO_WAIT / 4, scale, bound)
        step = math.nan
        for run, _, _ in runs[2::-1]:
            is_paced = (run.status == Status.STEP_BUDGET) & (is_bounded | ~is_bounded.any())
            step = step if step > 0 else typical((run.time / np.maximum(run.steps, 1))[is_paced])
        step = step if step > 0 else 1.0
        period = driving_period(system, values, scale, step)
        patience = float(f"{max(STEPS_TO_WAIT * step, PERIODS_TO_WAIT * (period or 0)):.1e}")
        if period is None:
            return cls(parameters, False, _STEPS_IN_A_BEAT * step, 0.0, patience, scale, bound)
        is_kicked = any(TIME in symbols_in([_guard(event.trigger)]) for event in system.strikes)
        phase = _BETWEEN_KICKS * period if is_kicked else 0.0
        return cls(parameters, True, period, phase, patience, scale, bound)


def _pilots(system: System, values: Values, device: Device) -> Values:
    """A few starts, from the one that stays nearest to the one that goes furthest.

    So a motion that is bounded where most escape is among them, and so is a rare large one.
    """
    count = len(values[system.states[0]])
    is_free = ~np.isin(system.states, system.angles)
    if count <= 2 * _PILOTS or not is_free.any():
        return values
    sizes, lasts = [], []
    for batch in np.array_split(np.arange(count), math.ceil(count / _PILOTS)):
        ends, least, most = pilot_run(system, select(values, batch), FOR_EVER, device)
        sizes.append(np.maximum(-least, most)[is_free])
        lasts.append(np.isin(ends.status, (Status.STEP_BUDGET, Status.HORIZON)))
    lasting = np.flatnonzero(np.concatenate(lasts))
    if not len(lasting):
        return values
    reaches = [row[lasting] / typical(row[lasting], otherwise=1.0) for row in np.hstack(sizes)]
    nearest_first = lasting[np.argsort(np.max(reaches, axis=0), kind="stable")]
    ranks = np.unique(np.linspace(0, len(lasting) - 1, _PILOTS).astype(int))
    return select(values, nearest_first[ranks])


def _where_growth_ends(system: System, values: Values, device: Device, before: Floats) -> Floats:
    """The sizes and the spans of any pilots that grow slowly from `before`, and then no more."""
    is_free = ~np.isin(system.states, system.angles)
    for steps in _PATIENT_STEPS:
        ends, least, most = pilot_run(system, values, FOR_EVER, device, steps)
        sizes, lasts = np.maximum(-least, most), ends.status == Status.STEP_BUDGET
        has_ended = lasts & (sizes <= 2 * before)[is_free].all(axis=0)
        found = np.max([sizes, most - least], axis=2, where=has_ended, initial=0) * is_free
        if (has_ended == lasts).all():
            break
        before = sizes
    return np.asarray(found)


def driving_period(system: System, values: Values, scale: Floats, step: float) -> float | None:
    """The least time after which the equations repeat, or None if they hold no time."""
    if (drive := _drive(system)) is None:
        return None
    formulas, cycles = drive
    points = _near(system, values, scale)
    with np.errstate(divide="ignore"):
        periods = np.abs(1 / cycles(points)[:-1, 0])
    periods = periods[np.isfinite(periods)]
    rng, longest = np.random.default_rng(0), periods.max(initial=step)
    times = longest * np.geomspace(0.1, 1000, 256)[:, None] * (1 + rng.random((256, 1)))
    now = formulas(points | {"t": times})

    def repeats(shift: float) -> bool:
        later = formulas(points | {"t": times + shift})
        within = 1e-7 * np.fmax.reduce(np.abs(now), axis=(1, 2), keepdims=True)
        return bool(
            np.isclose(later, now, rtol=0, atol=np.nan_to_num(within), equal_nan=True).all()
        )

    if repeats(-times):
        return None
    halves = np.arange(1, 2 * _MOST_HARMONICS + 1) / 2
    for period in np.unique(np.outer(periods, halves)):
        if repeats(period):
            return float(period)
    raise InputError(
        f"The equations of {system.name} hold the time, and never repeat, so no orbit or "
        "attractor stays in one place. Write the phase of each drive as a state, and list it under "
        "angles."
    )


def frequencies(system: System, values: Mapping[str, Any]) -> Floats:
    """Of each part of a driven flow's equations that goes round. Most may be 0."""
    drive = _drive(system)
    assert drive is not None
    return np.nan_to_num(drive[1]({**system.defaults, **values})[:-1])


def require_dissipation(system: System, values: Values, survey: Survey) -> None:
    """Friction that a switch turns on may lie far from every start, so the search must tell."""
    has_switches = bool(located(system).switches)
    if (system.mechanics.velocities or not has_switches) and conserves_energy(system, values):
        reason = "conserves energy"
    elif not has_switches and not system.strikes and _keeps_volume(system, values, survey):
        reason = "keeps volume in phase space, as a system that conserves energy does"
    else:
        return
    names = {*system.not_negative, *system.parameters} & {"damping", "friction"}
    remedy = f"Give it friction with --set {min(names)}=0.1, or use" if names else "Use"
    raise InputError(
        f"With these parameters {system.name} {reason}, so it has no attractors. {remedy} "
        "`sweep` or `lyapunov --classify` to map its motion."
    )


def divergence_terms(system: System) -> list[Expr]:
    return [partial(rate, symbol(name)) for name, rate in system.rhs.items()]


def _keeps_volume(system: System, values: Values, survey: Survey) -> bool:
    terms, points = divergence_terms(system), _near(system, values, survey.scale)
    if system.is_discrete:
        table = jacobian(system)(points)[:-1].T.reshape(-1, *[len(terms)] * 2)
        with np.errstate(all="ignore"):
            return bool(np.allclose(np.abs(np.linalg.det(table)), 1, rtol=0, atol=1e-12))
    points["t"] = survey.beat * np.linspace(0, 1, 17)[:, None]
    divergence, bulk = BatchFunction([total(terms), total(map(abs, terms))])(points)
    return bool((np.abs(divergence) <= 1e-12 * bulk).all())


def _near(system: System, values: Values, scale: Floats) -> Values:
    """Sixteen states that lie in no special place."""
    rng, count = np.random.default_rng(0), len(values[system.states[0]])
    points = select(values, np.linspace(0, count - 1, 16).astype(int))
    for name, unit in zip(system.states, scale, strict=True):
        points[name] = points[name] + 0.1 * unit * rng.random(16)
    return points


def _guard(trigger: object) -> Expr:
    assert isinstance(trigger, Crossing)
    return abs(trigger.guard) if trigger.direction == "both" else trigger.guard


@functools.lru_cache(maxsize=8)
def _rates(system: System) -> BatchFunction:
    return BatchFunction(list(system.rhs.values()))


@functools.lru_cache(maxsize=8)
def jacobian(system: System) -> BatchFunction:
    """Its entries row by row, and a spare that gives them a value for every point."""
    entries = [partial(rate, x) for rate in system.rhs.values() for x in system.state_symbols]
    return BatchFunction([*entries, system.state_symbols[0]])


@functools.lru_cache(maxsize=8)
def _drive(system: System) -> tuple[BatchFunction, BatchFunction] | None:
    """All that shapes the motion, and the frequency of each part of it that has one."""
    formulas = list(system.rhs.values())
    for event in system.strikes:
        formulas += [_guard(event.trigger), event.enabled]
        formulas += [value for name, value in event.reset.items() if name in system.rhs]
    if TIME not in symbols_in(formulas):
        return None
    waves = (expr for expr in walk(formulas) if expr.op in _CYCLES)
    frequencies = [partial(wave.args[0], TIME) / _CYCLES[wave.op] for wave in waves]
    first = system.state_symbols[0]  # so that each has a value for every point
    return BatchFunction([*formulas, first]), BatchFunction([*frequencies, first])
