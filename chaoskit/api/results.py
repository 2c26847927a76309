"""The public functions that open, measure or show a result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import xarray as xr

from chaoskit.analyses.fractal.boundary import measure
from chaoskit.api.analyses import fliptime
from chaoskit.api.keywords import spelt_out
from chaoskit.errors import warn
from chaoskit.files import PathLike
from chaoskit.options.given import GivenFilm, GivenPlot
from chaoskit.options.pictures import AnimateOptions, PlotOptions
from chaoskit.status import Status
from chaoskit.store.backends import backend_at
from chaoskit.store.contents import source_of
from chaoskit.store.dataset import open_dataset
from chaoskit.store.store import Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from chaoskit.web import Page


def fractal(
    store: PathLike | xr.Dataset | xr.DataArray | np.ndarray, labels: str | None = None
) -> xr.Dataset:
    """Measure the boundary between the outcomes of a map, given as a `store` or a Dataset.

    The `attrs` hold the box-counting `dimension`, the `uncertainty_exponent` (Grebogi, McDonald,
    Ott and Yorke, "Final state sensitivity", 1983) and the `basin_entropy` (Daza and others,
    "Basin entropy", 2016), each with its interval. `wada` says whether three or more outcomes
    share one boundary. `labels` names another array of whole numbers to measure. A plain array of
    labels, with NaN for none, can stand in place of the store.
    """
    if isinstance(store, xr.DataArray | np.ndarray):
        cells, labels = xr.DataArray(store), "labels"
        store = xr.Dataset({labels: cells, "status": xr.full_like(cells, Status.EVENT, "u1")})
    if not isinstance(store, xr.Dataset):
        store = open_dataset(Store(backend_at(store)), chunked=False)
    summary = measure(store, labels)
    for warning in summary["warnings"]:
        warn(warning)
    counts = {
        name: ("scale", np.array(summary[name], dtype=float))
        for name in ("boundary_boxes", "uncertain_fraction")
    }
    return xr.Dataset(counts, {"scale": summary["scales"]}, summary)


def open(store: PathLike, storage_options: Mapping[str, Any] | None = None) -> xr.Dataset:
    """Open a `store` lazily. Warns if it is unfinished, or lacks a chunk.

    It is a path, or a URL that fsspec opens with `storage_options`.
    """
    return open_dataset(Store(backend_at(store, storage_options)))


@spelt_out
def plot(ds: xr.Dataset, ax: "Axes | None" = None, **options: Unpack[PlotOptions]) -> "Figure":
    """Draw the result `ds`, or a slice of one, on `ax` or on a new figure, and return the figure.

    On `ax`, a figure of several panels gives its main one, or `view`, in the matplotlib style that
    is in force.
    """
    from chaoskit import drawing

    given = GivenPlot.read(options, "plot")
    ds, look = drawing.crop(ds, given.x, given.y), drawing.Look.of(given)
    figure = drawing.draw(ds, look, ax, managed=True)
    if given.out is not None:
        drawing.save(ds, look, given.out, figure)
    return figure


@spelt_out
def animate(ds: xr.Dataset, out: PathLike, **options: Unpack[AnimateOptions]) -> dict[str, Any]:
    """Write a scene of the result `ds` to `out`: a .gif, an .mp4, or its moment `at` as a .png.

    Returns what `chaoskit animate --json` prints.
    """
    from chaoskit.films.animate import animate

    return animate(ds, out, GivenFilm.read(options, "animate"))


def explore(
    ds: xr.Dataset | None = None, device: str | None = None, out: PathLike | None = None
) -> "Page":
    """Show the map `ds`, by default the double pendulum's, beside the motion of any of its cells.

    The explorer is a web page that needs nothing else. With `out`, it is only written there. In a
    notebook, it shows as the cell's result. Otherwise it is written beside the map's store, or in
    `results/`, and opened in the browser; if there is none, its path is printed.

    `device` computes the default map. Returns the page, whose `path` is its file.
    """
    from chaoskit import web

    path = None if out is None else web.check_destination(out)
    if ds is None:
        ds = fliptime(grid=web.DEFAULT_GRID, device=device)
    page = web.Page.of(ds)
    if path:
        return page.saved(path)
    if web.is_in_a_notebook():
        return page
    page = page.saved_beside(ds, source_of(ds))
    if not page.open_in_browser():
        print(f"No browser was found. The page is {page.path}")
    return page
