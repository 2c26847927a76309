"""What simulators add to URDF that would change the motion: springs, and what is not simulated."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

SPRING = {"springStiffness": "spring_stiffness", "springReference": "spring_reference"}
"""Gazebo's tags, and the attributes of <dynamics> that hold them in a store."""

_READ_IN_DYNAMICS = {"damping", "friction", *SPRING.values()}
# Franka's files list these together. They describe its drives, and are no forces in the joint.
_FRANKAS_DRIVE = {"D", "K", "mu_coulomb", "mu_viscous"}
_READ_IN_A_JOINT = {"parent", "child", "origin", "axis", "limit", "dynamics", "mimic"}
_FOR_CONTROLLERS = {"calibration", "safety_controller"}
# Wherever they are, these change the motion unless they are zero or false.
_MECHANICS = {
    *("turnGravityOff", "static", "kinematic", "dampingFactor", "spring_stiffness"),
    *("drake:rotor_inertia", "armature", "rotor_inertia", "motorInertia"),
}
_MUJOCOS_MECHANICS = {
    *("gravity", "wind", "viscosity", "armature", "stiffness", "damping", "frictionloss"),
    *("joint1", "body1", "joint", "site"),  # as in its constraints and tendons
}
_GAZEBOS_GROUPS = {"dynamics", "velocity_decay", "inertial"}


def is_nothing(value: str) -> bool:
    """Whether an attribute's value is empty, false, or all zeros."""
    return bool(re.fullmatch(r"[-+0.\s]*(e[-+]?\d+)?|false", value.strip().lower()))


def springs(robot: Element) -> Iterator[tuple[str, str, str]]:
    """The joint, the attribute and the value, for each of Gazebo's tags for a spring."""
    for gazebo in robot.iterfind("gazebo"):
        for part in gazebo:
            if part.tag in SPRING:
                yield gazebo.get("reference", ""), SPRING[part.tag], _value(part)


def unsimulated(robot: Element) -> Iterator[str]:
    """The name of each thing that would change the motion, and has no place in the equations."""
    joints = robot.findall("joint")
    for joint in joints:
        yield from _in_a_joint(joint)
    names = {joint.get("name") for joint in joints}
    for name, _, value in springs(robot):
        if name not in names and not is_nothing(value):
            yield f"a spring on '{name}', which is no joint"
    for element in robot.iter():
        if element.tag in _MECHANICS and not is_nothing(_value(element)):
            yield f"<{element.tag}>"
    yield from _in_gazebo(robot)
    for element in robot.iterfind("mujoco//*"):
        for key, value in element.items():
            if key in _MUJOCOS_MECHANICS and (key == "gravity" or not is_nothing(value)):
                yield f"{key} in MuJoCo's <{element.tag}>"


def _in_a_joint(joint: Element) -> Iterator[str]:
    if joint.get("type") == "fixed":
        return
    place = f"joint '{joint.get('name')}'"
    for part in joint:
        if part.tag not in {*_READ_IN_A_JOINT, *_FOR_CONTROLLERS}:
            yield f"<{part.tag}> in {place}"
    for dynamics in joint.iterfind("dynamics"):
        others = dynamics.attrib.keys() - _READ_IN_DYNAMICS
        if others >= _FRANKAS_DRIVE:
            others -= _FRANKAS_DRIVE
        for key in sorted(others):
            if not is_nothing(dynamics.attrib[key]):
                yield f"{key} in the <dynamics> of {place}"


def _in_gazebo(robot: Element) -> Iterator[str]:
    for gazebo in robot.iterfind("gazebo"):
        for element in gazebo.iter():
            if element.tag == "joint" and element.find("parent") is not None:
                yield "a <joint> in <gazebo>"
            elif element.tag == "gravity" and _value(element).lower() not in ("true", "1"):
                yield "<gravity> in <gazebo>"
            elif element.tag in _GAZEBOS_GROUPS and not all(map(is_nothing, map(_value, element))):
                yield f"<{element.tag}> in <gazebo>"
    coupled = {joint.get("name") for joint in robot.iterfind("joint/mimic/..")}
    for follower in robot.iterfind("gazebo/plugin/mimicJoint"):
        if _value(follower) not in coupled:
            yield f"Gazebo's <mimicJoint> for '{_value(follower)}', which has no <mimic>"


def _value(element: Element) -> str:
    return element.get("value", element.text or "").strip()
