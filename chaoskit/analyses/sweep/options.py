"""The options of `sweep`. A group's docstring is its command's `--help`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from chaoskit.options import shared
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import MAP_CELLS, Defaults
from chaoskit.options.given import (
    GivenBackward,
    GivenCheckedMap,
    GivenExtend,
    GivenPrecision,
    GivenTransient,
)
from chaoskit.options.shared import MapOptions, Transient, Verify

DEFAULTS = Defaults(grid=MAP_CELLS, t_max=10.0, iterations=100)


@planned_with(DEFAULTS)
class SweepOptions(
    MapOptions, Transient, shared.Backward, shared.InPrecision, Verify, shared.Extend, total=False
):
    """Map your own formulas, or when and how each trajectory stops.

    A formula knows the states, the parameters, t, energy, the momenta p1, p2, ..., tip_x and
    tip_y. It is taken at the end, unless it is inside maximum, minimum, mean, integral or
    crossings. With no formula at all, it maps the final states.

    Examples:
      chaoskit sweep --grid 256 --t-max 5 --observe "top: maximum(abs(omega2))" --plot
      chaoskit sweep --until "left: tip_x < -1.9" --until "right: tip_x > 1.9" --plot
      chaoskit sweep --x energy=-20:20 --random 1000 --until "high: tip_y > 1" --plot
    """

    observe: Annotated[
        Mapping[str, str] | Sequence[str] | None,
        Option('"NAME: FORMULA"', "Store this, as an array of that name.", repeatable=True),
    ]
    until: Annotated[
        Mapping[str, str] | Sequence[str] | None,
        Option('"NAME: CONDITION"', "Stop as soon as this holds.", repeatable=True),
    ]


class GivenSweep(
    GivenCheckedMap, GivenTransient, GivenBackward, GivenPrecision, GivenExtend, group=SweepOptions
):
    observe: Mapping[str, str] | Sequence[str] | None = None
    until: Mapping[str, str] | Sequence[str] | None = None
