"""Which solution an inverse-kinematics method reaches from each starting pose, and how soon."""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.analysis import Summary
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.solver import ProgressCallback
from chaoskit.mechanics.ik.arm import Floats
from chaoskit.mechanics.ik.search import Search
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile

_TRIAL_STARTS = 512
_MOST_SOLUTIONS = 16
_MOST_BENDS = 3
_SAME_POSE = 1e-3


class ConvergenceMap(MapAnalysis):
    """For each starting pose on a grid, the solution that a search reaches, and its cost."""

    def __init__(
        self, settings: dict[str, Any], starts: Starts, search: Search, target: Floats
    ) -> None:
        self.settings = settings
        self.starts = starts
        self.search = search
        self.target = target
        arm = search.arm
        names = starts.system.states
        self._finals = {f"final_{names[i]}": i for i in arm.active}
        self._bends = [i for i in arm.active[1:] if arm.turns[i]][:_MOST_BENDS]

    @property
    def results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        system = self.starts.system
        flags = dict(enumerate(["none", *self._solution_names]))
        finals = {}
        for name, i in self._finals.items():
            unit = system.presentation.units[system.states[i]]
            finals[name] = Variable(dims, name.replace("_", " ", 1), unit)
        return {
            "solution": Variable(dims, "solution that is reached", dtype="u1", flags=flags),
            "iterations": Variable(dims, "iterations", dtype="int32"),
            "newton_steps": Variable(dims, "iterations that were Newton's", dtype="int32"),
            "residual": Variable(dims, "distance left", "m"),
            **finals,
            "status": status_variable(dims, EVENT="reached", HORIZON="not_reached"),
        }

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        starts = np.column_stack([values[name] for name in self.starts.system.states])
        targets = np.tile(self.target, (len(starts), 1))
        found = self.search.follow(starts, targets, progress=progress)
        reached = found.residual <= self.search.tol
        return {
            "solution": np.where(reached, 1 + self._classify(found.q), 0),
            "iterations": found.iterations,
            "newton_steps": found.newton_steps,
            "residual": found.residual,
            **{name: found.q[:, i] for name, i in self._finals.items()},
            "status": np.where(reached, Status.EVENT, Status.HORIZON),
        }

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        most = self.search.max_iterations
        statistics.counts["iterations"] = np.bincount(
            arrays["iterations"].ravel(), minlength=most + 1
        )
        return statistics

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["solution"]
        cumulative = np.cumsum(statistics.counts["iterations"])
        return {
            "cells": self.starts.size,
            "reached": counts[1:].sum(),
            "not_reached": counts[0],
            "joints": self.starts.system.states,
            "solutions": self._catalogue,
            "solution_cells": dict(zip(self._solution_names, counts[1:], strict=True)),
            "median_iterations": np.searchsorted(cumulative, cumulative[-1] / 2),
            "iterations": cumulative.argmax(),
            "residual": statistics.extremes["residual"][1],
            "converged": not counts[0],
            "warnings": [],
        }

    @functools.cached_property
    def _catalogue(self) -> Floats | None:
        """The separate solutions that scattered starts find, or None if they are a continuum."""
        arm = self.search.arm
        system = self.starts.system
        start = np.array([self.starts.fixed.get(s, system.defaults[s]) for s in system.states])
        search = Search(arm, "dls", min(self.search.tol, 1e-12 * arm.size), 1000, 0.1 * arm.size)
        found = search.follow(
            arm.scattered(_TRIAL_STARTS, start), np.tile(self.target, (_TRIAL_STARTS, 1))
        )
        poses = arm.settle(found.q[found.residual <= self.search.tol], start)
        separate: list[Floats] = []
        while len(poses):
            if len(separate) == _MOST_SOLUTIONS:
                return None
            separate.append(poses[0])
            poses = poses[self._distance(poses, poses[0]) > _SAME_POSE]
        separate.sort(key=lambda pose: tuple(-pose[::-1].round(6)))
        return np.reshape(separate, (-1, len(start)))

    @property
    def _solution_names(self) -> list[str]:
        if self._catalogue is not None:
            return [f"solution_{i + 1}" for i in range(len(self._catalogue))] + ["other"]
        signs = itertools.product("+-", repeat=len(self._bends))
        return [f"bends{''.join(pattern)}" for pattern in signs]

    def _classify(self, q: Floats) -> NDArray[np.int64]:
        """For each pose, the index in `_solution_names` of the solution that it is."""
        if self._catalogue is None:
            negative = np.sin(q[:, self._bends]) < 0
            return np.asarray(negative @ (2 ** np.arange(len(self._bends)))[::-1])
        # At a singular solution, the poses within `tol` of the target spread as its square root.
        near = max(10 * _SAME_POSE, 10 * math.sqrt(self.search.tol / self.search.arm.size))
        distances = [*(self._distance(q, pose) for pose in self._catalogue), np.full(len(q), near)]
        return np.asarray(np.argmin(distances, axis=0))

    def _distance(self, q: Floats, pose: Floats) -> Floats:
        arm = self.search.arm
        gaps = np.where(arm.wraps, 2 * np.sin((q - pose) / 2), (q - pose) / arm.size)
        return np.asarray(np.abs(gaps[:, arm.active]).max(axis=1))
