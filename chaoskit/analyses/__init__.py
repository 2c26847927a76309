"""One file for each analysis. It plans a run, solves cells in memory, and summarises them."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaoskit.analyses.core.base import Analysis

_FILES = {
    "fliptime": "fliptime",
    "energy": "energy",
    "diverge": "divergence.diverge",
    "lyapunov": "indicators.lyapunov",
    "simulate": "simulation.simulate",
    "poincare": "sections.poincare",
    "bifurcation": "sections.bifurcation",
    "ik": "ik.solve",
    "gait": "walkers.gait",
    "basin": "walkers.basin",
}


def planner(kind: str) -> Callable[..., "Analysis"]:
    """The function that reads a command's options. A run's settings are valid keywords for it."""
    plan: Callable[..., Analysis] = importlib.import_module(f"{__name__}.{_FILES[kind]}").plan
    return plan
