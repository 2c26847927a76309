"""Figures. Each is drawn from a Dataset alone, and chosen by its kind."""

import math
from pathlib import Path

import matplotlib as mpl
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from chaoskit.errors import InputError, refuse_with, unknown
from chaoskit.figures import maps
from chaoskit.figures.core import map_panel
from chaoskit.figures.core.colouring import Colouring
from chaoskit.figures.core.cropping import crop
from chaoskit.figures.core.curves import curves_of
from chaoskit.figures.core.files import check_destination, write_png
from chaoskit.figures.core.style import Look, Sheet
from chaoskit.files import PathLike, replacing, user_path
from chaoskit.kinds import form_of, kind_named
from chaoskit.options.declaration import load
from chaoskit.store.contents import check_is_result, has_members

__all__ = ["Look", "crop", "draw", "save"]

_FINEST_DOTS = 4800  # pixels along the side of a square figure


def draw(ds: xr.Dataset, look: Look, ax: Axes | None = None, managed: bool = False) -> Figure:
    """`managed` hands a new figure to pyplot, so that it can be shown."""
    sheet = _sheet(ds, look)
    if look.view or ax is not None or look.bare:
        sheet = sheet.only(_view(look, list(sheet.panels)))
    if ax is not None:
        refuse_with("axes that exist already", size=look.size, dpi=look.dpi)
    figure = ax.get_figure(root=True) if ax else look.new_figure(*sheet.size, managed)
    assert figure is not None
    title = sheet.title if look.title is None else look.title

    with mpl.rc_context({} if ax else look.style(figure, sheet.size)):
        axes = {sheet.mosaic[0][0]: ax} if ax else figure.subplot_mosaic(sheet.mosaic)
        for name, panel in axes.items():
            sheet.panels[name](panel)
        if len(axes) > 1:
            figure.suptitle(title, wrap=True)
        elif not look.bare:
            panel.set_title(title, wrap=True)
        elif ax is None:
            panel.set_position((0, 0, 1, 1))
    return figure


def save(ds: xr.Dataset, look: Look, out: PathLike, figure: Figure | None = None) -> None:
    """Write `figure`, or else draw one, in the format that the extension of `out` names."""
    path = user_path(out)
    extension = check_destination(path, only_png=look.bare)
    if look.bare:
        _save_bare(ds, look, path)
        return
    figure = figure or draw(ds, look)
    # Journals refuse the Type 3 fonts that a PDF would get otherwise.
    with replacing(path) as file, mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=extension, dpi=_raster_dpi(figure, extension))


def _raster_dpi(figure: Figure, extension: str) -> float:
    """In a PDF, clouds of dots are pixels, and matplotlib takes up to 35 bytes to pack each."""
    has_dots = any(dots.get_rasterized() for dots in figure.findobj(PathCollection))
    pixels = math.prod(figure.bbox.size) if has_dots and extension == "pdf" else 1
    return float(figure.dpi * min(1, _FINEST_DOTS / math.sqrt(pixels)))


def _save_bare(ds: xr.Dataset, look: Look, path: Path) -> None:
    colourings = _colourings(ds, look)
    if has_members(ds):
        raise InputError("--bare is one pixel a cell, and these starts lie on no grid.")
    height, width = map_panel.shape(ds)
    with replacing(path) as file:
        write_png(
            file, width, height, map_panel.strips(ds, colourings[_view(look, list(colourings))])
        )


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    try:
        if colourings := _colourings(ds, look):
            return map_panel.sheet(ds, look, colourings, curves_of(ds))
        sheet: Sheet = load(form_of(ds.attrs).figure)(ds, look)
        return sheet
    except KeyError as error:
        raise InputError(
            f"This result lacks what its figure needs: {str(error).split('.')[0]}."
        ) from None


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """One for each view of a map, and none if this is no map."""
    has_kind = isinstance(ds, xr.Dataset) and "kind" in ds.attrs
    if not has_kind or kind_named(ds.attrs["kind"]).plan:  # or else it has no settings or status
        check_is_result(ds)
    if maps.is_map(ds):
        return maps.colourings(ds, look)
    why = f"a {ds.attrs['kind']} figure, which is no map"
    refuse_with(why, bare=look.bare, clim=look.clim, levels=look.levels)
    return {}


def _view(look: Look, views: list[str]) -> str:
    if look.view and look.view not in views:
        raise unknown("view", look.view, views)
    return look.view or views[0]
