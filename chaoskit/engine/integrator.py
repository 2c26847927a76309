"""The choice of a method, with its step or tolerance."""

import math
from dataclasses import dataclass

from chaoskit.engine import layout as at
from chaoskit.engine.methods import ITERATE, ITERATIONS, METHODS, PERTURB
from chaoskit.engine.methods.method import Method
from chaoskit.kernels.precision import FLOAT64, Precision


@dataclass(frozen=True)
class Integrator:
    """A fixed-step method takes `dt`. An adaptive one takes `tol`, and gives up at `max_steps`."""

    name: str
    dt: float | None = None
    tol: float | None = None
    max_steps: int | None = None
    precision: Precision = FLOAT64
    max_dt: float | None = None
    is_a_check: bool = False
    """If so it locates events more closely, or it would overshoot them just as the run does."""
    hands_over: bool = True
    """If not, a method that has a stiff partner only notes where it would have called on it."""

    @property
    def method(self) -> Method:
        return ITERATIONS.get(self.name) or METHODS[self.name]

    @property
    def iterates(self) -> bool:
        return self.name in ITERATIONS

    @property
    def tick(self) -> float:
        """The engine's unit of time."""
        return self.dt or 1.0

    @property
    def rows(self) -> dict[int, float]:
        """What it puts in a block."""
        word = self.precision.word
        return {
            at.TICK: self.tick,
            at.EPSILON: word.epsilon / (4 if self.is_a_check else 1),
            at.STATE_EPSILON: self.precision.epsilon,
            at.TOLERANCE: self.tol or 0,
            at.SLACK: math.sqrt(self.tol or 0),
            at.MAX_STEPS: self.max_steps or math.inf,
            at.MAX_DT: self.max_dt or math.inf,
            at.HANDS_OVER: self.hands_over,
            at.IS_IMPLICIT: self.method.needs_jacobian,
            at.INSTANT: word.epsilon ** (2 / 3),
        }

    def ticks(self, time: float) -> float:
        """`time` in ticks: a whole number of fixed steps, if only rounding says otherwise."""
        ticks = time / self.tick
        whole = self.dt is not None and math.isclose(ticks, round(ticks), rel_tol=1e-12)
        return float(round(ticks)) if whole else ticks

    def first_step_from(self, time: float) -> float:
        """When the fixed step that holds `time` ends."""
        return math.ceil(self.ticks(time)) * self.dt if self.dt else time

    def last_step_by(self, time: float) -> float:
        """When the last whole fixed step by `time` ends. An adaptive method can stop anywhere."""
        return math.floor(self.ticks(time)) * self.dt if self.dt else time


ITERATING, PERTURBING = Integrator(ITERATE, dt=1.0), Integrator(PERTURB, dt=1.0)
