"""The options of `lyapunov`. A group's docstring is its command's `--help`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from chaoskit.numerals import Number, whole
from chaoskit.options import shared
from chaoskit.options.checks import duration, each, indicator
from chaoskit.options.declaration import Option, switch
from chaoskit.options.shared import MapOptions, Sampled, Transient, Verify

if TYPE_CHECKING:
    pass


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
    growth in a finite time. Defaults: --t-max 1000 (maps of starts: 10), a history of 1,000
    samples, --tol 1e-9.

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
        Option("N", "The N largest exponents (default: all; in a map, 1).", whole, stored=False),
    ]
    classify: Annotated[bool, switch("Add SALI and a verdict to each cell of a map.")]
    classify_time: Annotated[
        Number | None,
        Option("SECONDS", "The wait for a verdict (default: the time of 80,000 steps).", duration),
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
