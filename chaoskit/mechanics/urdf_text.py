"""Cuts a URDF file down to what the mechanics need. That text is what a store keeps.

What is cut, and might have changed the motion, is refused or warned of by name.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from chaoskit.errors import InputError, warn
from chaoskit.files import read_text

XACRO = "This is a xacro file, with {} unexpanded. Run it through `xacro` first."

_MOST_BYTES = 20_000_000
_NEWEST_VERSION = (1, 2)

# The attributes that matter, by their element's place. So a <joint> in a <transmission> is none.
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
    "robot/joint/dynamics": "damping",
    "robot/joint/mimic": "joint",
}
# These hold nothing but mechanics. Elsewhere, tools add what they like.
_CLOSED = {"inertial", "origin", "mass", "inertia", "axis"}
_TERMS = (
    *("link", "joint", "inertial", "mass", "inertia", "origin", "pose", "xyz", "rpy", "quat_xyzw"),
    *("axis", "limit", "lower", "upper", "dynamics", "damping", "friction", "mimic"),
)
_COUPLING = re.compile("loop|constraint|coupling|bushing|spring|:joint$")
_FOR_CONTROLLERS = {"calibration", "safety_controller"}
_SIMULATORS_MECHANICS = {"springStiffness", "turnGravityOff", "drake:rotor_inertia"}


def read(path: Path) -> str:
    text = read_text(path, _MOST_BYTES)
    try:
        robot = _whole(text)
        kept = _cut(robot, "robot", "It")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if ignored := dict.fromkeys(_not_simulated(robot)):
        warn(f"{path}: these are not simulated: {', '.join(ignored)}.")
    return tostring(kept, encoding="unicode")


def parse(text: str) -> Element:
    return _cut(_whole(text), "robot", "It")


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


def _whole(text: str) -> Element:
    # The text is decoded already, and a declaration is often not quite at the start.
    plain, builder = re.sub(r"<\?xml\s[^<>\n]*\?>", "", text, count=1), _Builder()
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
    if tuple(map(int, re.findall(r"\d{1,9}", version)[:2])) > _NEWEST_VERSION:
        raise InputError(f"It is of URDF version {version}, and only 1.0 to 1.2 are read.")
    return robot


def _cut(element: Element, place: str, owner: str) -> Element:
    """`owner` is the link or the joint that an error names."""
    if place in ("robot/link", "robot/joint"):
        owner = f"{element.tag.capitalize()} '{element.get('name', '')}'"
    keys = _KEPT[place].split()
    for key in element.attrib:
        if key not in keys and _attribute_matters(element, key):
            raise _stranger(f"the attribute {key}", place, owner)
    if element.tag in {*_CLOSED, "dynamics", "limit"} and re.search(r"\d", element.text or ""):
        raise _stranger("numbers as text", place, owner)
    kept = Element(element.tag, {key: element.attrib[key] for key in keys if key in element.attrib})
    for child in element:
        if child.tag.startswith("xacro:"):
            raise InputError(XACRO.format(f"<{child.tag}>"))
        if f"{place}/{child.tag}" in _KEPT:
            kept.append(_cut(child, f"{place}/{child.tag}", owner))
        elif place == "robot" and _COUPLING.search(child.tag):
            raise InputError(f"Its <{child.tag}> couples links. Only trees are supported.")
        elif _child_matters(element, child):
            raise _stranger(f"<{child.tag}>", place, owner)
        elif element.tag == "link" and child.find("inertial") is not None:
            raise _stranger(f"an <inertial> within <{child.tag}>", place, owner)
    return kept


def _attribute_matters(element: Element, key: str) -> bool:
    value = element.attrib[key]
    mirror = element.get(key[:1] + key[:0:-1]) if re.fullmatch("iyx|izx|izy", key) else None
    if _is_nothing(value) or value == mirror or key == "name" or key.startswith("xmlns"):
        return False
    if (element.tag, key) == ("dynamics", "friction"):  # which gets a warning
        return False
    return element.tag in _CLOSED or _resembles_a_term(key, 0.85)


def _child_matters(element: Element, child: Element) -> bool:
    if (element.tag, child.tag) == ("link", "origin"):  # which gets a warning
        return False
    return element.tag in {*_CLOSED, "dynamics", "limit"} or _resembles_a_term(child.tag, 0.75)


def _resembles_a_term(word: str, likeness: float) -> bool:
    """Whether it is misspelt, or else out of its place."""
    return bool(get_close_matches(word.lower(), _TERMS, 1, likeness))


def _is_nothing(value: str) -> bool:
    return bool(re.fullmatch(r"[-+0.\s]*(e[-+]?\d+)?|false", value.strip().lower()))


def _stranger(what: str, place: str, owner: str) -> InputError:
    parts = [f"<{path.rpartition('/')[2]}>" for path in _KEPT if path.rpartition("/")[0] == place]
    return InputError(
        f"{owner} has {what} in its <{place.rpartition('/')[2]}>, which URDF does not allow. "
        f"What is read there: {', '.join([*_KEPT[place].split(), *parts])}."
    )


def _not_simulated(robot: Element) -> Iterator[str]:
    """Published robots have these, and Pinocchio's dynamics leave them out as well."""
    for dynamics in robot.iterfind("joint/dynamics"):
        for key, value in dynamics.items():
            if key != "damping" and not _is_nothing(value):
                yield f"{key} in <dynamics>"
    for part in robot.iterfind("joint/*"):
        if f"robot/joint/{part.tag}" not in _KEPT and part.tag not in _FOR_CONTROLLERS:
            yield f"<{part.tag}> in a <joint>"
    for origin in robot.iterfind("link/origin"):
        if not all(map(_is_nothing, origin.attrib.values())):
            yield "an <origin> directly in a <link>"
    if robot.find("gazebo/joint/parent") is not None:
        yield "a <joint> in <gazebo>"
    for element in robot.iter():
        value = element.get("value", element.text or "")
        if element.tag in _SIMULATORS_MECHANICS and not _is_nothing(value):
            yield f"<{element.tag}>"
