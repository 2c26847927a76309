"""Converts between sRGB, linear light and Oklab. A colour's last axis is RGB, from 0 to 1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colours = NDArray[np.floating[Any]]

# Oklab, by Björn Ottosson (2020): from L, a and b to the cones' cube roots, and on to linear sRGB.
_TO_CONES = np.array(
    [
        [1, 0.3963377774, 0.2158037573],
        [1, -0.1055613458, -0.0638541728],
        [1, -0.0894841775, -1.291485548],
    ]
)
_TO_LIGHT = np.array(
    [
        [4.0767416621, -3.3077115913, 0.2309699292],
        [-1.2684380046, 2.6097574011, -0.3413193965],
        [-0.0041960863, -0.7034186147, 1.707614701],
    ]
)


def to_light(srgb: Colours) -> Colours:
    """Convert sRGB to linear light, in which colours can be averaged."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def from_light(light: Colours) -> Colours:
    """Convert linear light to sRGB."""
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def from_oklch(lightness: ArrayLike, chroma: ArrayLike, hue: ArrayLike) -> Colours:
    """The sRGB colours of an Oklab lightness, chroma and hue. The hue is in radians."""
    lab = np.broadcast_arrays(lightness, chroma * np.cos(hue), chroma * np.sin(hue))
    cones = (np.stack(lab, axis=-1) @ _TO_CONES.T) ** 3
    return from_light(cones @ _TO_LIGHT.T)


def on_a_torus(a: ArrayLike, b: ArrayLike) -> Colours:
    """A colour for each pair of angles, with no seam: `a` goes round in lightness and chroma."""
    return from_oklch(0.64 + 0.24 * np.cos(a), 0.115 + 0.045 * np.sin(a), np.add(b, 1.4))


def is_dark(srgb: ArrayLike) -> bool:
    """Whether a colour is darker than middle grey, so that text on it should be light."""
    luminance = to_light(np.asarray(srgb)) @ [0.2126, 0.7152, 0.0722]
    return bool(luminance < 0.18)
