"""The options of `poincare` and `bifurcation`. A group's docstring is its command's `--help`."""

from typing import Annotated

from chaoskit.options import shared
from chaoskit.options.checks import among
from chaoskit.options.declaration import Option, planned_with, switch
from chaoskit.options.defaults import (
    DEFAULT_METHOD,
    MAP_CELLS,
    SERIES_METHOD,
    SWITCHING_METHOD,
    TRAJECTORY_TOL,
    Defaults,
)
from chaoskit.options.given import (
    GivenAlongALine,
    GivenBackward,
    GivenMap,
    GivenPlane,
    GivenSection,
    GivenTransient,
    GivenVerify,
)
from chaoskit.options.shared import AtSection, LineOptions, MapOptions, Plane, Transient, Verify

POINCARE_DEFAULTS = Defaults(t_max=1000.0, tol=TRAJECTORY_TOL)
BIFURCATION_DEFAULTS = Defaults(grid=600, t_max=4000.0)
BIFURCATION_TRANSIENT = 1000.0
CHART_DEFAULTS = Defaults(form="with --y", grid=MAP_CELLS, iterations=20_000, tol=1e-7)


@planned_with(POINCARE_DEFAULTS)
class PoincareOptions(MapOptions, Transient, AtSection, shared.Backward, total=False):
    """Record where trajectories cross a plane.

    The default is the first state at 0. A plane in an angle is periodic. A driven system is sampled
    once a period instead.

    Examples:
      chaoskit poincare --set energy=-15 --random 60 --plot
      chaoskit poincare --section theta2=0 --direction both --plot
    """


class GivenPoincare(GivenMap, GivenTransient, GivenSection, GivenBackward, group=PoincareOptions):
    pass


@planned_with(
    BIFURCATION_DEFAULTS,
    CHART_DEFAULTS,
    t_max=f"{BIFURCATION_DEFAULTS.t_max:g}; with --y, a few thousand oscillations "
    f"({CHART_DEFAULTS.iterations} iterations of a discrete map)",
    transient=f"{BIFURCATION_TRANSIENT:g}; with --y, none",
    integrator=f"{DEFAULT_METHOD}; in a system that is not Hamiltonian, {SWITCHING_METHOD}; "
    f"with --y, {SERIES_METHOD} if the flow is nearly linear",
)
class BifurcationOptions(LineOptions, Plane, Transient, AtSection, Verify, total=False):
    """Record where the motion settles, along a parameter.

    A driven system is sampled once a period, a walker after each strike, and any other at its first
    state's maxima, unless --section, --maxima or --period says otherwise. With --y too, it maps
    the regime, the period, the largest exponent and the rotation numbers.

    Examples:
      chaoskit bifurcation --system driven --x drive=1:1.5 --plot
      chaoskit bifurcation --system rossler --x c=2:6 --maxima x --lyapunov --plot
      chaoskit bifurcation --system walker --x gamma=0.05:0.072 --plot
      chaoskit bifurcation --system duffing --x gamma=0.2:0.5 --carry both --plot
      chaoskit bifurcation --system rossler --x a=0.1:0.3 --y c=3:12 --grid 64 --plot
    """

    maxima: Annotated[str | None, Option("STATE", "Record at this state's maxima.")]
    lyapunov: Annotated[bool, switch("Also find the largest exponent.")]
    carry: Annotated[
        str | None,
        Option(
            "up|down|both",
            "Start each value where the last one ended, which shows hysteresis.",
            among(("up", "down", "both")),
        ),
    ]


class GivenBifurcation(
    GivenAlongALine, GivenPlane, GivenTransient, GivenSection, GivenVerify, group=BifurcationOptions
):
    maxima: str | None = None
    lyapunov: bool = False
    carry: str | None = None
