"""Follows a gait as the parameters change, in steps too short for it to jump to another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.gaits import GaitFinder, Gaits, distance
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError
from chaoskit.model import System

Parameters = Mapping[str, float]

_FIRST, _SHORTEST, _LONGEST = 1e-3, 1e-7, 0.25  # as shares of the whole way
_MOST_SURPRISE = 0.01  # how far a gait, and its step times, may be from their prediction
_MOST_TRIES = 600
_ANCHORS = 9


def parameters_of(system: System, values: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(values[name]) for name in system.parameters}


@dataclass(frozen=True)
class Route:
    """From one set of parameters to another: by ratios, for those that keep their sign."""

    first: Parameters
    last: Parameters

    def at(self, share: Any) -> dict[str, Any]:
        def between(a: float, b: float) -> Any:
            value = a * (b / a) ** share if a * b > 0 else a + (b - a) * share
            return a if a == b else np.where(share == 1, b, value)

        return {name: between(value, self.last[name]) for name, value in self.first.items()}

    def share(self, name: str, values: Floats) -> Floats:
        a, b = self.first[name], self.last[name]
        return np.log(values / a) / np.log(b / a) if a * b > 0 else (values - a) / (b - a)


class Branch:
    """One gait, from the start of a route for as far as it exists."""

    def __init__(self, finder: GaitFinder, route: Route, gait: Gaits) -> None:
        self._finder, self.route = finder, route
        self.shares, self.gaits, length = [0.0], [gait], _FIRST
        for _ in range(_MOST_TRIES):
            if self.is_whole or length < _SHORTEST:
                break
            share = min(1.0, self.shares[-1] + length)
            if (found := self._corrected(np.array([share]), route.at(share))).exists[0]:
                self.shares.append(share)
                self.gaits.append(found)
            length = min(1.7 * length, _LONGEST) if found.exists[0] else length / 3

    @property
    def is_whole(self) -> bool:
        return self.shares[-1] == 1

    def along(self, name: str, values: Floats) -> Gaits:
        """At these values of the one parameter that the route changes."""
        shares = np.minimum(self.route.share(name, values), 1)
        shares[shares > self.shares[-1]] = np.nan
        found = self._corrected(shares, {**self.route.first, name: values})
        for i in np.flatnonzero(~found.exists & ~np.isnan(shares)):
            node = int(np.abs(np.array(self.shares) - shares[i]).argmin())
            rest = Route(self.route.at(self.shares[node]), {**self.route.first, name: values[i]})
            if (spur := Branch(self._finder, rest, self.gaits[node])).is_whole:
                found[[i]] = spur.gaits[-1]
        return found

    def _corrected(self, shares: Floats, parameters: Mapping[str, Any]) -> Gaits:
        """Newton's method, from the line through the two nearest known gaits."""
        nodes = np.array(self.shares)
        after = np.clip(np.searchsorted(nodes, shares), 0, len(nodes) - 1)
        before = np.maximum(after - 1, 0)
        spans = np.where(after > 0, nodes[after] - nodes[before], 1)
        weight = ((shares - nodes[before]) / spans)[:, None]

        def predicted(rows: Floats) -> Floats:
            return np.asarray(rows[before] + weight * (rows[after] - rows[before]))

        known = Gaits.joined(self.gaits)
        start, times = predicted(known.start), predicted(known.times)
        found = self._finder.correct(parameters, replace(known[before], start=start, times=times))
        surprise = np.maximum(found.relative(found.start - start), distance(found.times, times))
        found[surprise > _MOST_SURPRISE] = found.blank(1)
        return found


class Family:
    """One gait over a range of one parameter. Raises `RunError` if it finds none to follow."""

    def __init__(
        self, finder: GaitFinder, fixed: Parameters, name: str, values: Floats, period: int
    ) -> None:
        anchors = values[np.unique(np.linspace(0, len(values) - 1, _ANCHORS).round().astype(int))]
        reasons = []
        for anchor in sorted(anchors, key=lambda value: abs(value - finder.system.defaults[name])):
            here = parameters_of(finder.system, {**fixed, name: anchor})
            try:
                gait = finder.find(here, period)
                break
            except RunError as error:
                reasons.append(f"At {name}={anchor:.6g}: {error}")
        else:
            raise RunError(f"Found no gait anywhere in that range. {reasons[0]}")
        self._name, self._anchor, self._gait = name, anchor, gait
        self._branches = [
            Branch(finder, Route(here, {**here, name: end}), gait)
            for end in (values[0], values[-1])
            if end != anchor
        ]

    def at(self, values: Floats) -> Gaits:
        gaits = self._gait.blank(len(values))
        gaits[values == self._anchor] = self._gait
        for branch in self._branches:
            own = (values - self._anchor) * (branch.route.last[self._name] - self._anchor) > 0
            if own.any():
                gaits[own] = branch.along(self._name, values[own])
        return gaits

    def threshold(self, low: float, high: float, level: float) -> tuple[float, complex]:
        """Where in between the growth passes `level`, and the multiplier that does so."""
        while True:
            values = np.linspace(low, high, 9)
            stable = (gaits := self.at(values)).growth < level
            i = max(1, int((stable != stable[0]).argmax()))
            low, high = values[i - 1 : i + 1]
            if high - low < 1e-11 * abs(high) + 1e-300:
                return float(high), complex(gaits.spectrum[0][i - int(stable[0]), 0])
