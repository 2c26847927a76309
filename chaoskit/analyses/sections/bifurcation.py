"""Bifurcation diagrams: where the motion settles, for each value of a parameter."""

from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.convergence import adaptive
from chaoskit.analyses.core.impacts import fall_wording
from chaoskit.analyses.core.integration import Integration, choose_integration
from chaoskit.analyses.core.trajectories import batches
from chaoskit.analyses.indicators.deviation_vectors import jump_warnings
from chaoskit.analyses.indicators.lyapunov import LyapunovMap
from chaoskit.analyses.sections.collector import Collector
from chaoskit.analyses.sections.surfaces import Plane, Section, choose_section, peaks
from chaoskit.analyses.walkers.gait_search import Family, nudged
from chaoskit.analyses.walkers.step_map import StepMap
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError, refuse_without
from chaoskit.numerals import Number
from chaoskit.starts.axes import AxisLike, Sweep
from chaoskit.starts.choice import Assignments, GridLike, choose_starts, sets_a_state
from chaoskit.starts.sources import find_system
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.store.schema import Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import status_variable
from chaoskit.systems import SystemLike

_COLUMNS = 600


def plan(
    *,
    system: SystemLike = "double",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    grid: GridLike | None = None,
    solve: str | None = None,
    section: Plane | None = None,
    direction: str | None = None,
    maxima: str | None = None,
    period: Number | None = None,
    lyapunov: bool = False,
    t_max: Number | None = None,
    transient: Number = 1000,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
) -> "Bifurcation":
    """Sweep `x`, drop the `transient`, and record the states for `t_max` (4,000 s).

    They are recorded at a `section`, at the `maxima` of a state, or once a `period`. The default is
    a driven system's own period, and otherwise the first state's maxima. `lyapunov` adds the
    largest `exponent`. Every value begins from the same start. A system with impacts is recorded
    after each, and a walker that is given no start begins beside its gait.

    >>> chaoskit.bifurcation(system="rossler", x=("c", 2, 6), lyapunov=True)
    """
    model = find_system(system)
    if x is None:
        example = (*model.parameters, *model.states)[0]
        raise InputError(f"A bifurcation diagram needs a sweep, such as --x {example}=LOW:HIGH.")
    if grid is None and Sweep.parse(x, "--x").spacing != "list":
        grid = _COLUMNS
    if (recurrence := choose_section(model, section, direction, period, maxima)) is None:
        refuse_without("--section", direction=direction)
    starts = choose_starts(model, set, x, None, grid, solve)
    is_free = not (starts.solved or sets_a_state(model, set) or starts.axes[0].name in model.states)
    return Bifurcation(
        starts,
        choose_integration(integrator, dt, tol, max_steps, t_max, transient, default_t_max=4000.0),
        recurrence or peaks(model, model.states[0]),
        bool(lyapunov),
        from_gait=bool(model.walking) and is_free,
    )


class Bifurcation(SeriesAnalysis):
    def __init__(
        self,
        starts: Starts,
        integration: Integration,
        recurrence: Section,
        lyapunov: bool,
        from_gait: bool,
    ) -> None:
        self.starts, self.integration, self.lyapunov = starts, integration, lyapunov
        options = recurrence.settings | {"lyapunov": lyapunov, "transient": integration.transient}
        self.from_gait = from_gait
        settings = starts.settings_without_a_start if from_gait else starts.settings
        self.run = Run("bifurcation", settings | options | integration.settings)
        self._collector = Collector(starts, integration, recurrence)

    @property
    def nbytes(self) -> float:
        return self._collector.nbytes()

    def compute(self, pool: Pool) -> Result:
        (axis,), system = self.starts.axes, self.starts.system
        dim = f"start_{axis.name}" if axis.name in system.states else axis.name
        values = self._beside_the_gait() if self.from_gait else self.starts.values()
        found = self._collector.collect(pool, values, dim, only_lasting=True)
        arrays: dict[str, tuple[Variable, Any]] = dict(found.arrays)
        arrays[dim] = self.starts.describe(axis.name, (dim,), spacing=axis.spacing), axis.centres
        arrays["status"] = status_variable((dim,), **fall_wording(system)), found.status
        if self.lyapunov:
            stretching = LyapunovMap(self.starts, self.integration, 1, None, shortcuts=False)
            exponents, existing = np.full(axis.size, np.nan), self.starts.existing(values)

            def work(span: range, progress: ProgressCallback) -> None:
                own = existing[span]
                exponents[own] = stretching.solve(select(values, own), progress)["exponent"]

            pool.run(work, batches(len(existing), pool), lambda _: None, "exponents")
            variable = replace(
                stretching.results["exponent"], dims=(dim,), long_name="largest exponent"
            )
            arrays["exponent"] = variable, exponents
        warnings = jump_warnings(system) if self.lyapunov else []
        return Result(arrays, found.summary | {"warnings": found.warnings + warnings})

    def _beside_the_gait(self) -> Values:
        """Where the gait does not reach, the default start is as good as any."""
        (axis,), system, values = self.starts.axes, self.starts.system, self.starts.values()
        steps = StepMap(system, adaptive(self.integration, 1e-11))
        gaits = Family(steps, self.starts.fixed, axis.name, axis.centres, 1, None).at(axis.centres)
        firsts = zip(system.states, nudged(gaits).T, strict=True)
        return values | {name: np.where(gaits.exists, x, values[name]) for name, x in firsts}
