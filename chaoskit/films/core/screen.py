"""Where a scene shows a map: its axes, its keys, and a picture that is set pixel for pixel."""

import math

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
    """Pixels that are drawn as they are, bottom row first. Resampling them would be slow."""

    def __init__(self, left: int, bottom: int) -> None:
        super().__init__()
        self._corner = left, bottom
        self.pixels = np.zeros((1, 1, 4), dtype=np.uint8)

    def draw(self, renderer: RendererBase) -> None:
        renderer.draw_image(renderer.new_gc(), *self._corner, self.pixels)


def require_a_plane(ds: xr.Dataset) -> None:
    """Refuse a result that is not a map of two axes."""
    if not maps.is_map(ds) or ds.status.ndim != 2 or has_members(ds):
        raise InputError("This scene needs a map of two axes, as from `chaoskit fliptime`.")


def _room_for_a_key(colouring: Colouring) -> float:
    """The margin at a map's right, in inches."""
    if colouring.scale:
        return 1.3
    return 1.9 if colouring.second_angle else 0.3


class Screen:
    """The part of a stage that shows a map, with its colour bar and its legend."""

    def __init__(
        self,
        stage: Stage,
        script: Script,
        margins: tuple[float, float],
        box: Box | None = None,
        colouring: Colouring | None = None,
        listing: xr.Dataset | None = None,
    ) -> None:
        """`margins` are left and bottom. The classes that occur in `listing` get a legend."""
        ds = script.ds
        require_a_plane(ds)
        self._ds = ds
        self.colouring = colouring or maps.colouring(ds, script.map_look)
        box = box or stage.box
        _, _, width, height = box
        aspect = map_panel.aspect(ds)

        classes = [] if listing is None else map_panel.swatches(self.colouring.present_in(listing))
        columns = max(1, int(width / _LEGEND_CELL[0]))
        legend_height = _LEGEND_CELL[1] * math.ceil(len(classes) / columns)
        bottom_margin = margins[1] + legend_height
        heading_fits_beside = width - height * 0.85 / aspect > 6
        top_margin = 0.3 if heading_fits_beside else 1.25
        room = margins[0], bottom_margin, _room_for_a_key(self.colouring), top_margin
        fills = stage.is_bare and box == stage.box
        self.ax: Axes = stage.axes(box, room, None if fills else aspect)
        left, bottom, right, top = map(round, self.ax.bbox.extents)
        self.size = right - left, top - bottom
        self._image = stage.move(_Pasted(left, bottom))

        dpi = stage.figure.dpi
        self.key: Axes | None = None
        if classes:
            foot = bottom / dpi - bottom_margin + 0.08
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
        """Give the map's axes their ticks and labels."""
        for axis, dim in zip((self.ax.yaxis, self.ax.xaxis), self._ds.status.dims, strict=True):
            sweep_axes.lay_along(axis, self._ds[dim])

    def show(self, picture: Image.Image) -> None:
        """Show a picture of the screen's size, whose first row is the bottom one."""
        self._image.pixels = np.array(picture.convert("RGBA"))

    def show_cells(self, ds: xr.Dataset) -> None:
        """Show a map's cells, resampled to the screen's size."""
        self.show(Image.fromarray(resampling.picture(ds, self.colouring, self.size[::-1])))
