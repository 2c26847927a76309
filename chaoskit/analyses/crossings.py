"""Collects the states at each recurrence, for sections and bifurcation diagrams."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.base import Pool
from chaoskit.analyses.drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.following import Samples, follow
from chaoskit.analyses.recurrences import AfterStrikes, Recurrence
from chaoskit.analyses.strikes import as_walk
from chaoskit.engine.solver import Records, Solver
from chaoskit.results.integration import Integration
from chaoskit.results.schema import Variable
from chaoskit.results.starts import Starts, Values, select
from chaoskit.results.status import Status, count_codes, count_failed, describe_failures
from chaoskit.system import TIME
from chaoskit.trace.expr import on_circle, symbol

_TRIAL_MEMBERS, _TRIAL_TIME, _TRIAL_COUNT = 16, 100.0, 100_000


@dataclass(frozen=True)
class Collected:
    arrays: dict[str, tuple[Variable, NDArray[np.generic]]]
    status: NDArray[np.uint8]
    summary: dict[str, object]
    warnings: list[str]


class Collector:
    def __init__(self, starts: Starts, integration: Integration, recurrence: Recurrence) -> None:
        self._starts, self._integration, self._recurrence = starts, integration, recurrence
        system = starts.system
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": recurrence.direction,
        }

    def nbytes(self) -> float:
        """From the crossings of a few members in a short trial."""
        starts, integration, recurrence = self._starts, self._integration, self._recurrence
        values = starts.some(_TRIAL_MEMBERS)
        duration = min(integration.t_max, _TRIAL_TIME)
        trial = Solver(
            *recurrence.watching(starts.system, (), most=_TRIAL_COUNT), integration.integrator
        )
        ends = trial.solve(select(values, starts.existing(values)), duration)
        counts = recurrence.counts(ends)
        rates = counts / np.where(counts == _TRIAL_COUNT, ends.time + 1e-300, duration)
        crossings = 1 + rates.max(initial=0) * integration.t_max
        return float(8 * (len(self._recorded) + 2) * crossings * starts.size)

    def collect(
        self, pool: Pool, values: Values, members: str, only_lasting: bool = False
    ) -> Collected:
        """`members` names the first dimension. `only_lasting` leaves NaN for any that falls."""
        starts, integration, recurrence = self._starts, self._integration, self._recurrence
        found: list[Records] = []

        def keep(records: Records) -> None:
            own = recurrence.numbered(records)
            found.append(replace(own, values=own.values.copy()))

        system, recorded = watching_energy(starts.system), tuple(self._recorded.values())
        system, events = recurrence.watching(system, recorded, since=integration.transient)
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
        drift, doubts = report_drift(starts.system, values, errors, integration.integrator)
        empty = np.isnan(crossings["crossing_time"]).all(axis=1) & (status == Status.HORIZON)
        if "maxima" in recurrence.settings and empty.any():
            doubts.append(
                f"Trajectories without a maximum, as when they come to rest: {empty.sum():,}."
            )
        elif empty.any() and not total:
            doubts.append(
                f"No trajectory crossed {recurrence.name}: try another --section or --direction, "
                "or a longer --t-max."
            )
        summary = {
            "members": starts.size,
            "crossings": total,
            **({"fell": counts[Status.EVENT]} if starts.system.events else {}),
            **({"at_strikes": True} if isinstance(recurrence, AfterStrikes) else {}),
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "max_energy_drift": drift,
        }
        return Collected(arrays, status, summary, describe_failures(counts) + doubts)
