"""Units as tables spell them. Only degrees are ever converted."""

import re
import unicodedata

_WORDS = {
    "degrees?|degs|°|º": "deg",
    "radians?|rads": "rad",
    "seconds?|secs?": "s",
    "met(?:er|re)s?": "m",
    "kilograms?": "kg",
    "joules?": "j",
    " per |(?<=[a-z])_per_|(?:(?<=deg)|(?<=rad))[p_](?=s$)": "/",
}
_RECIPROCAL = re.compile(r"[ .*·⋅]?s\^?[-−]([12])$")
# Those that may follow a name without brackets, as in l1_cm. Not all are ever accepted.
_FAMILIAR = re.compile(r"(?:deg|rad|[kcm]?m|k?g|k?j|nm?|nms|rpm|hz|ft|lb)(?:/(?:s2?|min))?|1/s")
_FACTOR = re.compile(r"%|‰|(?<![a-z^])(?!1/)\d|×|\bx\d|\de|pi|π")

OTHER_TIMES = re.compile(r"[mμun]s(?:ec)?|m(?:illi|icro)s|min(?:ute)?s?|h(?:ou)?r?s?|frames?")
"""Units of time that are not seconds, as `plain_unit` spells them."""


def plain_unit(unit: str) -> str:
    """A unit's one plain spelling: `Degrees per second` is `deg/s`, and `m s⁻²` is `m/s2`."""
    text = unit.strip().lower()
    for spellings, word in _WORDS.items():
        text = re.sub(spellings, word, text)
    text = unicodedata.normalize("NFKC", text)
    text = _RECIPROCAL.sub(lambda power: "/s" if power[1] == "1" else "/s2", text)
    return re.sub(r"[\s.*·⋅^_]", "", text)


def is_familiar(unit: str) -> bool:
    """Whether the text is a common unit, which a heading may give without brackets."""
    return bool(_FAMILIAR.fullmatch(plain_unit(unit)))


def is_in_degrees(unit: str) -> bool:
    """Whether the unit is degrees, or a rate in degrees."""
    return plain_unit(unit).startswith("deg")


def agrees(unit: str, expected: str | None) -> bool:
    """Whether `unit` is a variable's `expected` unit, once degrees are converted to radians.

    A system that states no unit works in whichever its user does, but takes no factor, such as %.
    """
    stated = plain_unit(unit).replace("deg", "rad")
    if expected is None:
        return stated == "1" or not _FACTOR.search(stated)
    if expected == "rad/s":
        return stated in ("rad/s", "rad", "1/s", "/s")
    return stated == plain_unit(expected)
