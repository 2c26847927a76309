"""The rigid-body algorithms for τ = H(q) q̈ + C(q, q̇), in Featherstone's notation.

Gravity enters as an upward acceleration of the base.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.mechanics.kinematics import poses
from chaoskit.mechanics.spatial import (
    Matrix,
    Transform,
    Vector,
    cross_force,
    cross_motion,
    mass_and_moment,
    scaled,
    symmetric,
    vector,
)
from chaoskit.mechanics.tree import BASE, Tree
from chaoskit.trace.expr import Expr, Scalar, as_expr, total

Joints = Sequence[Scalar]
"""One value for each joint."""

NO_INERTIA = 1e-13  # about one axis, relative to that about all three


def inverse_dynamics(tree: Tree, q: Joints, qd: Joints, qdd: Joints, gravity: Scalar) -> list[Expr]:
    """The joint forces τ, by the recursive Newton-Euler algorithm (RNEA, chapter 5)."""
    X = tree.transforms(q)
    v, c = _velocities(tree, X, qd)
    a = {BASE: vector([0, 0, 0, 0, 0, gravity])}
    f = {BASE: np.zeros(6)}
    for i, body in tree.outward:
        a[i] = X[i].motion(a[body.parent]) + scaled(body.subspace, qdd[i]) + c[i]
        f[i] = body.inertia @ a[i] + cross_force(v[i], body.inertia @ v[i])
    for i, body in tree.inward:
        f[body.parent] = f[body.parent] + X[i].force_back(f[i])
    return [as_expr(f[i][body.freedom]) for i, body in enumerate(tree.bodies)]


def bias(tree: Tree, q: Joints, qd: Joints, gravity: Scalar) -> list[Expr]:
    """The bias forces C: the Coriolis, centrifugal and gravity terms."""
    return inverse_dynamics(tree, q, qd, [0.0] * len(q), gravity)


def mass_matrix(tree: Tree, q: Joints) -> Matrix:
    """The mass matrix H, by the composite-rigid-body algorithm (CRBA, chapter 6)."""
    X = tree.transforms(q)
    H = np.zeros((len(q), len(q)), dtype=object)
    composite = [body.inertia for body in tree.bodies]
    for i, body in tree.inward:
        if body.parent != BASE:
            composite[body.parent] = composite[body.parent] + X[i].inertia_back(composite[i])
        F = composite[i] @ body.subspace
        for j in tree.support(i):
            H[i, j] = H[j, i] = tree.bodies[j].subspace @ F
            F = X[j].force_back(F)
    return H


def forward_dynamics(tree: Tree, q: Joints, qd: Joints, tau: Joints, gravity: Scalar) -> list[Expr]:
    """The accelerations q̈, by the articulated-body algorithm (ABA, chapter 7).

    That is hybrid dynamics with no acceleration given.
    """
    qdd, _ = hybrid_dynamics(tree, q, qd, [0.0] * len(q), tau, (), gravity)
    return qdd


def hybrid_dynamics(
    tree: Tree,
    q: Joints,
    qd: Joints,
    qdd: Joints,
    tau: Joints,
    given: Collection[int],
    gravity: Scalar,
) -> tuple[list[Expr], list[Expr]]:
    """All of q̈ and τ, from q̈ at the `given` joints and τ at the others (chapter 9)."""
    _check_inertia(tree, given)
    X = tree.transforms(q)
    v, c = _velocities(tree, X, qd)
    IA, Ia = _articulated_inertias(tree, X, given)

    # Inward pass: each articulated body's bias force.
    pA = {i: cross_force(v[i], body.inertia @ v[i]) for i, body in tree.outward}
    U: dict[int, Vector] = {}
    D: dict[int, Any] = {}
    u: dict[int, Any] = {}
    for i, body in tree.inward:
        S = body.subspace
        if i in given:
            c[i] = c[i] + scaled(S, qdd[i])
            pa = pA[i] + Ia[i] @ c[i]
        else:
            U[i] = IA[i] @ S
            D[i] = S @ IA[i] @ S
            u[i] = tau[i] - S @ pA[i]
            pa = pA[i] + Ia[i] @ c[i] + scaled(U[i], u[i] * (1 / D[i]))
        if body.parent != BASE:
            pA[body.parent] = pA[body.parent] + X[i].force_back(pa)

    # Outward pass: each joint's acceleration, or its force if the acceleration is given.
    accelerations = list(qdd)
    forces = list(tau)
    a = {BASE: vector([0, 0, 0, 0, 0, gravity])}
    for i, body in tree.outward:
        a[i] = X[i].motion(a[body.parent]) + c[i]
        if i in given:
            forces[i] = body.subspace @ (IA[i] @ a[i] + pA[i])
        else:
            accelerations[i] = (u[i] - U[i] @ a[i]) * (1 / D[i])
            a[i] = a[i] + scaled(body.subspace, accelerations[i])
    return list(map(as_expr, accelerations)), list(map(as_expr, forces))


def kinetic_energy(tree: Tree, q: Joints, qd: Joints) -> Expr:
    """The kinetic energy, ½ q̇ᵀ H q̇."""
    v, _ = _velocities(tree, tree.transforms(q), qd)
    return 0.5 * total(v[i] @ (body.inertia @ v[i]) for i, body in tree.outward)


def potential_energy(tree: Tree, q: Joints, gravity: Scalar) -> Expr:
    """The gravitational energy of the moving bodies, from the height of the base's origin."""
    frames = poses(tree, q)
    mass_times_height = []
    for i, body in tree.outward:
        mass, moment = mass_and_moment(body.inertia)
        mass_times_height.append(mass * frames[i].origin[2] + (moment @ frames[i].rotation)[2])
    return gravity * total(mass_times_height)


def _velocities(
    tree: Tree, X: Sequence[Transform], qd: Joints
) -> tuple[dict[int, Vector], dict[int, Vector]]:
    """Each body's velocity, and the part of its acceleration that is a product of velocities."""
    v = {BASE: np.zeros(6)}
    c = {}
    for i, body in tree.outward:
        across_joint = scaled(body.subspace, qd[i])
        v[i] = X[i].motion(v[body.parent]) + across_joint
        c[i] = cross_motion(v[i], across_joint)
    return v, c


def _articulated_inertias(
    tree: Tree, X: Sequence[Transform], given: Collection[int]
) -> tuple[list[Matrix], list[Matrix]]:
    """Each body's articulated inertia IA, and the part Ia of it that its parent feels."""
    IA = [body.inertia for body in tree.bodies]
    Ia = list(IA)
    for i, body in tree.inward:
        Ia[i] = IA[i]
        if i not in given:
            U = IA[i] @ body.subspace
            Ia[i] = symmetric(IA[i] - np.outer(U, scaled(U, 1 / as_expr(U[body.freedom]))))
            Ia[i][body.freedom] = Ia[i][:, body.freedom] = 0  # exactly, and at no cost
        if body.parent != BASE:
            IA[body.parent] = IA[body.parent] + X[i].inertia_back(Ia[i])
    return IA, Ia


def _check_inertia(tree: Tree, given: Collection[int]) -> None:
    """Refuse a tree in which a joint that a force drives has no inertia to resist it."""
    with np.errstate(invalid="ignore"):  # without inertia, it divides 0 by 0
        IA, _ = _articulated_inertias(tree, tree.transforms(arbitrary_pose(tree)), given)
    for i, body in tree.inward:
        diagonal = [as_expr(x).value for x in np.diag(IA[i])]
        # The joint's axis is z, the last of three moments of inertia, or of three masses.
        xyz = diagonal[body.freedom - 2 : body.freedom + 1]
        if i not in given and not xyz[2] > NO_INERTIA * sum(map(abs, xyz)):
            raise massless(body.joint)


def arbitrary_pose(tree: Tree) -> list[float]:
    """A fixed pose with nothing special about it, and so unlikely to be singular."""
    return [math.sin(k**2) for k in range(1, len(tree.bodies) + 1)]


def massless(joint: str) -> InputError:
    """The error for a joint that has no inertia to move."""
    return InputError(
        f"What joint '{joint}' moves is massless, or has no inertia about its axis, "
        "so its acceleration has no value. Give its link an <inertial>, or make it fixed."
    )
