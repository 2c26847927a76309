"""A system's own units of state and time, from pilot runs. Runs that escape do not count.

`Scales.of` takes a few hundred steps, and is cheap enough for any analysis. `Scales.long_term`
waits until the motion has stopped growing, which a search for attractors or orbits needs.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.pilot import FOR_EVER, MEMBERS, Pilot, pilot_run
from chaoskit.engine.devices import CPU, Device
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status

ESCAPE_FACTOR = 1000
"""A state that grows to so many times its usual size has escaped."""

_ALIKE = 1000  # states within this factor of each other are measured in the units given
_FIRST_STEPS = 20
_LONG_TERM_STEPS = _FIRST_STEPS, 200, 4000, 16_000
_SLOW_GROWTH_STEPS = 64_000, 256_000, 1_024_000
_BOUNDED_GROWTH = 2  # the most that a bounded motion grows when a run is made four times as long
_AT_REST = 0.01  # of a state's size, in the whole run
_LEAST_SPAN = 1e-3  # of a state's size


@dataclass(frozen=True)
class Scales:
    """How large each state is, how far it ranges, and how long a step takes."""

    sizes: Floats
    """Each state's greatest absolute value."""
    spans: Floats
    """How far each state ranges. It is above 0, so it can serve as a unit."""
    step: float
    """The time of an adaptive step. NaN if nothing moves."""
    kinds: NDArray[np.bool_] | None = None
    """If the system knows its scales: which states are angles. Those of one kind share a unit."""

    @classmethod
    def of(
        cls, system: System, values: Values, horizon: float = FOR_EVER, device: Device = CPU
    ) -> "Scales":
        """The medians over a few of these starts, in a short run that ends by the horizon.

        A state that stays at 0 takes the others' size, and one that is still has its size as span.
        """
        pilot = pilot_run(system, values, horizon, device)
        stays = ~_escapes(system, values, pilot, horizon, device)
        if stays.any() or not len(stays):
            sizes = np.array([typical(row) for row in pilot.sizes[:, stays]])
            spans = np.array([typical(row) for row in pilot.spans[:, stays]])
        else:
            first = pilot_run(system, values, horizon, device, _FIRST_STEPS)
            sizes = np.array([typical(row) for row in _sizes_before_escape(system, values, first)])
            spans = sizes.copy()
        sizes[np.isnan(sizes)] = typical(sizes, otherwise=1.0)
        spans = np.where(np.isnan(spans), sizes, spans)

        is_angle = _is_angle(system)  # they wind, and are in radians
        sizes[is_angle] = np.minimum(sizes[is_angle], math.pi)
        spans[is_angle] = np.minimum(spans[is_angle], math.tau)

        # At rest the steps grow without limit, and so reach any horizon.
        is_paced = ~pilot.ended_with(Status.HORIZON) | (horizon < FOR_EVER)
        step_of_all = typical(pilot.mean_steps[is_paced])
        step = typical(pilot.mean_steps[is_paced & stays], step_of_all)
        return cls(sizes, spans, step, is_angle if system.has_scales else None)

    @classmethod
    def long_term(cls, system: System, values: Values, device: Device) -> "Scales":
        """Scales that cover these starts, and all the bounded motions that they lead to.

        The starts must share their parameters. A state that stays at 0 has the size 0.
        """
        starts = _nearest_to_furthest(system, values, device)
        pilots = [pilot_run(system, starts, FOR_EVER, device, steps) for steps in _LONG_TERM_STEPS]
        first, early, middle, late = pilots
        is_angle = _is_angle(system)
        with np.errstate(all="ignore"):
            lasts = _lasts(system, values, late)
            is_bounded = lasts & has_stopped_growing(system, middle.sizes, late.sizes)
            if is_bounded.any():
                sizes = late.sizes[:, is_bounded].max(axis=1)
                spans = late.most[:, is_bounded].max(axis=1) - late.least[:, is_bounded].min(axis=1)
            else:
                seen = early.sizes if lasts.any() else _sizes_before_escape(system, values, first)
                greatest = late.sizes.max(axis=1)
                spans = np.fmin(greatest, np.median(seen, axis=1))
                sizes = np.fmin(greatest, ESCAPE_FACTOR * spans)
            if (lasts & ~is_bounded).any():
                final_sizes, final_spans = _where_growth_ends(system, starts, device, late.sizes)
                sizes = np.fmax(sizes, final_sizes)
                spans = np.fmax(spans, final_spans)

        sizes = np.fmax(sizes, _start_sizes(system, values))
        spans = np.fmax(spans, 1 if system.has_scales else _LEAST_SPAN * sizes)
        spans = np.where(spans > 0, spans, typical(spans, otherwise=1.0))
        spans[is_angle] = np.minimum(spans[is_angle], math.tau)

        counts = is_bounded if is_bounded.any() else np.ones_like(is_bounded)
        step = math.nan
        for pilot in (first, early, middle):  # the longest run that is still paced decides
            step = typical(pilot.mean_steps[counts & pilot.ended_with(Status.STEP_BUDGET)], step)
        return cls(sizes, spans, step)

    @property
    def units(self) -> Floats:
        """A unit for each state that is near its span."""
        return nearest_power_of_two(self.spans)

    @property
    def weights(self) -> list[float]:
        """Units in which the states are alike. As powers of two, they round nothing."""
        spans = self.spans
        if self.kinds is not None:  # in a short run, the far links of a chain have hardly moved
            spans = np.array([spans[self.kinds == kind].max() for kind in self.kinds])
        if spans.max() <= _ALIKE * spans.min():
            return [1.0] * len(spans)
        return list(nearest_power_of_two(spans / spans.max()).tolist())


def typical(values: Floats, otherwise: float = math.nan) -> float:
    """The median of those values that are positive and finite, or `otherwise` if none is."""
    usable = values[(values > 0) & (values < math.inf)]
    return float(np.median(usable)) if len(usable) else otherwise


def nearest_power_of_two(values: Floats) -> Floats:
    """For each value. To divide by it rounds nothing."""
    return np.asarray(2.0 ** np.round(np.log2(values)))


def rounded(time: float) -> float:
    """To two digits, so that a default reads well and does not depend on the last bits."""
    return float(f"{time:.1e}")


def points_near(system: System, values: Values, spans: Floats, count: int = 16) -> Values:
    """So many states near these starts that lie in no special place, each with its parameters."""
    rng = np.random.default_rng(0)
    last = len(values[system.states[0]]) - 1
    points = select(values, np.linspace(0, last, count).astype(int))
    for name, span in zip(system.states, spans, strict=True):
        points[name] = points[name] + 0.1 * span * rng.random(count)
    return points


def _escapes(
    system: System, values: Values, pilot: Pilot, horizon: float, device: Device
) -> NDArray[np.bool_]:
    """Whether each member went far beyond all the starts, and blew up or was still growing fast."""
    is_free = ~_is_angle(system)
    reach = _start_sizes(system, values)
    reach = np.where(reach > 0, reach, typical(reach, otherwise=1.0))
    is_far = (pilot.sizes / ESCAPE_FACTOR > reach[:, None]) & is_free[:, None]
    has_blown_up = pilot.ended_with(Status.NON_FINITE, Status.STEP_UNDERFLOW)
    escapes: NDArray[np.bool_] = is_far.any(axis=0) & has_blown_up

    is_in_doubt = is_far.any(axis=0) & ~has_blown_up
    if is_in_doubt.any():
        half = math.ceil(np.median(pilot.ends.steps[is_in_doubt]) / 2)
        halfway = pilot_run(system, values, horizon, device, max(half, 1))
        is_growing = pilot.sizes / ESCAPE_FACTOR > halfway.sizes
        escapes |= (is_far & is_growing).any(axis=0)
    return escapes


def _sizes_before_escape(system: System, values: Values, first: Pilot) -> Floats:
    """Sizes [state, member] for runs that all escape, from their `first` few steps."""
    if not system.is_discrete:
        return first.sizes
    # A few iterations can reach 1e100.
    defaults = [abs(system.defaults[name]) for name in system.states]
    greatest_given = np.nanmax([*_start_sizes(system, values), *defaults])
    return np.asarray(np.fmin(first.sizes, greatest_given or 1))


def _nearest_to_furthest(system: System, values: Values, device: Device) -> Values:
    """A few starts, from the one that stays nearest to the one that goes furthest.

    So a motion that is bounded where most escape is among them, and so is a rare large one.
    """
    count = len(values[system.states[0]])
    is_free = ~_is_angle(system)
    if count <= 2 * MEMBERS or not is_free.any():
        return values
    batches = np.array_split(np.arange(count), math.ceil(count / MEMBERS))
    pilots = [pilot_run(system, select(values, batch), FOR_EVER, device) for batch in batches]
    lasts = [pilot.ended_with(Status.STEP_BUDGET, Status.HORIZON) for pilot in pilots]
    lasting = np.flatnonzero(np.concatenate(lasts))
    if not len(lasting):
        return values
    sizes = np.hstack([pilot.sizes for pilot in pilots])[is_free][:, lasting]
    reaches = np.max([row / typical(row, otherwise=1.0) for row in sizes], axis=0)
    nearest_first = lasting[np.argsort(reaches, kind="stable")]
    ranks = np.unique(np.linspace(0, len(lasting) - 1, MEMBERS).astype(int))
    return select(values, nearest_first[ranks])


def _lasts(system: System, values: Values, pilot: Pilot) -> NDArray[np.bool_]:
    """Whether each member of a run without a horizon is still under way, or has come to rest."""
    ends = pilot.ends
    parameters = {name: np.ravel(values[name])[0] for name in system.parameters}
    states = dict(zip(ends.names, ends.state, strict=True))
    speeds = np.abs(BatchFunction(list(system.rhs.values()))(parameters | states))
    is_at_rest = (speeds * ends.time <= _AT_REST * pilot.sizes).all(axis=0)
    is_under_way = pilot.ended_with(Status.STEP_BUDGET)
    return np.asarray(is_under_way | (pilot.ended_with(Status.HORIZON) & is_at_rest))


def has_stopped_growing(system: System, before: Floats, after: Floats) -> NDArray[np.bool_]:
    """For each member, from its sizes in two runs, the second of four times the steps."""
    return np.asarray((after <= _BOUNDED_GROWTH * before)[~_is_angle(system)].all(axis=0))


def _where_growth_ends(
    system: System, values: Values, device: Device, before: Floats
) -> tuple[Floats, Floats]:
    """The sizes and the spans of any starts that grow slowly from `before`, and then no more."""
    for steps in _SLOW_GROWTH_STEPS:
        pilot = pilot_run(system, values, FOR_EVER, device, steps)
        lasts = pilot.ended_with(Status.STEP_BUDGET)
        has_ended = lasts & has_stopped_growing(system, before, pilot.sizes)
        if (has_ended == lasts).all():
            break
        before = pilot.sizes
    counts = has_ended & ~_is_angle(system)[:, None]
    sizes = pilot.sizes.max(axis=1, where=counts, initial=0)
    spans = pilot.spans.max(axis=1, where=counts, initial=0)
    return sizes, spans


def _start_sizes(system: System, values: Values) -> Floats:
    """Each state's greatest absolute value among the starts."""
    sizes = np.abs([values[name] for name in system.states], dtype=float)
    return np.asarray(np.fmax.reduce(sizes, axis=1, initial=0))


def _is_angle(system: System) -> NDArray[np.bool_]:
    return np.isin(system.states, system.angles)
