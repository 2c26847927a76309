"""The public functions."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from chaoskit.analyses import planner
from chaoskit.analyses.fractal import measure
from chaoskit.errors import ChaoskitWarning, unknown
from chaoskit.files import PathLike
from chaoskit.mechanics.robot import Robot as Robot
from chaoskit.runs.execute import Execution
from chaoskit.starts.axes import AxisLike
from chaoskit.store.backends import backend_at
from chaoskit.store.dataset import open_dataset
from chaoskit.store.store import Store
from chaoskit.systems.python import System as System

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LARGEST_LOADED = 2**28  # bytes
_DRY_RUN = inspect.Parameter("dry_run", inspect.Parameter.KEYWORD_ONLY, default=False)

_NOT_KEYWORDS = {
    "plot": "There is no plot=: pass the result to chaoskit.plot.",
    "json": "There is no json=: the summary is in the result's attrs.",
}

_HOW_IT_RUNS = """
The keywords are the command's options. The Dataset's `attrs` hold the summary and the settings.
Nothing is written unless `out` names a store. A map runs on a dask cluster if given a `client`.
Bad input raises `InputError`, and warnings about the result are issued as `ChaoskitWarning`.
"""


def _command(name: str) -> Callable[..., xr.Dataset]:
    """A function that takes the keywords of the analysis's `plan`, and those of `Execution`."""
    plan = planner(name)
    running = [
        p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(Execution).parameters.values()
    ]
    parameters = [*inspect.signature(plan).parameters.values(), *running, _DRY_RUN]
    signature = inspect.Signature(parameters, return_annotation="xarray.Dataset")

    def command(**options: Any) -> xr.Dataset:
        for key in options.keys() - signature.parameters.keys():
            error = unknown(f"keyword of {name}()", key, signature.parameters)
            raise TypeError(
                _NOT_KEYWORDS.get(key, f"{error} A system's own values go in set={{...}}.")
            )
        execution = Execution(**{p.name: options.pop(p.name) for p in running if p.name in options})
        if options.pop("dry_run", False):
            return xr.Dataset(attrs=execution.estimate(plan(**options)))
        store = execution.run(plan(**options))
        ds = open_dataset(store, chunked=False)
        # What is in memory cannot change if a later run overwrites the store.
        small = ds.nbytes <= _LARGEST_LOADED or not store.backend.address
        return ds.load() if small else open_dataset(store)

    command.__name__ = command.__qualname__ = name
    command.__doc__ = f"{inspect.getdoc(plan)}\n{_HOW_IT_RUNS}"
    command.__signature__ = signature  # type: ignore[attr-defined]
    return command


fliptime = _command("fliptime")
diverge = _command("diverge")
energy = _command("energy")
lyapunov = _command("lyapunov")
simulate = _command("simulate")
poincare = _command("poincare")
bifurcation = _command("bifurcation")
ik = _command("ik")
gait = _command("gait")
basin = _command("basin")


def fractal(store: PathLike | xr.Dataset) -> xr.Dataset:
    """Measure the boundary between the outcomes of a map, given as a store or a Dataset.

    The `attrs` hold the box-counting `dimension`, the `uncertainty_exponent` and the
    `basin_entropy`, each with its interval.
    """
    ds = (
        store
        if isinstance(store, xr.Dataset)
        else open_dataset(Store(backend_at(store)), chunked=False)
    )
    summary = measure(ds)
    for warning in summary["warnings"]:
        warnings.warn(warning, ChaoskitWarning, stacklevel=2)
    counts = {
        name: ("scale", np.array(summary[name], dtype=float))
        for name in ("boundary_boxes", "uncertain_fraction")
    }
    return xr.Dataset(counts, {"scale": summary["scales"]}, summary)


def open(store: PathLike, storage_options: Mapping[str, Any] | None = None) -> xr.Dataset:
    """Open a stored result lazily, by path or URL. Warns if it is unfinished, or lacks a chunk."""
    return open_dataset(Store(backend_at(store, storage_options)))


def plot(
    ds: xr.Dataset,
    ax: "Axes | None" = None,
    *,
    out: PathLike | None = None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    bare: bool = False,
    cmap: str | None = None,
    clim: str | tuple[float, float] | None = None,
    levels: int | None = None,
    size: str | tuple[float, float] | None = None,
    dpi: float | None = None,
    title: str | None = None,
    view: str | None = None,
) -> "Figure":
    """Draw a result, or a slice of one, on `ax` or on a new figure, and return the figure.

    The keywords are the options of `chaoskit plot`. `out` also saves it. On `ax`, a figure of
    several panels gives its main one, or `view`.
    """
    from chaoskit import figures

    look = figures.Look.choose(bare, cmap, clim, levels, size, dpi, title, view)
    ds = figures.crop(ds, x, y)
    figure = figures.draw(ds, look, ax, managed=True)
    if out is not None:
        figures.save(ds, look, out, figure)
    return figure


def animate(
    ds: xr.Dataset,
    out: PathLike,
    *,
    scene: str | None = None,
    at: float | None = None,
    speed: float | None = None,
    fps: float | None = None,
    size: str | tuple[int, int] | None = None,
    t_max: float | None = None,
    member: int | None = None,
    fan: int | None = None,
    to: str | tuple[float, float] | None = None,
    factor: float | None = None,
    cmap: str | None = None,
    clim: str | tuple[float, float] | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Write a scene of a result to a .gif or an .mp4, or its moment `at` to a .png.

    The keywords are the options of `chaoskit animate`. Returns what its `--json` prints.
    """
    options = dict(locals())
    from chaoskit import scenes

    return scenes.animate(**options)


def explore(ds: xr.Dataset | None = None) -> "Figure":
    """Open a flip map, by default the double pendulum's, beside a live pendulum.

    In a notebook, run `%matplotlib widget` first, which needs ipympl.
    """
    from chaoskit import explorer

    if ds is None:
        explorer.check_for_a_window()
    return explorer.explore(fliptime(grid=96) if ds is None else ds)
