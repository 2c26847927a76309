"""The options of `simulate`. A group's docstring is its command's `--help`."""

from typing import TYPE_CHECKING, Annotated

from chaoskit.numerals import Number
from chaoskit.options import shared
from chaoskit.options.checks import counting
from chaoskit.options.declaration import Option
from chaoskit.options.shared import MapOptions, Neighbours, Sampled, Transient

if TYPE_CHECKING:
    pass


class SimulateOptions(
    MapOptions, Neighbours, Transient, Sampled, shared.Backward, shared.InFullPrecision, total=False
):
    """Store trajectories: states, joints and energy.

    Defaults: --t-max 20, --sample-dt 0.01, --spread 0.06, --grid 16, --tol 1e-12.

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
