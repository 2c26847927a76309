"""Builds a tree from URDF. Links that fixed joints hold together become one body."""

import math
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from chaoskit.errors import InputError, shortened, unknown, warn
from chaoskit.mechanics import urdf_text
from chaoskit.mechanics.spatial import IDENTITY, Matrix, Transform, central_inertia
from chaoskit.mechanics.tree import BASE, Body, Link, Mimic, Tree

MOST_JOINTS = 128

_TYPES = ("revolute", "continuous", "prismatic", "fixed")
_MOMENTS = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))


def build(text: str) -> Tree:
    """The tree that a URDF text describes."""
    robot = urdf_text.parse(text)
    links = _by_name(robot, "link")
    joints = _by_name(robot, "joint")
    moving = [name for name, joint in joints.items() if _type(joint) != "fixed"]
    root, outward = _find_root(links, joints)
    if len(moving) > MOST_JOINTS:
        raise InputError(f"It has {len(moving):,} moving joints, and {MOST_JOINTS} is the most.")

    frames, bodies = _place_links(root, outward, moving)
    for name, frame in frames.items():
        inertia = frame.placement.inertia_back(_inertia(links[name])).astype(float)
        if frame.body != BASE:
            body = bodies[frame.body]
            bodies[frame.body] = replace(body, inertia=body.inertia + inertia)

    unsimulated = [part.get("what", "") for part in robot.iterfind("unsimulated")]
    for i, name in enumerate(moving):
        try:
            bodies[i] = replace(bodies[i], mimic=_mimic(name, moving, joints))
        except _NoLeader as fault:
            unsimulated.append(f"the <mimic> of joint '{name}', {fault}")

    parents = {_end(joint, "parent") for joint in outward}
    return Tree(
        name=robot.get("name") or "robot",
        bodies=[bodies[i] for i in sorted(bodies)],
        links={name: frames[name] for name in links},
        ends=[name for name in links if name not in parents and frames[name].body != BASE],
        unsimulated=unsimulated,
    )


def _place_links(
    root: str, outward: list[Element], moving: list[str]
) -> tuple[dict[str, Link], dict[int, Body]]:
    """Each link's frame in its body, and a body for each moving joint, as yet without mass."""
    frames = {root: Link(BASE, IDENTITY)}
    bodies = {}
    for joint in outward:
        parent = frames[_end(joint, "parent")]
        frame = Link(parent.body, _origin(joint, joint) @ parent.placement)
        name = joint.attrib["name"]
        if name in moving:
            # A body's frame has the joint's axis as its z, so the link's is turned back from it.
            number = moving.index(name)
            upright = Transform(_axis_to_z(joint), np.zeros(3))
            bodies[number] = _body(joint, parent.body, upright @ frame.placement)
            frame = Link(number, Transform(upright.rotation.T, upright.origin))
        frames[_end(joint, "child")] = frame
    return frames, bodies


class _NoLeader(Exception):
    """A mimic joint that no independent joint drives. The robot still has its kinematics."""


def _mimic(name: str, moving: list[str], joints: dict[str, Element]) -> Mimic | None:
    """How a joint follows an independent one, through any chain of mimic joints, or None."""
    chain = [name]
    multiplier, offset = 1.0, 0.0
    while True:
        joint = joints[chain[-1]]
        mimic = _part(joint, "mimic", joint)
        if not mimic.attrib:
            break
        if "multiplier" not in mimic.attrib:
            warn(f"This store's mimic joint '{name}' moves freely. To couple it, use the file.")
            return None
        leader = mimic.get("joint", "")
        _refuse_xacro(leader)
        if leader not in moving:
            raise _NoLeader(f"whose leader '{leader}' is no moving joint")
        if leader in chain:
            raise _NoLeader("whose leaders go round in a circle")
        offset += multiplier * _numbers(joint, mimic, "offset", "0")[0]
        multiplier *= _numbers(joint, mimic, "multiplier", "1")[0]
        chain.append(leader)
    return Mimic(moving.index(chain[-1]), multiplier, offset) if len(chain) > 1 else None


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        name = element.get("name")
        if not name:
            raise InputError(f"Its <{tag}> number {len(found) + 1} has no name.")
        if name in found:
            raise InputError(f"It has two {tag}s named '{name}'.")
        found[name] = element
    return found


def _type(joint: Element) -> str:
    kind = joint.get("type", "")
    if kind in ("floating", "planar"):
        raise InputError(
            f"{_title(joint)} is {kind}, and only a fixed base and joints of one freedom are "
            "supported. Make it fixed, or a chain of prismatic and revolute joints."
        )
    if kind not in _TYPES:
        _refuse_xacro(kind)
        raise InputError(f"{_title(joint)}: {unknown('type', kind, _TYPES)}")
    return kind


def _find_root(links: dict[str, Element], joints: dict[str, Element]) -> tuple[str, list[Element]]:
    """The link that hangs from nothing, and every joint, each after the one that it hangs from."""
    above: dict[str, Element] = {}
    below: dict[str, list[Element]] = {name: [] for name in links}
    for joint in joints.values():
        parent, child = _end(joint, "parent"), _end(joint, "child")
        for name in {parent, child} - links.keys():
            _refuse_xacro(name)
            raise InputError(f"{_title(joint)}: {unknown('link', name, links)}")
        if child in above:
            other = above[child]
            raise InputError(
                f"Joints '{other.get('name')}' and '{joint.get('name')}' both have the child "
                f"'{child}', which closes a loop. Only trees are supported."
            )
        above[child] = joint
        below[parent].append(joint)
    if not links:
        raise InputError("It has no links.")
    roots = [name for name in links if name not in above]
    if len(roots) > 1:
        raise InputError(f"No joint connects the links '{roots[0]}' and '{roots[1]}'.")

    outward = list(below[roots[0]]) if roots else []
    for joint in outward:  # breadth first: the list grows as it is read
        outward += below[_end(joint, "child")]
    unreached = set(joints.values()) - set(outward)
    if unreached:
        first = next(joint for joint in joints.values() if joint in unreached)
        raise InputError(f"{_title(first)} is on a closed loop. Only trees are supported.")
    return roots[0], outward


def _end(joint: Element, tag: str) -> str:
    """The name of a joint's parent or child link."""
    name = _part(joint, tag, joint).get("link")
    if not name:
        raise InputError(f'{_title(joint)} needs a <{tag} link="..."/>.')
    return name


def _body(joint: Element, parent: int, placement: Transform) -> Body:
    limit = _part(joint, "limit", joint)
    kind = _type(joint)
    dynamics = _part(joint, "dynamics", joint)
    body = Body(
        joint.attrib["name"],
        parent,
        placement,
        slides=kind == "prismatic",
        damping=_numbers(joint, dynamics, "damping", "0")[0],
        friction=_numbers(joint, dynamics, "friction", "0")[0],
        stiffness=_numbers(joint, dynamics, "spring_stiffness", "0")[0],
        rest=_numbers(joint, dynamics, "spring_reference", "0")[0],
    )
    if body.friction < 0:
        raise InputError(f"{_title(joint)} has a negative friction.")
    if kind == "continuous" or not limit.attrib:
        return body
    lower = _numbers(joint, limit, "lower", "0")[0]
    upper = _numbers(joint, limit, "upper", "0")[0]
    return replace(body, limits=(lower, upper))


def _axis_to_z(joint: Element) -> Matrix:
    """A rotation that takes the joint's axis to z. It is exact for an axis along x, y or z."""
    axis = np.array(_numbers(joint, _part(joint, "axis", joint), "xyz", "1 0 0"))
    if not axis.any():
        raise InputError(f"{_title(joint)} moves, but its axis is zero.")
    z = axis / math.hypot(*axis)
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= math.hypot(*y)
    return np.array([np.cross(y, z), y, z])


def _origin(owner: Element, holder: Element) -> Transform:
    """The transform that the <origin> in `holder` gives. Errors name `owner`."""
    origin = _part(holder, "origin", owner)
    turn = _quaternion if "quat_xyzw" in origin.attrib else _roll_pitch_yaw
    return Transform(turn(owner, origin), np.array(_numbers(owner, origin, "xyz", "0 0 0")))


def _roll_pitch_yaw(owner: Element, origin: Element) -> Matrix:
    """Roll about x, then pitch about y, then yaw about z, all of them fixed axes."""
    rotation = np.eye(3)
    for axis, angle in enumerate(_numbers(owner, origin, "rpy", "0 0 0")):
        # A right angle's cosine is 6e-17, which would cost operations for nothing.
        c, s = (x if abs(x) > 1e-15 else 0.0 for x in (math.cos(angle), math.sin(angle)))
        rotation = rotation @ np.roll([[1, 0, 0], [0, c, s], [0, -s, c]], axis, axis=(0, 1))
    return rotation


def _quaternion(owner: Element, origin: Element) -> Matrix:
    if "rpy" in origin.attrib:
        raise InputError(f"{_title(owner)}: <origin> has both rpy and quat_xyzw. Keep one.")
    quaternion = np.array(_numbers(owner, origin, "quat_xyzw", "0 0 0 1"))
    if not quaternion.any():
        raise InputError(f"{_title(owner)}: quat_xyzw is zero. For no rotation, it is 0 0 0 1.")
    x, y, z, w = quaternion / math.hypot(*quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.eye(3) - 2 * w * cross + 2 * cross @ cross  # from the outer axes to the inner
    return np.where(np.abs(rotation) > 1e-15, rotation, 0.0)


def _inertia(link: Element) -> Matrix:
    """A link's spatial inertia, in its frame. Without an <inertial>, it is massless."""
    inertial = _part(link, "inertial", link)
    if not len(inertial):
        return np.zeros((6, 6))
    (mass,) = _numbers(link, _part(inertial, "mass", link), "value", None)
    if mass < 0:
        raise InputError(f"{_title(link)} has a negative mass.")
    tensor = _part(inertial, "inertia", link)
    moments = [[_numbers(link, tensor, name, "0")[0] for name in row] for row in _MOMENTS]
    return _origin(link, inertial).inertia_back(central_inertia(mass, np.array(moments)))


def _part(holder: Element, tag: str, owner: Element) -> Element:
    """The child of `holder` that has this tag, or an empty element. Errors name `owner`."""
    first, *others = holder.findall(tag) or [Element(tag)]
    if any(list(_contents(other)) != list(_contents(first)) for other in others):
        raise InputError(f"{_title(owner)} has two <{tag}> elements that differ.")
    return first


def _contents(element: Element) -> Iterator[dict[str, str]]:
    return (part.attrib for part in element.iter())


def _numbers(owner: Element, element: Element, key: str, default: str | None) -> list[float]:
    """The finite numbers in an attribute: as many as `default` has, or one if it is None."""
    text = element.get(key, default or "")
    count = len(default.split()) if default else 1
    _refuse_xacro(text)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    largest = math.inf if element.tag == "limit" else 1e100  # whose square is still finite
    if len(values) != count or not all(abs(value) <= largest for value in values):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise InputError(
            f"{_title(owner)}: <{element.tag}> needs {wanted} as {key}, not '{shortened(text)}'."
        )
    return values


def _refuse_xacro(text: str) -> None:
    if "${" in text or "$(" in text:
        raise InputError(urdf_text.XACRO.format(f"'{text}'"))


def _title(element: Element) -> str:
    return f"{element.tag.capitalize()} '{element.get('name')}'"
