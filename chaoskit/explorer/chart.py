"""The explorer's map, which follows its own axes' limits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, ScalarFormatter

from chaoskit.drawing import maps
from chaoskit.drawing.labels import label_axis, literal
from chaoskit.drawing.map_panel import colour_bar
from chaoskit.drawing.style import Look
from chaoskit.explorer.refining import Refiner
from chaoskit.films.core.artists import Keep
from chaoskit.films.core.stage import DIM, NIGHT
from chaoskit.replay.viewport import MapSource, Window

_FIRST_CELLS = 1024  # along a side, of the stored map


class Chart:
    def __init__(self, ax: Axes, keep: Keep, ds: xr.Dataset, device: str | None) -> None:
        self.ax, self.source = ax, MapSource.of(ds, "explore", device)
        self._colouring = maps.colourings(ds, Look())["flip_time"]
        self._units, self.refiner = ds.attrs["system"]["units"], Refiner(self.source)
        self._image = ax.imshow(np.zeros((1, 1, 3)), origin="lower", aspect="auto")
        self._image.set_interpolation("nearest")
        ax.set(autoscale_on=False, box_aspect=1)
        ax.fmt_xdata = ax.fmt_ydata = "{:.16g}".format
        self._image.set_mouseover(False)
        style: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "mew": 2, "zorder": 5}
        self.marker = keep(ax.plot([], [], mec="white", **style)[0])
        self._rim = keep(ax.plot([], [], **{**style, "ms": 15, "mec": NIGHT})[0])
        colour_bar(ax, ds, self._colouring, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
        self.note = ax.set_title("", color=DIM, size="medium", wrap=True)

        strides = {
            dim: slice(None, None, -(-n // _FIRST_CELLS)) for dim, n in ds.status.sizes.items()
        }
        self._paint(self.source.home, ds.isel(strides))
        self.look_at(self.source.home)
        self._asked: tuple[Window, tuple[int, int]] | None = None
        self.is_at_limit = self.is_final = False

    @property
    def window(self) -> Window:
        (left, right), (low, high) = sorted(self.ax.get_xlim()), sorted(self.ax.get_ylim())
        return Window((float(left), float(right)), (float(low), float(high)))

    @property
    def shape(self) -> tuple[int, int]:
        """The screen's rows and columns."""
        self.ax.apply_aspect()
        return max(2, round(self.ax.bbox.height)), max(2, round(self.ax.bbox.width))

    def look_at(self, window: Window) -> None:
        self.ax.set(xlim=window.x, ylim=window.y)

    def zoom(self, x: float, y: float, factor: float) -> None:
        """About a point, which stays where it is."""
        (left, right), (low, high) = self.window.x, self.window.y
        across = x + (left - x) / factor, x + (right - x) / factor
        closer = Window(across, (y + (low - y) / factor, y + (high - y) / factor))
        if factor < 1 or self.source.resolves(closer, self.shape):
            self.look_at(closer)
            self.is_at_limit = False
        else:
            self.is_at_limit = True

    def under(self, x: float, y: float) -> tuple[float, float]:
        """The place at this pixel. matplotlib's own transform loses digits in a deep zoom."""
        (across, up), window = self.ax.transAxes.inverted().transform((x, y)), self.window
        return window.shifted(across, up).x[0], window.shifted(across, up).y[0]

    def cell_at(self, x: float, y: float) -> dict[str, float]:
        """The centre of the cell that is shown there."""
        centres = (self._shown[name].to_numpy() for name in self.source.names)
        place = zip(self.source.names, centres, (x, y), strict=True)
        nearest = ((name, c, c[np.abs(c - at).argmin()], at) for name, c, at in place)
        return {
            name: float(cell if abs(cell - at) <= c[1] - c[0] else at)
            for name, c, cell, at in nearest
        }

    def mark(self, place: Mapping[str, float]) -> None:
        for ring in (self.marker, self._rim):
            ring.set_data(*([place[name]] for name in self.source.names))

    def update(self) -> bool:
        """Asks for what is in view, and shows what has come. Returns whether anything changed."""
        before = self.note.get_text(), self._shown
        if moved := (self.window, self.shape) != self._asked:
            self._follow()
        for picture in self.refiner.news():
            self._status, self.is_final = literal(picture.note), picture.is_final
            if picture.ds is not None and self._is_better(picture.window, picture.ds):
                self._paint(picture.window, picture.ds)
        limit = f"This is the limit of {self.source.precision.dtype}: no finer cells exist."
        self.note.set_text(f"{limit}\n{self._status}" if self.is_at_limit else self._status)
        return moved or self.note.get_text() != before[0] or self._shown is not before[1]

    def _follow(self) -> None:
        while not self.source.resolves(self.window, self.shape):  # the toolbar knows no limit
            spans = (np.array(span) for span in (self.window.x, self.window.y))
            wider = (
                s.mean() + max(np.ptp(s), 8 * self.source.last_digit(s[0])) * np.array([-1, 1])
                for s in spans
            )
            self.look_at(Window(*map(tuple, wider)))
            self.is_at_limit = True
        if self._asked and self.source.resolves(
            self.window, (4 * self.shape[0], 4 * self.shape[1])
        ):
            self.is_at_limit = False
        self._asked, self._status, self.is_final = (self.window, self.shape), "refining…", False
        self.refiner.request(*self._asked)
        for axis, name in zip((self.ax.xaxis, self.ax.yaxis), self.source.names, strict=True):
            axis.set(major_locator=AutoLocator(), major_formatter=ScalarFormatter())
            label_axis(axis, name, self._units.get(name, ""))

    def _is_better(self, window: Window, ds: xr.Dataset) -> bool:
        return window != self._covered or ds.status.size >= self._shown.status.size

    def _paint(self, window: Window, ds: xr.Dataset) -> None:
        self._covered, self._shown = window, ds
        self._image.set(data=self._colouring.paint(ds), extent=(*window.x, *window.y))
