"""Collects the states at each crossing of a section, for sections and bifurcation diagrams."""

from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.energy_drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.core.impacts import as_walk
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.sampling import Samples
from chaoskit.analyses.core.trajectories import follow
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.analyses.sections.surfaces import AfterStrikes, Section
from chaoskit.engine.solver import Records
from chaoskit.model import TIME
from chaoskit.model.transforms import without_winding
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status, count_codes, count_unanswered
from chaoskit.store.schema import Variable, combined, counter
from chaoskit.trace.expr import on_circle, symbol

_TRIAL_MEMBERS = 16
_TRIAL_TIME = 100.0
_TRIAL_COUNT = 100_000


class Collector(SeriesAnalysis):
    def __init__(self, starts: Starts, integration: Integration, section: Section) -> None:
        self.starts, self.integration, self.section = starts, integration, section
        system = starts.system
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": section.direction,
        }

    def crossing_variables(self, members: str) -> dict[str, Variable]:
        """`members` names the first dimension."""
        system, dims = self.starts.system, (members, "crossing")
        states, momenta = (
            {name: Variable(dims, name, system.units.get(name, "1")) for name in names}
            for names in (system.states, system.momenta)
        )
        own = {
            "crossing_time": Variable(dims, "time of the crossing", "s"),
            "direction": Variable(dims, "-1 if downward, else 1"),
        }
        return combined(states, momenta, own, counter("crossing"))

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
        found: list[Records] = []

        def keep(records: Records) -> None:
            own = section.numbered(records)
            found.append(replace(own, values=own.values.copy()))

        system, recorded = (
            watching_energy(without_winding(starts.system)),
            tuple(self._recorded.values()),
        )
        system, events = section.watching(system, recorded, since=integration.transient)
        solver = integration.solver(system, events)
        ends = follow(pool, solver, starts, values, integration.end, keep, [LARGEST_ERROR])
        status = as_walk(ends.status)
        errors = np.where(status == Status.HORIZON, ends.state[LARGEST_ERROR], np.nan)
        crossings = Samples.gathered(list(self._recorded), starts.size, found)
        if only_lasting:
            crossings.table[:, status == Status.EVENT] = np.nan
        arrays: dict[str, Any] = {name: crossings[name] for name in self._recorded}
        arrays |= {"crossing": np.arange(crossings.table.shape[2]), "status": status}

        counts, total = count_codes(status), np.isfinite(crossings["crossing_time"]).sum()
        drift, warnings = report_drift(starts.system, values, errors, integration.integrator)
        empty = np.isnan(crossings["crossing_time"]).all(axis=1) & (status == Status.HORIZON)
        if "maxima" in section.settings and empty.any():
            warnings.append(
                f"Trajectories without a maximum, as when they come to rest: {empty.sum():,}."
            )
        elif empty.any() and not total:
            warnings.append(
                f"No trajectory crossed {section.name}: try another --section or --direction, "
                "or a longer --t-max."
            )
        summary = {
            "members": starts.size,
            "crossings": total,
            **({"fell": counts[Status.EVENT]} if starts.system.events else {}),
            **({"at_strikes": True} if isinstance(section, AfterStrikes) else {}),
            **count_unanswered(counts),
            "max_energy_drift": drift,
        }
        failures = Diagnosis(starts.system, integration).of_members(status, values)
        return Result(arrays, summary | {"warnings": failures + warnings})
