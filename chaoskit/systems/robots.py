"""Any rigid-body tree as a system, with damping and a constant torque at each joint."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from chaoskit.errors import InputError, warn
from chaoskit.kernels.batch import ArrayFunction
from chaoskit.mechanics import dynamics, kinematics, urdf
from chaoskit.mechanics.spatial import mass_and_moment
from chaoskit.mechanics.tree import GRAVITY, Tree
from chaoskit.model import System
from chaoskit.store.names import RENAMED_JOINTS
from chaoskit.systems.lagrangian import rate_name
from chaoskit.trace.expr import as_expr, symbol
from chaoskit.trace.linalg import dot

_SUFFIXES = ("", "_dot", "_damping", "_torque")
_UNITS = {False: ("rad", "rad/s", "N m s", "N m"), True: ("m", "m/s", "N s/m", "N")}
_MOST_SWEEPS = 1000
_SETTLED = 1e-12


def tree_of(definition: Mapping[str, Any]) -> Tree:
    if not (tree := urdf.build(str(definition["urdf"]))).bodies:
        raise InputError("It has no moving joint.")
    return tree


def build(definition: Mapping[str, Any]) -> System:
    tree = tree_of(definition)
    names = coordinate_names(tree)
    q, qd, damping, torque = ([symbol(name + end) for name in names] for end in _SUFFIXES)
    forces = [push - drag * rate for push, drag, rate in zip(torque, damping, qd, strict=True)]
    g, still, rates = symbol("g"), [0.0] * len(q), list(map(rate_name, names))

    accelerations = dynamics.forward_dynamics(tree, q, qd, forces, g)
    kinetic = dynamics.kinetic_energy(tree, q, qd)
    points, parents = kinematics.skeleton(tree, q)
    units = {"g": "m/s^2", "energy": "J"}
    for i, (name, body) in enumerate(zip(names, tree.bodies, strict=True), 1):
        units |= dict(zip((name + end for end in _SUFFIXES), _UNITS[body.slides], strict=True))
        units[f"p{i}"] = "kg m/s" if body.slides else "kg m^2/s"
    return System(
        name=tree.name,
        rhs=dict(zip(names + rates, qd + accelerations, strict=True)),
        defaults={
            **dict.fromkeys(names + rates, 0.0),
            **{x.value: body.damping for x, body in zip(damping, tree.bodies, strict=True)},
            **{x.value: 0.0 for x in torque},
            "g": GRAVITY,
        },
        angles=tuple(name for name in names if units[name] == "rad"),
        hanging={n: x for n, x in zip(names, _hanging_pose(tree), strict=True) if x},
        units=units,
        has_unit_scale=True,
        definition=definition,
        joints=tuple(tuple(map(as_expr, point)) for point in points),
        parents=tuple(parents),
        energy=kinetic + dynamics.potential_energy(tree, q, g),
        energy_scale=kinetic + abs(g) * _stretched_moment(tree),
        power=dot(forces, qd),
        velocities=dict(zip(names, rates, strict=True)),
        # H v, and H⁻¹ p, are the dynamics of a tree at rest without gravity.
        to_canonical=dict(
            zip(rates, dynamics.inverse_dynamics(tree, q, still, qd, 0), strict=True)
        ),
        from_canonical=dict(
            zip(rates, dynamics.forward_dynamics(tree, q, still, qd, 0), strict=True)
        ),
    )


def coordinate_names(tree: Tree) -> list[str]:
    """The joints' own, unless one would clash or could not name an array."""
    taken, names = set(RENAMED_JOINTS), []
    for joint in tree.joints:
        name = re.sub(r"[^\w.-]", "_", joint)[:100]
        while re.match(r"[\d.-]|__|p\d+$|exponent_\d|start_|peak_|final_", name) or any(
            name + end in taken for end in _SUFFIXES
        ):
            name = f"q_{name}"
        taken |= {name + end for end in _SUFFIXES}
        names.append(name)
    if renamed := [f"{a} is {b}" for a, b in zip(tree.joints, names, strict=True) if a != b]:
        warn(f"Some joints go by other names, which a store can hold: {', '.join(renamed)}.")
    return names


def _stretched_moment(tree: Tree) -> float:
    """Mass times depth, if every body hung straight down from the base's origin."""
    moments = []
    for i, body in tree.outward:
        mass, moment = mass_and_moment(body.inertia)
        depth = sum(math.hypot(*tree.bodies[j].placement.origin) for j in tree.support(i))
        moments.append(mass * depth + math.hypot(*moment))
    return sum(moments)


def _hanging_pose(tree: Tree) -> Sequence[float]:
    """From zero, each joint that turns goes to its lowest angle in turn, until none moves."""
    height = ArrayFunction(lambda q: dynamics.potential_energy(tree, q, 1), [len(tree.bodies)])
    pose, turning = np.zeros(len(tree.bodies)), [i for i, b in tree.outward if not b.slides]
    flat = 1e-12 * sum(body.inertia[5, 5] for body in tree.bodies)
    for _ in range(_MOST_SWEEPS):
        before = pose.copy()
        for i in turning:
            # The height is a sinusoid in any one angle, so four samples find its lowest point.
            turns = np.outer(np.arange(4) * math.pi / 2, np.arange(len(pose)) == i)
            here, ahead, opposite, behind = height(pose + turns)
            if math.hypot(behind - ahead, opposite - here) > flat:
                pose[i] += math.atan2(behind - ahead, opposite - here)
        if np.abs(pose - before).max() < _SETTLED:
            break
    quarters = np.round(pose / (math.pi / 2))
    exact = np.abs(pose - quarters * math.pi / 2) < 1e-9
    wrapped = pose - math.tau * np.round(pose / math.tau)
    return list(np.where(exact, ((quarters + 1) % 4 - 1) * math.pi / 2, wrapped.round(9)))
