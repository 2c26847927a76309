"""A set that the motion fills without repeating, as the boxes that its samples fell in."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats

WINDOW = 64
"""Samples in a row, by which a trajectory is judged."""

_FINENESS = 2.0 ** np.arange(1, 14.1, 0.5)  # boxes along each side
_THINNEST = 1e-4  # of a state's unit: a state that is constant on the set has no extent
_COVERED = 0.99  # of the samples that had no say in the boxes
_INSIDE = 0.9  # of a window's samples
_IN_THE_CORE = 0.25  # of a window's samples
_VARIED = 0.4  # of the boxes that a window usually visits
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Grid:
    centre: Floats
    side: Floats

    def keys(self, samples: Floats) -> NDArray[np.uint64]:
        """A hash of each sample's box. The states are along the first axis."""
        keys = np.zeros(samples.shape[1:], dtype=np.uint64)
        for row, centre, side in zip(samples, self.centre, self.side, strict=True):
            places = np.rint(np.nan_to_num(np.clip((row - centre) / side, -1e9, 1e9), nan=2e9))
            keys = keys * _MULTIPLIER + places.astype(np.int64).view(np.uint64)
        return keys


@dataclass(frozen=True)
class Cloud:
    """The boxes of a grid that a set fills, by their sorted keys."""

    grid: _Grid
    keys: NDArray[np.uint64]
    is_core: NDArray[np.bool_]
    """For each box, whether it is among the fullest, which hold half of the samples."""
    variety: float
    """How many boxes a window usually visits."""

    @classmethod
    def around(cls, samples: Floats, scale: Floats) -> "Cloud":
        """The cloud of these [state, member, sample], on the finest grid that they fill."""
        low, high = samples.min(axis=(1, 2)), samples.max(axis=(1, 2))
        extent = np.maximum(high - low, _THINNEST * scale)
        grid = _Grid((low + high) / 2, extent)
        for fineness in _FINENESS:
            finer = _Grid(grid.centre, extent / fineness)
            keys = finer.keys(samples)
            held_out = keys[::4]
            others = np.delete(keys, np.s_[::4], axis=0)
            if np.isin(held_out, others).mean() < _COVERED:
                break
            grid = finer
        keys = grid.keys(samples)
        boxes, places, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
        variety = float(np.median(_variety(keys[:, :WINDOW])))
        is_core = counts >= np.median(counts[places])
        return cls(grid, boxes, is_core, variety)

    def holds(self, windows: Floats) -> NDArray[np.bool_]:
        """Whether each of these [state, ..., sample] moves over the set, and not along its rim."""
        keys = self.grid.keys(windows)
        places, is_inside = self._find(keys)
        return np.asarray(
            (is_inside.mean(axis=-1) >= _INSIDE)
            & ((is_inside & self.is_core[places]).mean(axis=-1) >= _IN_THE_CORE)
            & (_variety(keys) >= math.floor(_VARIED * self.variety))
        )

    @property
    def for_a_page(self) -> dict[str, Any]:
        """All that `holds` rests on."""
        return {
            "centre": self.grid.centre.tolist(),
            "side": self.grid.side.tolist(),
            "multiplier": str(_MULTIPLIER),
            "core": list(map(str, self.keys[self.is_core])),
            "rim": list(map(str, self.keys[~self.is_core])),
            "window": WINDOW,
            "fewest": {
                "inside": _INSIDE * WINDOW,
                "core": _IN_THE_CORE * WINDOW,
                "boxes": math.floor(_VARIED * self.variety),
            },
        }

    def covers(self, samples: Floats) -> bool:
        """Whether nearly all of these [state, ...] lie in its boxes."""
        _, is_inside = self._find(self.grid.keys(samples))
        return bool(is_inside.mean() >= _INSIDE)

    def _find(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return places, self.keys[places] == keys


def _variety(keys: NDArray[np.uint64]) -> NDArray[np.int64]:
    """How many different boxes there are along the last axis."""
    return np.asarray(1 + np.count_nonzero(np.diff(np.sort(keys, axis=-1), axis=-1), axis=-1))
