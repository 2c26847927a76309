"""Locates and names the places on a branch where an eigenvalue becomes unstable.

The kth largest growth is continuous along a smooth branch, so its root is such a place. That holds
for eigenvalues that a symmetry makes double, at which a determinant would keep its sign.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.equilibria.curve import FINEST_STEP, EquilibriumCurve
from chaoskit.analyses.equilibria.hopf import criticality
from chaoskit.cells.roots.continuation import root
from chaoskit.engine.solver import Floats

_PASSING = 1e-3  # the arclength within which a growth of 0 is only passing through, or touching
_SAME_PLACE = 1e-7
_NEAR_A_BRANCH_POINT = 3e-4
_WITHIN = 1e-12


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
    signs = curve.spectra(points).signs
    steps = np.linalg.norm(curve.between(points[:-1], points[1:]), axis=1)
    arclengths = np.append(0, np.cumsum(steps))
    found: list[Bifurcation] = []
    places = []
    for index, own_signs in enumerate(signs.T):
        for stable, unstable in _crossings(own_signs, arclengths):
            was_neutral = own_signs[stable] == 0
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


def merged(curve: EquilibriumCurve, found: list[Bifurcation]) -> list[Bifurcation]:
    """Each of these once, although several branches may pass it."""
    kept: list[Bifurcation] = []
    for own in sorted(found, key=lambda own: own.kind != "branch point"):
        if not any(_is_the_same(curve, other, own) for other in kept):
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
        return Bifurcation("border collision", point)

    spectra = curve.spectra(after[None])
    eigenvalue = complex(spectra.eigenvalues[0, index])
    if spectra.turns[0, index]:
        if curve.is_discrete:
            return Bifurcation("Neimark-Sacker", point, frequency=abs(cmath.phase(eigenvalue)))
        frequency = abs(eigenvalue.imag)
        word = "degenerate" if was_neutral else criticality(curve, [stable, unstable], frequency)
        return Bifurcation("Hopf", point, frequency=frequency, criticality=word)
    if curve.is_discrete and eigenvalue.real < 0:
        return Bifurcation("period doubling", point)
    chord = curve.between(stable, unstable)
    turns_back = curve.tangent(stable, chord)[-1] * curve.tangent(unstable, chord)[-1] < 0
    return Bifurcation("fold" if turns_back else "branch point", point)


def _has_a_switch(curve: EquilibriumCurve, *points: Floats) -> bool:
    """Whether the Jacobian changes between the first two points as much as between the last two."""
    if not curve.search.field.is_piecewise:
        return False
    a, b, c, d = (curve.equations(point)[1] * curve.units for point in points)
    spectra = curve.spectra(np.array(points[:2]))
    return bool(spectra.is_on_a_switch.any() or np.abs(a - b).max() > np.abs(c - d).max() / 2)
