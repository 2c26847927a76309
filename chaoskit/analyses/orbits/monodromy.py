"""An orbit's monodromy matrix, as factors that each keep their digits."""

from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments
from chaoskit.analyses.orbits.units import local_units
from chaoskit.engine.solver import Floats

_MOST_DISTORTION = 1e3  # the ratio of a factor's greatest stretch to its least
_MOST_FACTORS, _MOST_FACTORS_ON_A_BRANCH = 4096, 256
_MOST_NUMBERS = 2**18
_HALVINGS, _HALVINGS_WITH_IMPACTS = 12, 3  # an impact may crush a direction in no time


@dataclass(frozen=True)
class Monodromy:
    """Without the trivial directions, which are along the flow and across the energy surface."""

    factors: Floats
    basis: Floats
    """[state, direction]: what the first factor acts on, in units."""

    @classmethod
    def of(cls, segments: Segments, orbit: PeriodicOrbits) -> "Monodromy":
        starts, ends, jacobians = _short_segments(segments, orbit)
        unit = segments.tracing.unit
        with np.errstate(over="ignore"):
            local = local_units(starts[None] / unit, ends[None] / unit, jacobians[None])[0]
        jacobians = jacobians * local[:, None, :] / np.roll(local, -1, axis=0)[:, :, None]
        rates, slopes, _ = segments.field(orbit, starts[None])
        trivial = [] if segments.regime.is_driven else [rates[0] / local]
        if segments.holds_energy:
            trivial.append(slopes[0] * local)
        bases = np.broadcast_to(np.eye(len(unit)), jacobians.shape)
        if trivial:
            bases = np.linalg.qr(np.stack(trivial, axis=-1), "complete")[0][..., len(trivial) :]
        return cls(np.roll(bases, -1, axis=0).mT @ jacobians @ bases, local[0, :, None] * bases[0])

    @property
    def multipliers(self) -> floquet.Multipliers:
        return floquet.of_a_product(self.factors)


def _short_segments(segments: Segments, orbit: PeriodicOrbits) -> tuple[Floats, Floats, Floats]:
    """The starts, ends and Jacobians of segments that are halved until none distorts much.

    A strong contraction would be lost in a segment's error, and a later stretch would show that.
    """
    system = segments.system
    edges = np.arange(orbit.count + 1) / orbit.count
    starts = orbit.nodes[0]
    ends, jacobians = (array[0] for array in segments.step(orbit))
    most = _MOST_FACTORS_ON_A_BRANCH if segments.varied else _MOST_FACTORS
    most = min(most, _MOST_NUMBERS // jacobians[0].size)
    halvings = _HALVINGS_WITH_IMPACTS if system.strikes else _HALVINGS
    for _ in range(0 if system.is_discrete else halvings):
        stretches = np.linalg.svd(np.nan_to_num(jacobians), compute_uv=False)
        greatest, least = np.maximum(stretches[:, 0], 1), np.minimum(stretches[:, -1], 1)
        long = np.flatnonzero(greatest > _MOST_DISTORTION * least)
        if not len(long) or len(starts) + len(long) > most:
            break
        halfway = (edges[long] + edges[long + 1]) / 2
        middles, earlier = segments.carried(orbit, starts[None, long], edges[long], halfway)
        later = segments.carried(orbit, middles, halfway, edges[long + 1])[1]
        if not (np.isfinite(earlier).all() and np.isfinite(later).all()):
            break  # the solver failed on a half, so the whole segments are the best there is
        jacobians[long] = later[0]
        jacobians = np.insert(jacobians, long, earlier[0], axis=0)
        ends = np.insert(ends, long, middles[0], axis=0)
        starts = np.insert(starts, long + 1, middles[0], axis=0)
        edges = np.insert(edges, long + 1, halfway)
    return starts, ends, jacobians
