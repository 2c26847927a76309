"""Keeps the labels of ticks apart, at whatever size an axis is drawn in the end."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Locator

_GAP = 0.3  # between two labels, as a share of the font's size


def keep_apart(axis: Axis) -> None:
    """Make `axis` leave out ticks whenever their labels would touch."""
    locator = axis.get_major_locator()
    if not isinstance(locator, _Spaced):  # as that of a shared axis may be
        axis.set_major_locator(_Spaced(axis, locator))


class _Spaced(Locator):
    """The ticks of another locator, or every second or third of them."""

    def __init__(self, axis: Axis, crowded: Locator) -> None:
        self._owner = axis
        self._crowded = crowded
        # A first tick takes the style that is in force, and later ones copy it.
        self._label = axis.get_major_ticks(1)[0].label1

    def __call__(self) -> Sequence[float]:
        ticks = self._crowded()
        low, high = sorted(self._owner.get_view_interval())
        labels = self._owner.get_major_formatter().format_ticks(list(ticks))
        shown = {x: label for x, label in zip(ticks, labels, strict=True) if low <= x <= high}
        values = [x for x, label in shown.items() if label]
        if len(values) < 2 or self._label.get_rotation():
            return ticks
        starts, ends = self._spans(values, [shown[x] for x in values])
        every = 1
        while every < len(values) and _overlap(starts, ends, every):
            every += 1
        if every == 1:
            return ticks
        first = values.index(0) % every if 0 in values else 0
        return values[first::every] if first + every < len(values) else values[::every]

    def _spans(self, values: list[float], labels: list[str]) -> tuple[Any, Any]:
        """Where each label starts and ends along the axis, in points."""
        axis, ax = self._owner, self._owner.axes
        font = self._label.get_fontproperties()
        size = font.get_size_in_points()
        if axis is ax.xaxis:
            length = ax.bbox.width
            extents = np.array([_width(label, font) for label in labels])
        else:
            length = ax.bbox.height
            extents = np.full(len(labels), size)
        scale = axis.get_transform()
        view = np.ptp(scale.transform(axis.get_view_interval()))
        middles = scale.transform(np.array(values)) / view * length * 72 / ax.figure.dpi
        halves = (extents + _GAP * size) / 2
        return middles - halves, middles + halves

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        return self._crowded.tick_values(vmin, vmax)

    def set_params(self, **params: Any) -> None:
        self._crowded.set_params(**params)

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._crowded.nonsingular(v0, v1)

    def view_limits(self, vmin: float, vmax: float) -> tuple[float, float]:
        return self._crowded.view_limits(vmin, vmax)


def _overlap(starts: Any, ends: Any, every: int) -> bool:
    """Whether any two spans that are `every` apart overlap."""
    first_end = np.minimum(ends[:-every], ends[every:])
    last_start = np.maximum(starts[:-every], starts[every:])
    return bool((last_start < first_end).any())


@functools.lru_cache(maxsize=1024)
def _width(label: str, font: FontProperties) -> float:
    """A label's width in points."""
    is_tex = label.count("$") > 1
    return text_to_path.get_text_width_height_descent(label, font, is_tex)[0]
