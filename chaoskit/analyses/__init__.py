"""One file for each analysis. It plans a run, solves cells in memory, and summarises them."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaoskit.analyses.base import Analysis


def planner(kind: str) -> Callable[..., "Analysis"]:
    """The function that reads a command's options. A run's settings are valid keywords for it."""
    plan: Callable[..., Analysis] = importlib.import_module(f"{__name__}.{kind}").plan
    return plan
