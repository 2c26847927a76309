"""Cuts a URDF file down to what the mechanics need. That text is what a store keeps.

What is cut, and might have changed the motion, is refused by name, or is listed in the text as
<unsimulated>, for which the dynamics are refused.
"""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from chaoskit.errors import InputError, shortened, warn
from chaoskit.files import read_text
from chaoskit.mechanics import urdf_extensions
from chaoskit.mechanics.urdf_extensions import is_nothing

XACRO = "This is a xacro file, with {} unexpanded. Run it through `xacro` first."

_MOST_BYTES = 20_000_000
_NEWEST_VERSION = (1, 2)

# The attributes that are read, by their element's path. So a <joint> in a <transmission> is not.
_KEPT = {
    "robot": "name",
    "robot/link": "name",
    "robot/link/inertial": "",
    "robot/link/inertial/origin": "xyz rpy quat_xyzw",
    "robot/link/inertial/mass": "value",
    "robot/link/inertial/inertia": "ixx ixy ixz iyy iyz izz",
    "robot/joint": "name type",
    "robot/joint/parent": "link",
    "robot/joint/child": "link",
    "robot/joint/origin": "xyz rpy quat_xyzw",
    "robot/joint/axis": "xyz",
    "robot/joint/limit": "lower upper",
    "robot/joint/dynamics": "damping friction spring_stiffness spring_reference",
    "robot/joint/mimic": "joint multiplier offset",
    "robot/unsimulated": "what",
}
# These hold nothing but mechanics. Elsewhere, tools add what they like.
_CLOSED = {"inertial", "origin", "mass", "inertia", "axis", "mimic"}
_TERMS = (
    *("link", "joint", "inertial", "mass", "inertia", "origin", "pose", "xyz", "rpy", "quat_xyzw"),
    *("axis", "limit", "lower", "upper", "dynamics", "damping", "friction", "mimic"),
)
# Some files spell out the lower triangle of an inertia too.
_MIRRORED = {"iyx": "ixy", "izx": "ixz", "izy": "iyz"}
_COUPLING = re.compile("loop|constraint|coupling|bushing|spring|:joint$")


def read(path: Path) -> str:
    """A URDF file's text, cut down to its mechanics."""
    text = read_text(path, _MOST_BYTES)
    try:
        robot = _parse_xml(text)
        kept = _mechanics(robot)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    origins = robot.iterfind("link/origin")
    if not all(is_nothing(value) for origin in origins for value in origin.attrib.values()):
        warn(f"{path}: an <origin> directly in a <link> means nothing in URDF, and is not read.")
    for mimic in kept.iterfind("joint/mimic"):
        mimic.attrib.setdefault("multiplier", "1")  # which tells it from one in an old store
    return tostring(kept, encoding="unicode")


def parse(text: str) -> Element:
    """The <robot> element of a URDF text, cut down to its mechanics."""
    return _mechanics(_parse_xml(text))


def with_ideal_joints(text: str) -> str:
    """A URDF text without friction, springs, couplings and whatever is not simulated."""
    robot = parse(text)
    robot[:] = [part for part in robot if part.tag != "unsimulated"]
    for joint in robot.iterfind("joint"):
        joint[:] = [part for part in joint if part.tag != "mimic"]
    for dynamics in robot.iterfind("joint/dynamics"):
        dynamics.attrib = {"damping": dynamics.get("damping", "0")}
    return tostring(robot, encoding="unicode")


def _mechanics(robot: Element) -> Element:
    kept = _cut(robot, "robot", "It")
    joints = {joint.get("name"): joint for joint in kept.iterfind("joint")}
    for name, key, value in urdf_extensions.springs(robot):
        if name in joints and not is_nothing(value):
            _set_dynamics(joints[name], key, value)
    for what in dict.fromkeys(urdf_extensions.unsimulated(robot)):
        SubElement(kept, "unsimulated", what=shortened(what))
    return kept


def _set_dynamics(joint: Element, key: str, value: str) -> None:
    for dynamics in joint.findall("dynamics") or [SubElement(joint, "dynamics")]:
        if dynamics.attrib.setdefault(key, value) != value:
            raise InputError(f"Joint '{joint.get('name')}' has two values for its {key}.")


class _Builder(ContentHandler):
    """SAX leaves namespaces alone: many files use prefixes that they never declare."""

    def __init__(self) -> None:
        super().__init__()
        self.tree = TreeBuilder()

    def startElement(self, name: str, attrs: Any) -> None:
        self.tree.start(name, {key: value.strip() for key, value in attrs.items()})

    def characters(self, content: str) -> None:
        self.tree.data(content)

    def endElement(self, name: str) -> None:
        self.tree.end(name)


def _parse_xml(text: str) -> Element:
    # The text is decoded already, and a declaration is often not quite at the start.
    plain = re.sub(r"<\?xml\s[^<>\n]*\?>", "", text, count=1)
    builder = _Builder()
    try:
        sax.parseString(plain.encode(errors="replace"), builder)
    except DefusedXmlException:
        raise InputError(
            "It declares XML entities, which can swell without end or read other files. "
            "Remove its <!DOCTYPE>."
        ) from None
    except SAXParseException as error:
        where = f"line {error.getLineNumber()}"
        raise InputError(f"It is not valid XML: {error.getMessage()}, in {where}.") from None
    robot = builder.tree.close()
    if robot.tag != "robot":
        raise InputError(f"It is no URDF: its outermost element is <{robot.tag}>, not <robot>.")
    version = robot.get("version", "")
    major_and_minor = tuple(int(digits) for digits in re.findall(r"\d{1,9}", version)[:2])
    if major_and_minor > _NEWEST_VERSION:
        raise InputError(f"It is of URDF version {version}, and only 1.0 to 1.2 are read.")
    return robot


def _cut(element: Element, place: str, owner: str) -> Element:
    """A copy of `element` with only what `_KEPT` lists. Refuses to drop what might matter.

    `place` is its path from <robot>, and `owner` is the link or the joint that an error names.
    """
    if place in ("robot/link", "robot/joint"):
        owner = f"{element.tag.capitalize()} '{element.get('name', '')}'"
    keys = _KEPT[place].split()
    for key in element.attrib:
        if key not in keys and _attribute_matters(element, key):
            raise _not_allowed(f"the attribute {key}", place, owner)
    if element.tag in {*_CLOSED, "dynamics", "limit"} and re.search(r"\d", element.text or ""):
        raise _not_allowed("numbers as text", place, owner)
    kept = Element(element.tag, {key: element.attrib[key] for key in keys if key in element.attrib})
    for child in element:
        if child.tag.startswith("xacro:"):
            raise InputError(XACRO.format(f"<{child.tag}>"))
        if f"{place}/{child.tag}" in _KEPT:
            kept.append(_cut(child, f"{place}/{child.tag}", owner))
        elif place == "robot" and _COUPLING.search(child.tag):
            raise InputError(f"Its <{child.tag}> couples links. Only trees are supported.")
        elif _child_matters(element, child):
            raise _not_allowed(f"<{child.tag}>", place, owner)
        elif element.tag == "link" and child.find("inertial") is not None:
            raise _not_allowed(f"an <inertial> within <{child.tag}>", place, owner)
    return kept


def _attribute_matters(element: Element, key: str) -> bool:
    value = element.attrib[key]
    mirror = element.get(_MIRRORED[key]) if key in _MIRRORED else None
    if is_nothing(value) or value == mirror or key == "name" or key.startswith("xmlns"):
        return False
    return element.tag in _CLOSED or _resembles_a_term(key, 0.85)


def _child_matters(element: Element, child: Element) -> bool:
    if (element.tag, child.tag) == ("link", "origin"):  # which gets a warning
        return False
    return element.tag in {*_CLOSED, "dynamics", "limit"} or _resembles_a_term(child.tag, 0.75)


def _resembles_a_term(word: str, likeness: float) -> bool:
    """Whether a word is like one of URDF's, and so is misspelt or out of its place."""
    return bool(get_close_matches(word.lower(), _TERMS, 1, likeness))


def _not_allowed(what: str, place: str, owner: str) -> InputError:
    parts = [f"<{path.rpartition('/')[2]}>" for path in _KEPT if path.rpartition("/")[0] == place]
    parts = [part for part in parts if part != "<unsimulated>"]
    return InputError(
        f"{owner} has {what} in its <{place.rpartition('/')[2]}>, which URDF does not allow. "
        f"What is read there: {', '.join([*_KEPT[place].split(), *parts])}."
    )
