"""Collects the states at each section, for sections and bifurcation diagrams."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Pool
from chaoskit.analyses.core.energy_drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.core.impacts import as_walk
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.trajectories import Samples, follow
from chaoskit.analyses.sections.surfaces import AfterStrikes, Section
from chaoskit.engine.solver import Records, Solver
from chaoskit.model.system import TIME
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.store.schema import Variable
from chaoskit.store.status import Status, count_codes, count_failed, describe_failures
from chaoskit.trace.expr import on_circle, symbol

_TRIAL_MEMBERS, _TRIAL_TIME, _TRIAL_COUNT = 16, 100.0, 100_000


@dataclass(frozen=True)
class Collected:
    arrays: dict[str, tuple[Variable, NDArray[np.generic]]]
    status: NDArray[np.uint8]
    summary: dict[str, object]
    warnings: list[str]


class Collector:
    def __init__(self, starts: Starts, integration: Integration, section: Section) -> None:
        self._starts, self._integration, self._section = starts, integration, section
        system = starts.system
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": section.direction,
        }

    def nbytes(self) -> float:
        """From the crossings of a few members in a short trial."""
        starts, integration, section = self._starts, self._integration, self._section
        values = starts.some(_TRIAL_MEMBERS)
        duration = min(integration.t_max, _TRIAL_TIME)
        trial = Solver(
            *section.watching(starts.system, (), most=_TRIAL_COUNT), integration.integrator
        )
        ends = trial.solve(select(values, starts.existing(values)), duration)
        counts = section.counts(ends)
        rates = counts / np.where(counts == _TRIAL_COUNT, ends.time + 1e-300, duration)
        crossings = 1 + rates.max(initial=0) * integration.t_max
        return float(8 * (len(self._recorded) + 2) * crossings * starts.size)

    def collect(
        self, pool: Pool, values: Values, members: str, only_lasting: bool = False
    ) -> Collected:
        """`members` names the first dimension. `only_lasting` leaves NaN for any that falls."""
        starts, integration, section = self._starts, self._integration, self._section
        found: list[Records] = []

        def keep(records: Records) -> None:
            own = section.numbered(records)
            found.append(replace(own, values=own.values.copy()))

        system, recorded = watching_energy(starts.system), tuple(self._recorded.values())
        system, events = section.watching(system, recorded, since=integration.transient)
        solver = Solver(system, events, integration.integrator)
        ends = follow(pool, solver, starts, values, integration.end, keep, [LARGEST_ERROR])
        status = as_walk(ends.status)
        errors = np.where(status == Status.HORIZON, ends.state[LARGEST_ERROR], np.nan)
        crossings = Samples.gathered(list(self._recorded), starts.size, found)
        if only_lasting:
            crossings.table[:, status == Status.EVENT] = np.nan
        longest = crossings.table.shape[2]

        dims, units = (members, "crossing"), {**starts.system.units, "crossing_time": "s"}
        names = {"crossing_time": "time of the crossing", "direction": "-1 if downward, else 1"}
        arrays: dict[str, tuple[Variable, NDArray[np.generic]]] = {
            name: (Variable(dims, names.get(name, name), units.get(name, "1")), crossings[name])
            for name in self._recorded
        }
        arrays["crossing"] = Variable(("crossing",), "crossing", dtype="int64"), np.arange(longest)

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
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "max_energy_drift": drift,
        }
        return Collected(arrays, status, summary, describe_failures(counts) + warnings)
