"""Redraws only what has changed, where the toolkit allows it: text and maps are slow to draw."""

import time
from collections import deque
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, TransformedBbox

from chaoskit.films.core.stage import Drawn


class Screen:
    """Three layers: the figure, what marks the start, and what moves, which stays in `lively`."""

    def __init__(self, figure: Figure, lively: Bbox) -> None:
        self._figure, self._lively = figure, TransformedBbox(lively, figure.transFigure)
        self._canvas: Any = figure.canvas
        self._marks, self._moving = list[Artist](), list[Artist]()
        self._backdrop = self._marked = self._start = None
        self._shown = deque([time.monotonic()], maxlen=20)
        self._canvas.mpl_connect("draw_event", self._drawn)

    def marks(self, artist: Drawn) -> Drawn:
        return self._add(artist, self._marks)

    def moves(self, artist: Drawn) -> Drawn:
        return self._add(artist, self._moving)

    @property
    def frame_rate(self) -> float:
        return (len(self._shown) - 1) / (self._shown[-1] - self._shown[0] + 1e-9)

    def spoil(self) -> None:
        self._backdrop = None

    def refresh(self, start: Any) -> None:
        """The marks are drawn again if `start` is new."""
        is_new, self._start = start != self._start, start
        if not self._canvas.supports_blit:
            self._canvas.draw_idle()
        elif self._backdrop is None:
            self._canvas.draw()
            self._canvas.blit()
        else:
            self._canvas.restore_region(self._backdrop if is_new else self._marked)
            self._draw_layers(with_marks=is_new)
            self._canvas.blit(self._figure.bbox if is_new else self._lively)

    def _add(self, artist: Drawn, layer: list[Artist]) -> Drawn:
        artist.set_animated(self._canvas.supports_blit)
        layer.append(artist)
        return artist

    def _drawn(self, _: Any) -> None:
        if self._canvas.supports_blit and not self._canvas.is_saving():
            self._backdrop = self._canvas.copy_from_bbox(self._figure.bbox)
            self._draw_layers(with_marks=True)
        else:
            self._shown.append(time.monotonic())

    def _draw_layers(self, with_marks: bool) -> None:
        if with_marks:
            for artist in self._marks:
                self._figure.draw_artist(artist)
            self._marked = self._canvas.copy_from_bbox(self._figure.bbox)
        for artist in sorted(self._moving, key=Artist.get_zorder):
            self._figure.draw_artist(artist)
        self._shown.append(time.monotonic())
