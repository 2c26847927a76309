"""Starts that are drawn at random. Along an axis, each value uses the same random numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chaoskit.numerals import spell
from chaoskit.starts.microcanonical import SurfaceSampler
from chaoskit.starts.random_streams import Streams
from chaoskit.starts.start_time import keyed
from chaoskit.starts.starts import Cells, Members, Values


@dataclass(frozen=True)
class RandomStarts(Members):
    """`count` random starts, or that many for each value along an axis."""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"random": self.count, "seed": self.seed}

    def _at(self, places: Any) -> Values:
        return {**self.fixed, **{axis.name: axis.centres[places] for axis in self.axes}}


@dataclass(frozen=True)
class SurfaceStarts(RandomStarts):
    """Random starts that are spread uniformly over a surface of constant energy."""

    _samplers: dict[int, SurfaceSampler] = field(default_factory=dict, init=False)

    @property
    def derived(self) -> tuple[str, ...]:
        return self.system.states

    def check_reachable(self) -> None:
        self.values(np.arange(0, self.size, self.count))

    def _given(self, cells: Cells) -> Values:
        places, members = np.divmod(cells, self.count)
        drawn = {name: np.empty(len(cells)) for name in self.system.states}
        for place in np.unique(places).tolist():
            if place not in self._samplers:
                self._samplers[place] = SurfaceSampler(self.system, keyed(self._at(place)))
            here = np.flatnonzero(places == place)
            streams = Streams(self.seed, members[here])
            states = self._samplers[place].draw(streams, len(here))
            for name, column in states.items():
                drawn[name][here] = column
        return self._at(places) | drawn


@dataclass(frozen=True)
class BoxStarts(RandomStarts):
    """Random starts in which each state of `box` is uniform over its range."""

    box: Mapping[str, tuple[float, float]] = field(kw_only=True)

    @property
    def derived(self) -> tuple[str, ...]:
        return (*self.box, *super().derived)

    @property
    def settings(self) -> dict[str, Any]:
        sides = [f"{name}={spell(low)}:{spell(high)}" for name, (low, high) in self.box.items()]
        return super().settings | {"box": sides}

    def _given(self, cells: Cells) -> Values:
        places, members = np.divmod(cells, self.count)
        streams = Streams(self.seed, members)
        values = self._at(places)
        for name, (low, high) in self.box.items():
            values[name] = low + (high - low) * streams.uniform()
        return values
