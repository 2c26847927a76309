"""`Flow.settle` for one start, as steps of a recipe."""

import math
from collections.abc import Mapping
from dataclasses import replace

from chaoskit.analyses.attractors.clouds import WINDOW, Cloud
from chaoskit.analyses.attractors.flow import NEVER, Flow, Target, Trap
from chaoskit.cells.cell import Cell, Compared, time_of_event
from chaoskit.engine.program import row
from chaoskit.engine.recipe import is_among
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, Expr, Scalar, as_expr, floor, minimum, on_circle, where
from chaoskit.trace.linalg import norm

_STATUS, _NUMBER, _TIME, _BEATS, _GOES_ON = "@status", "@number", "@time", "@beats", "@goes on"


def traced_fate(
    recipe: PageRecipe, flow: Flow, values: Values, t_max: float, targets: Mapping[int, Target]
) -> Cell:
    """`targets` go by their attractors' numbers."""
    phase, duration = flow.survey.phase, max(t_max - flow.survey.phase, 0)
    fate = values | {_STATUS: as_expr(Status.HORIZON), _NUMBER: ZERO, _TIME: ZERO}
    if phase:
        fate = _leg(recipe, replace(flow, survey=replace(flow.survey, phase=0.0)), fate, phase, {})
    if any(isinstance(target, Cloud) for target in targets.values()):
        fate = _in_legs(recipe, flow, fate, duration, targets)
    else:
        fate = _leg(recipe, flow, fate, duration, targets)
    status, number = fate[_STATUS], fate[_NUMBER]
    time = time_of_event(status, fate[_TIME], Status.ESCAPED)
    arrays = {"attractor": number, "settle_time": time, "status": status}
    return Cell(arrays, {"attractor": Compared(number)}, is_open=is_among(status, Status.HORIZON))


def _in_legs(
    recipe: PageRecipe, flow: Flow, fate: Values, duration: float, targets: Mapping[int, Target]
) -> Values:
    clouds = {n: target for n, target in targets.items() if isinstance(target, Cloud)}
    kept = {name: fate[name] for name in (*flow.solvers.system.states, _STATUS, _NUMBER, _TIME)}
    slots = recipe.keep(kept | {_BEATS: 0, _GOES_ON: 1} | {f"@streak{n}": 0 for n in clouds})
    before, beat = {name: row(slot) for name, slot in slots.items()}, flow.survey.beat
    with recipe.loop(slots[_GOES_ON]):
        beats = WINDOW * (1 + floor(before[_BEATS] / (4 * WINDOW)))
        span = minimum(beats * beat, duration - before[_BEATS] * beat)
        after = _leg(recipe, flow, before, span, targets, ((beats - WINDOW + 1) * beat, beat))
        for number, cloud in clouds.items():
            streak = (before[f"@streak{number}"] + 1) * recipe.claim(cloud.for_a_page)
            claims = (streak >= flow.windows_to_claim) & is_among(after[_STATUS], Status.HORIZON)
            after[_STATUS] = where(claims, Status.EVENT, after[_STATUS])
            after[_NUMBER] = where(claims, number, after[_NUMBER])
            after[f"@streak{number}"] = streak
        after[_BEATS] = done = before[_BEATS] + beats
        after[_GOES_ON] = is_among(after[_STATUS], Status.HORIZON) & (done * beat < duration)
        recipe.write({slot: after[name] for name, slot in slots.items()})
    return before


def _leg(
    recipe: PageRecipe,
    flow: Flow,
    fate: Values,
    duration: Scalar,
    targets: Mapping[int, Target],
    samples: tuple[Scalar, float] = (NEVER, NEVER),
) -> Values:
    """A fate that is settled already stays as it is."""
    system, phase = flow.solvers.system, flow.survey.phase
    solver, traps = flow.trapping(list(targets.values()))
    values = flow.values([fate[name] for name in system.states], traps, *samples)
    is_waiting = is_among(fate[_STATUS], Status.HORIZON)
    end = phase + where(is_waiting, duration, 0)
    ending = recipe.solve(solver.using(flow.integrator), values, end, since=phase)

    def wrapped(name: str, value: Expr) -> Expr:
        return on_circle(value) if name in system.angles else value

    ends = {name: wrapped(name, ending.states[name]) for name in system.states}
    is_outside = is_among(ending.status, Status.EVENT) & is_among(ending.last_event, 1)
    status = where(is_outside | is_among(ending.status, Status.FELL), Status.ESCAPED, ending.status)
    status = where(is_waiting, status, fate[_STATUS])
    nearest, least = ZERO, as_expr(math.inf)
    for number, trap in targets.items():
        if isinstance(trap, Trap):
            parts = zip(ends.items(), trap.centre, trap.unit, strict=True)
            depth = norm([wrapped(s, x - c) / unit for (s, x), c, unit in parts]) / trap.radius
            nearest, least = where(depth < least, number, nearest), minimum(depth, least)
    return ends | {
        _STATUS: status,
        _NUMBER: where(is_among(status, Status.EVENT), nearest, 0),
        _TIME: fate[_TIME] + ending.time - phase,
    }
