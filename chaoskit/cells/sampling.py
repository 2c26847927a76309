"""When to take samples, and where they are kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chaoskit.cells.integration import Integration, whole_steps
from chaoskit.engine.solver import Floats, Records
from chaoskit.errors import InputError
from chaoskit.model import Schedule, System
from chaoskit.numerals import spell
from chaoskit.options.defaults import DEFAULT_SAMPLE_DT
from chaoskit.store.schema import Variable, counter
from chaoskit.trace.expr import Expr

_TOO_FEW, _IN_A_BRIEF_RUN, _MOST_INTERVALS = 10, 1000, 10**6

TIME_AXIS = {"time": Variable(("time",), "time", "s")}


def time_axis(system: System) -> dict[str, Variable]:
    """The coordinate `time` of a series, named for the way that the system runs."""
    before = {"time": Variable(("time",), "time before the start", "s")}
    return before if system.runs_backward else TIME_AXIS


@dataclass(frozen=True)
class Sampling:
    """Evenly spaced times: the first, their spacing, and how many there are."""

    first: float
    every: float
    count: int

    @classmethod
    def over(cls, first: float, every: float, duration: float) -> "Sampling":
        return cls(first, every, math.floor(min(duration / every * (1 + 1e-12), 1e18)) + 1)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.first, self.every)

    @property
    def times(self) -> Floats:
        """Rounded, so that a time such as 8.47 can be looked up as it is written."""
        times: Floats = self.first + np.arange(self.count, dtype=np.float64) * self.every
        return np.round(times, min(13 - math.floor(math.log10(times[-1])), 22))


def choose_sampling(
    every: float | None, integration: Integration, default: float | None = None
) -> Sampling:
    """Samples over the time after the transient, `every` so often or else by the default."""
    t_max = integration.t_max
    if every is None:
        default = default or _usual_spacing(integration)
        every = min(whole_steps(default, integration.integrator), t_max)
    elif every > t_max:
        raise InputError(
            f"--sample-dt {spell(every)} is longer than the whole run of {spell(t_max)}."
        )
    return Sampling.over(integration.transient, every, t_max)


def _usual_spacing(integration: Integration) -> float:
    """Where the unit of time may be anything, it is fitted to the run, which it then divides."""
    if integration.is_tame or integration.integrator.dt:
        return DEFAULT_SAMPLE_DT
    intervals = integration.t_max / DEFAULT_SAMPLE_DT
    whole = round(min(intervals, _MOST_INTERVALS)) if intervals >= _TOO_FEW else _IN_A_BRIEF_RUN
    is_exact = math.isclose(intervals, whole, rel_tol=1e-12)
    return DEFAULT_SAMPLE_DT if is_exact else integration.t_max / whole


@dataclass(frozen=True)
class Samples:
    """What a scheduled event records, by name, as [member, sample]. NaN after a failure."""

    names: Sequence[str]
    table: Floats

    @classmethod
    def empty(cls, names: Sequence[str], members: int, count: int) -> "Samples":
        return cls(list(names), np.full((len(names), members, count), np.nan))

    @classmethod
    def gathered(cls, names: Sequence[str], members: int, found: list[Records]) -> "Samples":
        """As long as the longest row. `found` is emptied on the way, to spare memory."""
        longest = max(
            (records.count.max() + 1 for records in found if len(records.count)), default=0
        )
        samples = cls.empty(names, members, longest)
        while found:
            samples.keep(found.pop())
        return samples

    def keep(self, records: Records) -> None:
        wanted = records.count < self.table.shape[2]
        self.table[:, records.member[wanted], records.count[wanted]] = records.values[wanted].T

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.table[self.names.index(name)]
        return row


class Joints:
    """The places of a system's joints, which are stored as `joint_x` and so on."""

    def __init__(self, system: System) -> None:
        self._space = system.space
        self._count = len(system.presentation.joints)
        self.recorded: dict[str, Expr] = {
            f"@{axis}{i}": x
            for i, joint in enumerate(system.presentation.joints)
            for axis, x in zip(system.space, joint, strict=True)
        }
        self.axis = counter("joint", "end of this arm") if system.presentation.joints else {}
        self.labels = {name: np.arange(self._count) + 1 for name in self.axis}

    def variables(self, *dims: str) -> dict[str, Variable]:
        return {
            f"joint_{a}": Variable((*dims, "joint"), f"{a} of the joint", "m") for a in self._space
        }

    def arrays(self, samples: Samples, suffix: str = "") -> dict[str, Floats]:
        return {
            f"joint_{a}": np.stack([samples[f"@{a}{i}{suffix}"] for i in range(self._count)], -1)
            for a in self._space
        }
