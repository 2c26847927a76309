"""A tree with the links that are to be placed, as functions of a batch of poses."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.kernels.batch import ArrayFunction
from chaoskit.mechanics import joints, kinematics
from chaoskit.mechanics.tree import Tree
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import Expr, as_expr, wrap_angles
from chaoskit.trace.linalg import dot

Floats = NDArray[Any]


class Arm:
    """A tree, and the links of it that are to be brought to targets.

    A position is that of all those links, end to end, each with the coordinates in `space`.
    """

    def __init__(self, tree: Tree, links: Sequence[str], space: str = "xyz") -> None:
        self.tree = tree
        self.links = list(links)
        self.space = space
        self._frames = [tree.link(name) for name in links]
        self.lower, self.upper = np.array([_limits(tree, i) for i in range(len(tree.bodies))]).T
        self.turns = np.array([not body.slides for body in tree.bodies])
        self.wraps = np.array([_wraps(tree, i) for i in range(len(tree.bodies))])
        """Whether a whole turn of each joint leaves the pose as it was."""
        moving = {i for link in self._frames for i in tree.support(link.body)}
        self.active = sorted({tree.leaders[i] for i in moving})
        """The joints that move any of the links. A mimic joint's leader stands in for it."""
        placements = [b.placement for b in tree.bodies] + [f.placement for f in self._frames]
        self.size = sum(math.hypot(*placement.origin) for placement in placements) or 1.0
        """A length that is typical of the arm."""
        self._measure = ArrayFunction(self._position_and_jacobian, [len(tree.bodies)])

    def measure(self, q: Floats) -> tuple[Floats, Floats]:
        """The links' positions in the poses `q`, and their Jacobian J."""
        both = self._measure(q)
        return both[..., 0], both[..., 1:]

    def curvature(self, q: Floats, error: Floats) -> Floats:
        """The derivative of Jᵀ `error`, with `error` held still."""
        return self._curvature(q, error)

    def settle(self, q: Floats, near: Floats) -> Floats:
        """The poses `q`, brought within the joints' limits.

        Whole turns are taken off first, towards `near` if the limits allow more than one.
        """
        with np.errstate(invalid="ignore"):
            middle = np.where(
                self.upper - self.lower > math.tau,
                np.clip(near, self.lower + math.pi, self.upper - math.pi),
                self.lower / 2 + self.upper / 2,
            )
        middle = np.where(np.isinf(self.lower) & np.isinf(self.upper), 0, middle)
        offset = q - middle
        whole_turns = offset - wrap_angles(offset, self.wraps)
        return self.coupled(np.clip(q - whole_turns, self.lower, self.upper))

    def coupled(self, q: Floats) -> Floats:
        """A copy of the poses `q`, with each mimic joint where its leader puts it."""
        q = q.copy()
        for i, body in enumerate(self.tree.bodies):
            mimic = body.mimic
            if mimic:
                q[..., i] = mimic.multiplier * q[..., mimic.leader] + mimic.offset
        return q

    def way(self, q: Floats, to: Floats) -> Floats:
        """The shortest move between poses. Only a joint without limits can go round the back."""
        free = self.wraps & np.isinf(self.lower) & np.isinf(self.upper)
        moves = wrap_angles(to - q, free)
        return np.asarray(moves * [not body.mimic for body in self.tree.bodies])

    @property
    def has_local_minima(self) -> bool:
        """Whether the residual may have false minima. That of a planar chain has none."""
        return self.space != "xy"

    @property
    def spans(self) -> tuple[Floats, Floats]:
        """Finite ends for each joint, between which it takes every pose that matters."""
        half = np.where(self.turns, math.pi, self.size)
        low = np.where(np.isinf(self.lower), np.minimum(self.upper, half) - 2 * half, self.lower)
        return low, np.where(np.isinf(self.upper), low + 2 * half, self.upper)

    def scattered(self, count: int, start: Floats) -> Floats:
        """[count, ..., joint]: copies of `start` with the active joints at random values.

        The seed is fixed, so every call gives the same poses.
        """
        draws = np.random.default_rng(0).uniform(*self.spans, (count, len(self.turns)))
        draws = draws.reshape(count, *[1] * (start.ndim - 1), -1)
        return np.where(np.isin(np.arange(len(self.turns)), self.active), draws, start)

    def _position_and_jacobian(self, q: list[Expr]) -> list[list[Any]]:
        tree = self.tree
        rows = []
        pose = joints.all_positions(tree, [q[i] for i in tree.independent])
        for link in self._frames:
            origin = kinematics.pose(tree, pose, link).origin
            jacobian = kinematics.jacobian(tree, pose, link)
            for axis in range(len(self.space)):
                felt = joints.on_independent(tree, jacobian[axis].tolist())
                columns = dict(zip(tree.independent, felt, strict=True))
                rows.append([origin[axis], *(columns.get(i, 0.0) for i in range(len(q)))])
        return rows

    @functools.cached_property
    def _curvature(self) -> ArrayFunction:
        def formula(q: list[Expr], error: list[Expr]) -> list[list[Expr]]:
            _, *columns = zip(*self._position_and_jacobian(q), strict=True)
            pull = [dot(list(map(as_expr, column)), error) for column in columns]
            return [derivative_along(pull, {joint: 1}) for joint in q]

        return ArrayFunction(formula, [len(self.turns), len(self.links) * len(self.space)])


def _wraps(tree: Tree, joint: int) -> bool:
    """Whether a whole turn of a joint leaves it, and all that mimic it, as they were."""
    if tree.bodies[joint].slides:
        return False
    followers = tree.followers(joint)
    return all(not body.slides and mimic.multiplier.is_integer() for body, mimic in followers)


def _limits(tree: Tree, joint: int) -> tuple[float, float]:
    """A joint's limits, narrowed by those of its followers unless that would leave no room."""
    if tree.bodies[joint].mimic:
        return -math.inf, math.inf
    lower, upper = tree.bodies[joint].limits
    for body, mimic in tree.followers(joint):
        if mimic.multiplier:
            low, high = sorted((end - mimic.offset) / mimic.multiplier for end in body.limits)
            if max(lower, low) < min(upper, high):
                lower, upper = max(lower, low), min(upper, high)
    return lower, upper
