"""How many steps a walker takes before it falls."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.walkers.options import BASIN_DEFAULTS, GivenBasin
from chaoskit.analyses.walkers.starts import just_after_a_strike, time_for
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.impacts import (
    AS_A_WALK,
    COUNT,
    counting,
    fall_wording,
    require_strikes,
)
from chaoskit.cells.integration import Integration, choose_integration
from chaoskit.cells.outcomes import Outcomes
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, is_among
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.numerals import spell
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import GivenMethod
from chaoskit.starts.axes import Axis
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import where

_WIDEST = (0, math.pi / 2), (-2.5, 0)  # the stance angle, and its rate in the walker's own time
_SCOUTS = 192  # along each axis
_SCOUTED_STEPS = 8  # which only the basin and its neighbours take


def plan(given: GivenBasin) -> "Basin":
    system = given.system
    require_strikes(system, "basin")
    if system.walking:
        system = replace(
            system,
            presentation=replace(
                system.presentation, map_axes=dict(zip(system.states, _WIDEST, strict=False))
            ),
        )
    cells = just_after_a_strike(choose_starts(system, given, BASIN_DEFAULTS, as_map=True))
    if system.walking:
        cells = _framed(cells, given.device)
    elif not cells.dims:
        raise InputError(f"{system.name} has no usual axes for a map: give --x and --y.")
    defaults = replace(BASIN_DEFAULTS, t_max=time_for(cells, given.steps))
    return Basin(cells, choose_integration(given, defaults), given)


def _framed(cells: Starts, device: Device | None) -> Starts:
    """Fits the axes that were not given round the cells of a coarse map that walk furthest."""
    assert cells.system.walking is not None
    if not any(axis.is_usual for axis in cells.axes):
        return cells
    time_scale = float(BatchFunction([cells.system.walking.time_scale])(cells.some(1)).min())
    scouts = []
    for axis in cells.axes:
        scale = 1 / time_scale if axis.is_usual and axis.name == cells.system.states[1] else 1
        ends = tuple(scale * end for end in axis.numbers)
        scouts.append(axis if axis.spacing == "list" else replace(axis, numbers=ends, size=_SCOUTS))
    coarse = replace(cells, axes=tuple(scouts))
    roughly = Defaults(t_max=time_for(coarse, _SCOUTED_STEPS), tol=1e-6)
    rough = choose_integration(GivenMethod(device=device), roughly)
    values = coarse.values()
    given = GivenBasin(system=coarse.system, steps=_SCOUTED_STEPS)
    walked = Basin(coarse, rough, given).solve(values)["steps"]
    best = walked >= max(walked.max() - 4, min(walked.max(), 1))

    def fitted(axis: Axis, scout: Axis) -> Axis:
        if not axis.is_usual:
            return axis
        (least, most), inside = scout.numbers, values[axis.name][best]
        margin = 0.05 * np.ptp(inside) + 2 * (most - least) / _SCOUTS
        unit = 10 ** math.floor(math.log10((most - least) / 20))
        low, high = max(least, inside.min() - margin), min(most, inside.max() + margin)
        ends = math.floor(low / unit) * unit, math.ceil(high / unit) * unit
        return replace(axis, numbers=tuple(float(f"{end:.12g}") for end in ends))

    return replace(cells, axes=tuple(map(fitted, cells.axes, scouts)))


class Basin(CellMap):
    def __init__(self, starts: Starts, integration: Integration, given: GivenBasin) -> None:
        super().__init__(starts, integration, given)
        self.steps = steps = given.steps
        self.settings = starts.settings | {"steps": steps} | integration.settings
        self._solver = integration.solver(*counting(starts.system, most=steps))

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        return {
            "steps": Variable(dims, "steps taken", dtype="int32"),
            "status": status_variable(
                dims, **fall_wording(self.starts.system), HORIZON="still_walking"
            ),
        }

    @property
    def horizon(self) -> str:
        return f"--steps {self.steps}"

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        ending = recipe.solve(self._solver.using(integrator), values, self.integration.t_max)
        steps, status = ending.states[COUNT], ending.status
        for code, renamed in AS_A_WALK.items():
            status = where(is_among(ending.status, code), renamed, status)
        return Cell({"steps": steps, "status": status}, {"steps": Compared(steps)})

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.starts, ("fell", "still_walking"), self._outcome_of)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        return np.where(arrays["status"] == Status.EVENT, 0, 1)

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        short = (arrays["status"] == Status.HORIZON) & (arrays["steps"] < self.steps)
        statistics.counts["out of time"] = np.asarray(short.sum())
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        counts, sample = statistics.counts["status"], statistics.sample
        warnings = []
        if late := int(statistics.counts["out of time"]):
            warnings.append(
                f"Cells that count as still walking, but had taken fewer than {self.steps:,} steps "
                f"when --t-max {spell(self.integration.t_max)} ran out: {late:,}."
            )
        shares = self.outcomes.shares(statistics)
        return {
            "fell": counts[Status.EVENT],
            "still_walking": counts[Status.HORIZON],
            "still_walking_fraction": shares.fractions[1],
            "still_walking_fraction_error": shares.errors[1],
            "out_of_time": late,
            **({} if self.starts.dims else {"steps": sample["steps"][0]}),
            "warnings": warnings,
        }
