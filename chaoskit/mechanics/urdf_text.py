"""Cuts a URDF file down to what the mechanics need. That text is what a store keeps."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from chaoskit.errors import InputError
from chaoskit.files import read_text

XACRO = "This is a xacro file, with {} unexpanded. Run it through `xacro` first."

_MOST_BYTES = 20_000_000

# The attributes that matter, by their element's place. So a <joint> in a <transmission> is none.
_KEPT = {
    "robot": "name",
    "robot/link": "name",
    "robot/link/inertial": "",
    "robot/link/inertial/origin": "xyz rpy",
    "robot/link/inertial/mass": "value",
    "robot/link/inertial/inertia": "ixx ixy ixz iyy iyz izz",
    "robot/joint": "name type",
    "robot/joint/parent": "link",
    "robot/joint/child": "link",
    "robot/joint/origin": "xyz rpy",
    "robot/joint/axis": "xyz",
    "robot/joint/limit": "lower upper",
    "robot/joint/dynamics": "damping",
    "robot/joint/mimic": "joint",
}


def read(path: Path) -> str:
    text = read_text(path, _MOST_BYTES)
    try:
        return tostring(parse(text), encoding="unicode")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse(text: str) -> Element:
    # The text is decoded already, and a declaration is often not quite at the start.
    plain, keeper = re.sub(r"<\?xml\s[^>\n]*\?>", "", text, count=1), _Keeper()
    try:
        sax.parseString(plain.encode(errors="replace"), keeper)
    except DefusedXmlException:
        raise InputError(
            "It declares XML entities, which can swell without end or read other files. "
            "Remove its <!DOCTYPE>."
        ) from None
    except SAXParseException as error:
        where = f"line {error.getLineNumber()}"
        raise InputError(f"It is not valid XML: {error.getMessage()}, in {where}.") from None
    return keeper.top[0]


class _Keeper(ContentHandler):
    """SAX leaves namespaces alone: many files use prefixes that they never declare."""

    def __init__(self) -> None:
        super().__init__()
        self.top = Element("")
        self._open, self._skipped = [self.top], 0

    def startElement(self, name: str, attrs: Any) -> None:
        place = "/".join([*(element.tag for element in self._open[1:]), name])
        if len(self._open) == 1 and name != "robot":
            raise InputError(f"It is no URDF: its outermost element is <{name}>, not <robot>.")
        if name.startswith("xacro:") and not self._skipped:
            raise InputError(XACRO.format(f"<{name}>"))
        if self._skipped or place not in _KEPT:
            self._skipped += 1
        else:
            kept = {key: attrs[key].strip() for key in _KEPT[place].split() if key in attrs}
            self._open.append(SubElement(self._open[-1], name, kept))

    def endElement(self, name: str) -> None:
        if self._skipped:
            self._skipped -= 1
        else:
            self._open.pop()
