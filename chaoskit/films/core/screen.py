"""Where a scene shows a map: its axes, its keys, and a picture that is set pixel for pixel."""

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from PIL import Image

from chaoskit.drawing import map_panel, maps, resampling, sweep_axes
from chaoskit.drawing.colour.colouring import Colouring
from chaoskit.errors import InputError
from chaoskit.films.core.stage import Box, Script, Stage
from chaoskit.store.contents import has_members

_LEGEND_CELL = 2.9, 0.3  # inches


class _Pasted(Artist):
    """Pixels, from the bottom up, without the resampling that would take most of a frame's time."""

    def __init__(self, left: int, bottom: int) -> None:
        super().__init__()
        self._corner, self.pixels = (left, bottom), np.zeros((1, 1, 4), dtype=np.uint8)

    def draw(self, renderer: RendererBase) -> None:
        renderer.draw_image(renderer.new_gc(), *self._corner, self.pixels)


def require_a_plane(ds: xr.Dataset) -> None:
    if not maps.is_map(ds) or ds.status.ndim != 2 or has_members(ds):
        raise InputError("This scene needs a map of two axes, as from `chaoskit fliptime`.")


class Screen:
    def __init__(
        self,
        stage: Stage,
        script: Script,
        margins: tuple[float, float],
        box: Box | None = None,
        colouring: Colouring | None = None,
        listing: xr.Dataset | None = None,
    ) -> None:
        """The classes that are in `listing` get a legend."""
        require_a_plane(ds := script.ds)
        self._ds, self.colouring = ds, colouring or maps.colouring(ds, script.map_look)
        box, aspect = box or stage.box, map_panel.aspect(ds)
        wide = box[2] - box[3] * 0.85 / aspect > 6
        right = 1.3 if self.colouring.scale else 1.9 if self.colouring.second_angle else 0.3
        classes = [] if listing is None else map_panel.swatches(self.colouring.present_in(listing))
        columns = max(1, int(box[2] / _LEGEND_CELL[0]))
        legend_height = _LEGEND_CELL[1] * -(-len(classes) // columns)
        room = margins[0], margins[1] + legend_height, right, 0.3 if wide else 1.25
        fills = stage.is_bare and box == stage.box
        self.ax: Axes = stage.axes(box, room, None if fills else aspect)
        left, bottom, right, top = map(round, self.ax.bbox.extents)
        self.size = right - left, top - bottom
        self._image = stage.move(_Pasted(left, bottom))
        dpi, self.key = stage.figure.dpi, None
        if classes:
            foot = bottom / dpi - room[1] + 0.08
            under = stage.key((left / dpi, foot, self.size[0] / dpi, legend_height))
            under.legend(handles=classes, loc="center", ncols=columns, frameon=False, fontsize=12)
            under.set_axis_off()
        if self.colouring.scale:
            self.key = stage.key((right / dpi + 0.18, bottom / dpi, 0.16, self.size[1] / dpi))
            map_panel.colour_bar(self.ax, ds, self.colouring, cax=self.key)
        elif self.colouring.second_angle:
            key = stage.key((right / dpi + 0.18, top / dpi - 1.1, 1, 1))
            map_panel.torus_key(key, ds, self.colouring)

    def label(self) -> None:
        for axis, dim in zip((self.ax.yaxis, self.ax.xaxis), self._ds.status.dims, strict=True):
            sweep_axes.lay_along(axis, self._ds[dim])

    def show(self, picture: Image.Image) -> None:
        self._image.pixels = np.array(picture.convert("RGBA"))

    def show_cells(self, ds: xr.Dataset) -> None:
        self.show(Image.fromarray(resampling.picture(ds, self.colouring, self.size[::-1])))
