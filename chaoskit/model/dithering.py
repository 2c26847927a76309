"""Keeps a discrete map's orbit from running out of digits.

A map that stretches moves ever finer digits of the start to the front. A float has only 53, and
where the arithmetic is exact nothing takes their place: every orbit of the tent map ends at 0.
Rounding can also land an orbit on an unstable point, or make two states equal for good. So each
iterate gets noise of the size of the rounding that its formula might have made. In a map that
stretches everywhere, a true orbit from within the start's last digits stays close to the result.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from chaoskit.golden import GOLDEN
from chaoskit.model.system import TIME, System
from chaoskit.trace.expr import ZERO, Expr, any_of, floor, maximum, minimum, symbol, where
from chaoskit.trace.graph import walk
from chaoskit.trace.rounding import amplifications, rounding_errors

_SCRAMBLE = 1021.37
_FEW_DIGITS = 256
_BEGAN_WHOLE = "@began with whole numbers"
_FOLDS = "abs", "where", "floor", "round", "less", "less_equal", "atan2", "rank"


def dithered(system: System, epsilon: float) -> System:
    """`system`, with noise in the last digit of each state that it stretches, if it is discrete."""
    if not system.is_discrete:
        return system
    names = system.visible_states
    formulas = [system.rhs[name] for name in names]
    states = [symbol(name) for name in names]
    errors = rounding_errors(formulas, dict.fromkeys(states, ZERO))
    gains = amplifications(formulas, states)
    is_smooth = not system.angles and all(x.op not in _FOLDS for x in walk(formulas))

    rhs, memory = dict(system.rhs), dict(system.memory)
    for old, new, error, gain in zip(states, formulas, errors, gains, strict=True):
        if _is_a_multiple(new, states):  # it cancels no digit
            continue
        # States that start alike get the same noise, so a symmetric start stays symmetric.
        seed = f"@seed of {old.value}"
        memory[seed] = _fraction(_SCRAMBLE * abs(old))
        phase = _fraction(GOLDEN * TIME + symbol(seed))
        if is_smooth:  # its own products fill the last digits, so any nudge will do
            noise, most = phase, epsilon * abs(new)
        else:
            noise = _scrambled(phase, abs(new) / error)
            # Only a slope of few digits makes exact products.
            is_exact = floor(_FEW_DIGITS * gain) >= _FEW_DIGITS * gain
            most = _next_power_of_two(epsilon / 2 * where(is_exact, error, abs(new)), epsilon)
        # Towards the old value, so that the orbit keeps to its interval, and a fixed point stays.
        shift = minimum(maximum((old - new) / 2, -most), most) * (0.5 + noise)
        is_whole = (floor(old) >= old) & (floor(new) >= new)  # a map of integers is exact
        if is_smooth:  # which only rounding can bring from a fraction to a whole number
            is_whole &= symbol(_BEGAN_WHOLE) > 0
            memory[_BEGAN_WHOLE] = ~any_of(floor(x) < x for x in states)
        is_dithered = (gain > 1) & ~is_whole
        if not is_smooth:
            is_dithered &= abs(shift) < math.inf
        rhs[old.value] = where(is_dithered, new + shift, new)
    return replace(system, rhs=rhs, memory=memory)


def _is_a_multiple(formula: Expr, states: Sequence[Expr]) -> bool:
    """Whether it is one of the states, perhaps times a number or a parameter."""
    factors = formula.args if formula.op == "mul" else (formula,)
    return sum(x in states for x in factors) == 1 and not any(x.args for x in factors)


def _next_power_of_two(x: Expr, epsilon: float) -> Expr:
    """Noise over such a range leaves every digit unbiased. The method is Rump's (2008)."""
    large = x * (2 / epsilon)
    return maximum((large + x) - large, x)


def _scrambled(phase: Expr, salt: Expr) -> Expr:
    """Between 0 and 1. It becomes the orbit's later digits, so it must show no pattern."""
    return _fraction(_SCRAMBLE * (1 + phase) * (phase + salt))


def _fraction(x: Expr) -> Expr:
    return x - floor(x)
