"""Pseudo-arclength continuation (Keller, 1977) of any curve of solutions, and searches along it.

Nothing here knows what is solved. `Zeros` is the curve of a residual and its Jacobian. A problem
that needs a corrector of its own, as periodic orbits do, subclasses `Curve`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from chaoskit.cells.roots.newton import Equations, Members, Newton, full_step
from chaoskit.engine.solver import Floats

Point = TypeVar("Point")

LONGEST_STEP = 0.05
MOST_CORRECTIONS = 8

_SHORTEST_STEP, _CORNER_STEP, _JUMP_STEP = 1e-7, 1e-5, 1e-4
_MOST_SURPRISE = 0.2  # how far a correction may go, as a share of the step
_SINGULAR = 1e-8  # a singular value whose direction the corrector leaves alone
_CONVERGED = 1e-12
_FAR_FROM_ZERO = 1e4  # units. Beyond that, only a point's own rounding adds to the noise
_MOST_ROOT_STEPS = 60


class Curve(ABC, Generic[Point]):
    """Solutions that depend on one value.

    A change is a vector whose Euclidean norm is the arclength, in units in which the solutions
    are of order 1. Its last entry is the change in the value, as a share of `span`.
    """

    span: float
    first_step: ClassVar[float] = 1e-3
    """The arclength that is tried first, and again after a jump."""

    @abstractmethod
    def value(self, point: Point) -> float: ...

    @abstractmethod
    def with_value(self, point: Point, value: float) -> Point: ...

    @abstractmethod
    def between(self, first: Point, last: Point) -> Floats:
        """The change that `moved` needs to take `first` to `last`."""

    @abstractmethod
    def moved(self, point: Point, change: Floats) -> Point: ...

    @abstractmethod
    def tangents(self, point: Point) -> Floats:
        """Rows that span the changes along the curve: one, unless solutions come in families."""

    @abstractmethod
    def corrected(self, guess: Point, normal: Floats | None) -> Point | None:
        """The solution in the plane with this normal, or without one at the guess's own value."""

    def onward(self, previous: Point, point: Point) -> Floats:
        """The change at `point` that repeats the step to it."""
        return -self.between(point, previous)

    def surprise(self, guess: Point, found: Point) -> float:
        """How much the corrector changed, which is large if it jumped to another curve."""
        return self.distance(guess, found)

    def longest_step(self, point: Point, direction: Floats) -> float:
        return LONGEST_STEP

    def mended(self, guess: Point) -> Point | None:
        """A better guess, if this one lies past a place where the unknowns jump."""
        return None

    def adapted(self, point: Point) -> Point:
        """The same solution, in the discretisation that suits the next step."""
        return point

    def tangent(self, point: Point, near: Floats | None = None) -> Floats:
        """The unit change along the curve that is most like `near`, or that raises the value."""
        basis = np.linalg.qr(self.tangents(point).T)[0]
        weights = basis[-1] if near is None else near @ basis
        if not weights.any():
            return np.asarray(basis[:, -1])
        return np.asarray(basis @ weights / np.linalg.norm(weights))

    def distance(self, first: Point, last: Point) -> float:
        return float(np.linalg.norm(self.between(first, last)))

    def part_way(self, first: Point, last: Point, share: float) -> Point | None:
        """The solution so far between two near ones, unless the corrector leaves the curve."""
        chord = self.between(first, last)
        guess = self.moved(first, share * chord)
        found = self.corrected(guess, chord)
        if found is None or self.distance(guess, found) > np.linalg.norm(chord) / 2 + 1e-9:
            return None
        return found


@dataclass(frozen=True)
class Zeros(Curve[Floats]):
    """Where a residual vanishes. A point holds the unknowns, and then the value."""

    equations: Callable[[Floats], tuple[Floats, Floats]]
    """The residual at a point, and its Jacobian by every entry of the point."""
    units: Floats
    """Of each entry of a point. The last is the span of the value."""

    @property
    def span(self) -> float:  # type: ignore[override]
        return float(self.units[-1])

    def value(self, point: Floats) -> float:
        return float(point[-1])

    def with_value(self, point: Floats, value: float) -> Floats:
        return np.append(point[:-1], value)

    def between(self, first: Floats, last: Floats) -> Floats:
        return (last - first) / self.units

    def moved(self, point: Floats, change: Floats) -> Floats:
        return point + change * self.units

    def tangents(self, point: Floats) -> Floats:
        return null_space(self._linearised(point, np.zeros_like(point)).matrix[0], _SINGULAR)

    def corrected(self, guess: Floats, normal: Floats | None) -> Floats | None:
        """A `normal` of zeros leaves every entry free, and gives the nearest solution."""

        def attempt(
            members: Members, points: Floats, equations: Equations, step: Floats
        ) -> tuple[Floats, Equations]:
            tried = self.moved(points[0], step[0])
            if normal is None:
                tried[-1] = guess[-1]
            return tried[None], self._linearised(tried, normal)

        size = np.abs(guess / self.units).max()
        noise = _CONVERGED * (1 + min(size, _FAR_FROM_ZERO)) + np.spacing(size)
        points, equations = np.array([guess], dtype=float), self._linearised(guess, normal)
        newton = Newton(noise, _SINGULAR, first_damping=0.0)
        newton.solve(points, equations, attempt, 2 * MOST_CORRECTIONS)
        left = np.append(equations.miss, full_step(equations, _SINGULAR))
        return points[0] if np.abs(left).max() < 100 * noise else None

    def _linearised(self, point: Floats, normal: Floats | None) -> Equations:
        """Newton's equations, each scaled so that the residual's units do not matter.

        The last keeps a step in the plane with this normal. With none, the value is no unknown.
        """
        residual, jacobian = self.equations(point)
        matrix = np.vstack([jacobian * self.units, 0 * self.units if normal is None else normal])
        miss = np.append(-residual, 0)
        if not (np.isfinite(matrix).all() and np.isfinite(miss).all()):
            matrix, miss = np.zeros_like(matrix), np.full_like(miss, np.nan)
        sizes = np.abs(matrix).max(axis=1)
        sizes[sizes == 0] = 1
        if normal is None:
            matrix[:, -1] = 0
        return Equations((matrix / sizes[:, None])[None], (miss / sizes)[None], sizes[None])


def null_space(matrix: Floats, singular: float) -> Floats:
    """Rows that span what `matrix` shortens to under `singular`, or else shortens most."""
    _, values, rows = np.linalg.svd(np.nan_to_num(matrix))
    rank = min(int((values > singular).sum()), matrix.shape[1] - 1)
    return np.asarray(rows[rank:])


def follow(
    curve: Curve[Point],
    start: Point,
    sense: int,
    ends: tuple[float, float],
    stride: float,
    heading: Floats | None = None,
) -> Iterator[Point]:
    """The points after `start`, round folds too, until one is at an end or the curve is lost.

    The value sets off upwards if `sense` is 1, and no step changes it by more than `stride`.
    Beside another curve the value is no guide, so a `heading` may say which way is forwards.
    """
    if curve.value(start) == ends[sense > 0]:
        return
    point, length = start, curve.first_step
    direction = sense * curve.tangent(start, heading)
    while True:
        found = _next(curve, point, direction, length, ends, stride, point is start)
        if found is None and (found := _over_a_jump(curve, point, direction, ends)) is not None:
            yield found
            point, direction, length = found, curve.tangent(found, direction), curve.first_step
            continue
        if found is None:
            found = _round_a_corner(curve, point, direction, ends)
        if found is None:
            return
        found = curve.adapted(found)
        yield found
        if curve.value(found) in ends:
            return
        onward = curve.onward(point, found)
        length = 1.6 * float(np.linalg.norm(onward))
        point, direction = found, onward / np.linalg.norm(onward)


def _next(
    curve: Curve[Point],
    point: Point,
    direction: Floats,
    length: float,
    ends: tuple[float, float],
    stride: float,
    is_first: bool,
) -> Point | None:
    """By the longest step that the corrector hardly changes."""
    has_failed = False
    while length > _SHORTEST_STEP:
        one_stride = stride / curve.span / (abs(direction[-1]) + 1e-9)
        length = min(length, one_stride, curve.longest_step(point, direction))
        found = _step(curve, point, length * direction, ends, is_first)
        if found is not None:
            return found
        if not has_failed:  # the last chord is cheap, but misleads where the curve bends
            direction = curve.tangent(point, direction)
        has_failed = True
        length /= 2.5
    return None


def _over_a_jump(
    curve: Curve[Point], point: Point, direction: Floats, ends: tuple[float, float]
) -> Point | None:
    guess = curve.mended(curve.moved(point, _JUMP_STEP * direction))
    found = None if guess is None else curve.corrected(guess, direction)
    if guess is None or found is None or not ends[0] < curve.value(found) < ends[1]:
        return None
    return found if curve.surprise(guess, found) < 10 * _JUMP_STEP else None


def _round_a_corner(
    curve: Curve[Point], point: Point, direction: Floats, ends: tuple[float, float]
) -> Point | None:
    """Where the equations are not smooth, the curve may set off in quite another direction."""
    beyond = curve.moved(point, 10 * _SHORTEST_STEP * direction)
    tangent = curve.tangent(beyond, direction)
    if tangent @ curve.tangent(point, direction) > 0.99:
        return None
    for sense in (1, -1):
        found = _step(curve, point, sense * _CORNER_STEP * tangent, ends, False)
        if found is not None:
            return found
    return None


def _step(
    curve: Curve[Point], point: Point, change: Floats, ends: tuple[float, float], is_first: bool
) -> Point | None:
    """The solution near `point` plus `change`, or at the end of the range that this passes."""
    guess = curve.moved(point, change)
    value, wanted = curve.value(point), curve.value(guess)
    end = min(max(wanted, ends[0]), ends[1])
    if end != wanted:
        change = change * (end - value) / (wanted - value)
        guess = curve.with_value(curve.moved(point, change), end)
    found = curve.corrected(guess, None if end in ends else change)
    if found is None or not ends[0] <= curve.value(found) <= ends[1]:
        return None
    # Where solutions come in families, the tangent says little of the first step.
    allowed = LONGEST_STEP / 2 if is_first else _MOST_SURPRISE * np.linalg.norm(change) + 1e-9
    return found if curve.surprise(guess, found) < allowed else None


def root(
    curve: Curve[Point],
    first: Point,
    last: Point,
    test: Callable[[Point], float],
    within: float = _CONVERGED,
) -> tuple[Point, Point]:
    """Two points `within` that distance where `test` has opposite signs, by the Illinois method."""
    low, high = test(first), test(last)
    kept = 0  # which end the latest step kept
    for _ in range(_MOST_ROOT_STEPS):
        if curve.distance(first, last) < within or low == high:
            break
        share = min(max(low / (low - high), 1e-3), 1 - 1e-3)
        middle = curve.part_way(first, last, share)
        if middle is None:  # at a branch point the equations are singular
            middle = curve.moved(first, share * curve.between(first, last))
        found = test(middle)
        if (found > 0) == (low > 0):
            first, low = middle, found
            high /= 2 if kept == 1 else 1
            kept = 1
        else:
            last, high = middle, found
            low /= 2 if kept == -1 else 1
            kept = -1
    return first, last


def turning_point(
    curve: Curve[Point], before: Point, at: Point, after: Point
) -> tuple[Point, float]:
    """Where the value turns back between these points, and the error of that value.

    It fits ever closer parabolas, but none through the turn, where the equations may be singular.
    """
    points = [before, at, after]
    turn = at
    error = max(abs(curve.value(point) - curve.value(at)) for point in points)
    for _ in range(4):
        centre = points[1]
        changes = np.array([curve.between(centre, point) for point in points])
        normal = np.append(changes[2, :-1] - changes[0, :-1], 0)
        places = changes @ normal / (normal @ normal)
        parabola = np.polyfit(places, changes, 2)
        vertex = -parabola[1, -1] / (2 * parabola[0, -1])
        if not places[0] < vertex < places[2]:
            break
        nearer = curve.moved(centre, np.polyval(parabola, vertex))
        error = abs(curve.value(nearer) - curve.value(turn))
        turn = nearer
        wanted = vertex + np.array([-0.12, 0.07, 0.15])
        guesses = [curve.moved(centre, np.polyval(parabola, place)) for place in wanted]
        found = [curve.corrected(guess, normal) for guess in guesses]
        points = [point for point in found if point is not None]
        if len(points) < len(found):
            break
    return turn, error


def low_vertex(places: Floats, heights: Floats) -> float | None:
    """The vertex of the parabola through three points, if it is between them and may be under 0."""
    if not (np.diff(places) > 0).all():
        return None
    width = np.ptp(places)
    parabola = np.polyfit(places / width, heights, 2)
    if parabola[0] <= 0:
        return None
    vertex = -parabola[1] / (2 * parabola[0])
    # The parabola may be out by a good share of its own depth.
    is_low = np.polyval(parabola, vertex) < np.ptp(heights) / 2
    return float(vertex * width) if is_low and places[0] < vertex * width < places[2] else None
