"""The options of `diverge`. A group's docstring is its command's `--help`."""

from dataclasses import replace
from typing import Annotated

from chaoskit.numerals import Number, number, positive
from chaoskit.options import shared
from chaoskit.options.checks import counting, each
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import DEFAULT_TOL, MAP_CELLS, TRAJECTORY_TOL, Defaults
from chaoskit.options.given import (
    GivenAlongALine,
    GivenNeighbours,
    GivenPlane,
    GivenPrecision,
    GivenSampled,
    GivenSeed,
    GivenVerify,
)
from chaoskit.options.shared import LineOptions, Neighbours, Numbers, Sampled, Verify

DEFAULTS = Defaults(t_max=20.0, iterations=100, tol=TRAJECTORY_TOL)
ENSEMBLE_DEFAULTS = replace(DEFAULTS, form="with --ensemble", tol=DEFAULT_TOL)
SPLIT_MAP_DEFAULTS = replace(DEFAULTS, form="in a map", grid=MAP_CELLS, tol=DEFAULT_TOL)
OFFSET = 1e-6
SPREAD = 0.01


@planned_with(DEFAULTS, ENSEMBLE_DEFAULTS, SPLIT_MAP_DEFAULTS, spread=SPREAD)
class DivergeOptions(
    LineOptions,
    shared.Plane,
    Neighbours,
    shared.Seed,
    Sampled,
    shared.InFullPrecision,
    Verify,
    total=False,
):
    """Follow twins that start a little apart.

    Reports when their tips split, and the exponent of their distance before it saturates.
    With --y, --grid WxH or --grid alone, it maps the split time.

    Examples:
      chaoskit diverge --offset 1e-6 --plot
      chaoskit diverge --offset 1e-3 --offset 1e-6 --offset 1e-9 --plot
      chaoskit diverge --offset 1e-20 --precision double-double --t-max 40 --plot
      chaoskit diverge --ensemble 2000 --plot
      chaoskit diverge --grid 256x256 --plot
    """

    offset: Annotated[
        Number | Numbers | None,
        Option("SIZE", "Between the twins' starts.", each(number), repeatable=True, usual=OFFSET),
    ]
    threshold: Annotated[
        Number, Option("METRES", "The separation that counts as a split.", positive, 0.1)
    ]
    ensemble: Annotated[
        Number | None,
        Option("N", "Pairs around the start; gives their statistics.", counting(most=10**9)),
    ]


class GivenDiverge(
    GivenAlongALine,
    GivenPlane,
    GivenNeighbours,
    GivenSeed,
    GivenSampled,
    GivenPrecision,
    GivenVerify,
    group=DivergeOptions,
):
    offset: list[float] | None = None
    threshold: float
    ensemble: int | None = None
