"""Mimic joints, joint friction and joint springs.

With mimic joints, q = G y + offsets, where y holds the independent joints. Then
Gᵀ H G ÿ = Gᵀ (τ - C).
"""

import numpy as np

from chaoskit.errors import InputError
from chaoskit.mechanics import dynamics
from chaoskit.mechanics.dynamics import Joints
from chaoskit.mechanics.tree import Tree
from chaoskit.trace.expr import Expr, Scalar, as_expr, total
from chaoskit.trace.linalg import factorise, solve_positive_definite

_MOST_NAMED = 5


def check_dynamics(tree: Tree) -> None:
    """Raise if the file has something that would change the motion, and is not simulated."""
    if tree.unsimulated:
        listing = "; ".join(tree.unsimulated[:_MOST_NAMED])
        more = "; and more" if len(tree.unsimulated) > _MOST_NAMED else ""
        raise InputError(
            f"Its dynamics are refused, since these would change the motion and are not "
            f"simulated: {listing}{more}. Remove them from the file. Kinematics and ik still work."
        )


def all_rates(tree: Tree, independent: Joints) -> list[Expr]:
    """G ẏ: every joint's rate, or its acceleration, from those of the independent joints."""
    rates = dict(zip(tree.independent, map(as_expr, independent), strict=True))
    return [
        body.mimic.multiplier * rates[body.mimic.leader] if body.mimic else rates[i]
        for i, body in enumerate(tree.bodies)
    ]


def all_positions(tree: Tree, independent: Joints) -> list[Expr]:
    """G y + offsets: every joint's position, from those of the independent joints."""
    offsets = [body.mimic.offset if body.mimic else 0.0 for body in tree.bodies]
    return [x + offset for x, offset in zip(all_rates(tree, independent), offsets, strict=True)]


def on_independent(tree: Tree, forces: Joints) -> list[Expr]:
    """Gᵀ τ: the forces at every joint, as the independent joints feel them."""
    felt = {i: as_expr(forces[i]) for i in tree.independent}
    for force, body in zip(forces, tree.bodies, strict=True):
        if body.mimic:
            felt[body.mimic.leader] += body.mimic.multiplier * force
    return list(felt.values())


def frictions(tree: Tree) -> list[float]:
    """Each joint's Coulomb friction. A mimic joint's goes to its leader, with which it stops."""
    totals = [0.0 if body.mimic else body.friction for body in tree.bodies]
    for body in tree.bodies:
        if body.mimic:
            totals[body.mimic.leader] += abs(body.mimic.multiplier) * body.friction
    return totals


def direction(rate: Scalar) -> Expr:
    """The sign of a joint's rate, against which friction acts."""
    return (as_expr(rate) > 0) - (as_expr(rate) < 0)


def spring_forces(tree: Tree, q: Joints) -> list[Scalar]:
    """The force of each joint's spring."""
    return [body.stiffness * (body.rest - x) for body, x in zip(tree.bodies, q, strict=True)]


def spring_energy(tree: Tree, q: Joints) -> Expr:
    """The energy in all the joints' springs."""
    pairs = zip(tree.bodies, map(as_expr, q), strict=True)
    return 0.5 * total(body.stiffness * (x - body.rest) ** 2 for body, x in pairs)


def accelerations(tree: Tree, q: Joints, qd: Joints, tau: Joints, gravity: Scalar) -> list[Expr]:
    """ÿ, the accelerations of the independent joints.

    The arguments have a value for every joint.
    """
    if not tree.has_mimics:
        return dynamics.forward_dynamics(tree, q, qd, tau, gravity)
    _check_inertia(tree)
    bias = dynamics.bias(tree, q, qd, gravity)
    net = [as_expr(applied) - c for applied, c in zip(tau, bias, strict=True)]
    return solve_positive_definite(_inertia(tree, q), on_independent(tree, net))


def _inertia(tree: Tree, q: Joints) -> list[list[Expr]]:
    """Gᵀ H G, the mass matrix of the independent joints."""
    rows = [on_independent(tree, row) for row in dynamics.mass_matrix(tree, q).tolist()]
    return [on_independent(tree, column) for column in zip(*rows, strict=True)]


def _check_inertia(tree: Tree) -> None:
    """Refuse a tree in which an independent joint and its followers move no mass."""
    inertia = _inertia(tree, dynamics.arbitrary_pose(tree))
    with np.errstate(invalid="ignore", divide="ignore"):
        _, pivots = factorise(inertia)
    for k, i in enumerate(tree.independent):
        if not pivots[k].value > dynamics.NO_INERTIA * abs(inertia[k][k].value):
            raise dynamics.massless(tree.bodies[i].joint)
