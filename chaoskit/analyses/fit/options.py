"""The options of `fit`. A group's docstring is its command's `--help`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from chaoskit.numerals import Number
from chaoskit.options.checks import duration, duration_or_zero
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import GivenMethod
from chaoskit.options.shared import Assignments, Model, OneMethod, RunOptions

if TYPE_CHECKING:
    from chaoskit.model import System

DEFAULTS = Defaults()
MAX_STEPS = 5000

Free = Mapping[str, Sequence[Number] | str | None] | Sequence[str | Sequence[Any]] | str
Measured = Mapping[str, str] | Sequence[str] | str


@planned_with(DEFAULTS, max_steps=f"{MAX_STEPS} a segment")
class FitOptions(Model, OneMethod, RunOptions, total=False):
    """Fit a system's parameters to a measured record.

    DATA is a table with a column t, and one for each measured state. --set gives the first guesses.
    The store can then be any command's --system, with the fitted values.

    Examples:
      chaoskit fit examples/filmed.csv --system compound --free l1 --free l2 --free m2 --plot
      chaoskit fit series.csv --system lorenz --measured "x: c1" --sample-dt 0.01 --free rho=10:50
    """

    data: Annotated[Any, Option("DATA", "A table with one instant a row: CSV, TSV or .npy.")]
    free: Annotated[
        Free | None,
        Option("NAME", "A parameter to fit; also NAME=LOW:HIGH.", repeatable=True),
    ]
    measured: Annotated[
        Measured | None,
        Option(
            "NAME: FORMULA",
            "A state, tip_x, tip_y, a definition or t, as a formula of the columns.",
            repeatable=True,
            stored=False,
        ),
    ]
    # These three are stored as the rows and the times that they give.
    sample_dt: Annotated[
        Number | None,
        Option("SECONDS", "Time between rows, in place of a column.", duration, stored=False),
    ]
    transient: Annotated[
        Number | None,
        Option("SECONDS", "How much of the record to skip.", duration_or_zero, stored=False),
    ]
    t_max: Annotated[
        Number | None,
        Option("SECONDS", "How much of it to use.", duration, stored=False, usual="all"),
    ]


class GivenFit(GivenMethod, group=FitOptions):
    """No `GivenModel`, whose system would lose a damping that is 0 only as a first guess."""

    system: "System"
    set: Assignments | None = None
    data: Any = None
    free: Free | None = None
    measured: Measured | None = None
    sample_dt: float | None = None
    transient: float | None = None
    t_max: float | None = None
