"""What a result was about: its system, its starts and its method, ready to be set in motion."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from chaoskit.analyses.core.integration import DEFAULT_METHOD, TRAJECTORY_TOL, step_budget
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.figures.core.sweep_axes import is_list
from chaoskit.figures.maps import is_map
from chaoskit.model.system import System
from chaoskit.replay.motion import Motion
from chaoskit.starts.choice import choose_starts, just_after_a_strike
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.sources import stored_system
from chaoskit.starts.starts import Values, select
from chaoskit.store.status import Status
from chaoskit.trace.expr import Expr, symbol

_GLIMPSE = 20.0  # of a run that is long, or has no length of its own
_MOST_MEMBERS, _MEMBERS_MEASURED = 100_000, 64
_CELLS_SEARCHED = 256  # along each side


@dataclass(frozen=True)
class Subject:
    system: System
    values: Values
    """Every state is an array, with one value for each member."""
    integrator: Integrator
    first: float
    last: float

    @classmethod
    def of(
        cls, ds: xr.Dataset, t_max: float | None, point: Mapping[str, float] | None = None
    ) -> "Subject":
        """`point` is a place on a map. Without one, it is the `usual_place`."""
        settings, kind = ds.attrs["settings"], ds.attrs["kind"]
        if kind in ("ik", "bifurcation"):
            raise InputError(f"A result of {kind} holds no motion to show. Run simulate first.")
        system = stored_system(settings)
        varied = _varied(ds, system) | dict(point or usual_place(ds))
        given = {**settings["set"], **{name: np.ravel(x)[0] for name, x in varied.items()}}
        solve = settings.get("solve") if settings.get("solve") not in varied else None
        given = exactly(system, {k: x for k, x in given.items() if solve or k != ENERGY})
        starts = choose_starts(system, given, solve=solve)
        values = (
            just_after_a_strike(starts, given) if kind == "basin" else starts
        ).values() | varied
        count = max(map(np.size, values.values()))
        values |= {name: np.broadcast_to(values[name], count) for name in system.states}

        first = settings.get("transient", 0.0)
        own = settings.get("t_max", _GLIMPSE)
        if "time" in ds.dims and kind in ("simulate", "diverge", "energy"):
            first, own = float(ds.time[0]), float(ds.time[-1] - ds.time[0])
        else:
            own = min(own, _GLIMPSE)
        last = first + (t_max or own)
        if isinstance(name := settings["integrator"], list):
            integrator = Integrator(DEFAULT_METHOD, tol=TRAJECTORY_TOL)
        else:
            integrator = Integrator(
                name, settings.get("dt"), settings.get("tol"), None, settings.get("precision")
            )
        budget = max(settings.get("max_steps", 0), step_budget(last))
        return cls(
            system,
            values,
            replace(integrator, max_steps=budget if integrator.tol else None),
            first,
            last,
        )

    @property
    def members(self) -> int:
        return len(self.values[self.system.states[0]])

    def member(self, index: int) -> "Subject":
        return replace(self, values=select(self.values, [index]))

    def motion(self, quantities: Mapping[str, Expr], every: float, kept: float = 0.0) -> Motion:
        motion = Motion(self.system, quantities, self.integrator, every, self.first)
        return motion.release(self.values, self.last, kept)

    def ranges(self, quantities: Mapping[str, Expr]) -> dict[str, Floats]:
        """The least and the greatest of each, and of `time`, over some members."""
        some = select(self.values, slice(None, None, -(-self.members // _MEMBERS_MEASURED)))
        every = min(0.02, (self.last - self.first) / 100)
        motion = Motion(self.system, quantities, self.integrator, every, self.first)
        low, high = np.full((2, len(quantities) + 1), np.nan)
        for samples in motion.release(some, self.last).stretches(self.last):
            low = np.fmin(low, np.fmin.reduce(samples.table, axis=(1, 2)))
            high = np.fmax(high, np.fmax.reduce(samples.table, axis=(1, 2)))
        if np.isnan(high[-1]):
            raise InputError(
                "There is no motion to show: this start does not exist, or ended too soon."
            )
        return dict(zip([*quantities, "time"], np.column_stack([low, high]), strict=True))

    @functools.cached_property
    def plane(self) -> tuple[str, str]:
        """The two states that show it best."""
        system = self.system
        coordinates = list(system.velocities) or list(system.angles or system.states[:1])
        if system.walking:
            return system.states[0], system.states[1]
        return coordinates[0], coordinates[1] if len(coordinates) > 1 else system.states[-1]

    @property
    def points(self) -> tuple[tuple[Expr, ...], ...]:
        """Its joints, or for want of any, its place in that plane."""
        return self.system.joints or (tuple(map(symbol, self.plane)),)


def usual_place(ds: xr.Dataset) -> dict[str, float]:
    """On a map: the system's default start if it is there, or else a cell near the middle."""
    dims = [str(dim) for dim in ds.status.dims]
    if not is_map(ds) or not dims or "member" in dims:
        return {}
    defaults, place = stored_system(ds.attrs["settings"]).defaults, {}
    for dim in reversed(dims):
        centres, usual = ds[dim].to_numpy(), defaults.get(dim, math.nan)
        is_there = usual in centres if is_list(ds[dim]) else centres[0] <= usual <= centres[-1]
        place[dim] = float(usual if is_there else centres[len(centres) // 2])
    if ds.status.sel(place, method="nearest") != Status.NO_SUCH_START:
        return place
    coarse = ds.status.isel(
        {d: slice(None, None, -(-ds.sizes[d] // _CELLS_SEARCHED)) for d in dims}
    )
    off_centre = np.abs(np.indices(coarse.shape).T - np.divide(coarse.shape, 2)).sum(axis=-1).T
    best = np.where(coarse == Status.NO_SUCH_START, math.inf, off_centre).argmin()
    cell = coarse[np.unravel_index(best, coarse.shape)]
    return {dim: float(cell[dim]) for dim in place}


def exactly(system: System, values: Mapping[str, Any]) -> dict[str, str]:
    """For `choose_starts`, which would otherwise take a large angle for degrees, or refuse NaN."""
    known = ((name, float(x)) for name, x in values.items() if np.isfinite(x))
    return {name: f"{x!r}{'rad' * (name in system.angles)}" for name, x in known}


def _varied(ds: xr.Dataset, system: System) -> dict[str, Any]:
    if "fixed_point" in ds:
        ds = ds.isel({dim: int((ds.status == 1).argmax(...)[dim]) for dim in ds.status.dims})
    elif "member" in ds.dims:
        ds = ds.isel(member=slice(None, None, -(-ds.sizes["member"] // _MOST_MEMBERS)))
    elif ds.attrs["kind"] == "diverge":
        ds = ds.isel(dict.fromkeys(ds.status.dims, 0))
    varied = {}
    for name in (*system.defaults, ENERGY):
        key = f"start_{name}" if f"start_{name}" in ds else name
        if key in ds and set(ds[key].dims) <= {"member"}:
            varied[name] = ds[key].to_numpy()
    if "fixed_point" in ds:
        varied |= dict(zip(system.states, ds.fixed_point.to_numpy(), strict=True))
    return varied
