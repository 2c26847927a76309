"""The classic discrete maps, each with parameters at which it is chaotic."""

from chaoskit.model import Presentation, System
from chaoskit.trace.expr import cos, sin, symbols


def logistic() -> System:
    """The logistic map, x → r x (1 - x)."""
    x, r = symbols("x r")
    return System("logistic", {"x": r * x * (1 - x)}, {"x": 0.3, "r": 3.9}, is_discrete=True)


def henon() -> System:
    """Hénon's map of the plane (1976)."""
    x, y, a, b = symbols("x y a b")
    defaults = {"x": 0.1, "y": 0.1, "a": 1.4, "b": 0.3}
    return System("henon", {"x": 1 - a * x**2 + y, "y": b * x}, defaults, is_discrete=True)


def standard() -> System:
    """Chirikov's standard map, of a kicked rotor."""
    x, p, k = symbols("x p k")
    kicked = p + k * sin(x)
    return System(
        "standard",
        {"x": x + kicked, "p": kicked},
        {"x": 0.1, "p": 0.1, "k": 1.5},
        angles=("x", "p"),
        is_discrete=True,
        presentation=Presentation(units=dict.fromkeys("xp", "rad")),
    )


def ikeda() -> System:
    """Ikeda's map, of light in a ring cavity."""
    x, y, u = symbols("x y u")
    turn = 0.4 - 6 / (1 + x**2 + y**2)
    rhs = {"x": 1 + u * (x * cos(turn) - y * sin(turn)), "y": u * (x * sin(turn) + y * cos(turn))}
    return System("ikeda", rhs, {"x": 0.1, "y": 0.1, "u": 0.9}, is_discrete=True)
