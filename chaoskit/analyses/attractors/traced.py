"""`Flow.settle` for one start, as steps of a recipe that a page can run."""

import math
from collections.abc import Mapping

from chaoskit.analyses.attractors.clouds import WINDOW, Cloud
from chaoskit.analyses.attractors.flow import NEVER, Flow, Target, Trap
from chaoskit.analyses.attractors.solvers import ESCAPE_EVENT
from chaoskit.cells.cell import Cell, Compared, time_of_event
from chaoskit.engine.program import row
from chaoskit.engine.recipe import is_among
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, Expr, Scalar, as_expr, floor, minimum, on_circle, where
from chaoskit.trace.linalg import norm

_STATUS = "@status"
_NUMBER = "@number"
_TIME = "@time"
_PERIODS_DONE = "@periods done"
_GOES_ON = "@goes on"


def traced_fate(
    recipe: PageRecipe, flow: Flow, values: Values, t_max: float, targets: Mapping[int, Target]
) -> Cell:
    """A cell of the map of basins. `targets` go by their attractors' numbers."""
    phase = flow.regime.phase
    duration = max(t_max - phase, 0)
    fate = values | {_STATUS: as_expr(Status.HORIZON), _NUMBER: ZERO, _TIME: ZERO}
    if phase:
        fate = _segment(recipe, flow.at_time_zero(), fate, phase, {})
    if any(isinstance(target, Cloud) for target in targets.values()):
        fate = _in_segments(recipe, flow, fate, duration, targets)
    else:
        fate = _segment(recipe, flow, fate, duration, targets)
    status, number = fate[_STATUS], fate[_NUMBER]
    time = time_of_event(status, fate[_TIME], Status.ESCAPED)
    arrays = {"attractor": number, "settle_time": time, "status": status}
    return Cell(arrays, {"attractor": Compared(number)}, is_open=is_among(status, Status.HORIZON))


def _in_segments(
    recipe: PageRecipe, flow: Flow, fate: Values, duration: float, targets: Mapping[int, Target]
) -> Values:
    """The fate after a loop of segments, each of which ends in a window for the clouds to judge."""
    clouds = {n: target for n, target in targets.items() if isinstance(target, Cloud)}
    kept = {name: fate[name] for name in (*flow.solvers.system.states, _STATUS, _NUMBER, _TIME)}
    streaks = {f"@streak{number}": 0 for number in clouds}
    slots = recipe.keep(kept | {_PERIODS_DONE: 0, _GOES_ON: 1} | streaks)
    before = {name: row(slot) for name, slot in slots.items()}
    period = flow.regime.base_period
    with recipe.loop(slots[_GOES_ON]):
        periods = WINDOW * (1 + floor(before[_PERIODS_DONE] / (4 * WINDOW)))
        span = minimum(periods * period, duration - before[_PERIODS_DONE] * period)
        window = (periods - WINDOW + 1) * period, period
        after = _segment(recipe, flow, before, span, targets, window)
        for number, cloud in clouds.items():
            streak = (before[f"@streak{number}"] + 1) * recipe.claim(cloud.for_a_page)
            claims = (streak >= flow.windows_to_claim) & is_among(after[_STATUS], Status.HORIZON)
            after[_STATUS] = where(claims, Status.EVENT, after[_STATUS])
            after[_NUMBER] = where(claims, number, after[_NUMBER])
            after[f"@streak{number}"] = streak
        after[_PERIODS_DONE] = before[_PERIODS_DONE] + periods
        has_time = after[_PERIODS_DONE] * period < duration
        after[_GOES_ON] = is_among(after[_STATUS], Status.HORIZON) & has_time
        recipe.write({slot: after[name] for name, slot in slots.items()})
    return before


def _segment(
    recipe: PageRecipe,
    flow: Flow,
    fate: Values,
    duration: Scalar,
    targets: Mapping[int, Target],
    samples: tuple[Scalar, float] = (NEVER, NEVER),
) -> Values:
    """The fate after one call of the solver. One that is settled already stays as it is."""
    system, phase = flow.solvers.system, flow.regime.phase
    solver, traps = flow.trapping(list(targets.values()))
    values = flow.values([fate[name] for name in system.states], traps, *samples)
    is_waiting = is_among(fate[_STATUS], Status.HORIZON)
    end = phase + where(is_waiting, duration, 0)
    ending = recipe.solve(solver.using(flow.integrator), values, end, since=phase)

    def wrapped(name: str, value: Expr) -> Expr:
        return on_circle(value) if name in system.angles else value

    ends = {name: wrapped(name, ending.states[name]) for name in system.states}
    is_outside = is_among(ending.status, Status.EVENT) & is_among(ending.last_event, ESCAPE_EVENT)
    status = where(is_outside | is_among(ending.status, Status.FELL), Status.ESCAPED, ending.status)
    status = where(is_waiting, status, fate[_STATUS])
    nearest, least = ZERO, as_expr(math.inf)
    for number, trap in targets.items():
        if isinstance(trap, Trap):
            offsets = [
                wrapped(name, ends[name] - centre) / unit
                for name, centre, unit in zip(ends, trap.centre, trap.unit, strict=True)
            ]
            depth = norm(offsets) / trap.radius
            nearest = where(depth < least, number, nearest)
            least = minimum(depth, least)
    return ends | {
        _STATUS: status,
        _NUMBER: where(is_among(status, Status.EVENT), nearest, 0),
        _TIME: fate[_TIME] + ending.time - phase,
    }
