"""The public functions that run an analysis."""

from typing import Any, Unpack

import xarray as xr

from chaoskit.analyses.attractors.options import AttractorsOptions
from chaoskit.analyses.diverge.options import DivergeOptions
from chaoskit.analyses.energy.options import EnergyOptions
from chaoskit.analyses.equilibria.options import EquilibriaOptions
from chaoskit.analyses.fit.options import FitOptions
from chaoskit.analyses.fliptime.options import FlipTimeOptions
from chaoskit.analyses.ik.options import IkOptions
from chaoskit.analyses.lyapunov.options import LyapunovOptions
from chaoskit.analyses.orbits.options import OrbitOptions
from chaoskit.analyses.sections.options import BifurcationOptions, PoincareOptions
from chaoskit.analyses.simulate.options import SimulateOptions
from chaoskit.analyses.sweep.options import SweepOptions
from chaoskit.analyses.walkers.options import BasinOptions, GaitOptions
from chaoskit.api.keywords import spelt_out
from chaoskit.cells.planning import plan
from chaoskit.options.declaration import those_in
from chaoskit.options.shared import RunOptions
from chaoskit.runs.execute import Execution
from chaoskit.store.dataset import open_dataset

_LARGEST_LOADED = 2**28  # bytes


def compute(kind: str, /, **options: Any) -> xr.Dataset:
    """Run any kind in the registry."""
    analysis = plan(kind, **options)
    execution = Execution(**those_in(RunOptions, options))
    if options.get("dry_run"):
        return xr.Dataset(attrs=execution.estimate(analysis))
    store = execution.run(analysis)
    ds = open_dataset(store, chunked=False)
    # What is in memory cannot change if a later run overwrites the store.
    small = ds.nbytes <= _LARGEST_LOADED or not store.backend.address
    return ds.load() if small else open_dataset(store)


@spelt_out
def fliptime(**options: Unpack[FlipTimeOptions]) -> xr.Dataset:
    """Map the time until an arm first passes upright.

    An arm flips when its angle, counted on from its start wrapped into [-π, π], first passes ±π.
    A robot's joint is measured from where it hangs down. `flip_time` is inf where there is no flip
    by `t_max`, and NaN where there is no answer. `flip_arm` says which arm flipped,
    positive for counter-clockwise. Cells with too little energy to flip are not integrated.

    `refine` solves each cell with as many digits as it needs, and `extend` carries an earlier map
    to a later `t_max`.

    The map and its energy bound: Heyl, "The Double Pendulum Fractal" (2008).

    >>> chaoskit.fliptime(grid=(640, 360), set={"m2": 2}, x=("theta1", 1.5, 3), t_max=20)
    """
    return compute("fliptime", **options)


@spelt_out
def sweep(**options: Unpack[SweepOptions]) -> xr.Dataset:
    """Map formulas of each trajectory, or when and how it stops, within `t_max`.

    `observe` maps names to formulas, and each gives an array. A formula is taken at the end, unless
    it is inside `maximum`, `minimum`, `mean`, `integral` or `crossings`, which cover the time after
    the `transient`. `until` maps names to conditions. `stop_time` is the first instant at which one
    holds, or inf, and `outcome` is its number, from 1. Extremes and stops are located inside steps.

    Escape maps: Aguirre, Vallejo and Sanjuán, "Wada basins and chaotic invariant sets in the
    Hénon-Heiles system" (2001).

    >>> chaoskit.sweep(observe={"top": "maximum(tip_y)"}, until={"fast": "abs(omega2) > 15"})
    """
    return compute("sweep", **options)


@spelt_out
def attractors(**options: Unpack[AttractorsOptions]) -> xr.Dataset:
    """Find the attractors that the starts lead to, and map their basins.

    `attractor` numbers each cell's own from 1. It is 0 where the cell escaped, or has not settled
    by `t_max`, as `status` tells. `attrs["attractors"]` lists them in that order, each with its
    `kind`, `period`, a `point`, its largest Lyapunov `exponent` and its `fraction` of the starts.

    Sample cells are followed until their motion repeats, or fills a set that none of its copies
    leaves. Every other cell then stops once it is in a tested neighbourhood of one. The shares of
    random starts: Menck, Heitzig, Marwan and Kurths, "How basin stability complements the
    linear-stability paradigm" (2013).

    >>> chaoskit.attractors(system="magnetic", grid=256).attrs["attractors"]
    """
    return compute("attractors", **options)


@spelt_out
def diverge(**options: Unpack[DivergeOptions]) -> xr.Dataset:
    """Follow twins whose first state (or `perturb`) differs by each `offset`.

    `separation` is the distance between their tips, and `phase_distance` the one between their
    states. `split_time` is the first sample with the separation past `threshold`. `exponent` is
    the slope of log `phase_distance` before it saturates, or NaN if the growth is too little.

    `ensemble` follows that many pairs, with each angle uniform over a span of `spread`
    around the start. The curves and the split time are then medians. `x` does it all for each value
    of one variable, which becomes the arrays' first dimension. With `y`, or a `grid` of two
    sides, it maps `split_time`, which is then the very instant.

    The experiment: Shinbrot, Grebogi, Wisdom and Yorke, "Chaos in a double pendulum" (1992).

    >>> chaoskit.diverge(offset=[1e-3, 1e-6]).split_time
    """
    return compute("diverge", **options)


@spelt_out
def energy(**options: Unpack[EnergyOptions]) -> xr.Dataset:
    """Tabulate the energy drift of each `integrator` at each `dt`, over `t_max`.

    `energy_error` is E - E0 in joules, less the work of known forces, at the last step that ends by
    each time. With `grid`, `x`, `y`, `starts` or `random`, map `max_energy_error` for one method.

    Why some methods drift: Hairer, Lubich and Wanner, "Geometric Numerical Integration" (2006).

    >>> chaoskit.energy(integrator=["rk4", "gauss"], dt=0.05, t_max=1000)
    """
    return compute("energy", **options)


@spelt_out
def lyapunov(**options: Unpack[LyapunovOptions]) -> xr.Dataset:
    """Find the Lyapunov spectrum of one start, or its top `count`, over `t_max`.

    With `grid`, `x`, `y`, `starts` or `random`, map `exponent`. Where only parameters are swept,
    that is the largest exponent of where the motion settles. In a map of starts, it is one tangent
    vector's growth rate in a finite time. `count` then adds `exponent_2` and so on, and `classify`
    each cell's `sali` and `verdict`.

    Each `indicator` is an array of cells, or for one start a number: `ftle`, `fli`, `megno`,
    `gali2`, `gali3`, ... or `descriptor`. `covariant` stores one start's covariant vectors:
    Ginelli and others, "Characterizing dynamics with covariant Lyapunov vectors" (2007).

    Exact tangent vectors are made orthonormal as they grow: Benettin, Galgani, Giorgilli and
    Strelcyn, "Lyapunov characteristic exponents for smooth dynamical systems and for Hamiltonian
    systems" (1980). SALI: Skokos, "Alignment indices" (2001).

    >>> chaoskit.lyapunov(system="lorenz").exponents
    """
    return compute("lyapunov", **options)


@spelt_out
def simulate(**options: Unpack[SimulateOptions]) -> xr.Dataset:
    """Follow one start, or many, for `t_max`, with a sample every `sample_dt`.

    `fan` releases that many, with the first state (or `perturb`) spaced evenly over a span of
    `spread` around its value. Angles are stored as they wind, not wrapped. With impacts, the
    strikes are stored too. `trusted_until` says how long a much tighter run agrees.

    The default method is Dormand and Prince's of order 8: Hairer, Nørsett and Wanner, "Solving
    Ordinary Differential Equations I" (1993).

    >>> chaoskit.simulate(fan=16, t_max=8)
    """
    return compute("simulate", **options)


@spelt_out
def poincare(**options: Unpack[PoincareOptions]) -> xr.Dataset:
    """Record each crossing of `section` (the first state at 0) in `direction`, for `t_max`.

    Crossings are located inside the step. A plane in an angle is periodic, and angles are stored
    wrapped into [-π, π]. A start that lies in the plane is no crossing. Rows with fewer crossings
    than the longest end in NaN. A driven system gives its stroboscopic map instead, as any does
    with `period`, and one with impacts is sampled just after each.

    The method: Hénon and Heiles, "The applicability of the third integral of motion" (1964).

    >>> chaoskit.poincare(set={"energy": -15}, random=60)
    """
    return compute("poincare", **options)


@spelt_out
def bifurcation(**options: Unpack[BifurcationOptions]) -> xr.Dataset:
    """Sweep `x`, drop the `transient`, and record the states for `t_max`.

    They are recorded at a `section`, at the `maxima` of a state, or once a `period`. The default is
    a driven system's own period, and otherwise the first state's maxima. Every value begins from
    the same start, or with `carry` from where the last one ended. A system with impacts is recorded
    after each, and a walker that is given no start begins beside its gait.

    With `y` too, it maps the `regime`, the `period`, the largest `exponent` and each angle's
    `rotation_NAME`. Each cell stops once its regime is sure.

    This is the brute-force diagram of Parker and Chua, "Practical Numerical Algorithms for Chaotic
    Systems" (1989).

    >>> chaoskit.bifurcation(system="rossler", x=("c", 2, 6), lyapunov=True)
    """
    return compute("bifurcation", **options)


@spelt_out
def equilibria(**options: Unpack[EquilibriaOptions]) -> xr.Dataset:
    """Find all the equilibria of a flow, or the fixed points of a discrete map.

    `attrs["equilibria"]` lists them, each with its `point`, `eigenvalues`, `stability` and `kind`.
    A line of them is listed once. `x` follows every branch along a parameter, and lists the
    `bifurcations`. With `y` too, it maps their `count` and `stable_count`.

    Continuation, and the criticality of a Hopf point: Kuznetsov, "Elements of Applied Bifurcation
    Theory" (1995).

    >>> chaoskit.equilibria(system="lorenz", x=("rho", 0, 30)).attrs["bifurcations"]
    """
    return compute("equilibria", **options)


@spelt_out
def orbit(**options: Unpack[OrbitOptions]) -> xr.Dataset:
    """Find a periodic orbit of a flow, a driven flow or a discrete map.

    The guess is the start in `set`, with `period`. `mode` starts from a small swing instead, and
    `find` from close returns. The `attrs` hold its `point`, least `period`, Floquet `multipliers`,
    `stability`, `residual` and `error`. `x` follows it, round folds too, and lists its
    `bifurcations`. With no guess it starts from Hopf points too. `doublings` follows a cascade, and
    gives its `feigenbaum_ratios`. If there is no orbit, that raises `RunError`.

    Multiple shooting and continuation: Kuznetsov, "Elements of Applied Bifurcation Theory" (1995).

    >>> chaoskit.orbit(system="lorenz", find=3).attrs["orbits"]
    """
    return compute("orbit", **options)


@spelt_out
def fit(table: Any = None, /, **options: Unpack[FitOptions]) -> xr.Dataset:
    """Fit the `free` parameters of a system to a measured record, from the guesses in `set`.

    The record is `data`, or the first argument: a file, a data frame, a mapping of arrays or a
    Dataset. `attrs["parameters"]` has each one's `value` and `error`, and the `attrs` also hold the
    residual `rms`, what is `undetermined`, the largest `exponent` and the `horizon` of prediction.
    The result can be any other function's `system`. A fit that fails raises `RunError`.

    Multiple shooting: Baake, Baake, Bock and Briggs, "Fitting ordinary differential equations to
    chaotic data" (1992).

    >>> chaoskit.fit("filmed.csv", system="compound", free=["l1", "l2", "m2=0.1:10"])
    """
    if table is not None:
        if "data" in options:
            raise TypeError("fit() got the record twice: as its first argument, and as data=.")
        options["data"] = table
    return compute("fit", **options)


@spelt_out
def ik(**options: Unpack[IkOptions]) -> xr.Dataset:
    """Find the joint values `q` that bring a planar arm's tip, or a robot's `link`, to `target`.

    `target` is a point, or one for each of several links, or a batch of such along a first axis.
    The search begins at zero, or where `set` says. Out of reach, `q` is the nearest pose, and
    `converged` is False. With `grid`, `x` or `y`, map the `solution` that each start leads to.

    The methods: Buss, "Introduction to Inverse Kinematics with Jacobian Transpose, Pseudoinverse
    and Damped Least Squares methods" (2004).

    >>> chaoskit.ik(lengths=[1, 0.7], target=[1.1, 0.6])
    """
    return compute("ik", **options)


@spelt_out
def gait(**options: Unpack[GaitOptions]) -> xr.Dataset:
    """Find the gait that repeats after `period` steps, and its Floquet multipliers.

    Newton's method on the step-to-step map begins at the start values in `set`. Without any, the
    gait is continued from a known one. `x` follows it along a parameter, and locates where its
    stability changes. If there is no gait, that raises `RunError`. In any other system with a
    reset, even one that changes nothing, it finds an orbit that closes on that section.

    The method: McGeer, "Passive Dynamic Walking" (1990).

    >>> chaoskit.gait(set={"gamma": 0.063}, period=2).attrs["stable"]
    """
    return compute("gait", **options)


@spelt_out
def basin(**options: Unpack[BasinOptions]) -> xr.Dataset:
    """Map the `steps` that a walker takes before it falls.

    The axes default to the stance leg's angle and rate, over a range that holds the basin. Unless
    it is set or swept, the swing leg starts as just after a strike, with its foot on the ramp.

    The map: Schwab and Wisse, "Basin of Attraction of the Simplest Walking Model" (2001).

    >>> chaoskit.basin(set={"gamma": 0.03}, grid=512)
    """
    return compute("basin", **options)
