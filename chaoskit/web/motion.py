"""How a page sets one start in motion, and what it draws of that."""

import math
import re
from dataclasses import replace
from typing import Any, cast

import numpy as np
import xarray as xr

from chaoskit.cells.convergence import tighter
from chaoskit.cells.failures.equations import has_met_a_pole
from chaoskit.cells.impacts import COUNT, counting
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.pilot import pilot_run
from chaoskit.cells.scales import ESCAPE_FACTOR, Scales, typical
from chaoskit.engine.devices import CPU
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Ending, evaluated, is_among
from chaoskit.engine.solver import Floats, Solver
from chaoskit.engine.wasm.module import Module
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.films.core.artists import Body
from chaoskit.kind import Map
from chaoskit.kinds import form_of
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import GivenMap
from chaoskit.replay.subject import Subject
from chaoskit.starts.choice import choose_perturbed
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, Expr, maximum, symbol
from chaoskit.trace.graph import symbols_in
from chaoskit.web.computing import Computing

_OFFSET = "@offset"
_SHARE = 1e-3  # of how far its state ranges: about the offset of a twin
_LEAST_ROUNDINGS = 100  # in an offset, however narrow the map
_SAMPLES = 480  # in a second of play: enough for a tenth of the speed
_STEPS, _ITERATIONS = 25, 10  # in a second of play
_FOR_EVER = 1e7  # seconds of play


def described(ds: xr.Dataset, computing: Computing, module: Module) -> dict[str, Any]:
    """What the page needs to play one start. The code that it runs is added to `module`."""
    starts, settings, integration = computing.starts, computing.settings, computing.integration
    if integration.integrator.precision.is_paired:
        integration = choose_integration(
            GivenMap(system=starts.system), Defaults(t_max=integration.end)
        )
    some = starts.some(1024)
    some = select(some, starts.existing(some))
    subject = Subject(starts.system, some, integration.integrator, 0, integration.end)
    subject = subject.with_an_arm() if len(starts.system.states) == 2 else subject
    system, plane = subject.system, _plane(subject, computing.names[:2])
    scales = Scales.of(system, some, integration.end)
    pace = _pace(subject, scales)
    points = [(symbol(plane[0]), symbol(plane[1]))] if plane else _points(subject, pace)
    places = [x for point in points for x in point]
    every = 1 if system.is_discrete else _dividing(integration.end, pace / _SAMPLES)
    mapped = _mapped_states(ds, system, plane) if plane else {}
    posing = [] if plane else _posing_states(system, places, computing.names)
    states = list(dict.fromkeys([*mapped.values(), *posing]))
    drawn = [*places, *map(symbol, states)]
    perturbed = choose_perturbed(system, settings.get("perturb"))
    swept = some[perturbed] if perturbed in computing.names[:2] else None
    offset = _twin_offset(scales.spans[system.states.index(perturbed)], swept)
    counts_steps = bool(system.walking) or "steps" in settings
    solver = _sampler(subject, drawn, every, counts_steps)

    def recipe(integrator: Integrator | None) -> dict[str, Any]:
        own = PageRecipe([*computing.names, _OFFSET])
        values = starts.traced(own.given)
        values[perturbed] += values[_OFFSET]
        if integrator is None:
            pose = evaluated(system.at_the_start([*drawn, *system.presentation.bobs]), values)
            return module.add(own, {str(number): x for number, x in enumerate(pose)})
        unlimited = solver.using(replace(integrator, max_steps=None))
        ending = own.solve(unlimited, values, _FOR_EVER * pace)
        # A fixed step may blow up where the motion itself does not.
        is_exact = integrator.iterates or not integrator.dt
        escaped = _has_escaped(system, scales, values, ending) if is_exact else FALSE
        return module.add(own, {"escaped": escaped})

    halt = cast(Map, form_of(ds.attrs)).halts_at
    return {
        "pose": recipe(None),
        "levels": [
            {"run": recipe(method), "check": recipe(tighter(integration, method))}
            for method in computing.methods or [integration.integrator]
        ],
        "horizon": integration.end,
        "pace": pace,
        "every": every,
        "plane": plane and [computing.value(name) for name in plane],
        "states": [computing.value(name) for name in states],
        "mapped": [[array, states.index(name)] for array, name in mapped.items()],
        "countsSteps": counts_steps,
        "mostSteps": settings.get("steps"),
        "parents": list(system.presentation.parents or range(-1, len(points) - 1)),
        "handles": [_handles(system, point, computing.names) for point in points],
        "isDiscrete": system.is_discrete,
        "walks": bool(system.walking),
        "perturbed": computing.value(perturbed),
        "offset": settings.get("offset", [offset])[0],
        "halt": halt() if halt else None,
        "events": {
            int(code): meaning.replace("_", " ")
            for code, meaning in (computing.analysis.results["status"].flags or {}).items()
        },
    }


def _dividing(span: float, longest: float) -> float:
    """The longest interval, up to `longest`, of which `span` is a whole multiple."""
    return span / math.ceil(span / longest * (1 - 1e-12))


def _sampler(subject: Subject, drawn: list[Expr], every: float, counts_steps: bool) -> Solver:
    """Records what is drawn, and then the number of steps that it has walked, if that is wanted."""
    system = subject.system
    if counts_steps:
        system, _ = counting(system)
        drawn = [*drawn, symbol(COUNT)]
    return Solver(system, [Event(Schedule(0, every), record=tuple(drawn))], subject.integrator)


def _has_escaped(system: System, scales: Scales, start: Values, ending: Ending) -> Expr:
    """Whether a motion was lost because a state grew without bound. A collision is no escape."""
    is_far = FALSE
    for name, size in zip(system.states, scales.sizes.tolist(), strict=True):
        if name not in system.angles:
            is_far |= abs(ending.states[name]) > ESCAPE_FACTOR * maximum(abs(start[name]), size)
    is_lost = is_among(ending.status, Status.NON_FINITE, Status.STEP_UNDERFLOW)
    return is_lost & is_far & ~has_met_a_pole(system, start, start | ending.values)


def _mapped_states(ds: xr.Dataset, system: System, plane: list[str]) -> dict[str, str]:
    """For each array whose formula is of states that are not in `plane`, the first of them."""
    mapped = {}
    for name, array in ds.data_vars.items():
        words = re.findall(r"\w+", array.attrs.get("formula", ""))
        states = [word for word in words if word in system.states]
        if states and set(states).isdisjoint(plane):
            mapped[str(name)] = states[0]
    return mapped


def _posing_states(system: System, places: list[Expr], names: list[str]) -> list[str]:
    """The states that say where a body is, of those that a page can set."""
    used = {x.value for x in symbols_in(places)}
    return [name for name in system.states if name in used and name in names]


def _twin_offset(span: float, swept: Floats | None) -> float:
    """A power of ten that is small beside a state's span, and beside the map's range of it."""
    offset = _SHARE * span
    if swept is not None and np.ptp(swept):
        least = _LEAST_ROUNDINGS * math.ulp(np.abs(swept).max())
        offset = min(offset, max(_SHARE * np.ptp(swept), least))
    return 10.0 ** math.floor(math.log10(offset))


def _plane(subject: Subject, axes: list[str]) -> list[str] | None:
    """The two states to draw, unless it has a body. A lone state is drawn against the time."""
    if subject.system.presentation.joints and not subject.system.is_discrete:
        return None
    is_the_maps = (
        set(axes) <= set(subject.system.states) and len(subject.system.mechanics.velocities) < 2
    )
    first, second = axes if is_the_maps else subject.plane
    return [TIME.value if first == second else first, second]


def _points(subject: Subject, pace: float) -> list[tuple[Expr, Expr]]:
    if len(subject.system.space) == 2:
        return [(x, y) for x, y in subject.system.presentation.joints]
    return Body(replace(subject, last=min(subject.last, 3 * pace))).points


def _pace(subject: Subject, scales: Scales) -> float:
    """The system's time in a second of play. A body's is real time, if that can be followed."""
    if subject.system.is_discrete:
        return _ITERATIONS
    # Steps may be short at first, in a transient, or later, on the way to blowing up.
    first = pilot_run(subject.system, subject.values, subject.last, CPU, _STEPS)
    step = np.fmax(typical(first.mean_steps), scales.step)
    pace = subject.last / 10 if math.isnan(step) else _STEPS * step
    is_real = subject.system.presentation.joints and 0.1 < pace < 10
    return 1.0 if is_real else float(np.format_float_scientific(pace, precision=0))


def _handles(system: System, point: tuple[Expr, Expr], names: list[str]) -> list[str]:
    """What dragging it sets: its own two coordinates, or else the last angle that turns it."""
    if all(x.op == "symbol" for x in point):
        return [x.value if x.value in names and x is not TIME else "" for x in point]
    used = {x.value for x in symbols_in(point)}
    return [name for name in system.angles if name in used and name in names][-1:]
