"""Compares chaoskit with Pinocchio on every URDF of the package example-robot-data.

Run `pip install pin example-robot-data`, then this.
"""

import collections
import importlib.metadata
import warnings

import numpy as np
import pinocchio as pin

import chaoskit

TOLERANCE = 1e-9


def in_pinocchio(model: pin.Model, joints: list[str], q: np.ndarray) -> tuple[np.ndarray, list]:
    """A pose, with a cosine and a sine for a continuous joint, and where each rate goes."""
    own = [model.joints[model.getJointId(name)] for name in joints]
    pose = np.zeros(model.nq)
    for joint, x in zip(own, q, strict=True):
        pose[joint.idx_q : joint.idx_q + joint.nq] = x if joint.nq == 1 else (np.cos(x), np.sin(x))
    return pose, [joint.idx_v for joint in own]


def compare(path: str) -> str:
    try:
        robot = chaoskit.Robot.from_urdf(path, ideal_joints=True)
    except chaoskit.InputError as error:
        return f"refused: {str(error).removeprefix(f'{path}: ')}"
    if not robot.joints:
        return "read, and has no moving joint"
    try:
        model = pin.buildModelFromUrdf(path)
    except ValueError:
        return "read, but refused by Pinocchio"
    data = model.createData()
    q, qd, third = np.random.default_rng(0).uniform(-1, 1, (3, len(robot.joints)))
    pose, order = in_pinocchio(model, robot.joints, q)
    rates, thirds = qd[np.argsort(order)], third[np.argsort(order)]
    link = robot.links[-1]
    frame = model.getFrameId(link, pin.BODY)
    jacobian = pin.computeFrameJacobian(model, data, pose, frame, pin.LOCAL_WORLD_ALIGNED)
    pairs = [
        (robot.jacobian(q, link), jacobian.reshape(6, -1)[:, order]),
        (robot.mass_matrix(q), np.atleast_2d(pin.crba(model, data, pose))[np.ix_(order, order)]),
        (robot.inverse_dynamics(q, qd, third), pin.rnea(model, data, pose, rates, thirds)[order]),
    ]
    theirs = pin.aba(model, data, pose, rates, thirds)[order]
    try:
        pairs.append((robot.forward_dynamics(q, qd, third), theirs))
        verdict = "agrees"
    except chaoskit.InputError:
        answer = "finite" if np.isfinite(theirs).all() else "not finite"
        verdict = f"agrees, but forward dynamics is refused (Pinocchio's is {answer})"
    worst = max(np.abs(ours - truth).max() / (1 + np.abs(truth).max()) for ours, truth in pairs)
    return verdict if worst <= TOLERANCE else f"differs by {worst:.1e}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", chaoskit.ChaoskitWarning)
    files = importlib.metadata.files("example-robot-data") or []
    verdicts = collections.defaultdict(list)
    for file in (file for file in files if file.suffix == ".urdf"):
        verdicts[compare(str(file.locate()))].append(file.stem)
    for verdict, names in verdicts.items():
        print(f"{len(names)} {verdict}\n    {' '.join(names)}")
