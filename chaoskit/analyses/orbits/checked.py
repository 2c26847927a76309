"""What is said of an orbit, and how far a tighter run moves it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.segments import Loops, Segments
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats

PATH_SAMPLES = 512

_BESIDE, _A_BREAK = 1e-10, 1e-4  # in units


@dataclass(frozen=True)
class Checked:
    period: float
    point: Floats
    path: Floats
    """[sample, state], from the point and once round. Angles wind."""
    turns: Floats
    energy: float
    multipliers: floquet.Multipliers
    stability: floquet.Stability
    residual: float
    error: float
    relative_error: float
    period_error: float
    multiplier_error: float
    is_on_a_break: bool

    @classmethod
    def of(cls, shooting: Shooting, loop: Loops, tighter: Integrator) -> "Checked":
        segments, unit = shooting.segments, shooting.segments.tracing.unit
        system, period = segments.system, float(loop.period[0])
        own, ends = shooting.multipliers(loop), segments.step(loop)[0]
        gaps = segments.gap(np.roll(loop.nodes, -1, axis=1) - ends) * unit
        tight = replace(shooting, segments=replace(segments, integrator=tighter))
        again, closed, _ = tight.close(loop, 6)
        moves = np.maximum(np.abs(again.nodes - loop.nodes), np.spacing(np.abs(loop.nodes)))[0]
        moves += 0 if closed[0] else math.inf
        theirs = tight.multipliers(again) if closed[0] else own
        shifts = np.abs(own[:, None] - theirs).min(axis=1, initial=math.inf)
        growths = [floquet.moduli(values).max(initial=0) for values in (own, theirs)]
        multipliers = np.append(own, np.ones(len(unit) - len(own), dtype=np.complex128))

        path, is_angle = _path(segments, loop), np.isin(system.states, system.angles)
        return cls(
            period,
            path[0],
            path,
            turns=is_angle * np.rint((ends - loop.nodes)[0].sum(axis=0) / math.tau) + 0.0,
            energy=float(segments.field(loop, loop.nodes[:, :1], np.zeros((1, 1)))[2][0, 0]),
            multipliers=multipliers[floquet.largest_first(multipliers)],
            stability=floquet.stability(own, abs(growths[0] - growths[1]), segments.holds_energy),
            residual=float(np.abs(gaps).max()),
            error=float(moves.max()),
            relative_error=float((moves / unit).max() / shooting.sizes(loop)[0]),
            period_error=float(abs(again.period[0] - period)) if closed[0] else math.inf,
            multiplier_error=float((shifts / np.maximum(np.abs(own), 1)).max(initial=0)),
            is_on_a_break=system.is_discrete and _is_on_a_break(segments, loop),
        )

    def summary(self, shooting: Shooting) -> dict[str, Any]:
        segments, system = shooting.segments, shooting.segments.system
        turns = {
            s: int(x) for s, x in zip(system.states, self.turns, strict=True) if s in system.angles
        }
        return {
            "point": dict(zip(system.states, self.point, strict=True)),
            "period": round(self.period) if segments.survey.is_driven else self.period,
            "multipliers": np.column_stack([self.multipliers.real, self.multipliers.imag]),
            "residual": self.residual,
            "stability": self.stability.name.lower(),
            "error": self.error,
            "period_error": self.period_error,
            "multiplier_error": self.multiplier_error,
            **({"turns": turns} if turns else {}),
            **({"energy": self.energy} if segments.holds_energy else {}),
        }


def _is_on_a_break(segments: Segments, loop: Loops) -> bool:
    """Whether the map or its slope jumps there, so that it may close from one side only."""
    nudges = _BESIDE * np.diag(segments.tracing.unit)[:, None]
    copies = loop[np.zeros(len(nudges), int)]
    (ends, slopes), (other_ends, other_slopes) = (
        segments.step(replace(copies, nodes=loop.nodes + side * nudges)) for side in (1, -1)
    )
    jumps = np.abs(segments.gap(ends - other_ends)).max(), np.abs(slopes - other_slopes).max()
    return bool(max(jumps) > _A_BREAK * max(1, np.abs(slopes).max()))


def _path(segments: Segments, loop: Loops) -> Floats:
    """It begins at a whole number of driving periods, within half a turn of 0."""
    system, survey, period = segments.system, segments.survey, float(loop.period[0])
    count = round(period) if system.is_discrete else PATH_SAMPLES
    shift = (1 - 1e-10 - survey.phase / survey.beat) / period if survey.phase else 0
    path = segments.along(loop, (shift + np.arange(count) / count) % 1)[0]
    if not system.is_discrete:
        steps = segments.gap(np.diff(path, axis=0, prepend=path[:1]))
        path = path[0] + np.cumsum(steps, axis=0) * segments.tracing.unit
    turns = np.rint((path if system.is_discrete else path[0]) / math.tau)
    return np.asarray(path - math.tau * np.isin(system.states, system.angles) * turns)
