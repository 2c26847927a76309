"""Reads --tip and --elbow: a pendulum's release angles, from where its tip is to be."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.errors import InputError
from chaoskit.mechanics.ik.arm import Arm, Floats
from chaoskit.mechanics.ik.search import Search
from chaoskit.mechanics.ik.two_links import both_elbows
from chaoskit.mechanics.tree import Tree
from chaoskit.numerals import spell_list
from chaoskit.options.defaults import DEFAULT_ELBOW
from chaoskit.options.given import GivenTip
from chaoskit.starts.starts import Starts
from chaoskit.trace.expr import wrap_angles

_TOWARDS = {"down": -1, "up": 1, "left": 2, "right": 0}  # in quarter turns


def released_from(starts: Starts, given: GivenTip) -> Starts:
    """The starts, with the angles that put the pendulum's tip at --tip, if that is given."""
    point = given.tip
    if point is None:
        given.refuse_without("--tip", "elbow")
        return starts
    system = starts.system
    angles = system.angles
    if not system.mechanics.barriers or len(angles) < 2:
        raise InputError(
            "--tip is for the built-in pendulums of two arms or more. For a robot, `chaoskit ik` "
            "finds the values to --set."
        )
    names = [f"l{i + 1}" for i in range(len(angles))]
    assigned = starts.assigned & set(angles)
    varying = {*angles, *names} - starts.fixed.keys()
    if clash := assigned | varying:
        raise InputError(
            f"--tip fixes the angles, so it rules out setting or sweeping {min(clash)}."
        )

    lengths = np.array([starts.fixed[name] for name in names])
    distance = math.hypot(*point)
    most = lengths.sum()
    least = max(0, 2 * lengths.max() - most)
    if not least - 1e-12 * most <= distance <= most * (1 + 1e-12):
        raise InputError(
            f"--tip {spell_list(point)} is out of reach: it is {distance:.6g} from the pivot, and "
            f"the tip can be from {least:.6g} to {most:.6g}."
        )
    direction = _TOWARDS[given.elbow or DEFAULT_ELBOW] * math.pi / 2
    direction += 1e-9  # in a tie, down is right and up is left
    pose = max(_both_poses(lengths, np.array(point)), key=lambda q: math.cos(q[0] - direction))
    release = wrap_angles(pose + math.pi / 2).tolist()
    return replace(starts, fixed={**starts.fixed, **dict(zip(angles, release, strict=True))})


def _both_poses(lengths: Floats, point: Floats) -> Floats:
    """The two poses that put the tip at `point`, as each arm's direction from +x.

    A chain bends only near its middle, if that is enough.
    """
    reaches = np.cumsum(lengths)
    joint = int(np.abs(reaches[:-1] - reaches[-1] / 2).argmin())
    upper = reaches[joint]
    lower = reaches[-1] - upper
    if len(lengths) == 2 or math.hypot(*point) >= abs(upper - lower):
        q1, q2 = both_elbows(upper, lower, point).T[..., None]
        return np.asarray(q1 + q2 * (np.arange(len(lengths)) > joint))
    arm = Arm(Tree.planar_arm(lengths.tolist()), ["tip"], "xy")
    curled = np.full((1, len(lengths)), math.pi / len(lengths))
    found = Search(arm, "dls", 1e-15 * arm.size, 1000, 0.1 * arm.size).follow(curled, point[None])
    pose = np.cumsum(found.q[0])
    return np.array([pose, 2 * math.atan2(point[1], point[0]) - pose])
