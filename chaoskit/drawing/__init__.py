"""Figures. Each is drawn from a Dataset alone, and chosen by its kind."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib as mpl
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from chaoskit.drawing import map_panel, maps, users_axes
from chaoskit.drawing.colour.colouring import Colouring
from chaoskit.drawing.cropping import crop
from chaoskit.drawing.curves import curves_of
from chaoskit.drawing.files import check_destination, write_pixels
from chaoskit.drawing.labels import in_own_units, without_inherited_labels
from chaoskit.drawing.resampling import bands, shape
from chaoskit.drawing.style import BACKGROUND, Look, Sheet
from chaoskit.drawing.tidying import tidy_figure, tidy_panel
from chaoskit.errors import InputError, refuse_with
from chaoskit.files import PathLike, replacing, user_path
from chaoskit.kind import Series
from chaoskit.kinds import form_of, kind_named
from chaoskit.runs.progress import progress_of
from chaoskit.store.contents import check_is_one_result, check_is_result, has_members

__all__ = ["Look", "crop", "draw", "load", "save"]

log = logging.getLogger(__name__)

_FINEST_DOTS = 4800  # pixels along the side of a square figure


def draw(ds: xr.Dataset, look: Look, ax: Axes | None = None, managed: bool = False) -> Figure:
    """Draw a result's figure, into `ax` if that is given, and return the figure.

    `managed` hands a new figure to pyplot, so that it can be shown. `ax` keeps its style.
    """
    if ax is not None:
        return _draw_into(ds, look, ax)
    with mpl.rc_context(look.style):
        sheet = _sheet(ds, look)
        if look.view or look.bare:
            sheet = _alone(ds, look, sheet, maps.view_among(ds, look, list(sheet.panels)))
        figure = look.new_figure(*sheet.size, managed)
        sheet = _fitted(ds, look, sheet, figure)
        axes = figure.subplot_mosaic(sheet.mosaic)
        for name, panel in axes.items():
            sheet.panels[name](panel)
        if look.bare:
            panel.set_position((0, 0, 1, 1))
        else:
            set_title = figure.suptitle if len(axes) > 1 else panel.set_title
            title = set_title(sheet.title if look.title is None else look.title)
            tidy_figure(figure, list(axes.values()), title)
    return figure


def _draw_into(ds: xr.Dataset, look: Look, ax: Axes) -> Figure:
    """Draw one panel into a user's axes, and return their figure."""
    refuse_with("axes that exist already", size=look.size, dpi=look.dpi, font_size=look.font_size)
    figure = ax.get_figure(root=True)
    assert figure is not None
    sheet = _sheet(ds, look)
    view = maps.view_among(ds, look, list(sheet.panels))
    sheet = _alone(ds, look, sheet, view)
    if BACKGROUND in look.colours:
        ax.set_facecolor(look.colours[BACKGROUND])
    if look.bare:
        sheet.panels[view](ax)
        return figure

    title = look.title
    if title is None:
        # After the colon come the system and the method.
        title = sheet.title.partition(": ")[0] if users_axes.is_small(ax) else sheet.title
    given = ax.get_position(original=True)  # before a colour bar takes its share
    earlier = figure.axes
    with mpl.rc_context(users_axes.style_for(ax)):
        sheet.panels[view](ax)
        bars = [other for other in figure.axes if other not in earlier]
        tidy_panel(ax, given, bars, ax.set_title(title))
    users_axes.give_a_layout(figure)
    return figure


def _fitted(ds: xr.Dataset, look: Look, sheet: Sheet, figure: Figure) -> Sheet:
    """The sheet without the panels that the figure is too small to show legibly."""
    fitted = sheet.within(*figure.get_size_inches() * Look().points / look.points)
    left_out = [name for name in sheet.shown if name not in fitted.shown]
    if left_out:
        log.info(f"This size has no room for the panels {', '.join(left_out)}: see --view.")
        if len(fitted.shown) == 1:
            return _alone(ds, look, sheet, fitted.shown[0])
    return fitted


def _alone(ds: xr.Dataset, look: Look, sheet: Sheet, view: str) -> Sheet:
    """The sheet with only the panel `view`."""
    if view != look.view and len(sheet.shown) != 1 and maps.is_map(ds):
        # A map's title names all its panels, so it needs a new one.
        sheet = _sheet(ds, replace(look, view=view))
    return sheet.only(view)


def save(
    ds: xr.Dataset,
    look: Look,
    out: PathLike,
    figure: Figure | None = None,
    show_progress: bool = False,
) -> None:
    """Write `figure`, or else draw one, in the format that the extension of `out` names."""
    path = user_path(out)
    extension = check_destination(path, look.bare)
    if look.bare:
        _save_bare(ds, look, path, extension, show_progress)
        return
    figure = figure or draw(ds, look)
    # Journals refuse the Type 3 fonts that a PDF would get otherwise.
    with replacing(path) as file, mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=extension, dpi=_raster_dpi(figure, extension))


def _raster_dpi(figure: Figure, extension: str) -> float:
    """The resolution for the rasterised parts of a figure.

    It is capped in a PDF with clouds of dots, where matplotlib takes up to 35 bytes for a pixel.
    """
    has_dots = any(dots.get_rasterized() for dots in figure.findobj(PathCollection))
    pixels = math.prod(figure.bbox.size) if has_dots and extension == "pdf" else 1
    return float(figure.dpi * min(1, _FINEST_DOTS / math.sqrt(pixels)))


def _save_bare(ds: xr.Dataset, look: Look, path: Path, extension: str, show_progress: bool) -> None:
    colourings = _colourings(ds, look)
    if has_members(ds):
        raise InputError("--bare is a picture of cells, and these starts lie on no grid.")
    colouring = colourings[maps.view_among(ds, look, list(colourings))]
    size = look.bare_size(shape(ds))
    with progress_of(size[0], "rows" if show_progress else None) as bar, replacing(path) as file:

        def counted() -> Iterator[NDArray[Any]]:
            for band in bands(ds, colouring, size, look.bits or 8):
                yield band
                bar.advance(len(band))

        write_pixels(file, extension, size, counted(), look.print_dpi)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    if isinstance(ds, xr.Dataset) and "status" in ds:
        check_is_one_result(ds)
    try:
        if isinstance(ds, xr.Dataset):
            ds = without_inherited_labels(in_own_units(ds))
        colourings = _colourings(ds, look)
        if colourings:
            return map_panel.sheet(ds, look, colourings, curves_of(ds))
        form = form_of(ds.attrs)
        assert isinstance(form, Series)
        return form.figure(ds, look)
    except KeyError as error:
        missing = str(error).split(".")[0]
        raise InputError(f"This result lacks what its figure needs: {missing}.") from None


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """A colouring for each view of a map. Any other result has none."""
    has_kind = isinstance(ds, xr.Dataset) and "kind" in ds.attrs
    # A kind that has no plan has no settings or status to check.
    if not has_kind or kind_named(ds.attrs["kind"]).plan:
        check_is_result(ds, only_drawn=True)
    if maps.is_map(ds):
        return maps.colourings(ds, look)
    why = f"a {ds.attrs['kind']} figure, which is no map"
    refuse_with(why, bare=look.bare, clim=look.clim, levels=look.levels, scale=look.scale)
    classes = look.colours.keys() - {BACKGROUND}
    if classes:
        raise InputError(f"--colour {min(classes)} does not apply to {why}: only background does.")
    return {}
