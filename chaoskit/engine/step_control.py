"""What limits an adaptive step, whatever the units: the error allowed, and the equations' pace."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from chaoskit.engine import layout as at
from chaoskit.engine.methods.method import Vector
from chaoskit.engine.program import CLOCK, SIZE, TARGET, Program, Writes, row
from chaoskit.model import TIME
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import (
    ONE,
    ZERO,
    Expr,
    as_expr,
    cos,
    log,
    maximum,
    minimum,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import marked, substitute, walk
from chaoskit.trace.rounding import rounding_errors
from chaoskit.trace.smoothness import is_gentle

Named = Mapping[str, Expr]
Spread = Callable[[Vector], Vector]

_NOISE = 32 * row(at.STATE_EPSILON)  # times a bound on rounding, which lets the step grow
_STIFF_SHARE = 1 / 32  # of that margin: long steps would turn all of it into real error
_CLOCK_NOISE = 32 * row(at.EPSILON)
_SMALL_MOTION = 0.1  # below this sum of the states, their unit shrinks with them
_STRAIGHT = 1e-3
_FIRST_INSTANT = 1e-100  # at t = 0, where no share of the time so far is any time at all
_LARGE = 1e-6  # of a state's greatest size
_LEAST_TREND, _MOST_TREND = 0.6, 1.5
SMALLEST = 1e-300  # so that a state which dies away stays clear of slow subnormal numbers

INSTANT = row(at.INSTANT) * TARGET


class AllowedErrors:
    """The local error that each state may have, given the step's end."""

    def __init__(self, program: Program, here: Named, slopes: Named, rates: Named) -> None:
        """`rates` are those of the states that move, with their constants hoisted."""
        system = self._system = program.system
        self._program = program
        self._here = here
        self._slopes = slopes
        self._rates = rates
        visible = [name for name in rates if name not in system.tolerance_scale]
        relative = [name for name in visible if name not in system.scales]
        places = dict(zip(relative, program.shared_numbers("peaks", len(relative)), strict=True))
        self._peaks = {
            name: maximum(abs(here[name]), where(row(at.STEPS) > 0, row(place), 0))
            for name, place in places.items()
        }
        self._scaled = {name: system.scales[name] for name in visible if name in system.scales}
        self._least_unit = _least_unit(program, list(self._scaled))
        self.writes: Writes = {places[name]: peak for name, peak in self._peaks.items()}

    def __call__(self, end: Vector, passes_on: Spread | None = None) -> dict[int, Expr]:
        ends = dict(zip(self._rates, end, strict=False))  # sines follow the states
        amplitude = total(abs(ends[name]) / scale for name, scale in self._scaled.items())
        unit = minimum(amplitude * (1 / _SMALL_MOTION) + self._least_unit, 1)
        noise = self._damped_noise(passes_on) if passes_on else self._explicit_noise()
        allowed = {}
        for i, name in enumerate(self._rates):
            if name in self._peaks:
                allowed[i] = self._relative(name, end[i], noise[name], is_damped=bool(passes_on))
            elif name in self._scaled:
                allowed[i] = self._mixed(name, end[i], unit * self._scaled[name])
            elif (scale := self._system.tolerance_scale[name]) < math.inf:
                allowed[i] = scale * self._mixed(name, end[i], ONE)
        return allowed

    def _explicit_noise(self) -> dict[str, Expr]:
        """The rounding in each rate, in epsilons, with what the stages inherit from each other."""
        names = list(self._peaks)
        size = symbol("@size")
        rates = [self._system.rhs[name] for name in names]
        noise = [ZERO] * len(names)
        for _ in range(2):
            inherited = {symbol(name): size * x for name, x in zip(names, noise, strict=True)}
            noise = self._rounding(rates, inherited)
        noise = self._program.evaluate(noise, CLOCK, list(self._here.values()), {size: SIZE})
        return {name: abs(self._slopes[name]) + x for name, x in zip(names, noise, strict=True)}

    def _damped_noise(self, passes_on: Spread) -> dict[str, Expr]:
        """The same for a stiff method, in which a state that relaxes soon forgets its rounding."""
        rates = [x if name in self._peaks else ZERO for name, x in self._rates.items()]
        noise = self._rounding(rates, dict.fromkeys(map(symbol, self._peaks), ZERO))
        point = {TIME: CLOCK, **{symbol(name): x for name, x in self._here.items()}}
        passed_on = passes_on(substitute(noise, point))
        return {name: _STIFF_SHARE * abs(x) for name, x in zip(self._rates, passed_on, strict=True)}

    def _rounding(self, rates: Vector, inherited: Mapping[Expr, Expr]) -> list[Expr]:
        rounded = dict.fromkeys([TIME, *map(symbol, self._system.scales)], ZERO)
        bounds = rounding_errors(rates, {**rounded, **inherited})
        return [where(bound < math.inf, bound, 0) for bound in bounds]

    def _mixed(self, name: str, end: Expr, unit: Expr) -> Expr:
        """A share of the state's size, or of `unit` if the state is small."""
        if name in self._system.angles:  # which is no less exact for having made many turns
            return row(at.TOLERANCE) * unit
        return row(at.TOLERANCE) * (unit + maximum(abs(self._here[name]), abs(end)))

    def _relative(self, name: str, end: Expr, noise: Expr, is_damped: bool) -> Expr:
        """A share of the state's present size, however small, unless that cannot be had."""
        start = self._here[name]
        size = abs(start) + abs(end)
        size = minimum(size, 1) if name in self._system.angles else size
        # Other states' rounding reaches a small one too. A straight step has no other error.
        last_digit = _NOISE * self._peaks[name]
        is_straight = abs(end - start - SIZE * self._slopes[name]) < _STRAIGHT * size
        floor = ZERO if is_damped else where(is_straight, minimum(last_digit, _STRAIGHT * size), 0)
        # No step is short enough for a state that runs into zero, or that grows out of it.
        floor = where(SIZE < INSTANT, _CLOCK_NOISE * self._peaks[name], floor)
        floor = where(TARGET - row(at.PRIMED) < INSTANT + _FIRST_INSTANT, 1e6 * size, floor)
        rounding = _NOISE * SIZE * noise
        # Beside a pole rounding is so large that it would excuse a step to the other side.
        rounding = where(SIZE < INSTANT, minimum(rounding, _LARGE * self._peaks[name]), rounding)
        return row(at.TOLERANCE) * size + floor + rounding + SMALLEST


def _least_unit(program: Program, names: Sequence[str]) -> Expr:
    """How far the unit may shrink with a tiny swing: to the rounding of the forces at rest."""
    origin = dict.fromkeys(program.system.state_symbols, ZERO)
    bounds = rounding_errors([program.system.rhs[name] for name in names], origin)
    (noise,) = program.hoisted(substitute([total(bounds)], origin | {TIME: ONE}))
    return (_NOISE * noise + SMALLEST) / row(at.TOLERANCE)


def foreseen(program: Program, growth: Expr, counts: Expr, share: float) -> tuple[Expr, Writes]:
    """`growth`, with a `share` of its trend over the steps that count, and what that must keep."""
    if not share:
        return growth, {}
    place = program.allocate(1)
    wanted = SIZE * growth
    last = where(row(at.STEPS) > 0, row(place), 0)
    trend = minimum(maximum(wanted / last, _LEAST_TREND), _MOST_TREND)
    trend = where(counts & (last > 0), trend, 1)
    return growth * (1 + share * (trend - 1)), {place: where(counts, wanted, last)}


def pace(program: Program, state: Sequence[Expr], slope: Sequence[Expr]) -> Expr:
    """One over the longest step that could hide no pulse, from the last step's end.

    An estimate of error cannot see a pulse that no stage lands on. But a pulse is made of a
    function such as exp, whose argument gives it away from afar: steps close in on where that is
    small, by a fraction of the distance at a time.
    """
    system = program.system
    variables = {TIME, *system.state_symbols}
    guards = [trigger.watched[0] for trigger in program.triggers if trigger.is_crossing]
    if system.is_tame and is_gentle(guards, variables, besides=system.rhs.values()):
        return ZERO
    reaches = _reaches([*system.rhs.values(), *guards], variables)
    reaches += _poles(guards, variables, besides=list(system.rhs.values()))
    slopes = {x: symbol(f"@slope of {x.value}") for x in system.state_symbols}
    rates = derivative_along([argument for argument, _ in reaches], {**slopes, TIME: 1})
    parts = program.evaluate(
        [abs(rate) / reach for rate, (_, reach) in zip(rates, reaches, strict=True)],
        TARGET,
        state,
        dict(zip(slopes.values(), slope, strict=True)),
    )
    # Where an argument's rate overflows, its own parts still set the pace.
    return reduce(maximum, (where(part < math.inf, part, 0) for part in parts), ZERO)


def _poles(
    guards: Sequence[Expr], variables: set[Expr], besides: Sequence[Expr]
) -> list[tuple[Expr, Expr]]:
    """What divides a guard, and how far it may move: a step could pass a zero and a pole unseen."""
    known = set(walk(besides))
    own = [expr for expr in walk(guards) if expr not in known]
    divisors = [expr.args[1] for expr in own if expr.op == "div"]
    divisors += [cos(expr.args[0]) for expr in own if expr.op == "tan"]
    varying = marked(divisors, variables.__contains__)
    return [(x, 0.8 * abs(x)) for x in dict.fromkeys(divisors) if x in varying]


def _reaches(formulas: Sequence[Expr], variables: set[Expr]) -> list[tuple[Expr, Expr]]:
    """Each argument that can shape a pulse, with how far it may move in a step."""
    varying = set(variables)
    positive = set[Expr]()
    found = list[tuple[Expr, Expr]]()
    nodes = list(walk(formulas))
    divisors = set(walk(expr.args[1] for expr in nodes if expr.op == "div"))
    for expr in nodes:
        if expr not in varying and varying.isdisjoint(expr.args):
            positive.add(expr)  # as a width or a parameter is, where it matters
            continue
        varying.add(expr)
        a, b = (expr.args[0], expr.args[-1]) if expr.args else (expr, expr)
        is_square = expr.op == "mul" and a is b
        if is_square or (expr.op in ("add", "mul", "div") and {a, b} <= positive):
            positive.add(expr)
        match expr.op:
            case "exp" | "tanh" | "erf" | "erfc":
                found.append((a, 4 + abs(a)))
            case "sin" | "cos" | "tan":
                found.append((a, as_expr(2)))
            case "pow":
                found.append((a, 4 / abs(b) + abs(abs(a) - 1)))
                found.append((b, 4 / abs(log(a)) + abs(b)))
            case "add" if expr in positive and expr in divisors:  # as in 1 / (1 + x²)
                found.append((expr, 1.5 * abs(expr)))
    return list(dict.fromkeys(found))
