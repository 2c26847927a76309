"""The options of `lyapunov`. A group's docstring is its command's `--help`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from chaoskit.numerals import Number, whole
from chaoskit.options import shared
from chaoskit.options.checks import duration, each, indicator
from chaoskit.options.declaration import Option, planned_with, switch
from chaoskit.options.defaults import MAP_CELLS, Defaults
from chaoskit.options.given import (
    GivenBackward,
    GivenCheckedMap,
    GivenPrecision,
    GivenSampled,
    GivenShortcuts,
    GivenTransient,
)
from chaoskit.options.shared import MapOptions, Sampled, Transient, Verify

DEFAULTS = Defaults(grid=MAP_CELLS, t_max=1000.0, iterations=10_000)
FINITE_TIME_DEFAULTS = replace(DEFAULTS, form="in a map of starts", t_max=10.0, iterations=1000)
# Where the error alone limits the steps, this method is both quicker and more often right.
PENDULUM_MAP_DEFAULTS = replace(
    FINITE_TIME_DEFAULTS, form="in a map of a pendulum's starts", method="prince9", tol=5e-8
)
# Ten seconds are only a few steps.
WALKER_MAP_DEFAULTS = replace(DEFAULTS, form="in a map of a walker's starts", iterations=None)
HISTORY_SAMPLES = 1000
STEPS_TO_WAIT = 80_000  # of the default method: a few thousand oscillations


@planned_with(
    DEFAULTS,
    FINITE_TIME_DEFAULTS,
    replace(PENDULUM_MAP_DEFAULTS, t_max=DEFAULTS.t_max, iterations=DEFAULTS.iterations),
    WALKER_MAP_DEFAULTS,
    sample_dt=f"what gives a history of {HISTORY_SAMPLES} samples",
)
class LyapunovOptions(
    MapOptions,
    Transient,
    Sampled,
    shared.Backward,
    shared.InPrecision,
    shared.Shortcuts,
    Verify,
    total=False,
):
    """Find a Lyapunov spectrum, or map how fast neighbours part.

    One start gets its spectrum with error bars, and a verdict. With --grid, --x, --y, --starts or
    --random it makes a map. A map of parameters holds the largest exponent: by default it drops a
    transient and runs for hundreds of oscillations. A map of starts holds one tangent vector's
    growth in a finite time.

    Examples:
      chaoskit lyapunov --plot
      chaoskit lyapunov --set theta1=0.5 --set theta2=0.3 --count 2
      chaoskit lyapunov --system rossler --x c=2:6 --grid 100 --plot
      chaoskit lyapunov --grid 128 --classify --plot
      chaoskit lyapunov --grid 256 --indicator ftle --indicator gali2 --plot
    """

    # A map stores a count of 1 as none at all.
    count: Annotated[
        Number | None,
        Option(
            "N",
            "The N largest exponents (default: all but a stiff system's fastest; in a map, 1).",
            whole,
            stored=False,
        ),
    ]
    classify: Annotated[bool, switch("Add SALI and a verdict to each cell of a map.")]
    classify_time: Annotated[
        Number | None,
        Option(
            "SECONDS",
            "The wait for a verdict.",
            duration,
            usual=f"the time of {STEPS_TO_WAIT} steps",
        ),
    ]
    indicator: Annotated[
        str | Sequence[str] | None,
        Option(
            "NAME",
            "Also find ftle, fli, megno, gali2, gali3, ... or descriptor.",
            each(indicator),
            repeatable=True,
        ),
    ]
    vectors: Annotated[
        Any,
        Option(
            "A,B,...", "For the indicators: a first tangent vector.", repeatable=True, stored=False
        ),
    ]
    covariant: Annotated[
        bool, switch("Store one start's covariant Lyapunov vectors, and the angles between them.")
    ]


class GivenLyapunov(
    GivenCheckedMap,
    GivenTransient,
    GivenSampled,
    GivenBackward,
    GivenPrecision,
    GivenShortcuts,
    group=LyapunovOptions,
):
    count: int | None = None
    classify: bool = False
    classify_time: float | None = None
    indicator: list[str] | None = None
    vectors: Any = None
    covariant: bool = False
