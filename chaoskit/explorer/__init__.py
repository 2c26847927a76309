"""A window with a flip map on one side, and a live pendulum on the other."""

import math
import sys
import textwrap
import time
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import xarray as xr
from matplotlib.backend_bases import KeyEvent, MouseButton, MouseEvent, key_press_handler
from matplotlib.backends.registry import BackendFilter, backend_registry
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from chaoskit.drawing.labels import literal
from chaoskit.errors import InputError
from chaoskit.explorer.chart import Chart
from chaoskit.explorer.live import LivePendulum
from chaoskit.explorer.screen import Screen
from chaoskit.films.core.stage import DIM, STYLE
from chaoskit.replay.subject import usual_place
from chaoskit.replay.viewport import MapSource, Window
from chaoskit.store.contents import check_is_result, holds, source_of

LOOK: dict[Any, Any] = STYLE | {"font.size": 10}

_HELP = (
    "Map: click to release, drag to pan, scroll to zoom, h for home, c for its command.     "
    "Pendulum: drag a bob or use the arrows; space releases and holds."
)
_ARROWS = {"left": (-1, 0), "right": (1, 0), "down": (0, -1), "up": (0, 1)}
_NUDGES = 180  # across the view
_WHEEL = 1.5  # the zoom for one notch
_CLICK = 4  # pixels that are no drag
_MILLISECONDS = 8
_LONGEST_FRAME = 0.25


class Explorer:
    def __init__(self, figure: Figure, ds: xr.Dataset, device: str | None = None) -> None:
        self.figure, self._canvas = figure, figure.canvas
        self._store = source_of(ds)
        self._screen = screen = Screen(figure, Bbox.from_extents(0.56, 0.08, 1, 1))
        self.chart = Chart(figure.add_axes((0.095, 0.16, 0.39, 0.75)), screen.marks, ds, device)
        source = self.chart.source
        source.analysis(source.home, (2, 2))  # so that a GPU that is missing is named at once
        flips = replace(source, device=None).analysis(source.home, (2, 2))
        side = figure.add_axes((0.58, 0.21, 0.4, 0.7))
        self.pendulum = LivePendulum(side, screen, ds, flips, usual_place(ds))
        self.footer = figure.text(0.5, 0.015, _HELP, ha="center", color=DIM, size=9, wrap=True)

        self._grip: tuple[int, str] | None = None
        self._pressed: tuple[float, float, Window] | None = None
        self._has_panned, self._then = False, time.monotonic()
        if manager := self._canvas.manager:  # its own keys would take the arrows and c
            self._canvas.mpl_disconnect(manager.key_press_handler_id or 0)
        for name, handler in {
            "button_press_event": self._press,
            "motion_notify_event": self._move,
            "button_release_event": self._let_go,
            "scroll_event": self._scroll,
            "key_press_event": self._key,
            "close_event": self._close,
        }.items():
            # matplotlib holds a method only weakly, and nothing else may hold the explorer.
            self._canvas.mpl_connect(name, lambda event, act=handler: act(event))  # type: ignore[call-overload]
        self.timer = self._canvas.new_timer(_MILLISECONDS)
        self.timer.add_callback(self.tick)
        self.timer.start()

    def tick(self, seconds: float | None = None) -> None:
        """One frame, so long after the last."""
        now = time.monotonic()
        seconds, self._then = now - self._then if seconds is None else seconds, now
        self.pendulum.advance(min(seconds, _LONGEST_FRAME))
        self.pendulum.rate.set_text(f"{self._screen.frame_rate:.0f} frames/s")
        self.chart.mark(self.pendulum.place)
        with mpl.rc_context(LOOK):
            if self.chart.update():
                self._screen.spoil()
        self._screen.refresh(start=(self.pendulum.place, self.pendulum.is_running))

    def _press(self, event: MouseEvent) -> None:
        if event.button != MouseButton.LEFT or self._canvas.widgetlock.locked():
            return
        if event.inaxes is self.chart.ax:
            self._pressed, self._has_panned = (event.x, event.y, self.chart.window), False
        elif grip := self.pendulum.grip(event.x, event.y):
            self._grip = grip
            self._move(event)

    def _move(self, event: MouseEvent) -> None:
        if self._grip:
            x, y = self.pendulum.ax.transData.inverted().transform((event.x, event.y))
            self.pendulum.drag(*self._grip, x, y)
        elif self._pressed:
            x, y, window = self._pressed
            self._has_panned |= math.hypot(event.x - x, event.y - y) > _CLICK
            if self._has_panned:
                rows, columns = self.chart.shape
                self.chart.look_at(window.shifted((x - event.x) / columns, (y - event.y) / rows))

    def _let_go(self, event: MouseEvent) -> None:
        if self._pressed and not self._has_panned:
            x, y = self.chart.under(event.x, event.y)
            self.pendulum.hold(self.chart.cell_at(x, y))
            self.pendulum.is_running = True
        self._grip = self._pressed = None

    def _scroll(self, event: MouseEvent) -> None:
        if event.inaxes is self.chart.ax:
            self.chart.zoom(
                *self.chart.under(event.x, event.y), _WHEEL ** max(-3, min(event.step, 3))
            )

    def _key(self, event: KeyEvent) -> None:
        pendulum, chart = self.pendulum, self.chart
        if event.key == " ":
            was_running = pendulum.is_running
            pendulum.hold(pendulum.place)
            pendulum.is_running = not was_running
        elif event.key in _ARROWS:
            spans = chart.window.x, chart.window.y
            moves = zip(chart.source.names, _ARROWS[event.key], spans, strict=True)
            pendulum.hold(
                {n: pendulum.place[n] + way * (b - a) / _NUDGES for n, way, (a, b) in moves}
            )
        elif event.key in ("h", "home"):
            chart.look_at(chart.source.home)
        elif event.key == "c":
            command = chart.source.command(chart.window, chart.shape, self._store)
            print(command, flush=True)
            # A notebook shows nothing that is printed here.
            shown = literal(textwrap.fill(command, 150, break_on_hyphens=False))
            self.footer.set_text(shown)
            self._screen.spoil()
        elif event.key not in ("k", "l", "L"):  # those would make an axis logarithmic
            key_press_handler(event, self._canvas)

    def _close(self, _: Any) -> None:
        self.timer.stop()
        self.chart.refiner.stop()


def check_for_a_window() -> None:
    if not _has_windows():
        raise InputError(
            "There is no display to open a window on, or no toolkit for one. Add `-o page.html` "
            "for a web page, which needs neither. Or run this on a desktop or over `ssh -X`, with "
            "Tk or `pip install PySide6`."
        )


def is_in_a_notebook(ds: xr.Dataset | None) -> bool:
    """And there cannot have a window, as it has after `%matplotlib widget`."""
    is_of_flips = not isinstance(ds, xr.Dataset) or holds(ds, "flip_time")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and not (is_of_flips and _has_windows())


def _has_windows() -> bool:
    backend = mpl.get_backend().lower()
    still = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
    return backend not in still and "inline" not in backend


def check_explorable(ds: xr.Dataset) -> None:
    check_is_result(ds)
    if not holds(ds, "flip_time"):
        raise InputError(
            "The window needs a map of flip times, as from `chaoskit fliptime`. For another map, "
            "add `-o page.html`."
        )
    MapSource.of(ds, "explore")


def explore(ds: xr.Dataset, device: str | None = None) -> Figure:
    from matplotlib import pyplot

    check_explorable(ds)
    check_for_a_window()
    with mpl.rc_context(LOOK):
        figure = pyplot.figure(figsize=(12, 6.4))
        Explorer(figure, ds, device)
    if figure.canvas.manager:
        figure.canvas.manager.set_window_title("chaoskit explore")
    pyplot.show()
    return figure
