"""The options of `orbit`. A group's docstring is its command's `--help`."""

from typing import Annotated

from chaoskit.numerals import Number, whole
from chaoskit.options import shared
from chaoskit.options.checks import counting, duration
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import TRAJECTORY_TOL, Defaults
from chaoskit.options.given import GivenLine, GivenMethod, GivenModel, GivenSolve
from chaoskit.options.shared import RunOptions

DEFAULTS = Defaults(grid=64, t_max=1000.0, iterations=1000, tol=TRAJECTORY_TOL)
STEPS_IN_A_SEGMENT = 50_000


@planned_with(DEFAULTS, max_steps=f"{STEPS_IN_A_SEGMENT} in each segment")
class OrbitOptions(
    shared.Model, shared.Line, shared.Solve, shared.OneMethod, RunOptions, total=False
):
    """Find a periodic orbit, with its Floquet multipliers.

    Start values in --set are the guess. If energy is conserved, the orbit has the guess's, or the
    one that is set. --x follows it along a parameter or the energy, and locates its bifurcations.
    --set may then say at which value the guess holds. With no guess, it also follows the cycles
    that are born at Hopf points.

    Examples:
      chaoskit orbit --mode 1 --set energy=-20 --plot
      chaoskit orbit --system lorenz --find 3 --plot
      chaoskit orbit --system henon --period 1 --plot
      chaoskit orbit --system rossler --x c=2:6 --plot
      chaoskit orbit --system logistic --x r=2.8:3.6 --doublings 4 --plot
    """

    period: Annotated[
        Number | None,
        Option("T", "A guess: a time, or so many driving periods or iterations.", duration),
    ]
    mode: Annotated[
        Number | None,
        Option("N", "Follow the Nth slowest small swing up to the energy that is set.", whole),
    ]
    find: Annotated[
        Number | None,
        Option("N", "Find the N shortest orbits, from close returns.", counting(most=1000)),
    ]
    doublings: Annotated[
        Number | None,
        Option(
            "N",
            "With --x, also follow the branch born at each of the first N period doublings.",
            counting(least=0, most=8),
        ),
    ]


class GivenOrbit(GivenModel, GivenLine, GivenSolve, GivenMethod, group=OrbitOptions):
    period: float | None = None
    mode: int | None = None
    find: int | None = None
    doublings: int | None = None
