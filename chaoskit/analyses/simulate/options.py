"""The options of `simulate`. A group's docstring is its command's `--help`."""

from typing import Annotated

from chaoskit.numerals import Number
from chaoskit.options import shared
from chaoskit.options.checks import counting
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import TRAJECTORY_TOL, Defaults
from chaoskit.options.given import (
    GivenBackward,
    GivenMap,
    GivenNeighbours,
    GivenPrecision,
    GivenSampled,
    GivenTransient,
)
from chaoskit.options.shared import MapOptions, Neighbours, Sampled, Transient

DEFAULTS = Defaults(t_max=20.0, iterations=100, tol=TRAJECTORY_TOL)
SPREAD = 0.06


@planned_with(DEFAULTS, spread=SPREAD)
class SimulateOptions(
    MapOptions, Neighbours, Transient, Sampled, shared.Backward, shared.InFullPrecision, total=False
):
    """Store trajectories: states, joints and energy.

    Examples:
      chaoskit simulate --plot
      chaoskit simulate --fan 16 --spread 0.06 --t-max 8 --plot
      chaoskit simulate --tip 1.2,0.9 --elbow up
      chaoskit simulate --system walker --steps 8 --plot
      chaoskit simulate --set energy=0 --set theta1=0 --set theta2=0
    """

    fan: Annotated[
        Number | None, Option("N", "Starts in a row, evenly spaced.", counting(2, 10**7))
    ]
    steps: Annotated[
        Number | None,
        Option("N", "End after this many strikes; not with --transient.", counting(most=10**9)),
    ]


class GivenSimulate(
    GivenMap,
    GivenNeighbours,
    GivenTransient,
    GivenSampled,
    GivenBackward,
    GivenPrecision,
    group=SimulateOptions,
):
    fan: int | None = None
    steps: int | None = None
