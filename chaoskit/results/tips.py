"""Reads --tip and --elbow: a pendulum's release angles, from where its tip is to be."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chaoskit.errors import InputError, refuse_without
from chaoskit.mechanics.ik.two_links import both_elbows
from chaoskit.numerals import Number, numbers_in, spell_list
from chaoskit.results.choice import Assignments, one_of, read_assignments
from chaoskit.results.starts import Starts

TipLike = str | Sequence[Number]

_TOWARDS = {"down": -1, "up": 1, "left": 2, "right": 0}  # in quarter turns


def released_from(
    starts: Starts, assignments: Assignments | None, tip: TipLike | None, elbow: str | None
) -> Starts:
    """A longer chain is bent once, at the joint nearest its middle."""
    if tip is None:
        refuse_without("--tip", elbow=elbow)
        return starts
    system, angles = starts.system, starts.system.angles
    if not system.barriers or len(angles) < 2:
        raise InputError(
            "--tip is for the built-in pendulums of two arms or more. For a robot, `chaoskit ik` "
            "finds the values to --set."
        )
    names = [f"l{i + 1}" for i in range(len(angles))]
    taken = read_assignments(system, assignments).keys() & set(angles)
    if clash := taken | {*angles, *names} - starts.fixed.keys():
        raise InputError(f"--tip fixes the angles for given lengths, so {min(clash)} must be left.")
    if len(point := numbers_in(tip, "--tip")) != 2:
        raise InputError(f"--tip takes X,Y, with y upward from the pivot, not '{tip}'.")

    reaches = np.cumsum([starts.fixed[name] for name in names])
    joint = int(np.abs(reaches[:-1] - reaches[-1] / 2).argmin())
    upper, lower = reaches[joint], reaches[-1] - reaches[joint]
    least, most, distance = abs(upper - lower), reaches[-1], math.hypot(*point)
    if not least - 1e-12 * most <= distance <= most * (1 + 1e-12):
        raise InputError(
            f"--tip {spell_list(point)} is out of reach: it is {distance:.6g} from the pivot, and "
            f"the tip can be from {least:.6g} to {most:.6g}."
        )
    way = _TOWARDS[one_of(list(_TOWARDS), elbow or "down", "elbow")] * math.pi / 2
    way += 1e-9  # in a tie, down is right and up is left
    poses = both_elbows(upper, lower, np.array(point))
    q1, q2 = max(poses, key=lambda q: math.cos(q[0] - way))
    release = {
        name: math.remainder(q1 + q2 * (i > joint) + math.pi / 2, math.tau) + 0.0
        for i, name in enumerate(angles)
    }
    return replace(starts, fixed={**starts.fixed, **release})
