"""The explorer's pendulum: held, with its coming path dotted in, or running."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.cells.base import MapAnalysis
from chaoskit.drawing.labels import literal, short
from chaoskit.errors import InputError
from chaoskit.explorer.screen import Screen
from chaoskit.films.core.artists import Body, Rig, Trail
from chaoskit.films.core.stage import DIM, HUES, INK
from chaoskit.kernels.batch import BatchFunction
from chaoskit.replay.subject import Subject
from chaoskit.starts.choice import start_at
from chaoskit.status import Status
from chaoskit.store.schema import Floats
from chaoskit.trace.graph import symbols_in

_EVERY = 1 / 200
_TRAIL = 1.5
_PREVIEW = 3.0
_GRIP = 30  # pixels


class LivePendulum:
    def __init__(
        self,
        ax: Axes,
        screen: Screen,
        ds: xr.Dataset,
        flips: MapAnalysis,
        place: Mapping[str, float],
    ) -> None:
        self.ax, self._flips, self._settings = ax, flips, ds.attrs["settings"]
        self._subject = subject = Subject.of(ds, None, place)
        self._body = body = Body(subject, roams=True)
        self._motion = subject.motion(body.quantities, _EVERY)
        self._locate = BatchFunction([*body.quantities.values(), *subject.system.state_symbols])
        ax.set_box_aspect(1)
        keep = screen.moves
        self._rig, self._trail = Rig(ax, keep, body, scale=0.8), Trail(ax, keep, _TRAIL / _EVERY, 3)
        self.preview = screen.marks(ax.plot([], [], ".", color=DIM, ms=3, zorder=1)[0])
        words: dict[str, Any] = {"transform": ax.transAxes, "family": "monospace", "clip_on": False}
        self.clock = keep(ax.text(0, 1.02, "", size="large", **words))
        self.rate = keep(ax.text(1, 1.02, "", ha="right", color=DIM, **words))
        self.verdict = screen.marks(ax.text(0, -0.02, "", va="top", color=INK, **words))
        self.hold(place)

    def hold(self, place: Mapping[str, float]) -> None:
        """At the start that lies at `place` on the map."""
        self.place, self.time, self.is_running = dict(place), 0.0, False
        system, t_max = self._subject.system, self._settings["t_max"]
        try:
            starts = start_at(
                system, {**self._settings["set"], **place}, self._settings.get("solve")
            )
        except InputError as error:
            self.verdict.set_text(literal(str(error)))
            self.flip_time, nowhere = math.nan, dict.fromkeys(system.states, np.full(1, math.nan))
            self._motion.release(self._subject.values | nowhere, _PREVIEW, _PREVIEW)
            self.preview.set_data([], [])
            return
        self._values = values = starts.values()
        exists = len(starts.existing(values))
        flip = self._flips.solve(values) if exists else {"status": [Status.NO_SUCH_START]}
        self.flip_time = float(flip["flip_time"][0]) if exists else math.nan
        outcome = {
            Status.EVENT: f"flips at {self.flip_time:.4f} s",
            Status.HORIZON: f"no flip in {short(t_max)} s",
            Status.CANNOT_FLIP: "cannot flip: too little energy",
            Status.NO_SUCH_START: "the energy is out of reach",
        }.get(Status(flip["status"][0]), "no answer: the run failed")
        self.verdict.set_text("\n".join([outcome, *(f"{n} = {x:.16g}" for n, x in place.items())]))

        self._motion.release(values, max(t_max, _PREVIEW), _PREVIEW)
        path = self._body.places(self._motion.until(_PREVIEW, _PREVIEW))[0]
        self.preview.set_data(*path[::4, -1].T)
        if self._body.is_solid and exists:
            self._body.make_room_for(path[0])
        self.ax.apply_aspect()
        self._body.frame(self.ax, 0.04)
        self.advance(0)

    def advance(self, seconds: float) -> None:
        self.time += seconds * self.is_running
        places = self._body.places(self._motion.until(self.time, _TRAIL))[0]
        self.pose: Floats = places[-1]
        self._rig.show(self.pose)
        self._trail.show(places[:, -1], HUES[(len(self.pose) - 1) % len(HUES)], piece=4)
        self.preview.set_visible(not self.is_running)
        flipped = "flipped" if self.time >= self.flip_time else ""
        state = flipped if self.is_running else "held"
        self.clock.set_text(f"t = {self.time:5.2f} s  {state}")

    def grip(self, x: float, y: float) -> tuple[int, str] | None:
        """The point that is near this pixel, and the angle on the map that turns it."""
        distances = np.hypot(*(self.ax.transData.transform(self.pose) - [x, y]).T)
        angles = [name for name in self._subject.system.angles if name in self.place]
        for point in np.argsort(distances) if self._body.is_solid else ():
            used = {each.value for each in symbols_in(self._body.points[point])}
            if distances[point] < _GRIP and (own := [name for name in angles if name in used]):
                return int(point), own[-1]
        return None

    def drag(self, point: int, angle: str, x: float, y: float) -> None:
        """A point goes round a circle as an angle turns, so three samples fix its path."""
        quarters = self._locate({**self._values, angle: np.array([0, math.pi / 2, math.pi])})
        first, second, third = quarters[2 * point : 2 * point + 2].T
        centre = (first + third) / 2
        pull = np.array([x, y]) - centre
        self.hold(
            self.place | {angle: math.atan2(pull @ (second - centre), pull @ (first - centre))}
        )
