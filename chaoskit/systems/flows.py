"""The classic flows, each with parameters at which it is chaotic, if only for a while."""

from dataclasses import replace

from chaoskit.model import TIME, Mechanics, Presentation, System
from chaoskit.numerals import Exact
from chaoskit.systems.lagrangian import from_lagrangian
from chaoskit.trace.expr import ONE, ZERO, cos, sin, sqrt, symbols, total


def driven() -> System:
    """A damped pendulum, driven by a periodic torque."""
    theta, omega, damping, drive, frequency = symbols("theta omega damping drive frequency")
    return System(
        "driven",
        {"theta": omega, "omega": drive * cos(frequency * TIME) - damping * omega - sin(theta)},
        {"theta": 0.2, "omega": 0.0, "damping": 0.5, "drive": 1.2, "frequency": Exact("2/3")},
        angles=("theta",),
        scales={"theta": 1.0, "omega": 1.0},
        presentation=Presentation(units={"theta": "rad", "omega": "rad/s"}),
    )


def duffing() -> System:
    """A damped mass in a double well, driven by a periodic force."""
    x, v, delta, alpha, beta, gamma, omega = symbols("x v delta alpha beta gamma omega")
    return System(
        "duffing",
        {"x": v, "v": gamma * cos(omega * TIME) - delta * v - alpha * x - beta * x**3},
        {"x": 1.0, "v": 0.0, "delta": 0.3, "alpha": -1.0, "beta": 1.0, "gamma": 0.5, "omega": 1.2},
    )


def lorenz() -> System:
    """Lorenz's model of convection (1963)."""
    x, y, z, sigma, rho, beta = symbols("x y z sigma rho beta")
    return System(
        "lorenz",
        {"x": sigma * (y - x), "y": x * (rho - z) - y, "z": x * y - beta * z},
        {"x": 1.0, "y": 1.0, "z": 1.0, "sigma": 10.0, "rho": 28.0, "beta": Exact("8/3")},
    )


def rossler() -> System:
    """Rössler's folded band (1976)."""
    x, y, z, a, b, c = symbols("x y z a b c")
    return System(
        "rossler",
        {"x": -y - z, "y": x + a * y, "z": b + z * (x - c)},
        {"x": 1.0, "y": 1.0, "z": 0.0, "a": 0.2, "b": 0.2, "c": 5.7},
    )


def henon_heiles() -> System:
    """Hénon and Heiles's star in a galaxy (1964), at about the energy 1/8."""
    x, y, x_dot, y_dot, coupling = symbols("x y x_dot y_dot lambda")
    potential = (x**2 + y**2) / 2 + coupling * (x**2 * y - y**3 / 3)
    defaults = {"x": 0.0, "y": -0.25, "x_dot": 0.42, "lambda": 1.0}
    lagrangian = (x_dot**2 + y_dot**2) / 2 - potential
    system = from_lagrangian("henon-heiles", lagrangian, {"x": "x_dot", "y": "y_dot"}, defaults)
    escape_energy = 1 / (6 * coupling**2)
    return replace(system, mechanics=replace(system.mechanics, energy_scale=escape_energy))


def magnetic() -> System:
    """A damped bob that swings over three magnets on the unit circle."""
    x, y, x_dot, y_dot, friction, spring, height = symbols("x y x_dot y_dot friction spring height")
    magnets = (ONE, ZERO), (-ONE / 2, sqrt(0.75)), (-ONE / 2, -sqrt(0.75))
    squares = [(a - x) ** 2 + (b - y) ** 2 + height**2 for a, b in magnets]
    pulls = [1 / (square * sqrt(square)) for square in squares]
    along_x = total((a - x) * pull for (a, _), pull in zip(magnets, pulls, strict=True))
    along_y = total((b - y) * pull for (_, b), pull in zip(magnets, pulls, strict=True))
    potential = spring * (x**2 + y**2) / 2 - total(1 / sqrt(square) for square in squares)
    momenta = {"x_dot": x_dot, "y_dot": y_dot}
    return System(
        "magnetic",
        {
            "x": x_dot,
            "y": y_dot,
            "x_dot": along_x - spring * x - friction * x_dot,
            "y_dot": along_y - spring * y - friction * y_dot,
        },
        {"x": -1.5, "y": 0.6, "x_dot": 0.0, "y_dot": 0.0}
        | {"friction": 0.2, "spring": 0.5, "height": 0.25},
        positive=("height",),
        scales=dict.fromkeys(("x", "y", "x_dot", "y_dot"), 1.0),
        mechanics=Mechanics(
            energy=(x_dot**2 + y_dot**2) / 2 + potential,
            power=-friction * (x_dot**2 + y_dot**2),
            velocities={"x": "x_dot", "y": "y_dot"},
            to_canonical=momenta,
            from_canonical=momenta,
        ),
        presentation=Presentation(map_axes={"x": (-2, 2), "y": (-2, 2)}),
    )
