"""The groups that commands share: where to start, how to integrate, and where to run."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from chaoskit.numerals import Number, positive
from chaoskit.options import defaults, heavy_checks
from chaoskit.options.checks import among, counting, device, duration, duration_or_zero, point
from chaoskit.options.declaration import Option, planned_with, switch

if TYPE_CHECKING:
    from chaoskit.systems import SystemLike

Assignments = Mapping[str, Number] | Sequence[str]
"""Values by name, or as `NAME=VALUE` texts."""

AxisLike = str | Sequence[Any]
"""The option's text, or `(name, low, high)`, `(name, low, high, "log")` or `(name, values)`."""

GridLike = int | str | Sequence[int]
"""Cells along each axis: N, (width, height) or `WxH`."""

Numbers = str | Iterable[Number]
"""A sequence, or text with commas between them."""

MOST_STARTS = 2**40  # a run holds a list of its tiles, which are then 17 million

METHOD_NAMES = (
    "dop853, prince9, taylor, rodas for stiff equations, or auto, which is dop853 with rodas "
    "wherever they are stiff (all adaptive); or rk4, gauss or euler (fixed steps)"
)


class Model(TypedDict, total=False):
    system: Annotated[
        "SystemLike",
        Option(
            "NAME|FILE",
            "One of `chaoskit systems`, a .toml, .py, .ode or .urdf, or a store.",
            heavy_checks.system,
            default="double",
        ),
    ]
    set: Annotated[
        Assignments | None,
        Option(
            "NAME=VALUE",
            "Fix a start value, a momentum, a parameter or the energy.",
            repeatable=True,
        ),
    ]


class Line(TypedDict, total=False):
    x: Annotated[
        AxisLike | None,
        Option("NAME=LOW:HIGH", "Sweep a variable; also LOW:HIGH:log, or a list A,B,C."),
    ]
    grid: Annotated[GridLike | None, Option("N|WxH", "Cells along each swept range.")]


class Plane(Line, total=False):
    # A lone --y is stored as x.
    y: Annotated[
        AxisLike | None, Option("NAME=LOW:HIGH", "Sweep a second variable, upwards.", stored=False)
    ]


class Solve(TypedDict, total=False):
    solve: Annotated[
        str | None, Option("STATE", "What gives way to a set energy (default: a velocity).")
    ]


class FromTable(TypedDict, total=False):
    starts: Annotated[Any, Option("FILE", "A table with one start a row: CSV, TSV or .npy.")]


class Seed(TypedDict, total=False):
    seed: Annotated[
        Number | None,
        Option("S", "For the random starts.", counting(0), usual=defaults.DEFAULT_SEED),
    ]


class AnyStarts(Model, Plane, Solve, FromTable, Seed, total=False):
    random: Annotated[
        Number | None,
        Option(
            "N",
            "Starts spread uniformly over the energy surface, or over --box. In a map, N for each "
            "value of --x.",
            counting(most=MOST_STARTS),
        ),
    ]
    box: Annotated[
        Mapping[str, Sequence[Number] | str] | Sequence[AxisLike] | None,
        Option(
            "NAME=LOW:HIGH",
            "With --random, draw this state from this range.",
            repeatable=True,
            stored=False,
        ),
    ]


class Tip(TypedDict, total=False):
    # These are stored as the angles that they give.
    tip: Annotated[
        Numbers | None,
        Option("X,Y", "Release a pendulum with its tip here; y is upward.", point, stored=False),
    ]
    elbow: Annotated[
        str | None,
        Option(
            "down|up|left|right",
            "Which of the two such poses.",
            among(("down", "up", "left", "right")),
            stored=False,
            usual=defaults.DEFAULT_ELBOW,
        ),
    ]


class Horizon(TypedDict, total=False):
    t_max: Annotated[Number | None, Option("SECONDS", "How long to follow each start.", duration)]


class Transient(TypedDict, total=False):
    # Zero is stored as none at all.
    transient: Annotated[
        Number | None, Option("SECONDS", "Time to discard first.", duration_or_zero, stored=False)
    ]


class Verify(TypedDict, total=False):
    verify: Annotated[
        bool, switch("Solve every cell again, far more tightly, and store which agree.")
    ]
    refine: Annotated[
        bool, switch("As --verify, and then solve each untrusted cell with ever more digits.")
    ]


class Backward(TypedDict, total=False):
    backward: Annotated[bool, switch("Run time backwards. --t-max stays positive.")]


class Sampled(TypedDict, total=False):
    sample_dt: Annotated[
        Number | None,
        Option(
            "SECONDS",
            "Time between samples.",
            duration,
            usual=f"{defaults.DEFAULT_SAMPLE_DT} (fitted to --t-max if the unit of time is "
            "unknown, and each iteration of a discrete map)",
        ),
    ]


class Adaptive(TypedDict, total=False):
    tol: Annotated[
        Number | None, Option("ERROR", "An adaptive method's error in one step.", positive)
    ]
    max_steps: Annotated[
        Number | None,
        Option(
            "N",
            "Adaptive steps before giving up.",
            counting(most=10**100),
            usual=f"{defaults.STEPS_IN_A_SECOND} a second",
        ),
    ]
    max_dt: Annotated[
        Number | None, Option("SECONDS", "An adaptive method's longest step.", duration)
    ]


class OneMethod(Adaptive, total=False):
    integrator: Annotated[
        str | None,
        Option(
            "NAME",
            f"{METHOD_NAMES}.",
            heavy_checks.method,
            usual=f"{defaults.DEFAULT_METHOD}; in a system that is not Hamiltonian, "
            f"{defaults.SWITCHING_METHOD}; in double-double, {defaults.METHOD_PAST_FLOAT64}",
        ),
    ]
    dt: Annotated[
        Number | None,
        Option(
            "SECONDS",
            f"A fixed step. Alone, it means {defaults.FIXED_METHOD}.",
            duration,
            usual=defaults.DEFAULT_DT,
        ),
    ]


class InPrecision(TypedDict, total=False):
    # float64 is stored as none at all.
    precision: Annotated[
        str | None,
        Option(
            "NAME",
            "float64 (default), float32 for a quick preview of a map, or double-double for about "
            f"31 digits (default --tol {defaults.DOUBLE_DOUBLE_TOL}).",
            heavy_checks.precision,
            stored=False,
        ),
    ]


class InFullPrecision(TypedDict, total=False):
    precision: Annotated[
        str | None,
        Option(
            "NAME",
            "float64 (default), or double-double for about 31 digits "
            f"(default --tol {defaults.DOUBLE_DOUBLE_TOL}).",
            heavy_checks.full_precision,
            stored=False,
        ),
    ]


class Extend(TypedDict, total=False):
    extend: Annotated[
        Any,
        Option(
            "STORE",
            "Carry this map to a later horizon, as a new store. Only its open cells are computed.",
            stored=False,
        ),
    ]


class Shortcuts(TypedDict, total=False):
    no_shortcuts: Annotated[
        bool, switch("Integrate every cell: no energy bound, no mirror symmetry.")
    ]


class ClusterOptions(TypedDict, total=False):
    scheduler: Annotated[
        Any, Option("ADDRESS", "Run a map on this dask cluster; or its scheduler file.")
    ]
    client: Annotated[Any, Option("CLIENT", "Run a map on this dask client.", python_only=True)]
    patience: Annotated[
        Number | None,
        Option(
            "SECONDS",
            "How long a cluster may be without workers.",
            positive,
            usual=defaults.DEFAULT_PATIENCE,
        ),
    ]


class ProgressOption(TypedDict, total=False):
    progress: Annotated[bool, switch("Show a progress bar.", python_only=True)]


class DeviceOption(TypedDict, total=False):
    device: Annotated[
        str | None,
        Option(
            "cpu|cuda|cuda:N",
            "Where to compute (default cpu). A GPU gives the same bits.",
            device,
            stored=False,
        ),
    ]


class RunOptions(ClusterOptions, DeviceOption, ProgressOption, total=False):
    """Where and how to run. None of it has any effect on the result."""

    workers: Annotated[
        Number | None, Option("N", "Threads (default: all cores).", counting(most=10**6))
    ]
    out: Annotated[
        str | PathLike[str] | None,
        Option(
            "PATH|URL",
            "The store. A command's default is results/COMMAND-SIZE-HASH.zarr.",
            aliases=("-o",),
        ),
    ]
    overwrite: Annotated[bool, switch("Replace the chaoskit store that is there.")]
    storage_options: Annotated[
        Mapping[str, Any] | None,
        Option("OPTIONS", "For fsspec, if the store is at a URL.", python_only=True),
    ]
    dry_run: Annotated[bool, switch("Only estimate the disk needed, and for a map the time.")]


class LineOptions(Model, Line, Solve, Horizon, OneMethod, RunOptions):
    """Those of a command that follows one start, or a line of them."""


class MapOptions(AnyStarts, Horizon, OneMethod, RunOptions, total=False):
    """Those of any map that integrates its cells."""


@planned_with(defaults.MAP_DEFAULTS)
class CheckedMapOptions(MapOptions, Verify, total=False):
    """Those of a map that has none of its own."""


class Neighbours(Tip, total=False):
    spread: Annotated[
        Number | None, Option("SPAN", "The whole width that nearby starts cover.", positive)
    ]
    perturb: Annotated[str | None, Option("STATE", "Which state differs (default: the first).")]


class AtSection(TypedDict, total=False):
    section: Annotated[
        str | tuple[str, Number] | None,
        Option("NAME=VALUE", "Record at this plane in a state or a momentum."),
    ]
    direction: Annotated[
        str | None,
        Option(
            "up|down|both",
            "Which crossings.",
            among(("up", "down", "both")),
            usual=defaults.DEFAULT_DIRECTION,
        ),
    ]
    period: Annotated[
        Number | None, Option("SECONDS", "Record once in each such period.", duration)
    ]
