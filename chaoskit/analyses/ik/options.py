"""The options of `ik`. A group's docstring is its command's `--help`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from chaoskit.numerals import Number, positive
from chaoskit.options import shared
from chaoskit.options.checks import counting, each
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import MAP_CELLS, Defaults
from chaoskit.options.given import GivenDevice, GivenPlane, GivenVerify
from chaoskit.options.shared import Numbers, RunOptions

if TYPE_CHECKING:
    from chaoskit.systems import SystemLike


DEFAULTS = Defaults(grid=MAP_CELLS)
DAMPING = 0.1
ITERATIONS = 1000
RELATIVE_TOL = 1e-12


@planned_with(DEFAULTS)
class IkOptions(shared.Plane, shared.Verify, RunOptions, total=False):
    """Find the pose that brings an arm to a target.

    With --lengths the joints are q1, q2, ...: the first from +x, and each other from the link
    before. With --grid, --x or --y it maps which solution each starting pose leads to.

    Examples:
      chaoskit ik --lengths 1,0.7 --target 1.1,0.6 --plot
      chaoskit ik --lengths 1,0.7 --target 1.1,0.6 --method pinv --grid 512 --plot
      chaoskit ik --system arm.urdf --link hand --target 0.4,0.1,0.5
    """

    lengths: Annotated[Numbers | None, Option("A,B,...", "The links of an arm in the plane.")]
    system: Annotated["SystemLike | None", Option("FILE.urdf", "A robot, in place of --lengths.")]
    link: Annotated[
        str | Sequence[str] | None,
        Option("NAME", "The robot's link to place.", each(lambda x, _: str(x)), repeatable=True),
    ]
    target: Annotated[
        Any,
        Option("X,Y[,Z]", "Where to; once for each --link. More make a batch.", repeatable=True),
    ]
    method: Annotated[str, Option("NAME", "dls, pinv, svd, transpose or analytic.", default="dls")]
    # The closed form has no start to store.
    set: Annotated[
        shared.Assignments | None,
        Option("JOINT=VALUE", "Where the search starts.", repeatable=True, stored=False),
    ]
    damping: Annotated[Number | None, Option("METRES", "For dls and svd.", positive, usual=DAMPING)]
    rest: Annotated[
        Numbers | None, Option("Q1,Q2,...", "For pinv: a pose that spare joints are pulled to.")
    ]
    max_step: Annotated[
        Number | None, Option("SIZE", "The most that a joint moves in a step.", positive)
    ]
    tol: Annotated[
        Number | None,
        Option(
            "METRES", "How near is there.", positive, usual=f"{RELATIVE_TOL} of the arm's length"
        ),
    ]
    max_iterations: Annotated[
        Number | None, Option("N", "From one start.", counting(most=100_000), usual=ITERATIONS)
    ]


class GivenIk(GivenPlane, GivenVerify, GivenDevice, group=IkOptions):
    lengths: Numbers | None = None
    system: "SystemLike | None" = None
    link: list[str] | None = None
    target: Any = None
    method: str
    set: shared.Assignments | None = None
    damping: float | None = None
    rest: Numbers | None = None
    max_step: float | None = None
    tol: float | None = None
    max_iterations: int | None = None
