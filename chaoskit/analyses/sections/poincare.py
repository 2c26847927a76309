"""Poincaré sections: the states at which trajectories cross a plane."""

import functools

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.impacts import fall_wording
from chaoskit.analyses.core.integration import TRAJECTORY_TOL, Integration, choose_integration
from chaoskit.analyses.core.trajectories import member_arrays, member_variables
from chaoskit.analyses.sections.collector import Collector
from chaoskit.analyses.sections.surfaces import Section, choose_section, plane
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable, combined
from chaoskit.store.status import status_variable


def plan(given: Given) -> "Poincare":
    system = given.system
    starts = choose_starts(system, given)
    integration = choose_integration(given, 1000.0, TRAJECTORY_TOL)
    section = choose_section(system, given) or plane(system, (system.states[0], 0), given.direction)
    return Poincare(starts, integration, section)


class Poincare(SeriesAnalysis):
    def __init__(self, starts: Starts, integration: Integration, section: Section) -> None:
        self.starts, self._collector = starts, Collector(starts, integration, section)
        self.settings = starts.settings | section.settings | integration.settings

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        status = status_variable(("member",), **fall_wording(self.starts.system))
        crossings = self._collector.variables("member")
        return combined(member_variables(self.starts), crossings, {"status": status})

    @property
    def nbytes(self) -> float:
        return self._collector.nbytes()

    def compute(self, pool: Pool) -> Result:
        values = self.starts.values()
        found = self._collector.collect(pool, values)
        return Result({**member_arrays(self.starts, values), **found.arrays}, found.summary)
