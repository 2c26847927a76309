"""Follows a gait as the parameters change, in steps too short for it to jump to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.step_map import Gaits, StepMap, distance
from chaoskit.engine.solver import Floats

Parameters = Mapping[str, float]

_FIRST, _SHORTEST, _LONGEST = 1e-3, 1e-7, 0.25  # as shares of the whole way
_MOST_SURPRISE = 0.01  # how far a gait, and its step times, may be from their prediction
_MOST_TRIES = 600
_CORRECTIONS = 7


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

    def __init__(self, steps: StepMap, route: Route, gait: Gaits) -> None:
        self._steps, self.route, self._period = steps, route, gait.times.shape[1]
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
            if (spur := Branch(self._steps, rest, self.gaits[node])).is_whole:
                found[[i]] = spur.gaits[-1]
        return found

    def _corrected(self, shares: Floats, parameters: Mapping[str, Any]) -> Gaits:
        """Newton's method, from the line through the two nearest known gaits."""
        nodes = np.array(self.shares)
        after = np.clip(np.searchsorted(nodes, shares), 0, len(nodes) - 1)
        before = np.maximum(after - 1, 0)
        spans = np.where(after > 0, nodes[after] - nodes[before], 1)
        weight = ((shares - nodes[before]) / spans)[:, None]

        def predicted(known: Floats) -> Floats:
            return np.asarray(known[before] + weight * (known[after] - known[before]))

        start = predicted(np.concatenate([gait.start for gait in self.gaits]))
        times = predicted(np.concatenate([gait.times for gait in self.gaits]))
        found = self._steps.newton(parameters, start, self._period, _CORRECTIONS)
        surprise = np.maximum(distance(found.start, start), distance(found.times, times))
        found[surprise > _MOST_SURPRISE] = found.blank(1)
        return found
