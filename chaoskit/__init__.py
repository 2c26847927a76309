"""Batch chaos analysis. What is listed in `__all__` is the public interface; the rest is not."""

import importlib
from typing import TYPE_CHECKING, Any

from chaoskit.errors import ChaoskitWarning, InputError, RunError
from chaoskit.version import __version__

if TYPE_CHECKING:
    from chaoskit.api import (
        Robot,
        System,
        animate,
        attractors,
        basin,
        bifurcation,
        diverge,
        energy,
        equilibria,
        explore,
        fit,
        fliptime,
        fractal,
        gait,
        ik,
        lyapunov,
        open,
        orbit,
        plot,
        poincare,
        simulate,
        sweep,
    )

__all__ = [
    "ChaoskitWarning",
    "InputError",
    "Robot",
    "RunError",
    "System",
    "__version__",
    "animate",
    "attractors",
    "basin",
    "bifurcation",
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


if not TYPE_CHECKING:  # or a type checker would take any name at all to exist

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `chaoskit --help` does not wait for numba.
        if name in __all__:
            return getattr(importlib.import_module("chaoskit.api"), name)
        raise AttributeError(f"module 'chaoskit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
