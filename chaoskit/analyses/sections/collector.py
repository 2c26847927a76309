"""Collects the states at each crossing of a section, for sections and bifurcation diagrams."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.sections.agreement import Trace
from chaoskit.analyses.sections.rest import records_of_rest
from chaoskit.analyses.sections.surfaces import AfterStrikes, Section
from chaoskit.cells.analysis import Summary
from chaoskit.cells.convergence import solve_tighter
from chaoskit.cells.energy_drift import (
    LARGEST_ERROR,
    remedy_for,
    report_drift,
    watching_energy,
)
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.impacts import as_walk
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Samples
from chaoskit.cells.scales import Scales
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.cells.trajectories import Ends, follow
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Records, Solver
from chaoskit.model import TIME, Event, System
from chaoskit.model.transforms import without_winding
from chaoskit.model.underflow import watching_underflow
from chaoskit.numerals import ITERATIONS, Clock
from chaoskit.options.defaults import DEFAULT_TOL
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status, count_codes, count_unanswered, has_answer
from chaoskit.store.schema import Variable, combined, counter
from chaoskit.trace.expr import on_circle, symbol

_TRIAL_MEMBERS = 16
_TRIAL_TIME = 100.0
_TRIAL_COUNT = 100_000
_ENOUGH = 0.8  # of the members checked. A sticky orbit or two may differ by chance


@dataclass(frozen=True)
class _Run:
    status: NDArray[np.uint8]
    ends: Ends
    crossings: Samples


class Collector(SeriesAnalysis):
    """Records trajectories' crossings of a section, and checks them against a tighter run."""

    members_checked = 16

    def __init__(self, starts: Starts, integration: Integration, section: Section) -> None:
        self.starts = starts
        self.integration = integration
        self.section = section
        system = starts.system
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": section.direction,
        }

    def crossing_variables(self, *members: str) -> dict[str, Variable]:
        """`members` names the dimensions before `crossing`."""
        system = self.starts.system
        dims = (*members, "crossing")
        states, momenta = (
            {name: Variable(dims, name, system.presentation.units.get(name, "1")) for name in names}
            for names in (system.states, system.momenta)
        )
        per_crossing = {
            "crossing_time": Variable(dims, "time of the crossing", "s"),
            "direction": Variable(dims, "-1 if downward, else 1"),
        }
        return combined(states, momenta, per_crossing, counter("crossing"))

    @property
    def nbytes(self) -> float:
        """From the crossings of a few members in a short trial."""
        starts, integration, section = self.starts, self.integration, self.section
        values = starts.some(_TRIAL_MEMBERS)
        duration = min(integration.t_max, _TRIAL_TIME)
        trial = integration.solver(*section.watching(starts.system, (), most=_TRIAL_COUNT))
        ends = trial.solve(select(values, starts.existing(values)), duration)
        counts = section.counts(ends)
        rates = counts / np.where(counts == _TRIAL_COUNT, ends.time + 1e-300, duration)
        crossings = 1 + rates.max(initial=0) * integration.t_max
        return float(8 * (len(self._recorded) + 2) * crossings * starts.size)

    def collect(self, pool: Pool, values: Values, only_lasting: bool = False) -> Result:
        """`only_lasting` leaves NaN for any that falls."""
        starts, integration, section = self.starts, self.integration, self.section
        run = self._follow(pool, values, integration.integrator, only_lasting)
        status, crossings = run.status, run.crossings
        errors = np.where(status == Status.HORIZON, run.ends.state[LARGEST_ERROR], np.nan)
        arrays: dict[str, Any] = {name: crossings[name] for name in self._recorded}
        arrays |= {"crossing": np.arange(crossings.table.shape[2]), "status": status}

        counts = count_codes(status)
        total = np.isfinite(crossings["crossing_time"]).sum()
        drift, warnings = report_drift(starts.system, values, errors, integration.integrator)
        empty = np.isnan(crossings["crossing_time"]).all(axis=1) & (status == Status.HORIZON)
        if "maxima" in section.settings and empty.any():
            warnings.append(
                f"Trajectories that neither have a maximum nor come to rest: {empty.sum():,}."
            )
        elif empty.any() and not total:
            warnings.append(
                f"No trajectory crossed {section.name}: try another --section or --direction, "
                "or a longer --t-max."
            )
        summary = {
            "members": len(status),
            "crossings": total,
            **({"fell": counts[Status.EVENT]} if starts.system.events else {}),
            **({"at_strikes": True} if isinstance(section, AfterStrikes) else {}),
            **count_unanswered(counts),
            "max_energy_drift": drift,
        }
        failures = Diagnosis(starts.system, integration, *self._watched).of_members(status, values)
        checked = self._checked(pool, values, run, only_lasting)
        warnings = failures + warnings + checked["warnings"]
        return Result(arrays, summary | checked | {"warnings": warnings})

    @functools.cached_property
    def _watched(self) -> tuple[System, list[Event]]:
        """What is integrated, and its events."""
        plain = self.starts.system
        dtype = self.integration.integrator.precision.dtype
        system = watching_underflow(watching_energy(without_winding(plain)), plain, dtype)
        recorded = tuple(self._recorded.values())
        since = self.integration.transient
        return self.section.watching(system, recorded, since)

    @functools.cached_property
    def _solver(self) -> Solver:
        return self.integration.solver(*self._watched)

    def _follow(
        self, pool: Pool, values: Values, integrator: Integrator, only_lasting: bool
    ) -> _Run:
        found: list[Records] = []

        def keep(records: Records) -> None:
            numbered = self.section.numbered(records)
            found.append(replace(numbered, values=numbered.values.copy()))

        solver = self._solver.using(integrator)
        end = self.integration.end
        system = self.starts.system
        final = [LARGEST_ERROR, *system.states]
        ends = follow(pool, solver, self.starts, values, end, keep, final)
        status = as_walk(ends.status)
        if "maxima" in self.section.settings:
            has_none = status == Status.HORIZON
            for records in found:
                has_none[records.member] = False
            if has_none.any():
                members = np.flatnonzero(has_none)
                found.append(records_of_rest(system, solver, values, ends, members, self._recorded))
        crossings = Samples.gathered(list(self._recorded), len(status), found)
        if only_lasting:
            crossings.table[:, status == Status.EVENT] = np.nan
        return _Run(status, ends, crossings)

    def _checked(self, pool: Pool, values: Values, run: _Run, only_lasting: bool) -> Summary:
        """How far some members, spread over them all, agree with a much tighter run."""
        system = self.starts.system
        integration = self.integration
        answered = np.flatnonzero(has_answer(run.status))
        if not len(answered):
            return {"trusted_until": math.nan, "checked": 0, "warnings": []}
        places = np.linspace(0, len(answered) - 1, self.members_checked, dtype=int)
        chosen = answered[np.unique(places)]
        some = select(values, chosen)
        _, tight = solve_tighter(
            integration,
            int(run.ends.steps[chosen].max()),
            lambda integrator: self._follow(pool, some, integrator, only_lasting),
        )
        spans = Scales.of(system, some, integration.end, integration.device).spans
        for i, name in enumerate(system.states):
            drawn = run.crossings[name][chosen]
            if np.isfinite(drawn).any():
                spans[i] = max(spans[i], np.nanmax(drawn) - np.nanmin(drawn))

        until, same_picture = np.empty(len(chosen)), np.empty(len(chosen), dtype=bool)
        for i, member in enumerate(chosen):
            ours = Trace.of(system, run.crossings, member, spans)
            theirs = Trace.of(system, tight.crossings, i, spans)
            until[i] = ours.agrees_until(theirs)
            same_picture[i] = until[i] == math.inf or ours.draws_the_same_as(theirs)
        fraction = float(same_picture.mean())
        return {
            "trusted_until": min(until.min(), integration.end),
            "trusted_throughout": int((until == math.inf).sum()),
            "converged_fraction": fraction,
            "checked": len(chosen),
            "warnings": [self._another_picture(same_picture)] if fraction < _ENOUGH else [],
        }

    def _another_picture(self, same_picture: NDArray[np.bool_]) -> str:
        used = self.integration.integrator
        check = (ITERATIONS if used.iterates else Clock()).check
        which = f"{(~same_picture).sum()} of the {len(same_picture)} trajectories checked"
        finding = (
            f"In {check}, {which if len(same_picture) > 1 else 'it'} would draw another picture."
        )
        if not used.iterates and (used.tol or 1) > DEFAULT_TOL:
            return f"{finding} {remedy_for(used)}."
        return (
            f"{finding} Chaos decides which attractor such a trajectory reaches, or where it "
            "lingers, so it shows only one of the possible outcomes."
        )
