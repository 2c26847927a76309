"""Figures. Each is drawn from a Dataset alone, and chosen by its kind."""

from pathlib import Path

import matplotlib as mpl
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chaoskit.errors import InputError
from chaoskit.figures import cells, fliptime
from chaoskit.figures.colouring import Colouring
from chaoskit.figures.files import check_destination, write_png
from chaoskit.figures.look import STYLE, Look
from chaoskit.folders import replacing
from chaoskit.results.store import PathLike

__all__ = ["Look", "draw", "save"]

_COLOURINGS = {"fliptime": fliptime.colouring}


def draw(ds: xr.Dataset, look: Look, ax: Axes | None = None, managed: bool = False) -> Figure:
    """`managed` hands a new figure to pyplot, so that it can be shown."""
    colouring = _colouring(ds, look)
    with mpl.rc_context(STYLE):
        if ax is None:
            ax = look.new_figure(*cells.natural_size(ds, look), managed).add_subplot()
            if look.bare:
                ax.set_position((0, 0, 1, 1))
        elif look.size or look.dpi:
            raise InputError("size and dpi do not apply to axes that exist already.")
        cells.draw(ax, ds, colouring, look)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def save(ds: xr.Dataset, look: Look, out: PathLike, figure: Figure | None = None) -> None:
    """Write `figure`, or else draw one, in the format that the extension of `out` names."""
    path = Path(out).expanduser()
    extension = check_destination(path, only_png=look.bare)
    if look.bare:
        colouring = _colouring(ds, look)
        height, width = cells.shape(ds)
        with replacing(path) as file:
            write_png(file, width, height, cells.strips(ds, colouring))
        return
    figure = figure or draw(ds, look)
    with replacing(path) as file, mpl.rc_context(STYLE):
        figure.savefig(file, format=extension, dpi=figure.dpi)


def _colouring(ds: xr.Dataset, look: Look) -> Colouring:
    kind = ds.attrs.get("kind") if isinstance(ds, xr.Dataset) else None
    if kind not in _COLOURINGS or "status" not in ds:
        raise InputError(
            "Only a chaoskit result can be plotted: a Dataset with its attributes and its status, "
            "as from chaoskit.open."
        )
    return _COLOURINGS[kind](ds, look)
