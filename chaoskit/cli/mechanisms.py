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
