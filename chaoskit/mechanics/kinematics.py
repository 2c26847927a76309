"""Where the links are, and how they move with the joints. All is in the base's axes."""

from collections.abc import Sequence

import numpy as np

from chaoskit.mechanics.spatial import IDENTITY, Matrix, Transform, Vector, cross, mass_and_moment
from chaoskit.mechanics.tree import BASE, Link, Tree
from chaoskit.trace.expr import Scalar


def poses(tree: Tree, q: Sequence[Scalar]) -> dict[int, Transform]:
    """The transform from the base to each body, by the body's number."""
    X = tree.transforms(q)
    frames = {BASE: IDENTITY}
    for i, body in tree.outward:
        frames[i] = X[i] @ frames[body.parent]
    return frames


def pose(tree: Tree, q: Sequence[Scalar], link: Link) -> Transform:
    """The transform from the base to a link."""
    return link.placement @ poses(tree, q)[link.body]


def jacobian(tree: Tree, q: Sequence[Scalar], link: Link) -> Matrix:
    """A link's Jacobian: 3 rows for the velocity of its origin, then 3 for its angular one."""
    frames = poses(tree, q)
    J = np.zeros((6, len(q)), dtype=object)
    point = (link.placement @ frames[link.body]).origin
    for i in tree.support(link.body):
        axis = frames[i].rotation[2]
        if tree.bodies[i].slides:
            J[:3, i] = axis
        else:
            J[:3, i] = cross(axis, point - frames[i].origin)
            J[3:, i] = axis
    return J


def skeleton(tree: Tree, q: Sequence[Scalar]) -> tuple[list[Vector], list[int]]:
    """Points to draw, and the one that each hangs from: the joints, then the ends of the branches.

    The last is the tip: the end that has the most joints behind it.
    """
    frames = poses(tree, q)
    parents = [body.parent for body in tree.bodies]
    leaves = [i for i, _ in tree.outward if i not in parents]
    joints = [frames[i].origin for i in range(len(parents))]
    ends = [frames[i].point_back(_end_of(tree, i)) for i in leaves]
    return joints + ends, parents + leaves


def _end_of(tree: Tree, body: int) -> Vector:
    """The furthest link that is fixed to a body, or else its centre of mass."""
    mass, moment = mass_and_moment(tree.bodies[body].inertia)
    origins = [link.placement.origin for link in tree.links.values() if link.body == body]
    furthest = max(origins, key=lambda origin: origin @ origin, default=np.zeros(3))
    return moment / mass if mass and not furthest.any() else furthest
