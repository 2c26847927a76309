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


@app.command(
    epilog=examples(
        "animate -o pendulum.gif",
        "animate --scene brass -o toy.mp4 --speed 0.5",
        "animate --scene ink -o ink.png --at 12 --size 2000x2000",
        "animate results/map.zarr --scene zoom --to 2.05,2.3 --factor 1000 -o dive.mp4",
    )
)
def animate(
    context: typer.Context,
    store: o.StorePath = None,
    out: o.FilmFile = None,
    scene: o.Scene = None,
    at: o.At = None,
    speed: o.Speed = None,
    fps: o.Fps = None,
    size: o.Pixels = None,
    t_max: o.Length = None,
    member: o.Member = None,
    fan: o.Fan = None,
    to: o.To = None,
    factor: o.Factor = None,
    cmap: o.Cmap = None,
    clim: o.Clim = None,
    json: o.Json = False,
) -> None:
    """Make a GIF, an MP4 or a still of a stored result.

    The scene follows from the result, unless --scene names one. An MP4 needs ffmpeg.
    """
    act(context)


@app.command()
def explore(context: typer.Context, store: o.StorePath = None) -> None:
    """Open a flip map beside a live pendulum.

    Click a cell to release it, drag to pan and scroll to zoom; c prints the view's command. Drag a
    bob or use the arrow keys to set the start; space releases and holds. Without a flip map to
    open, it shows the double pendulum's.
    """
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
