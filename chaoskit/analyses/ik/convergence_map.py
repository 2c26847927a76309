"""Which solution an inverse-kinematics method reaches from each starting pose, and how soon."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.ik.options import RELATIVE_TOL
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Answers
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.verified_map import Agreement, VerifiedMap
from chaoskit.engine.solver import ProgressCallback
from chaoskit.mechanics.ik.arm import Floats
from chaoskit.mechanics.ik.search import Found, Search
from chaoskit.numerals import spell
from chaoskit.options.given import GivenVerify
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile

_TRIAL_STARTS = 512
_MOST_SOLUTIONS = 16
_MOST_BENDS = 3
_SAME_POSE = 1e-3
_SAME_COST = 0.1  # of the iterations
_NUDGE = 1e-15  # of a joint's range: a few roundings
_TIGHTER = 10, 1000  # than the default tolerance, for each run of the check


class ConvergenceMap(VerifiedMap[Search]):
    """For each starting pose on a grid, the solution that a search reaches, and its cost.

    A search has no trajectory to follow more closely. What can spoil its answer is rounding, which
    may decide where it goes, and a tolerance that stops it short. A tighter run tests both.
    """

    def __init__(
        self,
        settings: dict[str, Any],
        starts: Starts,
        search: Search,
        target: Floats,
        given: GivenVerify,
    ) -> None:
        tol = min(search.tol, RELATIVE_TOL * search.arm.size)
        tighter = [replace(search, tol=float(f"{tol / factor:.0e}")) for factor in _TIGHTER]
        super().__init__([search, *tighter], given)
        self.settings = settings
        self.starts = starts
        self.search = search
        self.target = target
        arm = search.arm
        names = starts.system.states
        self._finals = {f"final_{names[i]}": i for i in arm.active}
        self._bends = [i for i in arm.active[1:] if arm.turns[i]][:_MOST_BENDS]

    @property
    def cell_results(self) -> Mapping[str, Variable]:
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

    def answers(
        self, values: Values, run: Search, progress: ProgressCallback | None = None
    ) -> Answers:
        starts = np.column_stack([values[name] for name in self.starts.system.states])
        if run is self.search:
            return self._answers_of(self._follow(run, starts, progress))
        # A start on a basin's very edge goes one way or the other, so both sides must agree.
        low, high = run.arm.spans
        uneven = np.random.default_rng(0).uniform(0.5, 1, len(low))
        nudge = _NUDGE * uneven * (high - low)
        nudged = np.concatenate([starts, starts + nudge, starts - nudge])
        answers = self._answers_of(self._carried_on(run, nudged, progress))
        copy = np.arange(len(nudged)) // max(len(starts), 1)
        own, above, below = (answers[copy == number] for number in range(3))
        return replace(own, is_answered=own.agree(above) & own.agree(below))

    def name_of(self, run: Search) -> str:
        return f"float64_tol_{spell(run.tol)}"

    def disagreement(self, agreement: Agreement, statistics: TileStatistics) -> list[str]:
        finding = (
            f"In {agreement.wrong:,} of the {agreement.checked:,} cells the last digits of the "
            "start decide where the search goes"
        )
        is_loose = self.search.tol > 10 * RELATIVE_TOL * self.search.arm.size
        if is_loose and not self.refine:
            return [f"{finding}, or --tol stops it short. --refine mends only the second."]
        return [f"{finding}. No tolerance can mend that."]

    def _follow(self, run: Search, starts: Floats, progress: ProgressCallback | None) -> Found:
        return run.follow(starts, np.tile(self.target, (len(starts), 1)), progress=progress)

    def _carried_on(self, run: Search, starts: Floats, progress: ProgressCallback | None) -> Found:
        """The map's own search, whose poses `run` brings nearer if they have reached the target.

        The iterations stay those that the map's own tolerance takes.
        """
        found = self._follow(self.search, starts, progress)
        reached = found.residual <= self.search.tol
        nearer = self._follow(replace(run, rest=None), found.q[reached], None)
        found.q[reached] = nearer.q
        found.residual[reached] = nearer.residual
        return found

    def _answers_of(self, found: Found) -> Answers:
        reached = found.residual <= self.search.tol
        arrays = {
            "solution": np.where(reached, 1 + self._classify(found.q), 0),
            "iterations": found.iterations,
            "newton_steps": found.newton_steps,
            "residual": found.residual,
            **{name: found.q[:, i] for name, i in self._finals.items()},
            "status": np.where(reached, Status.EVENT, Status.HORIZON),
        }
        # Out of reach, a search ends when its gain is lost in rounding, which is no fixed time.
        cost = np.where(reached, found.iterations, 0.0)
        values = {"solution": arrays["solution"].astype(float), "iterations": cost}
        margins = {"solution": np.zeros(len(cost)), "iterations": np.maximum(_SAME_COST * cost, 1)}
        for name, place in self._places(found.q).items():
            values[name] = place
            margins[name] = np.full(len(cost), _SAME_POSE)
        return Answers(arrays, values, margins, dict.fromkeys(values, 0), np.ones_like(reached))

    def _places(self, q: Floats) -> dict[str, Floats]:
        """Numbers of order 1 that fix each pose, and that a whole turn does not change."""
        arm = self.search.arm
        places = {}
        for name, i in self._finals.items():
            if arm.wraps[i]:
                places[f"sine of {name}"] = np.sin(q[:, i])
                places[f"cosine of {name}"] = np.cos(q[:, i])
            else:
                places[name] = q[:, i] if arm.turns[i] else q[:, i] / arm.size
        return places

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
            **self.trust(statistics),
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
