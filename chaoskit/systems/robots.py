"""Any rigid-body tree as a system, with its joints' damping, friction, springs and torques."""

import logging
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from chaoskit.errors import InputError, shortened, warn
from chaoskit.kernels.batch import ArrayFunction
from chaoskit.mechanics import dynamics, joints, kinematics, urdf
from chaoskit.mechanics.spatial import mass_and_moment
from chaoskit.mechanics.tree import GRAVITY, Body, Tree
from chaoskit.model import Mechanics, Presentation, System
from chaoskit.store.names import RENAMED_JOINTS
from chaoskit.systems.lagrangian import rate_name
from chaoskit.trace.expr import Expr, as_expr, symbol, wrap_angles
from chaoskit.trace.linalg import dot

log = logging.getLogger(__name__)

MOST_WITH_FRICTION = 32  # as many switches as the engine can stick on at once

_SUFFIXES = ("", "_dot", "_damping", "_torque", "_friction")
_UNITS = {False: ("rad", "rad/s", "N m s", "N m", "N m"), True: ("m", "m/s", "N s/m", "N", "N")}
_RESERVED_NAME = re.compile(r"[\d.-]|__|p\d+$|exponent_\d|start_|peak_|final_")
_MOST_SWEEPS = 1000
_SETTLED = 1e-12


def tree_of(definition: Mapping[str, Any]) -> Tree:
    """The rigid-body tree of a definition that holds URDF. It must have a moving joint."""
    tree = urdf.build(str(definition["urdf"]))
    if not tree.bodies:
        raise InputError("It has no moving joint.")
    return tree


def tell_of_limits(definition: Mapping[str, Any]) -> None:
    """Log that the motion ignores the joints' limits: URDF does not say what happens at one."""
    bodies = tree_of(definition).bodies
    if limited := [body.joint for body in bodies if np.isfinite(body.limits).any()]:
        log.info(
            f"Joint limits do not stop the motion: {shortened(', '.join(limited))}. "
            "sweep --until can end a run at one."
        )


def build(definition: Mapping[str, Any]) -> System:
    """The system for a definition that holds URDF."""
    tree = tree_of(definition)
    joints.check_dynamics(tree)
    names = coordinate_names(tree)
    g = symbol("g")
    coordinates = [names[i] for i in tree.independent]
    rates = list(map(rate_name, coordinates))
    q = joints.all_positions(tree, list(map(symbol, coordinates)))
    qd = joints.all_rates(tree, list(map(symbol, rates)))

    pairs = zip(names, joints.frictions(tree), strict=True)
    frictions = {f"{name}_friction": size for name, size in pairs if size}
    if len(frictions) > MOST_WITH_FRICTION:
        raise InputError(
            f"It has friction in {len(frictions)} joints, and {MOST_WITH_FRICTION} is the most "
            "that is simulated. Make some of them fixed, or give them no friction."
        )
    forces = [_force(name, rate, frictions) for name, rate in zip(names, qd, strict=True)]
    with_springs = [a + b for a, b in zip(forces, joints.spring_forces(tree, q), strict=True)]
    accelerations = joints.accelerations(tree, q, qd, with_springs, g)

    # H v, and H⁻¹ p, are the dynamics of a tree at rest without gravity.
    still = [0.0] * len(q)
    momenta = joints.on_independent(tree, dynamics.inverse_dynamics(tree, q, still, qd, 0))
    impulses = [0.0 if body.mimic else rate for body, rate in zip(tree.bodies, qd, strict=True)]
    speeds = joints.accelerations(tree, q, still, impulses, 0)

    kinetic = dynamics.kinetic_energy(tree, q, qd)
    elastic = joints.spring_energy(tree, q)
    points, parents = kinematics.skeleton(tree, q)
    defaults = {
        **dict.fromkeys(coordinates + rates, 0.0),
        **{f"{name}_damping": body.damping for name, body in zip(names, tree.bodies, strict=True)},
        **frictions,
        **{f"{name}_torque": 0.0 for name in names},
        "g": GRAVITY,
    }
    return System(
        name=tree.name,
        rhs=dict(zip(coordinates + rates, [*map(symbol, rates), *accelerations], strict=True)),
        defaults=defaults,
        angles=tuple(names[i] for i in sorted(_angles(tree))),
        not_negative=tuple(frictions),
        scales=dict.fromkeys(coordinates + rates, 1.0),
        definition=definition,
        mechanics=Mechanics(
            hanging={names[i]: angle for i, angle in _hanging_pose(tree).items() if angle},
            energy=kinetic + dynamics.potential_energy(tree, q, g) + elastic,
            energy_scale=kinetic + abs(g) * _stretched_moment(tree) + elastic,
            power=dot(forces, qd),
            velocities=dict(zip(coordinates, rates, strict=True)),
            to_canonical=dict(zip(rates, momenta, strict=True)),
            from_canonical=dict(zip(rates, speeds, strict=True)),
        ),
        presentation=Presentation(
            units=_units(tree, names, defaults),
            joints=tuple(tuple(map(as_expr, point)) for point in points),
            parents=tuple(parents),
        ),
    )


def _force(name: str, rate: Expr, frictions: Collection[str]) -> Expr:
    """A joint's torque, less its damping and friction. The engine finds where friction sticks."""
    force = symbol(f"{name}_torque") - symbol(f"{name}_damping") * rate
    if f"{name}_friction" in frictions:
        force -= symbol(f"{name}_friction") * joints.direction(rate)
    return force


def _units(tree: Tree, names: Sequence[str], variables: Collection[str]) -> dict[str, str]:
    units = {"g": "m/s^2", "energy": "J"}
    for name, body in zip(names, tree.bodies, strict=True):
        for end, unit in zip(_suffixes(tree, body), _UNITS[body.slides], strict=False):
            if name + end in variables:
                units[name + end] = unit
    for number, i in enumerate(tree.independent, 1):
        units[f"p{number}"] = "kg m/s" if tree.bodies[i].slides else "kg m^2/s"
    return units


def _suffixes(tree: Tree, body: Body) -> Sequence[str]:
    """The suffixes that make the names of a joint's variables from the joint's name."""
    has_friction = joints.frictions(tree)[tree.bodies.index(body)]
    return _SUFFIXES if has_friction else _SUFFIXES[:-1]


def _angles(tree: Tree) -> list[int]:
    """The joints that a whole turn leaves as they were: those with no spring and no mimic."""
    return [
        i
        for i, body in tree.outward
        if not (body.slides or body.stiffness or body.mimic or tree.followers(i))
    ]


def coordinate_names(tree: Tree) -> list[str]:
    """A name for each joint's coordinate: the joint's, unless that would not do in a store."""
    taken = set(RENAMED_JOINTS)
    names = []
    for body in tree.bodies:
        name = re.sub(r"[^\w.-]", "_", body.joint)[:100]
        suffixes = _suffixes(tree, body)
        while _RESERVED_NAME.match(name) or any(name + end in taken for end in suffixes):
            name = f"q_{name}"
        taken |= {name + end for end in suffixes}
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


def _hanging_pose(tree: Tree) -> dict[int, float]:
    """The angles at which the tree hangs, found by lowering each in turn until none moves."""
    height = ArrayFunction(lambda q: dynamics.potential_energy(tree, q, 1), [len(tree.bodies)])
    slack = [tree.bodies[i].rest if tree.bodies[i].stiffness else 0.0 for i in tree.independent]
    pose = np.array([x.value for x in joints.all_positions(tree, slack)])
    turning = _angles(tree)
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
    wrapped = wrap_angles(pose)
    angles = np.where(exact, ((quarters + 1) % 4 - 1) * math.pi / 2, wrapped.round(9))
    return {i: angles[i] for i in sorted(turning)}
