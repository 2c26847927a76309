"""Any window on a map, computed afresh and in memory."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import xarray as xr

from chaoskit.cells.analysis import Summary
from chaoskit.cells.flow_map import FlowMap
from chaoskit.cells.learning_map import LearningMap
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.planning import plan
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.devices import CPU
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError
from chaoskit.kernels.precision import Precision, precision_named
from chaoskit.runs.threads import Threads
from chaoskit.store.schema import Arrays

Span = tuple[float, float]

_CELLS_AT_ONCE, _CELLS_FOR_A_GPU = 4096, 2**17


@dataclass(frozen=True)
class Window:
    """A rectangle on a map."""

    x: Span
    y: Span


@dataclass(frozen=True)
class MapSource:
    """The map of a result, at any place and scale."""

    kind: str
    settings: Mapping[str, Any]
    names: tuple[str, str]
    """Of x and y."""
    home: Window
    device: str | None = None

    @classmethod
    def of(cls, ds: xr.Dataset, device: str | None = None) -> "MapSource":
        """The source of the map `ds`. Raises unless its axes are two linear ranges."""
        axes = [ds[dim] for dim in reversed(ds["status"].dims)]
        if len(axes) != 2 or any(a.attrs.get("spacing") != "linear" or a.size < 2 for a in axes):
            raise InputError(
                "The scene zoom needs a map of two linear ranges, as from `chaoskit fliptime`."
            )
        halves = [float(axis[-1] - axis[0]) / (axis.size - 1) / 2 for axis in axes]
        spans = ((float(a[0]) - h, float(a[-1]) + h) for a, h in zip(axes, halves, strict=True))
        settings = {key: value for key, value in ds.attrs["settings"].items() if key != "verify"}
        return cls(
            ds.attrs["kind"],
            settings,
            (str(axes[0].name), str(axes[1].name)),
            Window(*spans),
            device,
        )

    @property
    def precision(self) -> Precision:
        return precision_named(self.settings.get("precision"))

    def resolves(self, window: Window, shape: tuple[int, int]) -> bool:
        """Whether the map's floats can tell so many rows and columns apart."""
        return all(
            (high - low) / cells >= 2 * self._last_digit(max(abs(low), abs(high)))
            for (low, high), cells in zip((window.y, window.x), shape, strict=True)
        )

    def _last_digit(self, value: float) -> float:
        size = max(abs(value), self.precision.smallest_cell)
        return float(np.spacing(np.array(size, dtype=self.precision.dtype)))

    def analysis(self, window: Window, shape: tuple[int, int]) -> MapAnalysis:
        """The map planned over `window`, with `shape` rows and columns."""
        x, y = (self.names[0], *window.x), (self.names[1], *window.y)
        of_window = {"x": x, "y": y, "grid": shape[::-1], "device": self.device}
        planned = plan(self.kind, **{**self.settings, **of_window})
        assert isinstance(planned, MapAnalysis)
        if isinstance(planned, LearningMap):
            planned.whole = lambda: self._whole
        return planned

    @functools.cached_property
    def _whole(self) -> MapAnalysis:
        return cast(MapAnalysis, plan(self.kind, **self.settings, device=self.device))


class View:
    """A map that is computed in memory, whose arrays are `ds`."""

    def __init__(self, analysis: MapAnalysis, threads: Threads) -> None:
        starts = analysis.starts
        self._analysis = analysis
        self.settings = analysis.run.settings
        self._arrays = {name: v.blank(starts.size) for name, v in analysis.tile_variables.items()}

        is_on_a_gpu = isinstance(analysis, FlowMap) and analysis.integration.device is not CPU
        batch = _CELLS_FOR_A_GPU if is_on_a_gpu else _CELLS_AT_ONCE

        def work(first: int, progress: ProgressCallback) -> None:
            cells = np.arange(first, min(first + batch, starts.size))
            for name, values in analysis.solve_cells(cells, progress).items():
                self._arrays[name][cells] = values

        threads.map(work, dict.fromkeys(range(0, starts.size, batch), 1), "batches")
        cells = {name: (starts.dims, a.reshape(starts.shape)) for name, a in self._arrays.items()}
        self.ds = xr.Dataset(cells, {axis.name: axis.centres for axis in starts.axes})

    def summary(self) -> Summary:
        """The map's summary, which says how far it can be trusted."""
        return self._analysis.summarise(self._statistics)

    def totals(self) -> Arrays:
        """The arrays that describe the map as a whole."""
        return self._analysis.totals(self._statistics)

    @functools.cached_property
    def _statistics(self) -> TileStatistics:
        analysis = self._analysis
        tiling = self._analysis.tiling
        statistics = TileStatistics()
        for tile in tiling.tiles():
            cells = tiling.cells(tile)
            arrays = {name: values[cells] for name, values in self._arrays.items()}
            statistics += analysis.statistics(tile, arrays)
        return statistics
