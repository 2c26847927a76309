"""The subcommands for arms and walkers."""

import typer

from chaoskit.cli import options as o
from chaoskit.cli.app import act, app, examples


@app.command(
    epilog=examples(
        "ik --lengths 1,0.7 --target 1.1,0.6 --plot",
        "ik --lengths 1,0.7 --target 1.1,0.6 --method pinv --grid 512 --plot",
        "ik --system arm.urdf --link hand --target 0.4,0.1,0.5",
    )
)
def ik(
    context: typer.Context,
    lengths: o.Lengths = None,
    system: o.Robot = None,
    link: o.Link = None,
    target: o.Target = None,
    method: o.Method = "dls",
    set: o.FirstPose = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    damping: o.Damping = None,
    rest: o.Rest = None,
    max_step: o.MaxStep = None,
    tol: o.Closeness = None,
    max_iterations: o.MaxIterations = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    patience: o.Patience = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Find the pose that brings an arm to a target.

    With --lengths the joints are q1, q2, ...: the first from +x, and each other from the link
    before. With --grid, --x or --y it maps which solution each starting pose leads to.
    """
    act(context)


@app.command(
    epilog=examples(
        "gait --plot",
        "gait --set gamma=0.063 --period 2",
        "gait --system simplest-walker --x gamma=0.005:0.02 --plot",
    )
)
def gait(
    context: typer.Context,
    system: o.Walker = "walker",
    set: o.Set = None,
    x: o.X = None,
    grid: o.Grid = None,
    period: o.Repeat = "1",
    integrator: o.Integrator = None,
    dt: o.Dt = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    workers: o.Workers = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Find a walker's periodic gait, and whether it is stable.

    Start values in --set are a guess for Newton's method; none is needed. --x follows the gait
    along a parameter, and locates where it loses stability. Defaults: --grid 64, --tol 1e-13.
    """
    act(context)


@app.command(
    epilog=examples(
        "basin --plot",
        "basin --system simplest-walker --x theta=0:0.5 --y theta_dot=-0.5:0 --grid 1024 --plot",
        "basin --x gamma=0:0.08 --y omega1=-0.4:-0.2",
    )
)
def basin(
    context: typer.Context,
    system: o.Walker = "walker",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    starts: o.Starts = None,
    steps: o.MostSteps = "50",
    t_max: o.TMax = None,
    integrator: o.Integrator = None,
    dt: o.Dt = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    patience: o.Patience = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Map the steps that a walker takes before it falls.

    The axes are the stance angle and rate just after a strike, with both feet on the ramp, over a
    range that holds the basin. Defaults: --grid 256, --tol 1e-9.
    """
    act(context)
