"""Where trajectories are computed. It is no part of a run's identity."""

from collections.abc import Callable, Sequence

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import Event, System

Device = Callable[[System, Sequence[Event], Integrator], Solver]

CPU: Device = Solver


def gpu_named(name: str, turn: int = 0) -> Device:
    """`cuda:N`, or for `cuda` the card whose `turn` it is. Raises unless it can be used."""
    from chaoskit.engine.gpu.card import card_number
    from chaoskit.engine.gpu.solver import Gpu

    _, _, number = name.partition(":")
    return Gpu(card_number(int(number)) if number else card_number(turn, wraps=True))
