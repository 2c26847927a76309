"""The options of `equilibria`. A group's docstring is its command's `--help`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from chaoskit.numerals import Number
from chaoskit.options import shared
from chaoskit.options.declaration import Option, planned_with, switch
from chaoskit.options.defaults import MAP_CELLS, Defaults
from chaoskit.options.given import GivenDevice, GivenModel, GivenPlane, GivenVerify
from chaoskit.options.shared import AxisLike, RunOptions

DEFAULTS = Defaults(grid=MAP_CELLS)


@planned_with(DEFAULTS)
class EquilibriaOptions(shared.Model, shared.Plane, RunOptions, total=False):
    """Find all the equilibria, and their stability.

    Those of a discrete map are its fixed points. --x follows their branches along a parameter,
    and locates the bifurcations. With --y too, it maps how many there are, and how many are stable.

    Examples:
      chaoskit equilibria --system lorenz
      chaoskit equilibria --system lorenz --x rho=0:30 --plot
      chaoskit equilibria --system henon --x a=-0.5:1.5 --y b=-1:1 --plot
      chaoskit equilibria --system duffing --set gamma=0 --plot
    """

    box: Annotated[
        Mapping[str, Sequence[Number] | str] | Sequence[AxisLike] | None,
        Option(
            "NAME=LOW:HIGH",
            "Look only in this range of a state. Without it, the motion shows where to look.",
            repeatable=True,
            stored=False,
        ),
    ]
    verify: Annotated[
        bool, switch("In a map, search every cell again from more guesses, and store which agree.")
    ]
    refine: Annotated[
        bool, switch("As --verify, and then search each untrusted cell from still more.")
    ]


class GivenEquilibria(GivenModel, GivenPlane, GivenVerify, GivenDevice, group=EquilibriaOptions):
    box: Mapping[str, Sequence[Number] | str] | Sequence[AxisLike] | None = None
