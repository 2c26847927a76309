"""The subcommands. Their parameters reach `actions` through the context, under the same names."""

from typing import Annotated

import typer

from chaoskit.cli import options as o
from chaoskit.version import __version__

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  chaoskit {line}" for line in lines)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"chaoskit {__version__}")
        raise typer.Exit


@app.callback(
    epilog=_examples(
        "fliptime --grid 512 --plot",
        "fliptime --set theta1=120deg --set theta2=-10deg",
        "plot -o map.pdf",
        "fliptime --help",
    )
)
def chaoskit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Batch chaos analysis: millions of double pendulums at once, and how far to trust them.

    Angles are in radians, 0 hanging down. Numbers may be written 1e-6, pi/2, 2pi or 120deg.
    """


@app.command(
    epilog=_examples(
        "fliptime --grid 512 --plot",
        "fliptime --grid 640x360 --x theta1=1.5:3 --y theta2=2:2.8 --t-max 15",
        "fliptime --system compound --set m2=2 --arm any",
        "fliptime --x l2=0.1:10:log --set theta1=2",
        "fliptime --set theta1=120deg --set theta2=-10deg",
    )
)
def fliptime(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    arm: o.Arm = None,
    t_max: o.TMax = None,
    integrator: o.Integrator = None,
    dt: o.Dt = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    no_shortcuts: o.NoShortcuts = False,
    workers: o.Workers = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Map the time until an arm first passes upright.

    The axes are theta1 and theta2, from -pi to pi, unless --x, --y or --set take them. The other
    start values are omega1 and omega2 (0); the parameters are m1, m2, l1, l2 (1) and g (9.81).
    """
    from chaoskit.cli import actions

    actions.compute("fliptime", **context.params)


@app.command(
    epilog=_examples(
        "plot",
        "plot results/map.zarr -o map.pdf --size 12x11cm --title ''",
        "plot --bare --cmap magma --clim 0.2:10 -o poster.png",
    )
)
def plot(
    context: typer.Context,
    store: o.StorePath = None,
    out: o.FigureFile = None,
    bare: o.Bare = False,
    cmap: o.Cmap = None,
    clim: o.Clim = None,
    levels: o.Levels = None,
    size: o.Size = None,
    dpi: o.Dpi = None,
    title: o.Title = None,
    json: o.Json = False,
) -> None:
    """Draw a stored result."""
    from chaoskit.cli import actions

    actions.plot(**context.params)


@app.command()
def info(context: typer.Context, store: o.StorePath = None, json: o.Json = False) -> None:
    """Say what a store holds, and how to make it again."""
    from chaoskit.cli import actions

    actions.info(**context.params)
