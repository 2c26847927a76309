"""A stored map again, at other values of one of its settings."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import xarray as xr

from chaoskit.cells.integration import default_max_steps
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.planning import plan
from chaoskit.errors import InputError, one_of
from chaoskit.numerals import number
from chaoskit.replay.viewport import View
from chaoskit.runs.threads import Threads
from chaoskit.starts.sources import stored_system
from chaoskit.starts.start_time import T, depends_on_time
from chaoskit.store.schema import Floats

HORIZON = "t_max"


@dataclass(frozen=True)
class Variation:
    """A stored map, with the setting `name` varied between two `ends`."""

    ds: xr.Dataset
    name: str
    ends: tuple[float, float]
    is_log: bool
    device: str | None

    @classmethod
    def of(cls, ds: xr.Dataset, spec: Any, device: str | None) -> "Variation":
        """The variation of the map `ds` that `spec`, the value of --vary, asks for."""
        parts = spec.replace("=", ":", 1).split(":") if isinstance(spec, str) else list(spec)
        if len(parts) < 3 or parts[3:] not in ([], ["log"]):
            raise InputError(f"--vary takes NAME=LOW:HIGH, or NAME=LOW:HIGH:log, not '{spec}'.")
        settings = ds.attrs["settings"]
        if HORIZON not in settings:
            raise InputError("--vary needs a map that follows trajectories, and this one does not.")
        system = stored_system(settings)
        names = [*system.settable, HORIZON]
        if depends_on_time(system):
            names.append(T)
        name = one_of(names, str(parts[0]).replace("t-max", HORIZON), "variable")
        if name in ds["status"].dims:
            raise InputError(f"{name} is an axis of this map, so --vary cannot change it too.")
        first, last = (number(part, "Each end of --vary") for part in parts[1:3])
        if first == last or (parts[3:] and first * last <= 0):
            raise InputError("The ends of --vary must differ, and with log have the same sign.")
        if name == HORIZON and min(first, last) <= 0:
            raise InputError("--vary t_max must stay above 0.")
        variation = cls(ds, name, (first, last), bool(parts[3:]), device)
        for end in variation.ends:  # so that a value which is not allowed is refused at once
            variation.analysis(end, (1, 1))
        return variation

    def value_at(self, share: float) -> float:
        """The setting's value at this share of the way from its first end to its last."""
        first, last = self.ends
        if share == 1:
            value = last
        elif self.is_log:
            value = float(first * (last / first) ** share)
        else:
            value = float(first + share * (last - first))
        counts_iterations = self.name == HORIZON and self.ds.attrs["system"].get("discrete")
        return float(round(value)) if counts_iterations else value

    def analysis(self, value: float, most: tuple[int, int]) -> MapAnalysis:
        """The map planned at `value`, with its cells thinned to `most` rows and columns."""
        ds = self.ds
        settings = dict(self.ds.attrs["settings"])
        for key in ("grid", "verify"):
            settings.pop(key, None)
        for key, dim, count in zip("yx", ds["status"].dims, most, strict=True):
            stride = -(-ds.sizes[dim] // count)
            settings[key] = str(dim), ds[dim].to_numpy()[stride // 2 :: stride].tolist()
        system = stored_system(settings)
        if self.name == HORIZON:
            settings[HORIZON] = value
            if "max_steps" in settings:
                usual = default_max_steps(value, system.is_tame, settings.get("max_dt"))
                settings["max_steps"] = max(settings["max_steps"], usual)
        else:  # an energy or a momentum takes the place of a velocity that was left at its default
            free = {v: system.defaults[v] for v in system.mechanics.velocities.values()}
            fixed = {name: x for name, x in settings["set"].items() if free.get(name) != x}
            unit = "rad" if self._is_angle else ""
            settings["set"] = fixed | {self.name: repr(value) + unit}
        return cast(MapAnalysis, plan(ds.attrs["kind"], **settings, device=self.device))

    def view(self, value: float, most: tuple[int, int], threads: Threads) -> View:
        """The map computed at `value`, with the stored map's orientation and attractor numbers."""
        view = View(self.analysis(value, most), threads)
        turned = [dim for dim in view.ds.dims if self.ds[dim][0] > self.ds[dim][-1]]
        view.ds = view.ds.isel(dict.fromkeys(turned, slice(None, None, -1)))
        if "basin" in self.ds.dims:
            numbers = _as_numbered_in(self.ds, view)
            view.ds["attractor"] = view.ds["attractor"].copy(data=numbers[view.ds["attractor"]])
        return view

    @property
    def _is_angle(self) -> bool:
        return self.name in self.ds.attrs["system"].get("angles", ())


def _as_numbered_in(stored: xr.Dataset, view: View) -> np.ndarray:
    """Each attractor takes the number of the stored one that is nearest, so it keeps its colour."""
    system = stored.attrs["system"]
    totals = view.totals()

    def centres(arrays: Any) -> np.ndarray:
        columns = [
            _middle(np.asarray(arrays[f"attractor_{name}"]), name in system["angles"])
            for name in system["states"]
        ]
        return np.column_stack(columns)

    ours = centres(totals)
    theirs = centres(stored)
    gaps = np.linalg.norm(ours[:, None] - theirs, axis=2)
    numbers = np.zeros(len(ours) + 1, dtype=np.int64)
    for _ in range(min(gaps.shape)):
        row, column = np.unravel_index(gaps.argmin(), gaps.shape)
        numbers[row + 1] = column + 1
        gaps[row] = math.inf
        gaps[:, column] = math.inf
    new = 1 + np.flatnonzero(numbers[1:] == 0)
    numbers[new] = len(theirs) + 1 + np.arange(len(new))
    return numbers


def _middle(points: Floats, is_angle: bool) -> np.ndarray:
    places = np.exp(1j * points) if is_angle else points
    return np.asarray(np.nansum(places, axis=1) / np.maximum(np.isfinite(points).sum(axis=1), 1))
