"""The options of `gait` and `basin`. A group's docstring is its command's `--help`."""

from typing import Annotated

from chaoskit.numerals import Number
from chaoskit.options import shared
from chaoskit.options.checks import counting
from chaoskit.options.declaration import Option, planned_with, with_defaults
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import (
    GivenAlongALine,
    GivenExtend,
    GivenLine,
    GivenMethod,
    GivenModel,
    GivenPlane,
    GivenTable,
    GivenVerify,
)
from chaoskit.options.shared import LineOptions, RunOptions, Verify

GAIT_DEFAULTS = Defaults(grid=64, tol=1e-13)
BASIN_DEFAULTS = Defaults(grid=256)


@with_defaults(system="walker")
@planned_with(GAIT_DEFAULTS)
class GaitOptions(shared.Model, shared.Line, shared.OneMethod, RunOptions, total=False):
    """Find a walker's gait, or any orbit on a section, and whether it is stable.

    Start values in --set are a guess for Newton's method; none is needed. --x follows the gait
    along a parameter, and locates where it loses stability.

    Examples:
      chaoskit gait --plot
      chaoskit gait --set gamma=0.063 --period 2
      chaoskit gait --system simplest-walker --x gamma=0.005:0.02 --plot
    """

    period: Annotated[Number, Option("N", "Steps until the gait repeats.", counting(most=256), 1)]


class GivenGait(GivenModel, GivenLine, GivenMethod, group=GaitOptions):
    period: int


@with_defaults(system="walker")
@planned_with(BASIN_DEFAULTS, t_max="long enough for --steps")
class BasinOptions(LineOptions, shared.Plane, shared.FromTable, Verify, shared.Extend, total=False):
    """Map the steps that a walker takes before it falls.

    The axes are the stance angle and rate just after a strike, with both feet on the ramp, over a
    range that holds the basin.

    Examples:
      chaoskit basin --plot
      chaoskit basin --system simplest-walker --x theta=0:0.5 --y theta_dot=-0.5:0 --plot
      chaoskit basin --x gamma=0:0.08 --y omega1=-0.4:-0.2
    """

    steps: Annotated[Number, Option("N", "The most to follow.", counting(most=10**9), 50)]


class GivenBasin(
    GivenAlongALine, GivenPlane, GivenTable, GivenVerify, GivenExtend, group=BasinOptions
):
    steps: int
