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


def build(text: str) -> Tree:
    robot = urdf_text.parse(text)
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    moving = [name for name, joint in joints.items() if _type(joint) != "fixed"]
    root, outward = _find_root(links, joints)
    if len(moving) > MOST_JOINTS:
        raise InputError(f"It has {len(moving):,} moving joints, and {MOST_JOINTS} is the most.")

    frames, bodies = {root: Link(BASE, IDENTITY)}, dict[int, Body]()
    for joint in outward:
        parent, name = frames[_end(joint, "parent")], joint.attrib["name"]
        frame = Link(parent.body, _origin(joint, joint) @ parent.placement)
        if name in moving:
            upright = Transform(_axis_to_z(joint), np.zeros(3))
            bodies[moving.index(name)] = _body(joint, parent.body, upright @ frame.placement)
            frame = Link(moving.index(name), Transform(upright.rotation.T, upright.origin))
        frames[_end(joint, "child")] = frame
    for name, frame in frames.items():
        inertia = frame.placement.inertia_back(_inertia(links[name])).astype(float)
        if body := bodies.get(frame.body):
            bodies[frame.body] = replace(body, inertia=body.inertia + inertia)

    unsimulated = [part.get("what", "") for part in robot.iterfind("unsimulated")]
    for i, name in enumerate(moving):
        try:
            bodies[i] = replace(bodies[i], mimic=_mimic(name, moving, joints))
        except _NoLeader as fault:
            unsimulated.append(f"the <mimic> of joint '{name}', {fault}")
    in_order = {name: frames[name] for name in links}
    inner = {_end(joint, "parent") for joint in outward}
    ends = [name for name in links if name not in inner and frames[name].body != BASE]
    listed = [bodies[i] for i in sorted(bodies)]
    return Tree(robot.get("name") or "robot", listed, in_order, ends, unsimulated)


class _NoLeader(Exception):
    """A mimic joint that no independent joint drives. The robot still has its kinematics."""


def _mimic(name: str, moving: list[str], joints: dict[str, Element]) -> Mimic | None:
    """In terms of an independent joint, though it may follow another mimic joint."""
    chain, multiplier, offset = [name], 1.0, 0.0
    while (mimic := _part(joint := joints[chain[-1]], "mimic", joint)).attrib:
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
        if not (name := element.get("name")):
            raise InputError(f"Its <{tag}> number {len(found) + 1} has no name.")
        if found.setdefault(name, element) is not element:
            raise InputError(f"It has two {tag}s named '{name}'.")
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
        if (other := above.setdefault(child, joint)) is not joint:
            raise InputError(
                f"Joints '{other.get('name')}' and '{joint.get('name')}' both have the child "
                f"'{child}', which closes a loop. Only trees are supported."
            )
        below[parent].append(joint)
    if not links:
        raise InputError("It has no links.")
    if len(roots := [name for name in links if name not in above]) > 1:
        raise InputError(f"No joint connects the links '{roots[0]}' and '{roots[1]}'.")

    outward = list(below[roots[0]]) if roots else []
    for joint in outward:
        outward += below[_end(joint, "child")]
    if adrift := set(joints.values()) - set(outward):
        first = next(joint for joint in joints.values() if joint in adrift)
        raise InputError(f"{_title(first)} is on a closed loop. Only trees are supported.")
    return roots[0], outward


def _end(joint: Element, tag: str) -> str:
    if not (name := _part(joint, tag, joint).get("link")):
        raise InputError(f'{_title(joint)} needs a <{tag} link="..."/>.')
    return name


def _body(joint: Element, parent: int, placement: Transform) -> Body:
    limit, kind = _part(joint, "limit", joint), _type(joint)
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
    (lower,), (upper,) = (_numbers(joint, limit, end, "0") for end in ("lower", "upper"))
    return replace(body, limits=(lower, upper))


def _axis_to_z(joint: Element) -> Matrix:
    """A rotation that is exact if the axis is one of the frame's own."""
    axis = np.array(_numbers(joint, _part(joint, "axis", joint), "xyz", "1 0 0"))
    if not axis.any():
        raise InputError(f"{_title(joint)} moves, but its axis is zero.")
    z = axis / math.hypot(*axis)
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= math.hypot(*y)
    return np.array([np.cross(y, z), y, z])


def _origin(owner: Element, holder: Element) -> Transform:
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
    """In the link's frame. Without an <inertial>, it is massless."""
    inertial = _part(link, "inertial", link)
    if not len(inertial):
        return np.zeros((6, 6))
    (mass,) = _numbers(link, _part(inertial, "mass", link), "value", None)
    if mass < 0:
        raise InputError(f"{_title(link)} has a negative mass.")
    tensor = _part(inertial, "inertia", link)
    names = ([f"i{min(a, b)}{max(a, b)}" for b in "xyz"] for a in "xyz")
    moments = [[_numbers(link, tensor, name, "0")[0] for name in row] for row in names]
    return _origin(link, inertial).inertia_back(central_inertia(mass, np.array(moments)))


def _part(holder: Element, tag: str, owner: Element) -> Element:
    """The one child with this tag, or an empty one."""
    first, *others = holder.findall(tag) or [Element(tag)]
    if any(list(_contents(other)) != list(_contents(first)) for other in others):
        raise InputError(f"{_title(owner)} has two <{tag}> elements that differ.")
    return first


def _contents(element: Element) -> Iterator[dict[str, str]]:
    return (each.attrib for each in element.iter())


def _numbers(owner: Element, element: Element, key: str, default: str | None) -> list[float]:
    text, count = element.get(key, default or ""), len((default or "0").split())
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
