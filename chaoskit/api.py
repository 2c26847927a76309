"""The public functions."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from chaoskit.analyses import planner
from chaoskit.errors import unknown
from chaoskit.folders import PathLike
from chaoskit.results.store import Store
from chaoskit.runs.execute import execute

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_HOW_IT_RUNS = """
The keywords are the command's options. The Dataset's `attrs` hold the summary and the settings.
Nothing is written unless `out` names a store. Bad input raises `InputError`, and doubts about the
result are issued as `ChaoskitWarning`.
"""


def _command(name: str) -> Callable[..., "xr.Dataset"]:
    """A function that takes the keywords of the analysis's `plan`, and those of `execute`."""
    plan = planner(name)
    _, *running = inspect.signature(execute).parameters.values()
    parameters = [*inspect.signature(plan).parameters.values(), *running]
    signature = inspect.Signature(parameters, return_annotation="xarray.Dataset")

    def command(**options: Any) -> "xr.Dataset":
        for key in options.keys() - signature.parameters.keys():
            raise TypeError(str(unknown(f"keyword of {name}()", key, signature.parameters)))
        how = {p.name: options.pop(p.name) for p in running if p.name in options}
        return execute(plan(**options), **how).dataset()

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


def open(store: PathLike) -> "xr.Dataset":
    """Open a stored result lazily. Warns if its run is unfinished."""
    return Store(store).dataset()


def plot(
    ds: "xr.Dataset",
    ax: "Axes | None" = None,
    *,
    out: PathLike | None = None,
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
    figure = figures.draw(ds, look, ax, managed=True)
    if out is not None:
        figures.save(ds, look, out, figure)
    return figure
