"""Numbers the attractors. Along a parameter, one keeps its number for as long as it lasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from chaoskit.analyses.attractors.attractor import Attractor
from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.attractors.search import Search

Sightings = list[dict[int, Attractor]]
"""For each number, from 1: the attractor, at each place along the parameter that has it."""


@dataclass
class Catalogue:
    searches: Sequence[Search]
    """One for each value of the parameter."""
    numbers: dict[Attractor, int] = field(default_factory=dict)
    sightings: Sightings = field(default_factory=list)

    def add(
        self, place: int, attractors: Sequence[Attractor], flow_at: Callable[[int], Flow]
    ) -> None:
        for attractor in attractors:
            gaps = [min(abs(other - place) for other in seen) for seen in self.sightings]
            nearest_first = sorted(enumerate(self.sightings, 1), key=lambda x: gaps[x[0] - 1])
            alike = (
                number
                for number, seen in nearest_first
                if place not in seen and self._continues(attractor, place, seen, flow_at)
            )
            if (number := next(alike, None)) is None:
                self.sightings.append({})
            self.numbers[attractor] = number = number or len(self.sightings)
            self.sightings[number - 1][place] = attractor

    def numbers_at(self, place: int) -> list[int]:
        return [self.numbers[attractor] for attractor in self.searches[place].attractors]

    def _continues(
        self,
        attractor: Attractor,
        place: int,
        seen: dict[int, Attractor],
        flow_at: Callable[[int], Flow],
    ) -> bool:
        """Whether the two are of one kind, and each turns into the other as the parameter does."""
        nearest = min(seen, key=lambda other: abs(other - place))
        other, is_driven = seen[nearest], self.searches[place].survey.is_driven
        if other.motion != attractor.motion or (
            is_driven and abs(other.period - attractor.period) > 0
        ):
            return False

        def leads(start: Attractor, source: int, end: Attractor, at: int) -> bool:
            search = self.searches[at]
            whole = self.searches[source].symmetry.restore(start.state, {})
            state = search.symmetry.reduce_state(whole)
            fates = flow_at(at).settle(state[:, None], search.patience, search.targets(False))
            return bool(fates.target[0] == search.attractors.index(end))

        return leads(other, nearest, attractor, place) and leads(attractor, place, other, nearest)
