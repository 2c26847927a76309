"""Where trajectories are computed. It is no part of a run's identity."""

from collections.abc import Callable, Sequence

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import Event, System

Device = Callable[[System, Sequence[Event], Integrator], Solver]

CPU: Device = Solver
