"""Takes the sines out of sums over pairs, as in Kuramoto's coupling Σⱼ wⱼ sin(θⱼ - θ).

That sum is cos θ · Σⱼ wⱼ sin θⱼ - sin θ · Σⱼ wⱼ cos θⱼ. So n oscillators need 2n sines and cosines
in place of n², and with equal weights they all share the same two sums.
"""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from chaoskit.trace.expr import ONE, ZERO, Expr, apply, cos, sin, total
from chaoskit.trace.graph import rebuilt, walk

_FEWEST_TERMS = 12  # a shorter sum is quick enough as it is written
_MOST_PARTS = 4  # of a phase, and of a term
_ADDITIONS = "add", "sub", "neg"


class _Wave(NamedTuple):
    """weight · function(sender - receiver + lag), where the two in the middle are states."""

    weight: Expr
    function: str
    sender: Expr
    receiver: Expr
    lag: Expr

    def received_by(self, state: Expr) -> "_Wave":
        """The same wave, turned round if `state` is its sender."""
        if state is not self.sender:
            return self
        weight = -self.weight if self.function == "sin" else self.weight
        return _Wave(weight, self.function, self.receiver, self.sender, -self.lag)


def factored(rates: Sequence[Expr], states: Sequence[Expr]) -> list[Expr]:
    """The same rates, with each long sum of such waves in its cheaper form."""
    order = {state: number for number, state in enumerate(states)}
    nodes = list(walk(rates))
    uses = collections.Counter([*rates, *(operand for expr in nodes for operand in expr.args)])
    additions = [expr for expr in nodes if expr.op in _ADDITIONS]
    partial_sums = {part for expr in additions for part in expr.args if uses[part] == 1}

    new: dict[Expr, Expr] = {}
    for expr in nodes:
        cheaper = None
        if expr.op in _ADDITIONS and expr not in partial_sums:
            terms = [sign * new[term] for sign, term in _terms(expr, partial_sums.__contains__)]
            cheaper = _factored_sum(terms, order) if len(terms) >= _FEWEST_TERMS else None
        new[expr] = rebuilt(expr, [new[part] for part in expr.args]) if cheaper is None else cheaper
    return [new[rate] for rate in rates]


def _terms(whole: Expr, is_opened: Callable[[Expr], bool]) -> Iterator[tuple[int, Expr]]:
    """The terms of a sum with their signs, from left to right."""
    pending = [(1, whole)]
    while pending:
        sign, expr = pending.pop()
        if expr.op in _ADDITIONS and (expr is whole or is_opened(expr)):
            pending.append((sign if expr.op == "add" else -sign, expr.args[-1]))
            if expr.op != "neg":
                pending.append((sign, expr.args[0]))
        else:
            yield sign, expr


def _factored_sum(terms: Sequence[Expr], order: dict[Expr, int]) -> Expr | None:
    """The sum, or None if too few of its terms are waves that one state receives alike."""
    waves = [_as_a_wave(term, order) for term in terms]
    ends = collections.Counter(x for wave in waves if wave for x in (wave.sender, wave.receiver))
    if not ends:
        return None
    receiver = max(ends, key=ends.__getitem__)
    alike: dict[tuple[str, Expr], dict[int, _Wave]] = collections.defaultdict(dict)
    for place, wave in enumerate(waves):
        if wave and receiver in (wave.sender, wave.receiver):
            wave = wave.received_by(receiver)
            alike[wave.function, wave.lag][place] = wave
    groups = [group for group in alike.values() if len(group) >= _FEWEST_TERMS]
    if not groups:
        return None
    grouped = {place for group in groups for place in group}
    others = total(term for place, term in enumerate(terms) if place not in grouped)
    return others + total(_by_mean_field(list(group.values()), order) for group in groups)


def _as_a_wave(term: Expr, states: dict[Expr, int]) -> _Wave | None:
    weight = ONE
    for _ in range(_MOST_PARTS):
        if term.op == "neg":
            weight, term = -weight, term.args[0]
        elif term.op == "div":
            weight, term = weight / term.args[1], term.args[0]
        elif term.op == "mul":
            factor, term = sorted(term.args, key=_nearness_to_a_wave)
            weight *= factor
    if term.op not in ("sin", "cos"):
        return None
    parts = list(itertools.islice(_terms(term.args[0], lambda _: True), _MOST_PARTS + 1))
    ends = sorted((part for part in parts if part[1] in states), key=lambda part: part[0])
    if len(parts) > _MOST_PARTS or [sign for sign, _ in ends] != [-1, 1]:
        return None
    lag = total(sign * part for sign, part in parts if part not in states)
    return _Wave(weight, term.op, sender=ends[1][1], receiver=ends[0][1], lag=lag)


def _nearness_to_a_wave(factor: Expr) -> tuple[bool, bool]:
    return factor.op in ("sin", "cos"), factor.op in ("mul", "div")


def _by_mean_field(waves: Sequence[_Wave], order: dict[Expr, int]) -> Expr:
    """The sum of waves that differ only in their weights and senders."""
    weight, function, _, receiver, lag = waves[0]
    if all(wave.weight is weight for wave in waves):
        # With the receiver's own wave, and in one order, the sums are those of every receiver.
        senders = sorted([receiver, *(wave.sender for wave in waves)], key=order.__getitem__)
        weighted = [(ONE, sender) for sender in senders]
        surplus = apply(function, lag)
    else:
        weighted = [(wave.weight, wave.sender) for wave in waves]
        weight = ONE
        surplus = ZERO
    sines = total(share * sin(sender) for share, sender in weighted)
    cosines = total(share * cos(sender) for share, sender in weighted)
    phase = receiver - lag
    if function == "sin":
        return weight * (sines * cos(phase) - cosines * sin(phase) - surplus)
    return weight * (cosines * cos(phase) + sines * sin(phase) - surplus)
