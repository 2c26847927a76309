"""The public functions and classes."""

from chaoskit.api.analyses import (
    attractors,
    basin,
    bifurcation,
    compute,
    diverge,
    energy,
    equilibria,
    fit,
    fliptime,
    gait,
    ik,
    lyapunov,
    orbit,
    poincare,
    simulate,
    sweep,
)
from chaoskit.api.results import animate, explore, fractal, open, plot
from chaoskit.mechanics.robot import Robot
from chaoskit.systems.python import System

__all__ = [
    "Robot",
    "System",
    "animate",
    "attractors",
    "basin",
    "bifurcation",
    "compute",
    "diverge",
    "energy",
    "equilibria",
    "explore",
    "fit",
    "fliptime",
    "fractal",
    "gait",
    "ik",
    "lyapunov",
    "open",
    "orbit",
    "plot",
    "poincare",
    "simulate",
    "sweep",
]
