"""Spatial vector algebra. A motion or a force has six entries, the angular ones first.

Arrays hold numbers and traced values alike, so one algebra welds links together and traces the
dynamics. Tracing folds products with 0 and 1 away, so dense formulas cost what sparse ones do.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chaoskit.trace.expr import Scalar, cos, sin

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]


def vector(entries: Iterable[Any]) -> Vector:
    """An array that can hold numbers and traced values alike."""
    return np.array(list(entries), dtype=object)


def scaled(v: Vector, factor: Scalar) -> Vector:
    """`v` times a factor, which may be a traced value."""
    return vector(entry * factor for entry in v)


def cross(a: Vector, b: Vector) -> Vector:
    """The cross product of two vectors of three entries."""
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    return vector([x, y, z])


def cross_motion(v: Vector, m: Vector) -> Vector:
    """v × m: the rate of a motion vector that moves with velocity v."""
    angular = cross(v[:3], m[:3])
    linear = cross(v[:3], m[3:]) + cross(v[3:], m[:3])
    return vector([*angular, *linear])


def cross_force(v: Vector, f: Vector) -> Vector:
    """v ×* f: the rate of a force vector that moves with velocity v."""
    moment = cross(v[:3], f[:3]) + cross(v[3:], f[3:])
    linear = cross(v[:3], f[3:])
    return vector([*moment, *linear])


def symmetric(matrix: Matrix) -> Matrix:
    """The symmetric matrix with this upper triangle, so that the lower is never computed."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)


def central_inertia(mass: float, rotational: Matrix) -> Matrix:
    """A body's spatial inertia in a frame at its centre of mass."""
    return np.block([[rotational, np.zeros((3, 3))], [np.zeros((3, 3)), mass * np.eye(3)]])


def mass_and_moment(inertia: Matrix) -> tuple[float, Vector]:
    """A spatial inertia's mass, and its first moment: the mass times its centre."""
    return inertia[5, 5], vector([inertia[2, 4], inertia[0, 5], inertia[1, 3]])


@dataclass(frozen=True, eq=False)
class Transform:
    """The Plücker transform X from a frame A to a frame B."""

    rotation: Matrix
    """The matrix that takes A's coordinates to B's."""
    origin: Vector
    """The origin of B, in A's coordinates."""

    @classmethod
    def turn(cls, angle: Scalar) -> "Transform":
        """The transform to a frame that is turned about z."""
        c, s = cos(angle), sin(angle)
        return cls(vector([[c, s, 0], [-s, c, 0], [0, 0, 1]]), np.zeros(3))

    @classmethod
    def shift(cls, *origin: Scalar) -> "Transform":
        """The transform to a frame with the same axes and another origin."""
        return cls(np.eye(3), vector(origin))

    def __matmul__(self, first: "Transform") -> "Transform":
        return Transform(self.rotation @ first.rotation, first.point_back(self.origin))

    def motion(self, m: Vector) -> Vector:
        """X m, which is a motion in A as B sees it."""
        linear = m[3:] - cross(self.origin, m[:3])
        return vector([*self.rotation @ m[:3], *self.rotation @ linear])

    def force_back(self, f: Vector) -> Vector:
        """Xᵀ f, which is a force in B as A sees it."""
        moment = f[:3] @ self.rotation
        linear = f[3:] @ self.rotation
        return vector([*moment + cross(self.origin, linear), *linear])

    def inertia_back(self, inertia: Matrix) -> Matrix:
        """Xᵀ I X, which is an inertia in B as A sees it."""
        half = vector(map(self.force_back, inertia))
        return symmetric(vector(map(self.force_back, half.T)))

    def point_back(self, point: Vector) -> Vector:
        """A point's coordinates in A, from those in B."""
        return vector(self.origin + point @ self.rotation)


IDENTITY = Transform.shift(0.0, 0.0, 0.0)
