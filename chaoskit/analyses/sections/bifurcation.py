"""Bifurcation diagrams: where the motion settles, for each value of a parameter."""

import functools
from dataclasses import replace

import numpy as np

from chaoskit.analyses.lyapunov.lyapunov_map import LyapunovMap, Span
from chaoskit.analyses.lyapunov.options import GivenLyapunov
from chaoskit.analyses.sections.carry import Carry
from chaoskit.analyses.sections.collector import Collector
from chaoskit.analyses.sections.options import (
    BIFURCATION_DEFAULTS,
    BIFURCATION_TRANSIENT,
    GivenBifurcation,
)
from chaoskit.analyses.sections.surfaces import MEMBERS_FOR_A_PERIOD, section_to_settle_on
from chaoskit.analyses.walkers.gait_search import beside_the_gait
from chaoskit.cells.convergence import tighter
from chaoskit.cells.impacts import fall_wording
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.series import Result
from chaoskit.cells.trajectories import batches
from chaoskit.engine.solver import Floats, ProgressCallback, members_in
from chaoskit.errors import InputError
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Values, select
from chaoskit.store.schema import Arrays, Variable, combined, status_variable

_COLUMNS_CHECKED = 16
_LEAST_GROWTH = 14  # as a logarithm: a millionfold


class Bifurcation(Collector):
    """The points of a section after a transient, for each value of a sweep."""

    members_checked = 32

    def __init__(self, given: GivenBifurcation) -> None:
        system, self.lyapunov = given.system, given.lyapunov
        if given.x is None:
            example = (*system.parameters, *system.states)[0]
            raise InputError(
                f"A bifurcation diagram needs a sweep, such as --x {example}=LOW:HIGH."
            )
        given.refuse_without("--y", "verify", "refine")
        if given.transient is None:
            given = replace(given, transient=BIFURCATION_TRANSIENT)
        starts = choose_starts(system, given, BIFURCATION_DEFAULTS)
        integration = choose_integration(given, BIFURCATION_DEFAULTS)
        some = starts.some(MEMBERS_FOR_A_PERIOD)
        section = section_to_settle_on(system, some, given, integration.device)
        super().__init__(starts, integration, section)

        self._carry = Carry(starts, integration, given.carry) if given.carry else None
        (self._axis,) = starts.axes
        sweeps_a_state = self._axis.name in starts.system.states
        self._dim = f"start_{self._axis.name}" if sweeps_a_state else self._axis.name
        has_a_start = starts.solved or starts.sets_a_state or sweeps_a_state
        self._from_gait = bool(starts.system.walking) and not has_a_start
        settings = starts.settings_without_a_start if self._from_gait else starts.settings
        options = section.settings | {"lyapunov": self.lyapunov, "transient": integration.transient}
        self.settings = settings | options | integration.settings

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        axis = self._axis
        dims = ("sweep", self._dim) if self._carry else (self._dim,)
        per_value = {"status": status_variable(dims, **fall_wording(self.starts.system))}
        if self.lyapunov:
            exponent = self._chart.results["exponent"]
            per_value["exponent"] = replace(exponent, dims=dims, long_name="largest exponent")
        swept = {self._dim: self.starts.describe(axis.name, (self._dim,), spacing=axis.spacing)}
        ways = {"sweep": Variable(("sweep",), "way of the sweep", dtype="str")}
        return combined(
            self.crossing_variables(*dims), ways if self._carry else {}, swept, per_value
        )

    @property
    def nbytes(self) -> float:
        return super().nbytes * (len(self._carry.sweeps) if self._carry else 1)

    def compute(self, pool: Pool) -> Result:
        starts = self.starts
        values = beside_the_gait(starts, self.integration) if self._from_gait else starts.values()
        if self._carry:
            values = self._carry.values(pool, self._solver, values)
        found = self.collect(pool, values, only_lasting=True)
        arrays = {**found.arrays, self._dim: self._axis.centres}
        if self.lyapunov:
            arrays["exponent"] = self._exponents(pool, values)
            found.summary["warnings"] += self._check(values, arrays["exponent"])
        if self._carry:
            arrays = self._by_sweep(arrays, self._carry.sweeps)
        return Result(arrays, found.summary)

    def _by_sweep(self, arrays: Arrays, sweeps: list[str]) -> Arrays:
        """The arrays, with the members of each sweep in a row of their own."""
        split = {"sweep": np.array(sweeps)}
        for name, array in arrays.items():
            if "sweep" in self.variables[name].dims:
                array = array.reshape(len(sweeps), self._axis.size, *array.shape[1:])
            split[name] = array
        return split

    @functools.cached_property
    def _chart(self) -> LyapunovMap:
        given = GivenLyapunov(system=self.starts.system)
        return LyapunovMap(self.starts, self.integration, Span.LONG_TIME, 1, given)

    def _exponents(self, pool: Pool, values: Values) -> Floats:
        exponents = np.full(members_in(values), np.nan)
        existing = self.starts.existing(values)
        stage = pool.journal.stage(len(existing))

        def work(span: range, progress: ProgressCallback) -> None:
            batch = select(values, existing[span])
            found = stage.kept(span, lambda: self._chart.solve(batch, progress))
            exponents[existing[span]] = found["exponent"]

        pool.map(work, batches(len(existing), pool), "exponents")
        return exponents

    def _check(self, values: Values, exponents: Floats) -> list[str]:
        """Growth that the integrator makes falls away in a tighter run."""
        least = _LEAST_GROWTH / self.integration.t_max
        largest = np.argsort(-exponents)[:_COLUMNS_CHECKED]
        chosen = largest[exponents[largest] > least]
        if not len(chosen):
            return []
        tight = self._chart.answers(select(values, chosen), tighter(self.integration)).arrays
        halved = 2 * tight["exponent"] + least < exponents[chosen]
        if 4 * halved.sum() <= len(chosen):
            return []
        return [
            f"Of the {len(chosen)} largest exponents, {halved.sum()} are halved in a much "
            "tighter run. The growth comes from the integrator's error, or has not settled."
        ]
