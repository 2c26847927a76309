"""The scene `cells`: a map, beside the motions of a few of its cells."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from chaoskit.drawing import sweep_axes
from chaoskit.drawing.labels import name_of
from chaoskit.errors import InputError
from chaoskit.films.core.artists import MovingBody
from chaoskit.films.core.screen import Screen
from chaoskit.films.core.stage import HUES, Scene, Script, Stage, grid_of
from chaoskit.kind import Map
from chaoskit.kinds import form_of
from chaoskit.status import Status, has_answer
from chaoskit.store.contents import holds, thinned


class Cells(Scene):
    """A map with a few cells marked, beside the motion of each."""

    _PARTS = 7  # into which the cells are divided, in the order of their values
    _SHOWN = 0, 3, 6  # the parts that a cell is taken from
    _MOST = 6  # cells that there is room for
    _SAMPLED = 128  # cells along each axis to choose among

    def __init__(self, stage: Stage, script: Script) -> None:
        ds = script.ds
        picture, panel = stage.split(0.54)
        self._screen = screen = Screen(stage, script, (1.15, 0.9), picture, listing=ds)
        screen.label()
        screen.show_cells(ds)
        if len(script.marks or ()) > self._MOST:
            raise InputError(f"There is room for {self._MOST} of --mark.")
        cells = [_nearest(ds, mark) for mark in script.marks or ()] or self._some_cells(ds)
        form = form_of(ds.attrs)
        self._times = form.times if isinstance(form, Map) and holds(ds, str(form.times)) else None
        self._shown = []
        # Beside a map of classes, a hue would be taken for one of those.
        hues = HUES if screen.colouring.scale else [stage.theme.ink] * len(cells)
        for number, (cell, box) in enumerate(zip(cells, grid_of(panel, len(cells)), strict=True)):
            colour = hues[number]
            y, x = (float(cell[dim]) for dim in ds.status.dims)
            subject = replace(script, to=(x, y)).subject()
            ax = stage.axes(box, (0.1, 0.55, 0.1, 0.1))
            moving_body = MovingBody(ax, stage.move, subject, script.every, colour, roams=True)
            middle = box[0] + box[2] / 2
            label = stage.write(middle, box[1] + 0.25, ha="center", color=colour, size=13)
            self._shown.append((moving_body, label, *self._verdict(cell, script.unit)))
            self._mark(stage, ds, cell, number, colour)
        self.first, self.last = subject.first, subject.last
        stage.add_clock(script)

    def show(self, time: float) -> None:
        for number, (moving_body, label, since, verdict) in enumerate(self._shown, 1):
            moving_body.show(time)
            label.set_text(f"({number}) {verdict if time >= since else ''}".rstrip())

    def _some_cells(self, ds: xr.Dataset) -> list[xr.Dataset]:
        """The cells to show if none is marked.

        They are low, middling and high on the scale, or one of each class; then one with no value.
        """
        coarse = thinned(ds, dict.fromkeys(ds.status.dims, self._SAMPLED))
        colouring = self._screen.colouring
        values = coarse[colouring.variable].to_numpy().ravel()
        status = coarse["status"].to_numpy().ravel()
        known = np.flatnonzero(has_answer(status) & np.isfinite(values))
        if colouring.scale or colouring.second_angle:
            ranked = np.array_split(known[np.argsort(values[known], kind="stable")], self._PARTS)
            groups = [ranked[part] for part in self._SHOWN]
        else:
            groups = [known[values[known] == code] for code in np.unique(values[known])]
        rest = np.setdiff1d(np.flatnonzero(has_answer(status)), known)
        moving = rest[status[rest] == Status.HORIZON]
        groups = [*groups[: self._MOST - 1], moving if len(moving) else rest]
        places = _far_apart([group for group in groups if len(group)], coarse.status.shape)
        if not places:
            raise InputError("No cell of this map has a motion to show.")
        return [coarse.isel(dict(zip(ds.status.dims, place, strict=True))) for place in places]

    def _verdict(self, cell: xr.Dataset, unit: str) -> tuple[float, str]:
        """The time from which a cell's outcome is shown under its motion, and the text."""
        colouring = self._screen.colouring
        classes = colouring.present_in(cell)
        if classes:
            return 0, classes[0].label
        if colouring.variable == self._times:
            time = float(cell[self._times])
            return time, f"{cell[self._times].attrs['long_name']} {time:.3g}{unit}"
        return 0, f"{name_of(cell[colouring.variable])}: {float(cell[colouring.variable]):.3g}"

    def _mark(
        self, stage: Stage, ds: xr.Dataset, cell: xr.Dataset, number: int, colour: str
    ) -> None:
        ax = self._screen.ax
        y, x = (
            sweep_axes.places(ds[dim])[int(np.abs(ds[dim] - cell[dim]).argmin(dim))]
            for dim in ds.status.dims
        )
        ring: dict[str, Any] = {"marker": "o", "scalex": False, "scaley": False}
        stage.move(ax.plot(x, y, color="black", ms=27, **ring)[0])
        stage.move(ax.plot(x, y, color="white", mec=colour, mew=3, ms=21, **ring)[0])
        digit = ax.text(
            x, y, str(number + 1), color="black", size=12, ha="center", va="center_baseline"
        )
        stage.move(digit)


def _far_apart(groups: list[np.ndarray], shape: tuple[int, ...]) -> list[np.ndarray]:
    """A cell of each group, clear of the map's edges and of the others."""
    chosen: list[np.ndarray] = []
    for group in groups:
        cells = np.column_stack(np.unravel_index(group, shape))
        shares = (cells + 0.5) / shape
        gaps = [np.hypot(*((cells - other) / shape).T) for other in chosen]
        from_the_edge = np.minimum(shares, 1 - shares).min(axis=1)
        clearance = np.min([3 * from_the_edge, *gaps], axis=0)
        chosen.append(cells[clearance.argmax()])
    return chosen


def _nearest(ds: xr.Dataset, mark: tuple[float, float]) -> xr.Dataset:
    """The cell that is nearest to a --mark. Refuses one that is off the map or has no start."""
    place = dict(zip(reversed(ds.status.dims), mark, strict=True))
    for dim, value in place.items():
        centres = np.sort(ds[dim].to_numpy())
        gaps = np.diff(centres) if len(centres) > 1 else [0]
        if not centres[0] - gaps[0] * 0.6 <= value <= centres[-1] + gaps[-1] * 0.6:
            raise InputError(f"--mark {mark[0]:g},{mark[1]:g} is off the map, in {dim}.")
    cell = ds.isel({dim: np.abs(ds[dim] - value).argmin(dim) for dim, value in place.items()})
    if cell["status"] == Status.NO_SUCH_START:
        raise InputError(f"--mark {mark[0]:g},{mark[1]:g} is a cell that has no start.")
    return cell
