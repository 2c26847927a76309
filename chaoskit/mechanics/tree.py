"""A tree of rigid bodies on a fixed base. Each body has one joint, whose axis is its frame's z."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chaoskit.errors import unknown
from chaoskit.mechanics.spatial import IDENTITY, Matrix, Transform, Vector
from chaoskit.trace.expr import Scalar

BASE = -1
"""In place of a body's number."""

GRAVITY = 9.81
"""Along the base's -z."""


@dataclass(frozen=True)
class Mimic:
    """A joint's value, as `multiplier` times that of the body `leader`, plus `offset`."""

    leader: int
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Body:
    joint: str
    parent: int
    placement: Transform
    """From the parent's frame to this one, with the joint at zero."""
    slides: bool = False
    inertia: Matrix = field(default_factory=lambda: np.zeros((6, 6)))
    limits: tuple[float, float] = (-math.inf, math.inf)
    damping: float = 0.0
    friction: float = 0.0
    """Coulomb's: the force that resists any motion, and the most that holds the joint still."""
    stiffness: float = 0.0
    rest: float = 0.0
    """The joint's value at which its spring is slack."""
    mimic: Mimic | None = None
    """Its leader is no mimic joint itself."""

    @property
    def freedom(self) -> int:
        """The entry of a spatial vector that the joint leaves free."""
        return 5 if self.slides else 2

    @property
    def subspace(self) -> Vector:
        """S, the motion for a unit rate of the joint."""
        return np.asarray(np.eye(6)[self.freedom])

    def transform(self, q: Scalar) -> Transform:
        """From the parent's frame to this one."""
        return (Transform.shift(0, 0, q) if self.slides else Transform.turn(q)) @ self.placement


@dataclass(frozen=True, eq=False)
class Link:
    """A named frame that is fixed in a body."""

    body: int
    placement: Transform


@dataclass(frozen=True, eq=False)
class Tree:
    name: str
    bodies: Sequence[Body]
    """In the order of every joint vector, which need not put parents first."""
    links: Mapping[str, Link]
    ends: Sequence[str]
    """The moving links from which no other hangs."""
    unsimulated: Sequence[str] = ()
    """What its file has that would change the motion, and that the bodies leave out."""

    @classmethod
    def planar_arm(cls, lengths: Sequence[float]) -> "Tree":
        """In the x-y plane, along +x at zero, and ending in the link `tip`."""
        reaches = [IDENTITY, *(Transform.shift(length, 0.0, 0.0) for length in lengths)]
        bodies = [Body(f"q{i + 1}", i - 1, reaches[i]) for i in range(len(lengths))]
        return cls("planar arm", bodies, {"tip": Link(len(lengths) - 1, reaches[-1])}, ["tip"])

    @property
    def joints(self) -> list[str]:
        return [body.joint for body in self.bodies]

    @property
    def independent(self) -> list[int]:
        """The bodies whose joints follow no other."""
        return [i for i, body in enumerate(self.bodies) if not body.mimic]

    @property
    def has_mimics(self) -> bool:
        return any(body.mimic for body in self.bodies)

    @property
    def leaders(self) -> list[int]:
        """For each body, the independent joint that moves it relative to its parent."""
        return [body.mimic.leader if body.mimic else i for i, body in enumerate(self.bodies)]

    def followers(self, leader: int) -> list[tuple[Body, Mimic]]:
        mimics = [(body, body.mimic) for body in self.bodies if body.mimic]
        return [(body, mimic) for body, mimic in mimics if mimic.leader == leader]

    @functools.cached_property
    def outward(self) -> list[tuple[int, Body]]:
        """Each body with its number, after its parent."""
        return sorted(enumerate(self.bodies), key=lambda pair: len(self.support(pair[0])))

    @property
    def inward(self) -> list[tuple[int, Body]]:
        return self.outward[::-1]

    def support(self, body: int) -> list[int]:
        """`body`, and the others between it and the base."""
        path = []
        while body != BASE:
            path.append(body)
            body = self.bodies[body].parent
        return path

    def link(self, name: str) -> Link:
        if not isinstance(name, str) or name not in self.links:
            raise unknown("link", str(name), self.links)
        return self.links[name]

    def transforms(self, q: Sequence[Scalar]) -> list[Transform]:
        return [body.transform(x) for body, x in zip(self.bodies, q, strict=True)]
