"""Poincaré sections: the states at which trajectories cross a plane."""

import functools

from chaoskit.analyses.sections.collector import Collector
from chaoskit.analyses.sections.options import POINCARE_DEFAULTS, GivenPoincare
from chaoskit.analyses.sections.surfaces import MEMBERS_FOR_A_PERIOD, choose_section, plane
from chaoskit.cells.impacts import fall_wording
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.series import Result
from chaoskit.cells.trajectories import member_arrays, member_variables
from chaoskit.starts.choice import choose_starts
from chaoskit.store.schema import Variable, combined, status_variable


class Poincare(Collector):
    """The points at which each member crosses a section."""

    def __init__(self, given: GivenPoincare) -> None:
        system = given.system
        starts = choose_starts(given.system, given, POINCARE_DEFAULTS)
        integration = choose_integration(given, POINCARE_DEFAULTS)
        some = starts.some(MEMBERS_FOR_A_PERIOD)
        section = choose_section(system, some, given, device=integration.device)
        section = section or plane(system, (system.states[0], 0), given.direction)
        super().__init__(starts, integration, section)
        self.settings = starts.settings | section.settings | integration.settings

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        status = status_variable(("member",), **fall_wording(self.starts.system))
        crossings = self.crossing_variables("member")
        return combined(member_variables(self.starts), crossings, {"status": status})

    def compute(self, pool: Pool) -> Result:
        values = self.starts.values()
        found = self.collect(pool, values)
        return Result({**member_arrays(self.starts, values), **found.arrays}, found.summary)
