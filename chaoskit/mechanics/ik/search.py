"""Repeats a method's step until the links are at their targets, or can get no nearer.

Every method stalls at a singular pose, and some never settle if the target is out of reach. So once
a method stops halving the residual, Newton's method on ½|e|² takes over from the best pose so far,
until the residual has halved again. It knows the curvature, so it rolls off a saddle.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.mechanics.ik.arm import Arm, Floats
from chaoskit.mechanics.ik.steps import STEPS, in_null_space, length, times

ProgressCallback = Callable[[float], None]

_PATIENCE = 16  # steps in which a method must halve the residual
_ROUNDING = 4e-16
_PULL = 0.5  # the share of the way to the rest pose in a step
_AT_REST = 1e-7  # a pull shorter than this counts as none
_HALVINGS = 40
_RESTARTS = 48
_RESTARTS_AT_ONCE = 8


@dataclass(frozen=True)
class Found:
    """The best pose that a search found for each member, and what it took."""

    q: Floats
    residual: Floats
    iterations: NDArray[np.int64]
    newton_steps: NDArray[np.int64]
    path: list[Floats]
    """If it is kept, each member's poses from its start to `q`."""

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        """The results of several batches as one."""
        return cls(
            q=np.concatenate([part.q for part in parts]),
            residual=np.concatenate([part.residual for part in parts]),
            iterations=np.concatenate([part.iterations for part in parts]),
            newton_steps=np.concatenate([part.newton_steps for part in parts]),
            path=[poses for part in parts for poses in part.path],
        )


@dataclass(frozen=True, eq=False)
class Search:
    """An iterative method of inverse kinematics for one arm, with its settings."""

    arm: Arm
    method: str
    tol: float
    max_iterations: int
    damping: float
    """λ is this, or the residual once that is smaller, so that the last steps are Newton's own."""
    max_step: float | None = None
    rest: Floats | None = None

    def solve(
        self, starts: Floats, targets: Floats, keep_path: bool, progress: ProgressCallback
    ) -> Found:
        """Search as `follow` does, and restart from other poses where that ends short."""
        found = self.follow(starts, targets, keep_path, lambda done: progress(done / 2))
        seeds = self._better_starts(found, starts, targets, progress)
        moved = np.flatnonzero(~np.isnan(seeds[:, 0]))
        again = self.follow(seeds[moved], targets[moved], keep_path)
        found.q[moved], found.residual[moved] = again.q, again.residual
        found.iterations[moved] += 1 + again.iterations
        found.newton_steps[moved] += again.newton_steps
        for member, path in zip(moved, again.path, strict=False):
            found.path[member] = np.concatenate([found.path[member], path])
        return found

    def follow(
        self,
        starts: Floats,
        targets: Floats,
        keep_path: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Found:
        """Iterate from each start until it reaches its target, or can get no nearer.

        `starts` and `targets` are [member, ...].
        """
        count = len(starts)
        starts = self.arm.coupled(starts)
        q = starts.copy()
        best_q = starts.copy()
        best = np.full(count, math.inf)  # the residual at `best_q`
        goal = np.full(count, math.inf)  # the residual that will count as halved
        waited = np.zeros(count, dtype=np.int64)  # steps since it was last halved
        gain = np.full(count, _PULL)
        last_pull = np.zeros_like(q)
        iterations = np.zeros(count, dtype=np.int64)
        newton_steps = np.zeros(count, dtype=np.int64)
        poses = [starts]
        live = np.arange(count)
        for taken in range(self.max_iterations + 1):
            position, J = self.arm.measure(q[live])
            error = targets[live] - position
            residual = length(error)
            better = residual <= np.maximum(best[live], self.tol)
            best_q[live[better]] = q[live[better]]
            best[live[better]] = residual[better]
            halved = residual <= np.maximum(goal[live], self.tol)
            goal[live[halved]] = residual[halved] / 2
            waited[live[halved]] = 0

            step, pull = self._step(q[live], J, error, gain[live])
            # The pull dies away if it overshoots, and in any case in time to reach the target.
            overshoots = (pull * last_pull[live]).sum(axis=1) < 0
            is_late = 2 * taken > self.max_iterations
            gain[live[overshoots | is_late]] /= 2
            last_pull[live] = pull
            pulled = length(pull) > _AT_REST
            waited[live] += ~pulled
            going = (residual > self.tol) | pulled
            live, step = live[going], step[going]
            if not len(live) or taken == self.max_iterations:
                break

            ahead = self.arm.settle(q[live] + step, starts[live])
            unmoved = length(ahead - q[live]) <= _ROUNDING
            waited[live[unmoved]] = _PATIENCE + 1
            q[live] = ahead
            going = waited[live] <= _PATIENCE
            stalled = live[~going]
            if len(stalled):
                pose, reached, improved = self._newton(
                    best_q[stalled], targets[stalled], starts[stalled]
                )
                q[stalled] = best_q[stalled] = pose
                best[stalled] = reached
                going[~going] = improved
                newton_steps[stalled] += 1
            iterations[live] += 1
            if keep_path:
                poses.append(q.copy())
            live = live[going]
            if progress:
                progress(1 - len(live) / count)

        history = np.array(poses)
        path = [history[: n + 1, i] for i, n in enumerate(iterations)] if keep_path else []
        return Found(best_q, best, iterations, newton_steps, path)

    def _better_starts(
        self, found: Found, starts: Floats, targets: Floats, progress: ProgressCallback
    ) -> Floats:
        """For each member in a local minimum, a start that gets nearer. The others have NaN."""
        seeds = np.full_like(starts, np.nan)
        if not self.arm.has_local_minima:
            return seeds
        best = found.residual.copy()
        without_pull = replace(self, rest=None)
        for first in range(0, _RESTARTS, _RESTARTS_AT_ONCE):
            left = np.flatnonzero((best > self.tol) & (found.iterations < self.max_iterations))
            if not len(left):
                break
            tries = self.arm.scattered(first + _RESTARTS_AT_ONCE, starts[left])[first:]
            their_targets = np.tile(targets[left], (len(tries), 1))
            ends = without_pull.follow(
                np.concatenate(tries), their_targets, progress=lambda _: progress(0.5)
            )
            if self.rest is not None:  # the pull might lead elsewhere from the same start
                tries = ends.q.reshape(tries.shape)
            residuals = np.maximum(ends.residual.reshape(len(tries), -1), self.tol)
            winners = residuals.argmin(axis=0), np.arange(len(left))
            better = residuals[winners] < best[left] * (1 - 1e-6)
            best[left[better]] = residuals[winners][better]
            seeds[left[better]] = tries[winners][better]
        return seeds

    def _free(self, q: Floats, push: Floats) -> NDArray[np.bool_]:
        """The joints that are not being pushed against a limit."""
        blocked = ((q <= self.arm.lower) & (push < 0)) | ((q >= self.arm.upper) & (push > 0))
        return np.asarray(~blocked)

    def _step(self, q: Floats, J: Floats, error: Floats, gain: Floats) -> tuple[Floats, Floats]:
        """The method's step, and the part of it that is the pull to the rest pose."""
        free = np.ones(q.shape, dtype=bool)
        damping = np.minimum(self.damping, length(error))
        step = np.zeros_like(q)
        pull = np.zeros_like(q)
        again = np.arange(len(q))
        while len(again):  # a joint that would pass its limit is held, and the others make up
            held = J[again] * free[again, None, :]
            if self.rest is not None:
                wish = self.arm.way(q[again], self.rest) * free[again]
                pull[again] = gain[again, None] * in_null_space(held, wish)
            step[again] = STEPS[self.method](held, error[again], damping[again]) + pull[again]
            step *= free
            blocked = ~self._free(q[again], step[again])
            free[again] &= ~blocked
            again = again[blocked.any(axis=1)]
        return self._shortened(step), pull

    def _shortened(self, step: Floats) -> Floats:
        if self.max_step is None:
            return step
        longest = np.abs(step).max(axis=-1, keepdims=True)
        return np.asarray(step * (self.max_step / np.maximum(longest, self.max_step)))

    def _newton(
        self, q: Floats, targets: Floats, near: Floats
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """One step of Newton's method, with a line search.

        Returns a pose that is no worse, its residual, and whether it is better beyond rounding.
        """
        position, J = self.arm.measure(q)
        error = targets - position
        residual = length(error)
        downhill = times(J.mT, error)
        free = self._free(q, downhill)
        hessian = (J.mT @ J - self.arm.curvature(q, error)) * free[:, None, :] * free[:, :, None]
        values, vectors = np.linalg.eigh(hessian)
        flat = 1e-12 * np.abs(values).max(axis=1, keepdims=True) + 1e-300
        slopes = times(vectors.mT, downhill * free)
        step = times(vectors, slopes / (np.abs(values) + length(slopes)[:, None] + flat))
        # At a saddle, also try each way along the direction of most negative curvature.
        kick = 0.5 * vectors[..., 0] * (values[:, :1] < -flat)

        noise = _ROUNDING * (self.arm.size + length(targets))
        ahead = q.copy()
        after = residual.copy()
        left = np.arange(len(q))
        for halving in range(_HALVINGS):
            moves = self._shortened(step[left] + np.multiply.outer([0, 1, -1], kick[left]))
            tries = self.arm.settle(q[left] + moves * 0.5**halving, near[left])
            misses = length(targets[left] - self.arm.measure(tries)[0])
            winners = misses.argmin(axis=0), np.arange(len(left))
            # At a saddle, a step must really gain, or staying there would end the search.
            enough = np.where(kick[left].any(axis=1), noise[left], -noise[left])
            taken = misses[winners] <= residual[left] - enough
            ahead[left[taken]] = tries[winners][taken]
            after[left[taken]] = misses[winners][taken]
            left = left[~taken]
            if not len(left):
                break
        return ahead, after, after < residual - noise
