"""The options of `poincare` and `bifurcation`. A group's docstring is its command's `--help`."""

from typing import TYPE_CHECKING, Annotated

from chaoskit.options import shared
from chaoskit.options.declaration import Option, switch, with_defaults
from chaoskit.options.shared import AtSection, LineOptions, MapOptions, Transient

if TYPE_CHECKING:
    pass


class PoincareOptions(MapOptions, Transient, AtSection, shared.Backward, total=False):
    """Record where trajectories cross a plane.

    The default is the first state at 0. A plane in an angle is periodic. A driven system is sampled
    once a period instead. Defaults: --t-max 1000, --grid 16, --tol 1e-12.

    Examples:
      chaoskit poincare --set energy=-15 --random 60 --plot
      chaoskit poincare --section theta2=0 --direction both --plot
    """


@with_defaults(transient=1000)
class BifurcationOptions(LineOptions, Transient, AtSection, total=False):
    """Record where the motion settles, along a parameter.

    A driven system is sampled once a period, a walker after each strike, and any other at its first
    state's maxima, unless --section, --maxima or --period says otherwise. Defaults: --grid 600,
    --t-max 4000, --tol 1e-9.

    Examples:
      chaoskit bifurcation --system driven --x drive=1:1.5 --plot
      chaoskit bifurcation --system rossler --x c=2:6 --maxima x --lyapunov --plot
      chaoskit bifurcation --system walker --x gamma=0.05:0.072 --plot
    """

    maxima: Annotated[str | None, Option("STATE", "Record at this state's maxima.")]
    lyapunov: Annotated[bool, switch("Also find the largest exponent.")]
