"""Computes the view in the background, coarse first, and gives up as soon as another is wanted."""

import queue
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass

import xarray as xr

from chaoskit.errors import InputError, RunError
from chaoskit.numerals import percent
from chaoskit.replay.viewport import MapSource, View, Window
from chaoskit.runs.threads import CPU_COUNT, Threads

_COARSENINGS = (12, 4, 1)


@dataclass(frozen=True)
class Picture:
    window: Window
    ds: xr.Dataset | None
    note: str
    is_final: bool


class Refiner:
    def __init__(self, source: MapSource) -> None:
        self._source, self._done = source, queue.SimpleQueue[tuple[threading.Event, Picture]]()
        self._threads = Threads(max(1, CPU_COUNT - 1), show_progress=False)  # one is the window's
        self._dropped = threading.Event()

    def request(self, window: Window, shape: tuple[int, int]) -> None:
        self.stop()
        self._dropped = threading.Event()
        threading.Thread(target=self._refine, args=(window, shape, self._dropped)).start()

    def stop(self) -> None:
        self._dropped.set()

    def news(self) -> list[Picture]:
        ready = [self._done.get() for _ in range(self._done.qsize())]
        return [picture for dropped, picture in ready if not dropped.is_set()]

    def _refine(self, window: Window, shape: tuple[int, int], dropped: threading.Event) -> None:
        def check() -> None:
            if dropped.is_set() or not threading.main_thread().is_alive():
                raise CancelledError

        try:
            for factor in _COARSENINGS:
                rows, columns = (max(2, side // factor) for side in shape)
                view = View(self._source.analysis(window, (rows, columns)), self._threads, check)
                self._done.put((dropped, Picture(window, view.ds, "refining…", False)))
            note = f"{percent(view.summary()['converged_fraction'])} agree with a tighter run"
            self._done.put(
                (dropped, Picture(window, None, f"{columns}×{rows} cells; {note}", True))
            )
        except CancelledError:
            pass
        except (InputError, RunError) as error:
            self._done.put((dropped, Picture(window, None, str(error), True)))
