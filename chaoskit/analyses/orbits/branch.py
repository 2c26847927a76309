"""Follows an orbit as one value varies, round folds too, and locates its bifurcations.

Each step goes on along the secant, and is corrected at right angles to that (Keller's
pseudo-arclength method, 1977).
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.segments import Loops
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.engine.solver import Floats

_FIRST, _SHORTEST, _LONGEST = 1e-3, 1e-7, 0.05
_MOST_POINTS, _CORRECTIONS, _HALVINGS = 2000, 8, 36
_PHASES = 1536
_MOST_SURPRISE = 0.2  # how far the correction may go, as a share of the step
_VANISHED, _ENDLESS = 3e-3, 20  # of the greatest size, and times the shortest period
_STUCK = 1e-4  # a multiplier that stays so near 1 belongs to a symmetry, and passes it by rounding

FOLD, BRANCH_POINT, DOUBLING = "fold", "branch point", "period doubling"
TORUS, HOPF = "Neimark-Sacker", "Hopf"


@dataclass(frozen=True)
class Bifurcation:
    kind: str
    loop: Loops


@dataclass
class Branch:
    """From one orbit, in one direction, for as long as its value stays within `ends`."""

    shooting: Shooting
    ends: tuple[float, float]
    stride: float
    """The longest step in the value."""
    loops: list[Loops] = field(default_factory=list)
    ending: str = ""
    """Why it stops short of an end, if it does."""
    bifurcations: list[Bifurcation] = field(default_factory=list)

    def follow(self, start: Loops, sense: int) -> "Branch":
        self.loops, length = [start], _FIRST
        direction = np.append(np.zeros(start.nodes.size + 1), sense)
        while not self.ending and not self._is_at_an_end(sense):
            last = self.loops[-1]
            one_stride = self.stride / self.shooting.span / (abs(direction[-1]) + 1e-9)
            shrinking = self._norm(direction * (np.arange(len(direction)) < start.nodes.size))
            a_third = 0.3 * self.shooting.sizes(last)[0] / (shrinking + 1e-9)
            length = min(length, _LONGEST, one_stride, a_third)
            if (found := self._step(last, direction, length)) is None:
                length /= 3
                self.ending = "" if length > _SHORTEST else "Newton's method loses it there"
                continue
            change = self.shooting.between(last, found)[0]
            onward = self.shooting.without_sliding(found, change)
            direction, length = onward / self._norm(onward), 1.6 * self._norm(change)
            self.loops.append(found)
            self.ending = self._why_it_ends(length)
        return self

    def locate(
        self, loops: list[Loops], multipliers: list[floquet.Multipliers]
    ) -> list[Bifurcation]:
        """Between these neighbours on a branch."""
        found, changes = [], np.sign(np.diff([loop.value[0] for loop in loops]))
        turns = {i + 1 for i in np.flatnonzero(changes[1:] * changes[:-1] < 0).tolist()}
        for i, (a, b) in enumerate(itertools.pairwise(multipliers)):
            kinds = [kind for kind in (FOLD, DOUBLING) if _TESTS[kind](a) != _TESTS[kind](b)]
            if all(np.abs(own - 1).min(initial=1) < _STUCK for own in (a, b)):
                kinds = [kind for kind in kinds if kind != FOLD]
            if not kinds and abs(_TESTS[TORUS](a) - _TESTS[TORUS](b)) > 1:
                kinds = [TORUS]
            for kind in kinds:
                loop = self._bisected(loops[i], loops[i + 1], _TESTS[kind])
                if kind == FOLD and not (near := turns & {i, i + 1}):
                    kind = FOLD if not _lies_between(loop, loops[i], loops[i + 1]) else BRANCH_POINT
                elif kind == FOLD:
                    turns -= near
                found.append((i + 0.5, Bifurcation(kind, loop)))
        found += [(i, self._turning_point(*loops[i - 1 : i + 2])) for i in turns]
        return [bifurcation for _, bifurcation in sorted(found, key=lambda pair: pair[0])]

    def _is_at_an_end(self, sense: int) -> bool:
        value = self.loops[-1].value[0]
        return bool(value == self.ends[sense > 0] or (len(self.loops) > 1 and value in self.ends))

    def _step(self, last: Loops, direction: Floats, length: float) -> Loops | None:
        shooting = self.shooting
        guess = shooting.moved(last, length * direction[None])
        if (end := float(np.clip(guess.value[0], *self.ends))) != guess.value[0]:
            length *= (end - last.value[0]) / (guess.value[0] - last.value[0])
            guess = replace(shooting.moved(last, length * direction[None]), value=np.array([end]))
        is_held = guess.value[0] in self.ends or len(self.loops) == 1
        found, closed, _ = shooting.close(
            guess, _CORRECTIONS, None if is_held else self._weighted(direction)
        )
        surprise = self._norm(shooting.between(guess, found)[0])
        allowed = _MOST_SURPRISE * length + 1e-9 if len(self.loops) > 1 else _LONGEST / 2
        is_inside = self.ends[0] <= found.value[0] <= self.ends[1]
        return found if closed[0] and surprise < allowed and is_inside else None

    def _why_it_ends(self, length: float) -> str:
        shooting, last = self.shooting, self.loops[-1]
        everything = Loops.joined(self.loops)
        sizes = shooting.sizes(everything)
        if sizes[-1] < _VANISHED * sizes.max() and sizes[-1] < sizes[-2]:
            (a, b), (near, nearer) = everything.value[-2:], sizes[-2:] ** 2
            value = np.array([b + (b - a) * nearer / (near - nearer)])  # the size goes as a root
            kind = [] if shooting.segments.varied == "energy" else [HOPF]
            self.bifurcations += [Bifurcation(name, replace(last, value=value)) for name in kind]
            return "it shrinks to an equilibrium"
        if last.period[0] > _ENDLESS * everything.period.min():
            return "its period grows without bound, as beside a saddle"
        if len(self.loops) > 3 and np.diff(everything.value[-3:]).prod() < 0:
            turn = self._turning_point(*self.loops[-3:])
            if turn.kind == DOUBLING:
                self.loops.pop()
                self.bifurcations.append(turn)
                return "it merges with the orbit of half its period"
        gaps = map(self._gap_to_the_start, self.loops[-2:])
        if len(self.loops) > 8 and sum(gaps) < 1.2 * length / 1.6:
            return "it closes on itself"
        return "it has too many points" if len(self.loops) >= _MOST_POINTS else ""

    def _gap_to_the_start(self, loop: Loops) -> float:
        starts = self._start_at_every_phase
        changes = self.shooting.between(loop, starts)
        changes[:, :-2] = self.shooting.segments.gap(starts.nodes - loop.nodes).reshape(
            len(starts), -1
        )
        return math.sqrt((changes * self._weighted(changes)).sum(axis=1).min())

    @functools.cached_property
    def _start_at_every_phase(self) -> Loops:
        """Once round a closed branch, it may begin anywhere on itself, or at any beat if driven."""
        start, segments = self.loops[0], self.shooting.segments
        phases = round(start.period[0]) if segments.survey.is_driven else _PHASES
        count = math.lcm(phases, nodes := start.nodes.shape[1])
        path = segments.along(start, np.arange(count) / count)[0]
        places = np.add.outer(*(np.arange(0, count, count // own) for own in (phases, nodes)))
        return replace(start[np.zeros(phases, int)], nodes=path[places % count])

    def _bisected(self, a: Loops, b: Loops, test: Callable[[floquet.Multipliers], float]) -> Loops:
        shooting = self.shooting
        across, first = self._weighted(shooting.between(a, b)[0]), test(shooting.multipliers(a))
        for _ in range(_HALVINGS):
            middle = shooting.moved(a, shooting.between(a, b) / 2)
            found, closed, _ = shooting.close(middle, _CORRECTIONS, across)
            # At a branch point the equations are singular, and the correction may leave the branch.
            correction, gap = shooting.between(middle, found)[0], shooting.between(a, b)[0]
            if closed[0] and self._norm(correction) < self._norm(gap):
                middle = found
            a, b = (middle, b) if test(shooting.multipliers(middle)) == first else (a, middle)
        return a

    def _turning_point(self, a: Loops, b: Loops, c: Loops) -> Bifurcation:
        """Where the value turns back with no multiplier passing 1: there it meets another orbit."""
        shooting = self.shooting
        across = shooting.between(a, c)[0] * (np.arange(a.nodes.size + 2) <= a.nodes.size)
        for share in (0.25, 0.25, 0):  # ever closer parabolas, but none through the singular point
            changes = shooting.between(b, Loops.joined([a, b, c]))
            places = changes @ across
            curve = np.polyfit(places, changes, 2)
            vertex, reach = -curve[1, -1] / (2 * curve[0, -1]), share * np.ptp(places)
            wanted = vertex + reach * np.array([-0.5, 0.3 if share else 0, 0.6])
            guesses = shooting.moved(b, np.vander(wanted, 3) @ curve)
            found, closed, _ = shooting.close(guesses, _CORRECTIONS, self._weighted(across))
            if not share or not closed.all():
                break
            a, b, c = found[0], found[1], found[2]
        turn = shooting.moved(b, np.vander([vertex], 3) @ curve)
        there = replace(shooting, segments=shooting.segments.at_value(turn.value[0]))
        return Bifurcation(DOUBLING if 2 in there.laps(turn, 1e-3) else BRANCH_POINT, turn)

    def _weighted(self, change: Floats) -> Floats:
        """So that the nodes together count as much as one state does."""
        weights = np.ones(change.shape[-1])
        weights[:-2] /= self.loops[0].nodes.shape[1]
        return change * weights

    def _norm(self, change: Floats) -> float:
        return math.sqrt(change @ self._weighted(change))


def _lies_between(loop: Loops, a: Loops, b: Loops) -> bool:
    return bool((loop.value[0] - a.value[0]) * (loop.value[0] - b.value[0]) <= 0)


def _side(values: floquet.Multipliers, of: int) -> float:
    """The sign of the product of each less `of`."""
    gaps = values - of
    return float(np.prod(np.sign(gaps[values.imag == 0].real)))


_TESTS: dict[str, Callable[[floquet.Multipliers], float]] = {
    FOLD: lambda values: _side(values, 1),
    DOUBLING: lambda values: _side(values, -1),
    TORUS: lambda values: float((np.abs(values) > 1 + floquet.MARGINAL / 10).sum()),
}
