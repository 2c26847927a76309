"""What a jump in a Lagrangian does, which its derivatives cannot show.

At the surface, the momentum changes only along the normal, and so as to keep the energy that is
seen from the moving surface. That is refraction, or where the step is too high, reflection.
"""

from collections.abc import Iterator

from chaoskit.model.events import EPSILON, Crossing, Event
from chaoskit.model.surfaces import jumps_in, plainly
from chaoskit.model.system import TIME, System
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import PI, Expr, any_of, minimum, sin, sqrt, symbol, total, where
from chaoskit.trace.graph import substitute, symbols_in, walk
from chaoskit.trace.linalg import dot

_CLEAR = 1024 * EPSILON  # of the time: far enough from a located crossing to be sure of the side
_NOTICEABLE = minimum(1e-8, sqrt(EPSILON))


def impulses(system: System) -> tuple[Event, ...]:
    """An event for each comparison and stair in the energy that the motion can cross."""
    energy = system.mechanics.energy
    if energy is None:
        return ()
    return tuple(_impulse(system, energy, height) for height in jump_heights(system))


def jump_heights(system: System) -> list[Expr]:
    """For each of those, a formula that is zero where the energy jumps."""
    if system.mechanics.energy is None or not system.mechanics.from_canonical:
        return []
    moving = {TIME, *map(symbol, system.mechanics.velocities)}
    speeds = set(map(symbol, system.mechanics.to_canonical))
    return [
        height
        for height in _heights(system.mechanics.energy)
        if not moving.isdisjoint(used := symbols_in([height])) and speeds.isdisjoint(used)
    ]


def _heights(energy: Expr) -> Iterator[Expr]:
    seen = set()
    jumps = jumps_in(formulas := plainly([energy]))
    for expr in walk(formulas):
        if expr.op == "floor" and expr.args[0].op == "rank":
            continue  # a table has only kinks
        if expr in jumps and (sides := frozenset(expr.args)) not in seen:
            seen.add(sides)
            if expr.op in ("floor", "round"):
                yield sin(PI * (expr.args[0] + (expr.op == "round") / 2))
            elif expr.op in ("less", "less_equal"):
                yield expr.args[0] - expr.args[1]


def _impulse(system: System, energy: Expr, height: Expr) -> Event:
    q = list(map(symbol, system.mechanics.velocities))
    v = list(map(symbol, system.mechanics.velocities.values()))
    normal = [partial(height, x) for x in q]
    own_rate = partial(height, TIME)
    rate = dot(normal, v) + own_rate
    latest = TIME + abs(system.start_time)
    moment = _CLEAR * (latest + total(abs(n * x / rate) for n, x in zip(normal, q, strict=True)))

    def on_side(exprs: list[Expr], side: int) -> list[Expr]:
        moved = {x: x + side * moment * speed for x, speed in zip(q, v, strict=True)}
        return substitute(exprs, moved | {TIME: TIME + side * moment})

    def coasting(side: int) -> tuple[list[Expr], list[Expr]]:
        """The velocities that the old momenta give there, and how an impulse changes those."""
        of_momenta = list(system.mechanics.from_canonical.values())
        gains = derivative_along(of_momenta, dict(zip(v, normal, strict=True)))
        here = {speed: symbol(f"@momentum {speed.value}") for speed in v}
        both = on_side(substitute([*of_momenta, *gains], here), side)
        both = substitute(both, dict(zip(here.values(), momenta, strict=True)))
        return both[: len(v)], both[len(v) :]

    before, *momenta = on_side([energy, *system.mechanics.to_canonical.values()], -1)
    (_, rebounds), (beyond, gains) = coasting(-1), coasting(1)
    (rise,) = substitute(on_side([energy], 1), dict(zip(v, beyond, strict=True)))
    rise -= before
    speed = dot(normal, beyond) + own_rate
    spare = speed**2 - 2 * dot(normal, gains) * rise
    passing = -2 * rise / (speed + where(rate < 0, -1, 1) * sqrt(spare))
    turning = -2 * rate / dot(normal, rebounds)
    after = [
        where(spare < 0, old + turning * rebound, new + passing * gain)
        for old, rebound, new, gain in zip(v, rebounds, beyond, gains, strict=True)
    ]
    fastest = total(map(abs, v))
    matters = any_of(abs(a - b) > _NOTICEABLE * fastest for a, b in zip(after, v, strict=True))
    reset = dict(zip(system.mechanics.velocities.values(), after, strict=True))
    for name, x, speed in zip(system.mechanics.velocities, q, v, strict=True):  # it never gets past
        reset[name] = where(spare < 0, x - moment * speed, x)
    return Event(Crossing(height, "both"), matters, reset=reset)
