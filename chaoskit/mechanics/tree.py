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
"""The number that stands for the fixed base, where a body's would."""

GRAVITY = 9.81
"""The acceleration of gravity, along the base's -z."""


@dataclass(frozen=True)
class Mimic:
    """A joint's value, as `multiplier` times that of the body `leader`, plus `offset`."""

    leader: int
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Body:
    """A rigid body, with the joint that connects it to its parent."""

    joint: str
    parent: int
    placement: Transform
    """The transform from the parent's frame to this one, with the joint at zero."""
    slides: bool = False
    inertia: Matrix = field(default_factory=lambda: np.zeros((6, 6)))
    limits: tuple[float, float] = (-math.inf, math.inf)
    damping: float = 0.0
    friction: float = 0.0
    """Coulomb friction: the force against any motion, and the most that holds the joint still."""
    stiffness: float = 0.0
    rest: float = 0.0
    """The joint's value at which its spring is slack."""
    mimic: Mimic | None = None
    """How the joint follows an independent one, if it does."""

    @property
    def freedom(self) -> int:
        """The entry of a spatial vector that the joint leaves free."""
        return 5 if self.slides else 2

    @property
    def subspace(self) -> Vector:
        """S, the motion for a unit rate of the joint."""
        return np.asarray(np.eye(6)[self.freedom])

    def transform(self, q: Scalar) -> Transform:
        """The transform from the parent's frame to this one, with the joint at `q`."""
        across_joint = Transform.shift(0, 0, q) if self.slides else Transform.turn(q)
        return across_joint @ self.placement


@dataclass(frozen=True, eq=False)
class Link:
    """A named frame that is fixed in a body."""

    body: int
    placement: Transform


@dataclass(frozen=True, eq=False)
class Tree:
    """A robot's bodies, and the named links that are fixed in them."""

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
        """A massless arm in the x-y plane. At zero it lies along +x, and its end is `tip`."""
        reaches = [IDENTITY, *(Transform.shift(length, 0.0, 0.0) for length in lengths)]
        bodies = [Body(f"q{i + 1}", i - 1, reaches[i]) for i in range(len(lengths))]
        return cls("planar arm", bodies, {"tip": Link(len(lengths) - 1, reaches[-1])}, ["tip"])

    @property
    def joints(self) -> list[str]:
        """The names of the joints, in the order of the bodies."""
        return [body.joint for body in self.bodies]

    @property
    def independent(self) -> list[int]:
        """The bodies whose joints follow no other."""
        return [i for i, body in enumerate(self.bodies) if not body.mimic]

    @property
    def has_mimics(self) -> bool:
        """Whether any joint follows another."""
        return any(body.mimic for body in self.bodies)

    @property
    def leaders(self) -> list[int]:
        """For each body, the independent joint that moves it relative to its parent."""
        return [body.mimic.leader if body.mimic else i for i, body in enumerate(self.bodies)]

    def followers(self, leader: int) -> list[tuple[Body, Mimic]]:
        """The bodies whose joints mimic that of `leader`, each with its coupling."""
        mimics = [(body, body.mimic) for body in self.bodies if body.mimic]
        return [(body, mimic) for body, mimic in mimics if mimic.leader == leader]

    @functools.cached_property
    def outward(self) -> list[tuple[int, Body]]:
        """Each body with its number, in an order that puts parents before their children."""
        return sorted(enumerate(self.bodies), key=lambda pair: len(self.support(pair[0])))

    @property
    def inward(self) -> list[tuple[int, Body]]:
        """Each body with its number, in an order that puts children before their parents."""
        return self.outward[::-1]

    def support(self, body: int) -> list[int]:
        """`body`, and the others between it and the base."""
        path = []
        while body != BASE:
            path.append(body)
            body = self.bodies[body].parent
        return path

    def link(self, name: str) -> Link:
        """The link of this name. Refuses an unknown name."""
        if not isinstance(name, str) or name not in self.links:
            raise unknown("link", str(name), self.links)
        return self.links[name]

    def transforms(self, q: Sequence[Scalar]) -> list[Transform]:
        """The transform to each body from its parent, in the pose `q`."""
        return [body.transform(x) for body, x in zip(self.bodies, q, strict=True)]
