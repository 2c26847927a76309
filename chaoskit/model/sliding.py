"""Sticking: the motion along a switch that both of its sides push towards.

The right-hand side is then the mix of the two that stays on the surface (Filippov, "Differential
Equations with Discontinuous Righthand Sides", 1988). On several at once, their jumps add up.
"""

from collections.abc import Iterable, Mapping

from chaoskit.model.events import AT_ONCE, EPSILON
from chaoskit.model.system import TIME
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import (
    FALSE,
    MINUS_ONE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    minimum,
    sqrt,
    symbol,
    where,
)
from chaoskit.trace.graph import dependence_bits, substitute, symbols_in
from chaoskit.trace.linalg import solve_unpivoted

_MOST_SURFACES = 32  # they are solved for together. On more, a trajectory that sticks is ended
# In a weight: it leaves only once that side truly leads away. The error is the square of this.
_MARGIN = minimum(1e-10, 4 * sqrt(EPSILON))


class Sliding:
    """`heights` has each surface by its branch, which is -1 while the motion slides on it."""

    def __init__(self, rhs: Mapping[Expr, Expr], heights: Mapping[Expr, Expr]) -> None:
        jumps, self._pulls = _able_to_hold(rhs, heights)
        branches = list(jumps)
        self._heights = {b: heights[b] for b in branches}
        self._states = set(rhs)
        self.owners = {x: b for b in branches for x in (_flag(b), _drift(b))}
        """The branch that each value in its memory belongs to."""
        self.released = dict.fromkeys(self.owners, ZERO)
        """Its memory, with no surface holding the motion."""

        levels, on = list(self._heights.values()), list(map(self.is_sliding, branches))
        columns = [derivative_along(levels, jumps[b]) for b in branches]
        matrix = [
            [
                ZERO
                if _are_apart(levels[j], levels[k])
                else where(on[j] & on[k], column[j], j == k)
                for k, column in enumerate(columns)
            ]
            for j in range(len(branches))
        ]
        rates = derivative_along(levels, {**rhs, TIME: 1})
        self._rates = dict(zip(branches, rates, strict=True))
        wanted = [where(slides, -rate, 0) for slides, rate in zip(on, rates, strict=True)]
        self.weights = dict(zip(branches, solve_unpivoted(matrix, wanted), strict=True))
        """Of the upper side, in each mix."""

        self.rhs = dict(rhs)
        for branch, weight in self.weights.items():
            for x, jump in jumps[branch].items():
                self.rhs[x] += where(self.is_sliding(branch), weight * jump, 0)
        for branch, height in self._heights.items():
            for x in self._lone_state(height):  # then what sticks is exactly still
                exact = -partial(height, TIME) / partial(height, x)
                self.rhs[x] = where(self.is_sliding(branch), exact, self.rhs[x])

    def is_sliding(self, branch: Expr) -> Expr:
        return _flag(branch) > 0

    def guard(self, branch: Expr, crossing: Expr) -> Expr:
        """The guard `crossing`, or while it slides, one for the mix running out."""
        leaving = abs(self.weights[branch] - 0.5) - (0.5 + _MARGIN)
        return where(self.is_sliding(branch), leaving, crossing - _drift(branch))

    def changes(self, branch: Expr, crossing: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
        """The changes in `crossing`, unless the motion begins or ceases to slide."""
        height = self._heights[branch]
        weight = self.weights[branch]
        leaves = self.is_sliding(branch)
        mix, pull = substitute([weight, self._pulls[branch]], {branch: -1, _flag(branch): 1})
        enters = ~leaves & ~AT_ONCE & (abs(mix - 0.5) < 0.5) & (pull < 0)
        # The equations may have a case for the surface itself, as static friction does.
        (on_it,) = substitute([self._rates[branch]], {branch: 0})
        rests = ~leaves & ~AT_ONCE & ~enters & (abs(branch) > 0) & (abs(on_it) <= 0)
        rests &= TRUE if self._lone_state(height) else FALSE
        side = where(leaves, where(weight > 0.5, 1, -1), where(rests, 0, crossing[branch]))
        changes = {
            branch: where(enters, MINUS_ONE, side),
            _flag(branch): where(enters, 1, 0),
            _drift(branch): where(leaves, 2 * abs(height), 0),
        }
        for x in self._lone_state(height):
            changes[x] = where(enters | rests, x - height / partial(height, x), x)
        return changes

    def _lone_state(self, height: Expr) -> set[Expr]:
        """The state that a surface depends on, if there is only one."""
        states = self._states.intersection(symbols_in([height]))
        return states if len(states) == 1 else set()


def on_the_surface(memory: Mapping[str, Expr], branches: Iterable[Expr]) -> dict[Expr, Expr]:
    """Each branch that can slide, as a formula should read it: 0 for as long as it does."""
    return {b: where(_flag(b) > 0, 0, b) for b in branches if _flag(b).value in memory}


def _able_to_hold(
    rhs: Mapping[Expr, Expr], heights: Mapping[Expr, Expr]
) -> tuple[dict[Expr, dict[Expr, Expr]], dict[Expr, Expr]]:
    """The jump of each surface that can hold the motion, and its pull on the height's rate."""
    bits = {x: 1 << number for number, x in enumerate([*rhs, *heights])}
    inputs = dependence_bits([*rhs.values(), *heights.values()], bits)

    jumps: dict[Expr, dict[Expr, Expr]] = {}
    pulls = {}
    for branch, height in heights.items():
        # Most surfaces are ruled out here, without a pass over the equations.
        if not any(inputs[height] & bits[x] and inputs[rhs[x]] & bits[branch] for x in rhs):
            continue
        jump = _jump(rhs, branch)
        (pull,) = derivative_along([height], jump)
        if pull is not ZERO:
            jumps[branch], pulls[branch] = jump, pull
        if len(jumps) == _MOST_SURFACES:
            break
    return jumps, pulls


def _are_apart(first: Expr, second: Expr) -> bool:
    """Whether two surfaces are different levels of one formula, and so can never both hold."""
    (formula, level), (other, other_level) = _as_a_level(first), _as_a_level(second)
    return formula is other and level != other_level


def _as_a_level(height: Expr) -> tuple[Expr, float]:
    """A formula, and the number that it equals on the surface."""
    if height.op in ("add", "sub"):
        for constant, formula in (height.args, height.args[::-1]):
            if constant.op == "constant":
                return formula, constant.value if height.op == "sub" else -constant.value
    return height, 0


def _jump(rhs: Mapping[Expr, Expr], branch: Expr) -> dict[Expr, Expr]:
    """How much each rate changes on the upper side."""
    upper = substitute(list(rhs.values()), {branch: ONE})
    return {x: new - rhs[x] for x, new in zip(rhs, upper, strict=True)}


def _flag(branch: Expr) -> Expr:
    return symbol(f"{branch.value} slides")


def _drift(branch: Expr) -> Expr:
    """How far errors had carried the motion from the surface when it left. That is no crossing."""
    return symbol(f"{branch.value} drift")
