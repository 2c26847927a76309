"""The subcommands that run an analysis."""

import typer

from chaoskit.cli import options as o
from chaoskit.cli.app import act, app, examples


@app.command(
    epilog=examples(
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
    solve: o.Solve = None,
    starts: o.Starts = None,
    random: o.Random = None,
    seed: o.Seed = None,
    arm: o.Arm = None,
    verify: o.Verify = False,
    t_max: o.TMax = None,
    integrator: o.Integrator = None,
    dt: o.Dt = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    precision: o.Precision = None,
    no_shortcuts: o.NoShortcuts = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    patience: o.Patience = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Map the time until an arm first passes upright.

    The axes are theta1 and theta2, from -pi to pi, unless --x, --y or --set take them. The other
    start values are omega1 and omega2 (0); the parameters are m1, m2, l1, l2 (1) and g (9.81).
    Defaults: --grid 48, --t-max 10, --tol 1e-9.
    """
    act(context)


@app.command(
    epilog=examples(
        "diverge --offset 1e-6 --plot",
        "diverge --offset 1e-3 --offset 1e-6 --offset 1e-9 --plot",
        "diverge --ensemble 2000 --plot",
    )
)
def diverge(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    tip: o.Tip = None,
    elbow: o.Elbow = None,
    offset: o.Offset = None,
    perturb: o.Perturb = None,
    threshold: o.Threshold = "0.1",
    ensemble: o.Ensemble = None,
    spread: o.Spread = None,
    seed: o.Seed = None,
    t_max: o.TMax = None,
    sample_dt: o.SampleDt = None,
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
    """Follow twins that start a little apart.

    Reports when their tips split, and the exponent of their distance before it saturates.
    Defaults: --t-max 20, --sample-dt 0.01, --spread 0.01, --grid 16, --tol 1e-12 (ensembles:
    1e-9).
    """
    act(context)


@app.command(
    epilog=examples(
        "energy",
        "energy --integrator rk4 --integrator gauss --dt 0.05 --t-max 1000 --plot",
        "energy --grid 128 --integrator rk4 --dt 0.02 --plot",
    )
)
def energy(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    starts: o.Starts = None,
    random: o.Random = None,
    seed: o.Seed = None,
    t_max: o.TMax = None,
    sample_dt: o.SampleDt = None,
    integrator: o.Integrators = None,
    dt: o.Dts = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    no_shortcuts: o.NoShortcuts = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    patience: o.Patience = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Tabulate each method's energy drift, or map one's.

    The table has dop853, and each fixed-step method at 0.01, 0.05 and 0.1 s. With --grid, --x,
    --y, --starts or --random it maps the largest error instead. Defaults: --t-max 20,
    --sample-dt 0.01, --tol 1e-9.
    """
    act(context)


@app.command(
    epilog=examples(
        "lyapunov --plot",
        "lyapunov --set theta1=0.5 --set theta2=0.3 --count 2",
        "lyapunov --grid 128 --classify --plot",
    )
)
def lyapunov(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    starts: o.Starts = None,
    random: o.Random = None,
    seed: o.Seed = None,
    count: o.Count = None,
    classify: o.Classify = False,
    classify_time: o.ClassifyTime = None,
    t_max: o.TMax = None,
    transient: o.Transient = None,
    sample_dt: o.SampleDt = None,
    integrator: o.Integrator = None,
    dt: o.Dt = None,
    tol: o.Tol = None,
    max_steps: o.MaxSteps = None,
    precision: o.Precision = None,
    no_shortcuts: o.NoShortcuts = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    patience: o.Patience = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    plot: o.Plot = False,
    json: o.Json = False,
) -> None:
    """Find a Lyapunov spectrum, or map the largest exponent.

    One start gets its spectrum with error bars, and a verdict. With --grid, --x, --y, --starts or
    --random it maps the largest finite-time exponent instead. Defaults: --t-max 1000 (maps: 10), a
    history of 1,000 samples, --tol 1e-9.
    """
    act(context)


@app.command(
    epilog=examples(
        "simulate --plot",
        "simulate --fan 16 --spread 0.06 --t-max 8 --plot",
        "simulate --tip 1.2,0.9 --elbow up",
        "simulate --system walker --steps 8 --plot",
        "simulate --set energy=0 --set theta1=0 --set theta2=0",
    )
)
def simulate(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    tip: o.Tip = None,
    elbow: o.Elbow = None,
    starts: o.Starts = None,
    random: o.Random = None,
    seed: o.Seed = None,
    fan: o.Fan = None,
    spread: o.Spread = None,
    perturb: o.Perturb = None,
    steps: o.Steps = None,
    t_max: o.TMax = None,
    transient: o.Transient = None,
    sample_dt: o.SampleDt = None,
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
    """Store trajectories: states, joints and energy.

    Defaults: --t-max 20, --sample-dt 0.01, --spread 0.06, --grid 16, --tol 1e-12.
    """
    act(context)


@app.command(
    epilog=examples(
        "poincare --set energy=-15 --random 60 --plot",
        "poincare --section theta2=0 --direction both --plot",
    )
)
def poincare(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    y: o.Y = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    starts: o.Starts = None,
    random: o.Random = None,
    seed: o.Seed = None,
    section: o.Section = None,
    direction: o.Direction = None,
    period: o.Period = None,
    t_max: o.TMax = None,
    transient: o.Transient = None,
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
    """Record where trajectories cross a plane.

    A plane in an angle is periodic. A driven system is sampled once a period instead.
    Defaults: --t-max 1000, --grid 16, --tol 1e-12.
    """
    act(context)


@app.command(
    epilog=examples(
        "bifurcation --system driven --x drive=1:1.5 --plot",
        "bifurcation --system rossler --x c=2:6 --maxima x --lyapunov --plot",
        "bifurcation --system walker --x gamma=0.05:0.072 --plot",
    )
)
def bifurcation(
    context: typer.Context,
    system: o.System = "double",
    set: o.Set = None,
    x: o.X = None,
    grid: o.Grid = None,
    solve: o.Solve = None,
    section: o.Plane = None,
    direction: o.Direction = None,
    maxima: o.Maxima = None,
    period: o.Period = None,
    lyapunov: o.Lyapunov = False,
    t_max: o.TMax = None,
    transient: o.Transient = "1000",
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
    """Record where the motion settles, along a parameter.

    A driven system is sampled once a period, a walker after each strike, and any other at its first
    state's maxima, unless --section, --maxima or --period says otherwise. Defaults: --grid 600,
    --transient 1000, --t-max 4000, --tol 1e-9.
    """
    act(context)
