"""Colour maps and single colours, as users name them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import (
    Colormap,
    LinearSegmentedColormap,
    hsv_to_rgb,
    is_color_like,
    to_hex,
    to_rgb,
)

from chaoskit.drawing.colour.spaces import Colours, from_oklch
from chaoskit.errors import InputError, unknown
from chaoskit.golden import GOLDEN
from chaoskit.numerals import listed

CLASSES = ("#f2a541", "#4da3e8", "#e4576e", "#8fd16a", "#b58be0", "#f3e37c", "#63d2c6", "#c9a88a")

# Each palette rises evenly in lightness, so that it reads in grey too.
_LIGHTNESS = 0.24, 0.96
# The chroma, and the hue in degrees, at five even steps along each palette.
PALETTES = {
    "ember": ((0.05, 0.14, 0.19, 0.15, 0.05), (-30, 10, 35, 65, 100)),
    "lagoon": ((0.07, 0.09, 0.10, 0.12, 0.06), (275, 245, 205, 170, 115)),
    "aurora": ((0.09, 0.17, 0.11, 0.17, 0.11), (330, 290, 225, 160, 115)),
    "dusk": ((0.07, 0.11, 0.14, 0.12, 0.04), (265, 300, 350, 405, 450)),
    "brass": ((0.02, 0.07, 0.11, 0.13, 0.04), (40, 55, 72, 88, 100)),
}


def colour_map_named(cmap: Any) -> Colormap:
    """The colour map that --cmap gives: by name, or as colours to run between."""
    if isinstance(cmap, Colormap):
        return cmap
    if not isinstance(cmap, str) or "," in cmap:
        stops = cmap.split(",") if isinstance(cmap, str) else listed(cmap)
        if len(stops) < 2:
            raise InputError(f"Unknown colour map {cmap!r}: give a name, or two or more colours.")
        return LinearSegmentedColormap.from_list("own", [_colour(x, "--cmap") for x in stops])
    name = cmap.removesuffix("_r")
    if name in PALETTES:
        return _palette(name) if name == cmap else _palette(name).reversed()
    if cmap not in mpl.colormaps and is_color_like(cmap):
        raise InputError(f"--cmap needs two or more colours, as in black,{cmap}.")
    if cmap not in mpl.colormaps:
        raise unknown("colour map", cmap, [*PALETTES, *mpl.colormaps])
    return mpl.colormaps[cmap]


def _palette(name: str) -> Colormap:
    places = np.linspace(0, 1, 256)
    chroma, hue = (_through(knots, places) for knots in PALETTES[name])
    colours = from_oklch(np.interp(places, (0, 1), _LIGHTNESS), chroma, np.radians(hue))
    return LinearSegmentedColormap.from_list(name, colours)


def _through(knots: Sequence[float], places: Colours) -> Colours:
    """The polynomial through evenly spaced knots, at `places`. Corners would show as bands."""
    coefficients = np.polyfit(np.linspace(0, 1, len(knots)), knots, len(knots) - 1)
    return np.asarray(np.polyval(coefficients, places))


def named_colours(given: Mapping[str, Any] | Iterable[str] | str) -> dict[str, str]:
    """The colours of --colour as hex codes by name, from `NAME=COLOUR` or a mapping."""
    pairs = given.items() if isinstance(given, Mapping) else map(_split, listed(given))
    return {as_name(str(name)): _colour(colour, "--colour") for name, colour in pairs}


def as_name(words: str) -> str:
    """A class's name in the form that --colour compares: lower case, with underscores."""
    return re.sub(r"[\s_-]+", "_", words.strip().lower())


def _split(text: Any) -> tuple[str, str]:
    name, sign, colour = str(text).rpartition("=")
    if not sign:
        raise InputError(f"--colour takes NAME=COLOUR, such as background=black, not '{text}'.")
    return name, colour


def _colour(given: Any, flag: str) -> str:
    try:
        is_text = isinstance(given, str)
        if is_text and given.strip().lower() == "none":
            raise ValueError
        return to_hex(to_rgb(given.strip() if is_text else given))
    except (ValueError, TypeError):
        raise InputError(
            f"{flag} has '{given}', which is no colour. Give a name such as navy, or in quotes a "
            "code such as '#0a9' or '#00aa99'."
        ) from None


def class_colours(count: int) -> list[str]:
    """`count` distinct colours for classes.

    After the few in `CLASSES`, hues go round by the golden angle, in three shades.
    """
    more = np.arange(max(0, count - len(CLASSES)))
    hue = (more * (1 - GOLDEN) + 0.55) % 1
    saturation = 0.85 - 0.2 * (more % 3)
    value = 0.55 + 0.15 * (more % 3)
    generated = hsv_to_rgb(np.column_stack([hue, saturation, value]))
    return [*CLASSES, *map(to_hex, generated)][:count]
