"""Numbers the attractors. Along a parameter, one keeps its number for as long as it lasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from chaoskit.analyses.attractors.attractor import Attractor
from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.attractors.search import Search
from chaoskit.engine.solver import Floats
from chaoskit.model import START_TIME

Sightings = list[dict[int, Attractor]]
"""For each number, from 1: the attractor, at each place along the parameter that has it."""


@dataclass
class Catalogue:
    """The attractors that the searches have found, and their numbers."""

    searches: Sequence[Search]
    """One for each value of the parameter."""
    numbers: dict[Attractor, int] = field(default_factory=dict)
    sightings: Sightings = field(default_factory=list)

    def add(
        self, place: int, attractors: Sequence[Attractor], flow_at: Callable[[int], Flow]
    ) -> None:
        """Gives each of these the number of an attractor that it continues, or else a new one."""
        for attractor in attractors:
            number = self._number_continued(attractor, place, flow_at)
            if number is None:
                self.sightings.append({})
                number = len(self.sightings)
            self.numbers[attractor] = number
            self.sightings[number - 1][place] = attractor

    def numbers_at(self, place: int) -> list[int]:
        """The numbers of a search's attractors, in its own order."""
        return [self.numbers[attractor] for attractor in self.searches[place].attractors]

    def _number_continued(
        self, attractor: Attractor, place: int, flow_at: Callable[[int], Flow]
    ) -> int | None:
        """That of the nearest attractor at another place which turns into this one, and back."""

        def distance(other_place: int) -> int:
            return abs(other_place - place)

        nearest = {
            number: min(seen, key=distance)
            for number, seen in enumerate(self.sightings, 1)
            if place not in seen
        }
        for number in sorted(nearest, key=lambda number: distance(nearest[number])):
            there = nearest[number]
            other = self.sightings[number - 1][there]
            if (
                self._are_of_one_kind(attractor, other, place)
                and self._leads(other, there, attractor, place, flow_at)
                and self._leads(attractor, place, other, there, flow_at)
            ):
                return number
        return None

    def _are_of_one_kind(self, one: Attractor, other: Attractor, place: int) -> bool:
        """Under a drive, a period is a whole number, so it cannot change gradually."""
        is_driven = self.searches[place].regime.is_driven
        periods_differ = abs(one.period - other.period) > 0
        return one.motion == other.motion and not (is_driven and periods_differ)

    def _leads(
        self,
        start: Attractor,
        source: int,
        end: Attractor,
        place: int,
        flow_at: Callable[[int], Flow],
    ) -> bool:
        """Whether a state on `start`, at the place `source`, settles on `end` at `place`."""
        search = self.searches[place]
        flow = flow_at(place)
        state = _in_phase_with(flow, flow_at(source), start.state)
        whole = self.searches[source].symmetry.restore(state, {})
        state = search.symmetry.reduce_state(whole)
        fates = flow.settle(state[:, None], search.patience, search.targets(with_care=False))
        return bool(fates.target[0] == search.attractors.index(end))


def _in_phase_with(target: Flow, source: Flow, state: Floats) -> Floats:
    """A state of `source`, moved on to the phase of the drive at which `target` starts."""
    later, earlier = (flow.regime.parameters.get(START_TIME.value, 0) for flow in (target, source))
    if later == earlier:
        return state
    wait = (later - earlier) % source.regime.base_period
    return source.advance(state[:, None], wait).states[:, 0]
