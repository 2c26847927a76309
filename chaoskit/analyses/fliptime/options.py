"""The options of `fliptime`. A group's docstring is its command's `--help`."""

from typing import Annotated

from chaoskit.options import shared
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import MAP_CELLS, Defaults
from chaoskit.options.given import GivenCheckedMap, GivenExtend, GivenPrecision, GivenShortcuts
from chaoskit.options.shared import MapOptions, Verify

DEFAULTS = Defaults(grid=MAP_CELLS, t_max=10.0)


@planned_with(DEFAULTS)
class FlipTimeOptions(
    MapOptions, shared.InPrecision, shared.Shortcuts, Verify, shared.Extend, total=False
):
    """Map the time until an arm first passes upright.

    The axes are theta1 and theta2, from -pi to pi, unless --x, --y or --set take them. The other
    start values are omega1 and omega2 (0); the parameters are m1, m2, l1, l2 (1) and g (9.81).

    Examples:
      chaoskit fliptime --grid 512 --plot
      chaoskit fliptime --grid 640x360 --x theta1=1.5:3 --y theta2=2:2.8 --t-max 15
      chaoskit fliptime --system compound --set m2=2 --arm any
      chaoskit fliptime --x l2=0.1:10:log --set theta1=2
      chaoskit fliptime --set theta1=120deg --set theta2=-10deg
      chaoskit fliptime --grid 256 --t-max 50 --refine --plot
    """

    arm: Annotated[
        int | str | None, Option("1|2|...|any", "Whose flip counts (default: the last arm's).")
    ]


class GivenFlipTime(
    GivenCheckedMap, GivenPrecision, GivenShortcuts, GivenExtend, group=FlipTimeOptions
):
    arm: int | str | None = None
