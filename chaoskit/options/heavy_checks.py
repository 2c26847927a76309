"""Checks that need a heavy module. Each imports it only when there is a value to check."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

    from chaoskit.kernels.precision import Precision
    from chaoskit.model import System


def system(given: Any, _: str) -> System:
    from chaoskit.starts.sources import find_system

    return find_system(given)


def method(given: Any, _: str) -> str:
    from chaoskit.engine.methods import method_named

    return method_named(given)


def precision(given: Any, _: str) -> Precision:
    from chaoskit.kernels.precision import precision_named

    return precision_named(given)


def full_precision(given: Any, _: str) -> Precision:
    from chaoskit.kernels.precision import full_precision_named

    return full_precision_named(given)


def colour_map(given: Any, _: str) -> Colormap:
    from chaoskit.drawing.colour.palettes import colour_map_named

    return colour_map_named(given)


def colours(given: Any, _: str) -> dict[str, str]:
    from chaoskit.drawing.colour.palettes import named_colours

    return named_colours(given)


def title(given: Any, _: str) -> str:
    from chaoskit.drawing.style import checked_title

    return checked_title(given)
