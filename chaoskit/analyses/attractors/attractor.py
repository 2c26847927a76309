"""What a search finds."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum

import numpy as np

from chaoskit.analyses.attractors.clouds import Cloud
from chaoskit.analyses.attractors.flow import Target
from chaoskit.engine.solver import Floats

PORTRAIT_SAMPLES = 4096


class Motion(IntEnum):
    """The kinds of attractor, simplest first. The numbers are stored."""

    FIXED_POINT = 1
    PERIODIC = 2
    QUASIPERIODIC = 3
    CHAOTIC = 4


@dataclass(frozen=True, eq=False)
class Attractor:
    """A set that draws in its neighbours."""

    motion: Motion
    target: Target
    """What claims a trajectory for it."""
    state: Floats
    """A state on it, at the regime's phase."""
    portrait: Floats
    """[state, sample]. In a driven flow, they are at whole periods. The first is its `point`."""
    exponent: float
    """The largest Lyapunov exponent."""
    exponent_error: float
    period: float = math.nan
    """In base periods if the system is driven or discrete, and otherwise a time."""
    lifetime: float = math.nan
    """If it is a cloud, the time in all for which its copies were seen to stay."""

    def fills_the_same(self, other: "Attractor") -> bool:
        """Whether both are clouds, and each covers the other's portrait.

        On a torus that is crossed slowly, one trajectory can take long to show that.
        """
        pairs = (self.target, other.portrait), (other.target, self.portrait)
        return all(isinstance(cloud, Cloud) and cloud.covers(points) for cloud, points in pairs)

    def order(self, scale: Floats) -> tuple[float, ...]:
        """A key that sorts simple ones first, and then by position, so that grids mostly agree."""
        period = float(f"{np.nan_to_num(self.period):.3g}")
        centre = np.round(self.portrait.mean(axis=1) / scale, 3)
        return self.motion, period, *centre, *self.state


class Reason(Enum):
    """Why a set in which the motion lingers is no attractor. Each is given only if it was seen."""

    UNSTABLE = "stay on a rest state or a cycle that repels its neighbours"
    UNDERFLOW = (
        "pass so near a saddle, as on the way to a heteroclinic cycle, that a state falls below "
        "1e-300, where float64 loses it"
    )
    NEUTRAL = "are on a rest state or a cycle that neither draws in its neighbours nor repels them"
    STUCK = "are held at rest by a switch, anywhere in a range, as with dry friction"
    NARROW = "reach a stable rest state or cycle that loses some of even its nearest neighbours"
    KEEPS_VOLUME = "keep moving in a way that shrinks no volume in phase space"
    TRANSIENT = "are in a chaotic transient"


@dataclass(frozen=True, eq=False)
class NonAttractor:
    """A set in which the motion lingers, but which does not attract."""

    reason: Reason
    target: Target
    lifetime: float = math.nan
    leavers: Floats | None = None
    """States that have left it, [state, member]."""
