"""A map of one method's largest energy error."""

import math
from collections.abc import Mapping

from chaoskit.analyses.energy.options import GivenEnergy
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.energy_drift import LARGEST_ERROR, watching_energy
from chaoskit.cells.integration import Integration
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.verified_map import Agreement
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, is_among
from chaoskit.starts.energy_surface import energy_of
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Variable, status_variable
from chaoskit.trace.expr import where
from chaoskit.trace.parity import EVEN, have_parity


class EnergyMap(CellMap):
    """For each start on a grid, the largest energy error under one method.

    That error is the method's own, so no other run can confirm it. What a tighter run confirms is
    that the method has followed the true motion, which a small error alone does not show.
    """

    def __init__(self, starts: Starts, integration: Integration, given: GivenEnergy) -> None:
        super().__init__(starts, integration, given, shortcuts=not given.no_shortcuts)
        self.settings |= {"no_shortcuts": given.no_shortcuts}
        self.system = watching_energy(starts.system, is_absolute=True)
        self._solver = integration.solver(self.system)

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        joules = self.system.presentation.units.get("energy", "1")
        largest = Variable(dims, "largest energy error", joules)
        return {"max_energy_error": largest, "status": status_variable(dims)}

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        system = self.starts.system
        is_even = have_parity(EVEN, [energy_of(system)], system.state_symbols)
        return super().mirror_axes if is_even else ()

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        ending = recipe.solve(self._solver.using(integrator), values, self.integration.t_max)
        is_whole = is_among(ending.status, Status.HORIZON)
        largest = where(is_whole, ending.states[LARGEST_ERROR], math.nan)
        compared = {}
        if self.verify:
            for name, margin in self.state_margins(ending.states).items():
                compared[f"final {name}"] = Compared(ending.states[name], margin)
        return Cell({"max_energy_error": largest, "status": ending.status}, compared)

    def findings(self, statistics: TileStatistics) -> Summary:
        return {"max_energy_error": statistics.extremes["max_energy_error"][1]}

    def trust(self, statistics: TileStatistics) -> Summary:
        """No sample is checked unasked: a method's error is that method's, however large."""
        return super().trust(statistics) if self.verify else {}

    def disagreement(self, agreement: Agreement, statistics: TileStatistics) -> list[str]:
        if self.refine:
            return super().disagreement(agreement, statistics)
        return [
            f"In {agreement.wrong:,} of the {agreement.checked:,} cells the run has parted from a "
            f"much tighter one by {self.horizon}, so the error was measured along another path "
            "than the true one. --refine finds the run that each cell needs."
        ]
