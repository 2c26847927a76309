"""What a result was about: its system, its starts and its method, ready to be set in motion."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from chaoskit.cells.integration import step_budget
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.kernels.precision import DOUBLE_DOUBLE, precision_named
from chaoskit.kind import Map, Series
from chaoskit.kinds import form_of, kind_named
from chaoskit.model import System
from chaoskit.model.transforms import backward
from chaoskit.numerals import spell
from chaoskit.options.defaults import DEFAULT_METHOD, METHOD_PAST_FLOAT64, TRAJECTORY_TOL
from chaoskit.replay.motion import CLOCK, Motion
from chaoskit.runs.progress import progress_of
from chaoskit.starts.axes import Axis, Sweep
from chaoskit.starts.choice import start_at
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.sources import stored_system
from chaoskit.starts.start_time import T, keyed, with_start_time
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status
from chaoskit.store.contents import as_members, has_members, is_list, starts_in, thinned
from chaoskit.systems.pendulums import DAMPING, has_damping, undamped
from chaoskit.trace.expr import ONE, Expr, cos, sin, symbol

_GLIMPSE = 20.0  # of a run that is long, or has no length of its own
_MOST_MEMBERS = 100_000
_LONGEST = 1e7  # seconds of motion. A trail takes 240 samples of each
_MEMBERS_MEASURED = 64
_CELLS_SEARCHED = 256  # along each side


@dataclass(frozen=True)
class Subject:
    """A result's system, starts and integrator, to be shown from time `first` to `last`."""

    system: System
    values: Values
    """Every state is an array, with one value for each member."""
    integrator: Integrator
    first: float
    last: float
    show_progress: bool = False

    @classmethod
    def of(
        cls, ds: xr.Dataset, t_max: float | None, point: Mapping[str, float] | None = None
    ) -> "Subject":
        """The subject of a result. On a map, it starts at `point`, or else the `usual_place`."""
        settings = ds.attrs["settings"]
        kind = ds.attrs["kind"]
        if not kind_named(kind).moves(settings):
            raise InputError(f"A result of {kind} holds no motion to show. Run simulate first.")
        system = system_of(ds)
        if system.is_discrete:
            raise InputError(f"{system.name} is a discrete map, which has no motion to film.")
        find_starts = kind_named(kind).starts or stored_starts
        values = keyed(find_starts(ds, point or usual_place(ds)))
        count = max(map(np.size, values.values()))
        values |= {name: np.broadcast_to(values[name], count) for name in system.states}
        first, length = span_of(ds)
        length = t_max or length
        if length > _LONGEST:
            raise InputError(
                f"A scene can show at most {_LONGEST:,.0f} s of motion, not {spell(length)}: "
                "lower --t-max."
            )
        last = first + length
        if last - first <= 1e-9 * last:
            raise InputError(f"{spell(length)} s of motion is too little to show: raise --t-max.")
        return cls(system, values, _integrator(settings, last), first, last)

    @property
    def members(self) -> int:
        """The number of starts."""
        return len(self.values[self.system.states[0]])

    def member(self, index: int) -> "Subject":
        """This subject with only one of its starts."""
        return replace(self, values=select(self.values, [index]))

    def with_an_arm(self) -> "Subject":
        """This subject, drawn as a pendulum if its system has one angle and no geometry."""
        if self.system.presentation.joints or len(self.system.angles) != 1:
            return self
        angle = symbol(self.system.angles[0])
        joint = sin(angle), -cos(angle)
        presentation = replace(self.system.presentation, joints=(joint,), bobs=(ONE,))
        return replace(self, system=replace(self.system, presentation=presentation))

    def motion(self, quantities: Mapping[str, Expr], every: float, kept: float = 0.0) -> Motion:
        """The motion of `quantities`, sampled `every` so often. `kept` is how far it looks back."""
        every = min(every, max(self.last - self.first, self.integrator.dt or 0))
        motion = Motion(self.system, quantities, self.integrator, every, self.first)
        return motion.release(self.values, self.last, kept)

    def ranges(self, quantities: Mapping[str, Expr]) -> dict[str, Floats]:
        """The least and greatest value of each quantity, and of CLOCK, over some members."""
        stride = math.ceil(self.members / _MEMBERS_MEASURED)
        some = select(self.values, slice(None, None, stride))
        every = min(0.02, (self.last - self.first) / 100)
        motion = Motion(self.system, quantities, self.integrator, every, self.first)
        low, high = np.full((2, len(quantities) + 1), np.nan)
        unit = "s measured" if self.show_progress else None
        with progress_of(self.last - self.first, unit) as bar:
            for samples in motion.release(some, self.last).stretches(self.last):
                low = np.fmin(low, np.fmin.reduce(samples.table, axis=(1, 2)))
                high = np.fmax(high, np.fmax.reduce(samples.table, axis=(1, 2)))
                bar.advance(every * samples.table.shape[2])
        if np.isnan(high[-1]):
            raise InputError(
                "There is no motion to show: this start does not exist, or ended too soon."
            )
        return dict(zip([*quantities, CLOCK], np.column_stack([low, high]), strict=True))

    @functools.cached_property
    def plane(self) -> tuple[str, str]:
        """The two states that show the motion best."""
        system = self.system
        coordinates = list(system.mechanics.velocities) or list(system.angles or system.states[:1])
        if system.walking:
            return system.states[0], system.states[1]
        second = coordinates[1] if len(coordinates) > 1 else system.states[-1]
        return coordinates[0], second

    @property
    def points(self) -> tuple[tuple[Expr, ...], ...]:
        """The system's joints, or if it has none, its position in `plane`."""
        return self.system.presentation.joints or (tuple(map(symbol, self.plane)),)


def system_of(ds: xr.Dataset) -> System:
    """The system of a result, just as it was solved."""
    system = stored_system(ds.attrs["settings"])
    if has_damping(system) and DAMPING not in ds.attrs["system"]["parameters"]:
        system = undamped(system)
    if T in ds.attrs["system"]["parameters"]:
        system = with_start_time(system)
    return backward(system) if ds.attrs["settings"].get("backward") else system


def usual_place(ds: xr.Dataset) -> dict[str, float]:
    """On a map: the system's default start if it is there, or else a cell near the middle."""
    dims = [str(dim) for dim in ds.status.dims]
    if not isinstance(form_of(ds.attrs), Map) or not dims or has_members(ds):
        return {}
    defaults = system_of(ds).defaults
    place = {}
    for dim in reversed(dims):
        centres = ds[dim].to_numpy()
        usual = defaults.get(dim, math.nan)
        is_there = usual in centres if is_list(ds[dim]) else centres[0] <= usual <= centres[-1]
        place[dim] = float(usual if is_there else centres[len(centres) // 2])
    if ds.status.sel(place, method="nearest") != Status.NO_SUCH_START:
        return place
    coarse = thinned(ds["status"], dict.fromkeys(dims, _CELLS_SEARCHED))
    off_centre = np.abs(np.indices(coarse.shape).T - np.divide(coarse.shape, 2)).sum(axis=-1).T
    best = np.where(coarse == Status.NO_SUCH_START, math.inf, off_centre).argmin()
    cell = coarse[np.unravel_index(best, coarse.shape)]
    return {dim: float(cell[dim]) for dim in place}


def span_of(ds: xr.Dataset) -> tuple[float, float]:
    """When the motion that is worth showing begins, and how long it lasts."""
    form = form_of(ds.attrs)
    settings = ds.attrs["settings"]
    if isinstance(form, Series) and form.samples_motion and "time" in ds.dims:
        return float(ds.time[0]), float(ds.time[-1] - ds.time[0])
    return settings.get("transient", 0.0), min(settings.get("t_max", _GLIMPSE), _GLIMPSE)


def _integrator(settings: Mapping[str, Any], end: float) -> Integrator:
    name = settings["integrator"]
    dt = settings.get("dt")
    tol = settings.get("tol")
    if isinstance(name, list):  # a table of several methods
        name = DEFAULT_METHOD
        dt = None
        tol = TRAJECTORY_TOL
    precision = precision_named(settings.get("precision"))
    if settings.get("refine"):  # its first run is not the motion that the map holds
        name = METHOD_PAST_FLOAT64
        dt = None
        precision = DOUBLE_DOUBLE
        tol = precision.tightest_tol
    budget = max(settings.get("max_steps", 0), step_budget(end)) if tol else None
    return Integrator(name, dt, tol, budget, precision, settings.get("max_dt") if tol else None)


def stored_starts(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    """The start values of a result's members, of the `place` on a map, or of its first cell."""
    varied = varied_in(ds, place)
    first = first_start(ds, varied)
    settings = ds.attrs["settings"]
    if not _is_paired(settings):
        return first.values() | varied
    sweeps = [Sweep.parse(settings[key], key) for key in "xy" if key in settings]
    lists = tuple(Axis.of(sweep, 1) for sweep in sweeps if sweep.spacing == "list")
    return replace(first, axes=lists).with_low_parts(first.values() | keyed(varied))


def _is_paired(settings: Mapping[str, Any]) -> bool:
    return precision_named(settings.get("precision")).is_paired or bool(settings.get("refine"))


def varied_in(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    """The start values and parameters that the settings leave open."""
    if has_members(ds):
        ds = as_members(ds, _MOST_MEMBERS)
    elif not place:
        ds = ds.isel(dict.fromkeys(ds.status.dims, 0))
    starts = starts_in(ds).items()
    return {name: x.to_numpy() for name, x in starts if not (place and x.dims)} | dict(place)


def first_start(ds: xr.Dataset, varied: Values) -> Starts:
    """A result's first start, from its settings and the first of each of the `varied` values."""
    settings = ds.attrs["settings"]
    values = {**settings["set"], **{name: np.ravel(x)[0] for name, x in varied.items()}}
    system = system_of(ds)
    solve = settings.get("solve")
    if _is_paired(settings):  # the store has rounded the states that were worked out
        values.pop(solve, None)
        for momentum in system.replaced_by_momenta.keys() & values.keys():
            values.pop(system.replaced_by_momenta[momentum], None)
    if solve in values:
        solve = None
    if not solve:
        values.pop(ENERGY, None)
    for momentum, velocity in system.replaced_by_momenta.items():
        if velocity in values:
            values.pop(momentum, None)
    return start_at(system, values, solve)
