"""Locates and names the places on a branch where an eigenvalue becomes unstable.

The kth largest growth is continuous along a smooth branch, so its root is such a place. That holds
for eigenvalues that a symmetry makes double, at which a determinant would keep its sign.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from chaoskit.analyses.equilibria.curve import FINEST_STEP, EquilibriumCurve
from chaoskit.analyses.equilibria.hopf import criticality
from chaoskit.analyses.equilibria.stability import nearest
from chaoskit.cells.roots.continuation import null_space, root
from chaoskit.engine.solver import Floats

_PASSING = 1e-3  # the arclength within which a growth of 0 is only passing through, or touching
_SAME_PLACE = 1e-7
_NEAR_A_BRANCH_POINT = 3e-4
_WITHIN = 1e-12
_BESIDE = 1e-6  # an arclength
_CLEAR_STEPS = 5e-5, 8e-5  # from a branch point
_AT_A_CORNER = 10 * FINEST_STEP


@dataclass(frozen=True, eq=False)
class Bifurcation:
    kind: str
    point: Floats
    multiplicity: int = 1
    """How many real eigenvalues, or complex pairs, cross together."""
    frequency: float | None = None
    """In radians for a unit of time, or for an iteration."""
    criticality: str | None = None

    @property
    def may_branch(self) -> bool:
        """Whether other equilibria may be born here."""
        return self.kind in ("branch point", "border collision")


def bifurcations_on(curve: EquilibriumCurve, points: Floats) -> tuple[Floats, list[Bifurcation]]:
    """The branch through these [point, entry] with its bifurcations among them, and those."""
    brackets = _brackets(curve, points)
    marked, found = _all_located(curve, points, brackets)

    # If a pair and a real eigenvalue cross opposite ways in one step, its ends show only the pair.
    pairs = {own.point.tobytes() for own in found if own.frequency is not None}
    closer = [marked[0]]
    for before, point, after in zip(marked, marked[1:], marked[2:], strict=False):
        is_a_pair = point.tobytes() in pairs
        closer += _sides(curve, point, curve.between(before, after)) if is_a_pair else [point]
    closer_points = np.array([*closer, marked[-1]])
    closer_brackets = _brackets(curve, closer_points) if pairs else []
    if len(closer_brackets) > len(brackets):
        return _all_located(curve, closer_points, closer_brackets)
    return marked, found


class _Bracket(NamedTuple):
    """The numbers of two points, between which an eigenvalue becomes unstable."""

    stable: int
    unstable: int
    eigenvalue: int
    was_neutral: bool


def _brackets(curve: EquilibriumCurve, points: Floats) -> list[_Bracket]:
    steps = np.linalg.norm(curve.between(points[:-1], points[1:]), axis=1)
    arclengths = np.append(0, np.cumsum(steps / curve.remoteness(points[1:])))
    return [
        _Bracket(stable, unstable, index, signs[stable] == 0)
        for index, signs in enumerate(curve.spectra(points).signs.T)
        for stable, unstable in _crossings(signs, arclengths)
    ]


def _all_located(
    curve: EquilibriumCurve, points: Floats, brackets: list[_Bracket]
) -> tuple[Floats, list[Bifurcation]]:
    steps = np.linalg.norm(curve.between(points[:-1], points[1:]), axis=1)
    arclengths = np.append(0, np.cumsum(steps))
    found: list[Bifurcation] = []
    places = []
    for stable, unstable, index, was_neutral in brackets:
        own = _located(curve, points[stable], points[unstable], index, was_neutral)
        same = [i for i, x in enumerate(found) if _is_at(curve, x, own, _SAME_PLACE)]
        if same:
            found[same[0]] = _with_another(found[same[0]])
            continue
        found.append(own)
        first = min(stable, unstable)
        places.append(arclengths[first] + curve.distance(points[first], own.point))
    found = [_counted(own) for own in found]
    order = np.argsort([*arclengths, *places], kind="stable")
    return np.array([*points, *(own.point for own in found)])[order], found


def merged(
    curve: EquilibriumCurve, known: list[Bifurcation], found: list[Bifurcation]
) -> list[Bifurcation]:
    """Each of both once, although several branches may pass it. Those `known` are distinct."""
    kept = list(known)
    for own in found:
        if not any(_is_the_same(curve, other, own) for other in kept):
            kept = [other for other in kept if not _is_the_same(curve, own, other)]
            kept.append(own)
    return kept


def _is_the_same(curve: EquilibriumCurve, known: Bifurcation, other: Bifurcation) -> bool:
    # A branch that turns at a branch point may seem to fold there.
    if known.kind == "branch point" and other.kind in ("branch point", "fold"):
        is_level = abs(known.point[-1] - other.point[-1]) < _SAME_PLACE * curve.span
        return is_level and curve.distance(known.point, other.point) < _NEAR_A_BRANCH_POINT
    return _is_at(curve, known, other, FINEST_STEP)


def _is_at(curve: EquilibriumCurve, known: Bifurcation, other: Bifurcation, within: float) -> bool:
    return known.kind == other.kind and curve.distance(known.point, other.point) < within


def _with_another(bifurcation: Bifurcation) -> Bifurcation:
    return replace(bifurcation, multiplicity=bifurcation.multiplicity + 1)


def _counted(own: Bifurcation) -> Bifurcation:
    """With a complex pair as one. The usual theory holds only for one pair or eigenvalue."""
    count = math.ceil(own.multiplicity / 2) if own.frequency else own.multiplicity
    if count > 1 and own.kind == "Hopf":
        return replace(own, multiplicity=count, criticality="degenerate")
    return replace(own, multiplicity=count)


def _crossings(signs: Floats, arclengths: Floats) -> Iterator[tuple[int, int]]:
    """Each pair of points between which a growth becomes positive, with the unstable one last."""
    counts = np.ones(len(signs), dtype=bool)
    edges = np.flatnonzero(np.diff(signs == 0, prepend=False, append=False))
    for first, end in edges.reshape(-1, 2):
        if arclengths[end - 1] - arclengths[first] < _PASSING:
            counts[first:end] = False
    kept = np.flatnonzero(counts)
    for step in np.flatnonzero(np.diff(signs[kept] > 0)):
        before, after = int(kept[step]), int(kept[step + 1])
        yield (before, after) if signs[after] > 0 else (after, before)


def _located(
    curve: EquilibriumCurve, stable: Floats, unstable: Floats, index: int, was_neutral: bool
) -> Bifurcation:
    """The bifurcation of the eigenvalue `index` between two near points."""

    def growth(point: Floats) -> float:
        spectra = curve.spectra(point[None])
        if was_neutral:  # then it rises from 0 as a square root, and only its sign helps
            return 1.0 if spectra.signs[0, index] > 0 else -1.0
        return float(spectra.growths[0, index])

    before, after = root(curve, stable, unstable, growth, _WITHIN)
    point = min(after, before, key=lambda point: abs(growth(point)))
    if _has_a_switch(curve, before, after, stable, unstable):
        return Bifurcation("border collision", _at_the_corner(curve, stable, unstable, point))

    chord = curve.between(stable, unstable)
    sides = _sides(curve, point, chord)
    eigenvalue = complex(curve.spectra(after[None]).eigenvalues[0, index])
    if _is_of_a_pair(curve, eigenvalue, [after, *sides]):
        if curve.is_discrete:
            return Bifurcation("Neimark-Sacker", point, frequency=abs(cmath.phase(eigenvalue)))
        frequency = abs(eigenvalue.imag)
        word = "degenerate" if was_neutral else criticality(curve, sides, frequency)
        return Bifurcation("Hopf", point, frequency=frequency, criticality=word)
    if curve.is_discrete and eigenvalue.real < 0:
        return Bifurcation("period doubling", point)
    first, last = (_heading(curve, end, chord) for end in (stable, unstable))
    if first[-1] * last[-1] < 0:
        return Bifurcation("fold", point)
    return Bifurcation("branch point", _refined(curve, point, chord))


def _sides(curve: EquilibriumCurve, point: Floats, chord: Floats) -> list[Floats]:
    """The points just before and after this one, on the way along `chord`."""
    nudge = _BESIDE * curve.remoteness(point) * curve.tangent(point, chord)
    return [curve.moved(point, -nudge), curve.moved(point, nudge)]


def _refined(curve: EquilibriumCurve, rough: Floats, chord: Floats) -> Floats:
    """A branch point, from points a little away. Where branches cross, half the digits are lost."""
    along = chord / np.linalg.norm(chord) * curve.remoteness(rough)
    first, second = (_interpolated(curve, rough, step * along) for step in _CLEAR_STEPS)
    if first is None or second is None:
        return rough
    is_better = 2 * curve.distance(first, second) < curve.distance(first, rough) < FINEST_STEP
    return first if is_better else rough


def _interpolated(curve: EquilibriumCurve, rough: Floats, step: Floats) -> Floats | None:
    """Where the eigenvalue that is critical at `rough` is exactly so, by a cubic through four."""
    found = [curve.corrected(curve.moved(rough, count * step), step) for count in (-2, -1, 1, 2)]
    points = np.array([point for point in found if point is not None])
    if len(points) < len(found):
        return None
    eigenvalues = curve.spectra(points).eigenvalues - curve.is_discrete
    growths = nearest(np.zeros((len(points), 1), complex), eigenvalues)[:, 0].real
    if len(set(np.sign(np.diff(growths)))) > 1 or growths[0] == growths[1]:
        return None
    powers = np.vander(growths / np.abs(growths).max())
    return curve.moved(rough, np.linalg.solve(powers, curve.between(rough, points))[-1])


def _is_of_a_pair(curve: EquilibriumCurve, eigenvalue: complex, points: list[Floats]) -> bool:
    """Whether it is complex at all these near points. At a double zero, it is on one side only."""
    spectra = curve.spectra(np.array(points))
    nearest = np.abs(spectra.eigenvalues - eigenvalue).argmin(axis=1)
    return bool(spectra.turns[np.arange(len(points)), nearest].all())


def _heading(curve: EquilibriumCurve, point: Floats, chord: Floats) -> Floats:
    """The unit tangent that points along `chord`, however near to singular the equations are."""
    matrix = curve.equations(point)[1] * curve.units
    (tangent,) = null_space(matrix / np.abs(matrix).max(axis=1, keepdims=True), -math.inf)
    return np.asarray(tangent if tangent @ chord >= 0 else -tangent)


def _at_the_corner(curve: EquilibriumCurve, first: Floats, last: Floats, near: Floats) -> Floats:
    """Where the tangents at two points meet, since the corrector stalls `near` a sharp corner."""
    chord = curve.between(first, last)
    leaving, arriving = (_heading(curve, end, chord) for end in (first, last))
    if np.linalg.norm(chord) > _AT_A_CORNER or leaving @ arriving > 0.99:
        return near
    lengths = np.linalg.lstsq(np.column_stack([leaving, arriving]), chord)[0]
    return curve.moved(first, lengths[0] * leaving)


def _has_a_switch(curve: EquilibriumCurve, *points: Floats) -> bool:
    """Whether the Jacobian changes between the first two points as much as between the last two."""
    if not curve.search.field.is_piecewise:
        return False
    a, b, c, d = (curve.equations(point)[1] * curve.units for point in points)
    spectra = curve.spectra(np.array(points[:2]))
    return bool(spectra.is_on_a_switch.any() or np.abs(a - b).max() > np.abs(c - d).max() / 2)
