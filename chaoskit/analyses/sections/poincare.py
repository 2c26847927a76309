"""Poincaré sections: the states at which trajectories cross a plane."""

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.impacts import fall_wording
from chaoskit.analyses.core.integration import TRAJECTORY_TOL, Integration, choose_integration
from chaoskit.analyses.core.trajectories import member_arrays
from chaoskit.analyses.sections.collector import Collector
from chaoskit.analyses.sections.surfaces import Plane, Section, choose_section, plane
from chaoskit.numerals import Number
from chaoskit.starts.axes import AxisLike
from chaoskit.starts.choice import Assignments, GridLike, choose_starts
from chaoskit.starts.sources import StartsLike, find_system
from chaoskit.starts.starts import Starts
from chaoskit.store.settings import Run
from chaoskit.store.status import (
    status_variable,
)
from chaoskit.systems import SystemLike


def plan(
    *,
    system: SystemLike = "double",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    grid: GridLike | None = None,
    solve: str | None = None,
    starts: StartsLike = None,
    random: Number | None = None,
    seed: Number | None = None,
    section: Plane | None = None,
    direction: str | None = None,
    period: Number | None = None,
    t_max: Number | None = None,
    transient: Number | None = None,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
) -> "Poincare":
    """Record each crossing of `section` (the first state at 0) in `direction`, for 1,000 s.

    A plane in an angle is periodic, and angles are stored wrapped into [-π, π]. A start that lies
    in the plane is no crossing. Rows with fewer crossings than the longest end in NaN. A driven
    system is sampled once a period instead, as any is with `period`, and one with impacts just
    after each.

    >>> chaoskit.poincare(set={"energy": -15}, random=60)
    """
    model = find_system(system)
    return Poincare(
        choose_starts(model, set, x, y, grid, solve, random, seed, starts=starts),
        choose_integration(
            integrator,
            dt,
            tol,
            max_steps,
            t_max,
            transient,
            default_t_max=1000.0,
            default_tol=TRAJECTORY_TOL,
        ),
        choose_section(model, section, direction, period)
        or plane(model, (model.states[0], 0), direction),
    )


class Poincare(SeriesAnalysis):
    def __init__(self, starts: Starts, integration: Integration, recurrence: Section) -> None:
        self.starts, self._collector = starts, Collector(starts, integration, recurrence)
        self.run = Run("poincare", starts.settings | recurrence.settings | integration.settings)

    @property
    def nbytes(self) -> float:
        return self._collector.nbytes()

    def compute(self, pool: Pool) -> Result:
        values = self.starts.values()
        found = self._collector.collect(pool, values, "member")
        status = status_variable(("member",), **fall_wording(self.starts.system)), found.status
        arrays = {**member_arrays(self.starts, values), **found.arrays, "status": status}
        return Result(arrays, found.summary | {"warnings": found.warnings})
