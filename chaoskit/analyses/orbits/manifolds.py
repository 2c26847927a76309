"""The stable and the unstable manifold of a saddle, where they cut a section of two dimensions.

Starts are spread along each eigenvector, over one period's growth, and followed away from the
orbit: forwards for the unstable manifold, and backwards for the stable one.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.analyses.sections.surfaces import plane
from chaoskit.cells.integration import Integration
from chaoskit.engine.solver import Floats, Records
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import Event, Schedule, StepEnd, System
from chaoskit.model.transforms import backward, is_reversible
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import any_of, on_circle, symbol

MOST_POINTS = 40_000

_SEEDS, _NEAREST, _FURTHEST = 3000, 1e-6, 40  # the last is the length to draw, in orbit sizes
_LEAST_STRETCH = 1.05
_OUT_OF_SIGHT = 8  # units


@dataclass(frozen=True)
class Manifolds:
    section: str
    """Such as `z=27, up`. It is empty if the system has a clock."""
    plane: tuple[str, str]
    points: Floats
    """[orbit, unstable, stable; coordinate; point], filled out with NaN."""


def manifolds(
    shooting: Shooting, orbit: PeriodicOrbits, path: Floats, integration: Integration
) -> Manifolds | None:
    """None unless the orbit is such a saddle. `path` is [sample, state]."""
    segments, system = shooting.segments, shooting.segments.system
    monodromy = Monodromy.of(segments, orbit)
    factors, basis, multipliers = monodromy.factors, monodromy.basis, monodromy.multipliers
    if len(multipliers) != 2 or not abs(multipliers[1]) < 1 < abs(multipliers[0]) / _LEAST_STRETCH:
        return None
    (a, b), (c, d) = product = reduce(_direction_of_product, factors[::-1], np.eye(2))
    cut = _Cut(shooting, orbit, path, integration)
    points = np.full((3, 2, MOST_POINTS), math.nan)
    found = [cut.follow(system, orbit.nodes[0, :1], 1.001)]
    for matrix, stretch, way in (
        (product, multipliers[0], 1),
        ([[d, -b], [-c, a]], 1 / (multipliers[1] + 1e-300), -1),
    ):
        values, vectors = np.linalg.eig(matrix)  # the adjugate has the inverse's directions
        direction = basis @ vectors[:, np.abs(values).argmax()].real * segments.tracing.unit
        stretch = min(abs(stretch), 1e300)
        spread = _NEAREST * np.geomspace(1, min(stretch, 1e-2 / _NEAREST), _SEEDS, endpoint=False)
        seeds = orbit.nodes[0, 0] + np.outer([*spread, *-spread], direction) * shooting.sizes(orbit)
        periods = math.log(_FURTHEST / _NEAREST) / math.log(stretch)
        if way > 0:
            found.append(cut.follow(system, seeds, periods))
        elif system.is_discrete:
            found.append(cut.preimages(seeds, periods))
        elif is_reversible(system):
            found.append(cut.follow(backward(system), seeds, periods))
    for row, own in zip(points, found, strict=False):
        own = own[-MOST_POINTS:]  # the first lie too close to the orbit to be seen
        row[:, : len(own)] = own.T
    return Manifolds(cut.section, cut.plane, points)


class _Cut:
    def __init__(
        self, shooting: Shooting, orbit: PeriodicOrbits, path: Floats, integration: Integration
    ) -> None:
        self._segments = segments = shooting.segments.at_value(orbit.value[0])
        system, self._integration, self._centre = segments.system, integration, path.mean(axis=0)
        self._beat, self._period = float(segments.beat(orbit)[0, 0]), float(orbit.period[0])
        self.section, self._surface, names = "", None, list(system.states)
        if not segments.regime.is_driven:
            rates = segments.rates(orbit, path[None])[0]
            choices = (
                [names.index(s) for s in system.mechanics.velocities]
                if segments.holds_energy and system.mechanics.velocities
                else range(len(names))
            )
            index = max(choices, key=lambda i: np.abs(rates[:, i]).max())
            sample = np.abs(rates[:, index]).argmax()
            name, span = names.pop(index), np.ptp(path[:, index])
            level = round(float(path[sample, index]), 1 - math.floor(math.log10(span / 2))) + 0.0
            self._surface = name, level, "up" if rates[sample, index] > 0 else "down"
            self.section = f"{name}={level:.6g}, {self._surface[2]}"
            if len(names) > 2 and system.mechanics.velocities:
                (other,) = (s for s in system.mechanics.velocities if s != name)
                momenta = {v: p for p, v in system.replaced_by_momenta.items()}
                names = [
                    other,
                    momenta.get(
                        system.mechanics.velocities[other], system.mechanics.velocities[other]
                    ),
                ]
        self.plane = names[0], names[1]

    def follow(self, system: System, seeds: Floats, periods: float) -> Floats:
        """[point, coordinate], with the latest last."""
        regime, unit = self._segments.regime, self._segments.tracing.unit
        named = {name: symbol(name) for name in system.states} | {
            p: system.momenta[p] for p in system.replaced_by_momenta
        }
        record = tuple(on_circle(named[x]) if x in system.angles else named[x] for x in self.plane)
        phase = regime.phase / regime.base_period * self._beat
        if self._surface:
            name, level, direction = self._surface
            system, events = plane(
                system, (name, f"{level!r}" + "rad" * (name in system.angles)), direction
            ).watching(system, record)
        else:
            events = [Event(Schedule(phase, self._beat), record=record)]
        places = zip(self._segments.system.states, self._centre, unit, strict=True)
        is_far = any_of(
            abs(symbol(s) - x) > _OUT_OF_SIGHT * u for s, x, u in places if s not in system.angles
        )
        found = [np.empty((0, 3))]

        def keep(records: Records) -> None:
            if records.event == 0:
                found.append(np.column_stack([records.time, records.values]))

        solver = self._integration.solver(system, [*events, Event(StepEnd(), is_far, limit=1)])
        values = {
            **self._segments.fixed,
            **dict(zip(self._segments.system.states, seeds.T, strict=True)),
        }
        beats = math.ceil(periods * self._period) if regime.is_driven else periods * self._period
        solver.solve(values, phase + beats * self._beat, keep, self._segments.progress, phase)
        rows = np.concatenate(found)
        return np.asarray(rows[np.argsort(rows[:, 0], kind="stable"), 1:])

    def preimages(self, seeds: Floats, periods: float) -> Floats:
        """Of a discrete map, by Newton's method."""
        segments, system = self._segments, self._segments.system
        slopes = [partial(f, x) for f in system.rhs.values() for x in system.state_symbols]
        function = BatchFunction([*system.rhs.values(), *slopes, system.state_symbols[0]])
        found, targets = [], seeds
        for _ in range(math.ceil(periods * self._period)):
            points = targets.copy()
            with np.errstate(all="ignore"):
                for _ in range(40):
                    x, y, a, b, c, d, _ = function(
                        {**segments.fixed, **dict(zip(system.states, points.T, strict=True))}
                    )
                    miss = (
                        segments.gap(targets - np.column_stack([x, y])).T
                        * segments.tracing.unit[:, None]
                    )
                    step = np.array([d * miss[0] - b * miss[1], a * miss[1] - c * miss[0]]) / (
                        a * d - b * c
                    )
                    points += step.T / np.maximum(
                        1, np.abs(step.T / segments.tracing.unit).max(axis=1, keepdims=True)
                    )
                is_near = np.abs(segments.gap(points - self._centre)).max(axis=1) < _OUT_OF_SIGHT
                targets = points[
                    (np.abs(miss.T / segments.tracing.unit).max(axis=1) < 1e-12) & is_near
                ]
            found.append(segments.gap(targets) * segments.tracing.unit)
        return np.concatenate(found)


def _direction_of_product(left: Floats, right: Floats) -> Floats:
    """Their product, scaled so that a very unstable orbit's does not overflow."""
    product = left @ right
    return np.asarray(product / np.abs(product).max())
