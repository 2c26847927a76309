"""The subcommands that read a store or a system."""

import typer

from chaoskit.cli import options as o
from chaoskit.cli.app import act, app, examples


@app.command(epilog=examples("fractal results/map.zarr --plot"))
def fractal(
    context: typer.Context,
    store: o.StorePath = None,
    out: o.LogLogFile = None,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Measure the boundary between a map's outcomes."""
    act(context)


@app.command(epilog=examples("systems", "systems mine.toml"))
def systems(context: typer.Context, name: o.SystemName = None, json: o.Json = False) -> None:
    """List the systems, with their states, parameters and defaults."""
    act(context)


@app.command(
    epilog=examples(
        "plot",
        "plot results/map.zarr -o map.pdf --size 12x11cm --title ''",
        "plot --bare --cmap magma --clim 0.2:10 -o poster.png",
    )
)
def plot(
    context: typer.Context,
    store: o.StorePath = None,
    out: o.FigureFile = None,
    x: o.CropX = None,
    y: o.CropY = None,
    bare: o.Bare = False,
    cmap: o.Cmap = None,
    clim: o.Clim = None,
    levels: o.Levels = None,
    size: o.Size = None,
    dpi: o.Dpi = None,
    title: o.Title = None,
    view: o.View = None,
    json: o.Json = False,
) -> None:
    """Draw a stored result."""
    act(context)


@app.command()
def info(
    context: typer.Context, store: o.StorePath = None, check: o.Check = False, json: o.Json = False
) -> None:
    """Say what a store holds, and how to make it again."""
    act(context)


@app.command(epilog=examples("export -o table.csv", "export results/twins.zarr --rows offset -o -"))
def export(
    context: typer.Context,
    store: o.StorePath = None,
    out: o.TableFile = None,
    rows: o.Rows = None,
    json: o.Json = False,
) -> None:
    """Write a stored result as a CSV table."""
    act(context)
