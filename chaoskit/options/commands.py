"""The options of each command that computes. A group's docstring is its command's `--help`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from chaoskit.numerals import Number, number, positive, whole
from chaoskit.options import shared
from chaoskit.options.checks import among, counting, duration, each, indicator
from chaoskit.options.declaration import Option, switch, with_defaults
from chaoskit.options.shared import (
    LineOptions,
    MapOptions,
    Numbers,
    RunOptions,
    Sampled,
    Transient,
    Verify,
)

if TYPE_CHECKING:
    from chaoskit.systems import SystemLike


class Neighbours(shared.Tip, total=False):
    spread: Annotated[
        Number | None, Option("SPAN", "The whole width that nearby starts cover.", positive)
    ]
    perturb: Annotated[str | None, Option("STATE", "Which state differs (default: the first).")]


class AtSection(TypedDict, total=False):
    section: Annotated[
        str | tuple[str, Number] | None,
        Option("NAME=VALUE", "Record at this plane in a state or a momentum."),
    ]
    direction: Annotated[
        str | None,
        Option("up|down|both", "Which crossings (default up).", among(("up", "down", "both"))),
    ]
    period: Annotated[
        Number | None, Option("SECONDS", "Record once in each such period.", duration)
    ]


class FlipTimeOptions(
    MapOptions, shared.InPrecision, shared.Shortcuts, Verify, shared.Extend, total=False
):
    """Map the time until an arm first passes upright.

    The axes are theta1 and theta2, from -pi to pi, unless --x, --y or --set take them. The other
    start values are omega1 and omega2 (0); the parameters are m1, m2, l1, l2 (1) and g (9.81).
    Defaults: --grid 48, --t-max 10, --tol 1e-9.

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


class SweepOptions(
    MapOptions, Transient, shared.Backward, shared.InPrecision, Verify, shared.Extend, total=False
):
    """Map your own formulas, or when and how each trajectory stops.

    A formula knows the states, the parameters, t, energy, the momenta p1, p2, ..., tip_x and
    tip_y. It is taken at the end, unless it is inside maximum, minimum, mean, integral or
    crossings. With no formula at all, it maps the final states. Defaults: --grid 48, --t-max 10,
    --tol 1e-9.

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


class AttractorsOptions(MapOptions, total=False):
    """Find the attractors, say what each is, and map their basins.

    A cell is followed until its fate is sure, or else to --t-max. With --random and --box it gives
    each basin's share, and with --x too, those shares along a parameter. Defaults: --grid 48,
    --tol 1e-9, and for --t-max the time of 80,000 steps, or of 500 driving periods.

    Examples:
      chaoskit attractors --system magnetic --grid 512 --plot
      chaoskit attractors --system duffing --set delta=0.1 --set gamma=0.1 --set omega=1 \\
        --x x=-2:2 --y v=-1.5:1.5 --plot
      chaoskit attractors --system lorenz --x rho=20:28 --random 200 --box x=-20:20 --box z=0:50
    """


class DivergeOptions(
    LineOptions,
    shared.Plane,
    Neighbours,
    shared.Seed,
    Sampled,
    shared.InFullPrecision,
    Verify,
    total=False,
):
    """Follow twins that start a little apart.

    Reports when their tips split, and the exponent of their distance before it saturates.
    With --y, --grid WxH or --grid alone, it maps the split time. Defaults: --t-max 20, --sample-dt
    0.01, --spread 0.01, --grid 16 (maps: 48), --tol 1e-12 (ensembles and maps: 1e-9).

    Examples:
      chaoskit diverge --offset 1e-6 --plot
      chaoskit diverge --offset 1e-3 --offset 1e-6 --offset 1e-9 --plot
      chaoskit diverge --offset 1e-20 --precision double-double --t-max 40 --plot
      chaoskit diverge --ensemble 2000 --plot
      chaoskit diverge --grid 256x256 --plot
    """

    offset: Annotated[
        Number | Numbers | None,
        Option("SIZE", "Between the twins' starts (default 1e-6).", each(number), repeatable=True),
    ]
    threshold: Annotated[
        Number, Option("METRES", "The separation that counts as a split.", positive, 0.1)
    ]
    ensemble: Annotated[
        Number | None,
        Option("N", "Pairs around the start; gives their statistics.", counting(most=10**9)),
    ]


class EnergyOptions(
    shared.AnyStarts,
    shared.Horizon,
    Sampled,
    shared.Adaptive,
    shared.Shortcuts,
    RunOptions,
    total=False,
):
    """Tabulate each method's energy drift, or map one's.

    The table has dop853, and each fixed-step method at 0.01, 0.05 and 0.1 s. With --grid, --x,
    --y, --starts or --random it maps the largest error instead. Defaults: --t-max 20,
    --sample-dt 0.01, --tol 1e-9.

    Examples:
      chaoskit energy
      chaoskit energy --integrator rk4 --integrator gauss --dt 0.05 --t-max 1000 --plot
      chaoskit energy --grid 128 --integrator rk4 --dt 0.02 --plot
    """

    integrator: Annotated[
        str | Sequence[str] | None,
        Option("NAME", f"{shared.METHOD_NAMES}.", each(shared.METHOD_CHECK), repeatable=True),
    ]
    dt: Annotated[
        Number | Numbers | None, Option("SECONDS", "A fixed step.", each(duration), repeatable=True)
    ]


class LyapunovOptions(
    MapOptions,
    Transient,
    Sampled,
    shared.Backward,
    shared.InPrecision,
    shared.Shortcuts,
    Verify,
    total=False,
):
    """Find a Lyapunov spectrum, or map how fast neighbours part.

    One start gets its spectrum with error bars, and a verdict. With --grid, --x, --y, --starts or
    --random it makes a map. A map of parameters holds the largest exponent: by default it drops a
    transient and runs for hundreds of oscillations. A map of starts holds one tangent vector's
    growth in a finite time. Defaults: --t-max 1000 (maps of starts: 10), a history of 1,000
    samples, --tol 1e-9.

    Examples:
      chaoskit lyapunov --plot
      chaoskit lyapunov --set theta1=0.5 --set theta2=0.3 --count 2
      chaoskit lyapunov --system rossler --x c=2:6 --grid 100 --plot
      chaoskit lyapunov --grid 128 --classify --plot
      chaoskit lyapunov --grid 256 --indicator ftle --indicator gali2 --plot
    """

    # A map stores a count of 1 as none at all.
    count: Annotated[
        Number | None,
        Option("N", "The N largest exponents (default: all; in a map, 1).", whole, stored=False),
    ]
    classify: Annotated[bool, switch("Add SALI and a verdict to each cell of a map.")]
    classify_time: Annotated[
        Number | None,
        Option("SECONDS", "The wait for a verdict (default: the time of 80,000 steps).", duration),
    ]
    indicator: Annotated[
        str | Sequence[str] | None,
        Option(
            "NAME",
            "Also find ftle, fli, megno, gali2, gali3, ... or descriptor.",
            each(indicator),
            repeatable=True,
        ),
    ]
    vectors: Annotated[
        Any,
        Option(
            "A,B,...", "For the indicators: a first tangent vector.", repeatable=True, stored=False
        ),
    ]
    covariant: Annotated[
        bool, switch("Store one start's covariant Lyapunov vectors, and the angles between them.")
    ]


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


class OrbitOptions(
    shared.Model, shared.Line, shared.Solve, shared.OneMethod, RunOptions, total=False
):
    """Find a periodic orbit, with its Floquet multipliers.

    Start values in --set are the guess. If energy is conserved, the orbit has the guess's, or the
    one that is set. --x follows it along a parameter or the energy, and locates its bifurcations.
    Defaults: --grid 64, --tol 1e-12.

    Examples:
      chaoskit orbit --mode 1 --set energy=-20 --plot
      chaoskit orbit --system lorenz --find 3 --plot
      chaoskit orbit --system henon --period 1 --plot
      chaoskit orbit --system rossler --x c=2:6 --plot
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


class IkOptions(shared.Plane, RunOptions, total=False):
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
    damping: Annotated[Number | None, Option("METRES", "For dls and svd (default 0.1).", positive)]
    rest: Annotated[
        Numbers | None, Option("Q1,Q2,...", "For pinv: a pose that spare joints are pulled to.")
    ]
    max_step: Annotated[
        Number | None, Option("SIZE", "The most that a joint moves in a step.", positive)
    ]
    tol: Annotated[
        Number | None,
        Option("METRES", "How near is there (default 1e-12 of the arm's length).", positive),
    ]
    max_iterations: Annotated[
        Number | None, Option("N", "From one start (default 1000).", counting(most=100_000))
    ]


@with_defaults(system="walker")
class GaitOptions(shared.Model, shared.Line, shared.OneMethod, RunOptions, total=False):
    """Find a walker's gait, or any orbit on a section, and whether it is stable.

    Start values in --set are a guess for Newton's method; none is needed. --x follows the gait
    along a parameter, and locates where it loses stability. Defaults: --grid 64, --tol 1e-13.

    Examples:
      chaoskit gait --plot
      chaoskit gait --set gamma=0.063 --period 2
      chaoskit gait --system simplest-walker --x gamma=0.005:0.02 --plot
    """

    period: Annotated[Number, Option("N", "Steps until the gait repeats.", counting(most=256), 1)]


@with_defaults(system="walker")
class BasinOptions(LineOptions, shared.Plane, shared.FromTable, Verify, shared.Extend, total=False):
    """Map the steps that a walker takes before it falls.

    The axes are the stance angle and rate just after a strike, with both feet on the ramp, over a
    range that holds the basin. Defaults: --grid 256, --tol 1e-9.

    Examples:
      chaoskit basin --plot
      chaoskit basin --system simplest-walker --x theta=0:0.5 --y theta_dot=-0.5:0 --plot
      chaoskit basin --x gamma=0:0.08 --y omega1=-0.4:-0.2
    """

    steps: Annotated[Number, Option("N", "The most to follow.", counting(most=10**9), 50)]
