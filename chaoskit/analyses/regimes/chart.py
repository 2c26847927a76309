"""A chart of what the motion settles to, over two parameters or start values."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.horizons import Horizons
from chaoskit.analyses.lyapunov.long_run import can_settle
from chaoskit.analyses.regimes.displacement import Displacement
from chaoskit.analyses.regimes.judged import ESCAPES, RESTS, WATCHES_REST, Judged
from chaoskit.analyses.regimes.legs import Legs
from chaoskit.analyses.regimes.regime import Regime
from chaoskit.analyses.regimes.rest import AtRest
from chaoskit.analyses.regimes.returns import GROWTHS, PERIOD, REGIME
from chaoskit.analyses.sections.options import CHART_DEFAULTS, GivenBifurcation
from chaoskit.analyses.sections.surfaces import MEMBERS_FOR_A_PERIOD, peaks, section_to_settle_on
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.check import Check
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.drive import Drive, holds_time
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration, choose_integration
from chaoskit.cells.pilot import FOR_EVER, MEMBERS, pilot_run
from chaoskit.cells.scales import Scales, has_stopped_growing
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods.taylor import products_in
from chaoskit.engine.recipe import Ending, Formulas, Recipe, evaluated, is_among
from chaoskit.errors import InputError
from chaoskit.model import TIME, System
from chaoskit.numerals import percent
from chaoskit.options.defaults import SERIES_METHOD
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import Expr, Scalar, maximum, where
from chaoskit.trace.graph import substitute
from chaoskit.trace.smoothness import is_gentle

LONGEST_COUNTED = 64
"""The summary counts the cells of each period up to this."""

_LONGER_THAN_AN_AVERAGE = 2
_PILOT_STEPS = 2000, 8000
_ESCAPE_OF_A_FLOW, _ESCAPE_OF_A_DISCRETE_MAP = 1e4, 1e12  # times a state's greatest usual size
_UNSTABLE = 5  # the growth at rest
_MOST_STATES_FOR_A_SERIES = 8
_ANYTHING = 1e300
_MANY_UNSETTLED = 0.1
_LUCK = (
    "There the last digits decide when a chaotic transient ends, or on which attractor. A longer "
    "--transient outlasts more such transients."
)


class RegimeChart(CellMap):
    """Each cell's regime, period, largest exponent and rotation numbers."""

    cells_checked = 256
    is_average = True

    def __init__(self, given: GivenBifurcation) -> None:
        given.refuse_with("a chart of --x and --y", "carry")
        starts = choose_starts(given.system, given, CHART_DEFAULTS)
        super().__init__(starts, _choose_integration(starts, given), given)
        system = starts.system
        device = self.integration.device
        some = starts.some(MEMBERS_FOR_A_PERIOD)
        # An angle that keeps turning has no maxima.
        peaking = next((x for x in system.states if x not in system.angles), system.states[0])
        self._section = section_to_settle_on(system, some, given, device, peaking)
        self._drive = Drive.of(system, some, device)
        if system.is_discrete:
            never_repeats = holds_time(list(system.rhs.values()))
        else:
            if self._section.is_timed and not (self._drive.is_on or given.period):
                self._section = peaks(system, peaking)  # a drive that is off has no say
            never_repeats = self._drive.is_on and self._drive.period is None
        if never_repeats and not given.period:
            raise InputError(
                f"The equations of {system.name} hold the time, and are not seen to repeat. Give "
                "their --period, or write the phase of each drive as a state that is an angle."
            )
        self.settings |= self._section.settings
        self._some = starts.some(MEMBERS)

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        regimes = {regime.value: regime.name.lower() for regime in Regime}
        results = {
            "regime": Variable(dims, "kind of motion", dtype="u1", flags=regimes),
            "period": Variable(dims, "points in a period, or 0 for none", dtype="u4"),
            "exponent": Variable(dims, "largest Lyapunov exponent", "1/s"),
        }
        for name in self.starts.system.angles:
            results[f"rotation_{name}"] = Variable(dims, f"turns of {name} for each point")
        status = status_variable(dims, EVENT="settled", HORIZON="not_settled", ESCAPED="escaped")
        return results | {"status": status}

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        ending = self._legs.ending(recipe, values, integrator)
        found = self._read(values, ending)
        if not self._section.is_timed:
            found = self._with_rest(recipe, values, integrator, ending, found)
        return Cell(found, _compared(found))

    def _with_rest(
        self,
        recipe: Recipe,
        values: Values,
        integrator: Integrator,
        ending: Ending,
        found: Formulas,
    ) -> dict[str, Expr]:
        """The arrays, also for a flow that has come to rest and so has no more true points."""
        judged = self._judged
        # At rest on a switch or a wall, a state's last digit can end a run as chatter.
        (is_still,) = evaluated(
            [judged.is_at_rest & judged.returns.is_still], values | ending.values
        )
        rests = _ended_by(ending, RESTS) | (is_among(ending.status, Status.CHATTER) & is_still)
        if judged.drops_the_flow:  # its points were the maxima of noise, which give no exponent
            rests |= is_among(found["regime"], Regime.FIXED_POINT)
        there = values | {name: ending.states[name] for name in self.starts.system.states}
        growth, time = self._at_rest.growth(recipe, there, integrator, unless=~rests)
        fixed: dict[str, Scalar] = dict.fromkeys(found, 0)
        fixed |= {"regime": Regime.FIXED_POINT, "exponent": growth / time, "status": Status.EVENT}

        # Beside a saddle, the motion may only be pausing.
        may_leave = rests & (growth > _UNSTABLE)
        onward = values | {WATCHES_REST.value: 0.0}
        solver = self._legs.solver.using(integrator)
        again = recipe.solve(solver, onward, self.integration.end, unless=~may_leave)
        later = self._read(values, again)
        (stays,) = evaluated([judged.is_at_rest], values | again.values)
        leaves = may_leave & (~stays | (later["regime"] > Regime.FIXED_POINT))
        return {
            name: where(leaves, later[name], where(rests, fixed[name], found[name]))
            for name in found
        }

    def _read(self, values: Values, ending: Ending) -> dict[str, Expr]:
        """The arrays, from the tallies at the end of a run."""
        judged = self._judged
        system = self.starts.system
        at_the_end = values | ending.values
        up_to_date = {growth: growth + judged.lag for growth in GROWTHS}
        (exponent,) = substitute([judged.returns.exponent], up_to_date)
        rotations = [judged.returns.rotation(name) for name in system.angles]
        regime, period, exponent, *rotations = evaluated(
            [REGIME, PERIOD, exponent, *rotations], at_the_end
        )

        has_escaped = _ended_by(ending, ESCAPES) | is_among(ending.status, Status.FELL)
        lasts = is_among(ending.status, Status.EVENT, Status.HORIZON) & ~has_escaped
        regime = where(lasts, regime, Regime.NONE)
        is_fixed = is_among(regime, Regime.FIXED_POINT)
        has_a_period = is_among(regime, Regime.PERIODIC)
        if system.is_discrete:
            has_a_period |= is_fixed
        if judged.drops_the_flow:
            exponent = where(has_a_period, 0, exponent)
            exponent = where(regime > Regime.PERIODIC, maximum(0, exponent), exponent)
        status = where(regime > Regime.NONE, Status.EVENT, Status.HORIZON)
        arrays = {
            "regime": regime,
            "period": where(has_a_period, period, 0),
            "exponent": where(lasts, exponent, math.nan),
            "status": where(lasts, status, where(has_escaped, Status.ESCAPED, ending.status)),
        }
        for name, rotation in zip(system.angles, rotations, strict=True):
            arrays[f"rotation_{name}"] = where(lasts, rotation, math.nan)
        return arrays

    @functools.cached_property
    def _judged(self) -> Judged:
        system = self.starts.system
        return Judged(
            system,
            self._section,
            self.integration,
            self._displacement,
            _bounds(system, self._some, self.integration.device),
            is_autonomous=not (system.is_discrete or self._drive.is_on),
            can_settle=can_settle(system, self._some, self.integration),
        )

    @functools.cached_property
    def _displacement(self) -> Displacement:
        system = self.starts.system
        scales = Scales.of(system, self._some, device=self.integration.device)
        return Displacement(system, self.integration, scales.weights)

    @functools.cached_property
    def _legs(self) -> Legs:
        return Legs(self._judged, self.integration)

    @functools.cached_property
    def _at_rest(self) -> AtRest:
        return AtRest(self.starts.system, self._displacement, self.integration)

    @property
    def diagnosis(self) -> Diagnosis:
        judged = self._judged
        return Diagnosis(self.starts.system, self.integration, judged.system, judged.events)

    def is_answered(self, status: NDArray[np.integer]) -> NDArray[np.bool_]:
        return np.isin(status, (Status.EVENT, Status.HORIZON, Status.ESCAPED))

    def _check_of(self, values: Values) -> Check:
        return replace(super()._check_of(values), unsettled=_LUCK, careful_tol=CHART_DEFAULTS.tol)

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        periods = arrays["period"][arrays["regime"] == Regime.PERIODIC]
        periods = np.minimum(periods, LONGEST_COUNTED + 1)
        statistics.counts["periods"] = np.bincount(periods, minlength=LONGEST_COUNTED + 2)
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts
        summary: Summary = {x.name.lower(): counts["regime"][x] for x in Regime if x}
        unsettled = counts["status"][Status.HORIZON]
        summary |= {"unsettled": unsettled, "escaped": counts["status"][Status.ESCAPED]}
        periods = enumerate(counts["periods"][: LONGEST_COUNTED + 1])
        summary["periods"] = [{"period": period, "cells": n} for period, n in periods if n]
        summary["min_exponent"], summary["max_exponent"] = statistics.extremes["exponent"]
        summary["warnings"] = []
        if unsettled > _MANY_UNSETTLED * self.starts.size:
            summary["warnings"].append(
                f"{percent(unsettled / self.starts.size)} of the cells have not settled by "
                f"{self.horizon}. A longer one may decide them, unless they record no points, or "
                "a state drifts for ever: a phase must be in radians, and listed under angles."
            )
        return summary


def _choose_integration(starts: Starts, given: GivenBifurcation) -> Integration:
    """Without --t-max, a flow's horizon follows from its own pace."""
    if _suits_a_series(starts.system, given):
        given = replace(given, integrator=SERIES_METHOD)
    integration = choose_integration(given, CHART_DEFAULTS)
    if given.t_max or starts.system.is_discrete:
        return integration
    t_max = _LONGER_THAN_AN_AVERAGE * Horizons.of(starts, integration.device).usual
    return choose_integration(given, replace(CHART_DEFAULTS, t_max=t_max))


def _suits_a_series(system: System, given: GivenBifurcation) -> bool:
    """Whether the choice is open, and Taylor's series is faster. At a loose --tol it is not."""
    if given.integrator or given.dt or (given.tol or 0) > CHART_DEFAULTS.tol:
        return False
    if system.is_discrete or system.events or system.impulses:
        return False
    rates, variables = list(system.rhs.values()), [TIME, *system.state_symbols]
    if not is_gentle(rates, variables):  # a series sees nothing of a pulse that is still far off
        return False
    products = products_in(rates, variables)
    return products <= 2 * len(system.states) <= 2 * _MOST_STATES_FOR_A_SERIES


def _bounds(system: System, values: Values, device: Device) -> dict[str, float]:
    """For each state that can escape, a size far beyond all that these starts settle to."""
    early, late = (pilot_run(system, values, FOR_EVER, device, steps) for steps in _PILOT_STEPS)
    lasts = late.ended_with(Status.STEP_BUDGET, Status.HORIZON)
    is_bounded = lasts & has_stopped_growing(system, early.sizes, late.sizes)
    if not is_bounded.any():  # they may only be slow to grow
        is_bounded = lasts
    factor = _ESCAPE_OF_A_DISCRETE_MAP if system.is_discrete else _ESCAPE_OF_A_FLOW
    return {
        name: factor * float(np.nanmax([1, *sizes[is_bounded], *np.abs(values[name])]))
        for name, sizes in zip(system.states, late.sizes, strict=True)
        if name not in system.angles
    }


def _ended_by(ending: Ending, event: int) -> Expr:
    return is_among(ending.status, Status.EVENT) & is_among(ending.last_event, event)


def _compared(arrays: Mapping[str, Expr]) -> dict[str, Compared]:
    """A cell that has not settled makes no claim that another run could contradict."""
    margin = where(is_among(arrays["status"], Status.HORIZON), _ANYTHING, 0)
    exponent = where(is_among(arrays["regime"], Regime.CHAOTIC), arrays["exponent"], 0)
    return {
        "regime": Compared(arrays["regime"], margin),
        "period": Compared(arrays["period"], margin),
        "exponent": Compared(exponent, margin + exponent / 2),
    }
