"""Which variable a column's heading names, however it is spelt."""

import functools
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from chaoskit.model import System

_UNIT = re.compile(r"(.+?)\s*(?:[(\[](.*)[)\]]|(?:[/_ ]|(?=°))((?:deg|rad|°)[a-z/]*))")
_GREEK = {
    code: unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
}
_DOTS = dict.fromkeys(map(ord, "\N{COMBINING DOT ABOVE}'’′"), "dot")
# Of the coordinate {0}{1}, such as theta and 1, as `_plain` writes them.
_RATES = (
    *("{0}{1}dot", "{0}dot{1}", "dot{0}{1}", "d{0}{1}", "d{0}{1}/dt", "d{0}{1}dt", "v{0}{1}"),
    *("{0}{1}rate", "{0}{1}vel", "{0}{1}velocity", "{0}{1}speed"),
)
# These might mean something else, so they get a warning and no more.
_NICKNAMES = {
    "theta": "th|t|q|angle|ang|phi",
    "omega": "w|om|qd|dq|qdot|dth|thdot|thetad|v|vel|velocity|speed|rate|angularvelocity|p",
    "thetadot": "omega|w",
    "m": "mass",
    "l": "len|length",
    "g": "gravity",
    "energy": "e",
}


class Column(NamedTuple):
    name: str
    unit: str | None
    is_derived: bool = False
    """Whether the heading only says whose rate this is, as theta1_dot does of omega1."""


@dataclass(frozen=True)
class Headings:
    system: System

    def recognise(self, heading: str) -> Column | None:
        heading = " ".join(heading.strip().lstrip("#").split())
        parts = _UNIT.fullmatch(heading.replace("Deg", "deg").replace("DEG", "deg"))
        for name, unit in [(heading, None), *([(parts[1], parts[2] or parts[3])] if parts else [])]:
            if name in self._spellings:
                return Column(name, unit)
            alike = [known for known, plain in self._spellings.items() if plain == _plain(name)]
            if len(alike) == 1:
                return Column(alike[0], unit)
            if not alike and _plain(name) in self._rates:
                return Column(self._rates[_plain(name)], unit, is_derived=True)
        return None

    def columns(self, headings: Sequence[str]) -> dict[int, Column]:
        """By position. Beside omega1, a dtheta1 is something else, and a p1 says nothing new."""
        found = {i: column for i, text in enumerate(headings) if (column := self.recognise(text))}
        named = {column.name for column in found.values() if not column.is_derived}
        found = {i: c for i, c in found.items() if not (c.is_derived and c.name in named)}
        names, velocities = {c.name for c in found.values()}, self.system.replaced_by_momenta
        return {i: c for i, c in found.items() if velocities.get(c.name) not in names}

    def misspelt(self, heading: str, unused: Collection[str]) -> str | None:
        names = {self._spellings[name]: name for name in unused if len(name) > 1}
        meant = re.sub(r"^w(?=\d*$)", "omega", _plain(re.sub(r"[(\[].*", "", heading)))
        return next((names[near] for near in get_close_matches(meant, names, 1, 0.75)), None)

    def hinted_at(self, heading: str, unused: Collection[str]) -> str | None:
        """As by `l1_cm`, `x0`, `mass 2` or `theta_dot`."""
        names = self._rates | {plain: name for name, plain in self._spellings.items()}
        whole = _plain(re.sub(r"[(\[].*", "", heading))
        stem, index = _stem_and_index(re.sub(r"(\d+)(dot|d)$", r"\2\1", whole))
        guesses = [
            *(name + index for name, nicks in _NICKNAMES.items() if stem in nicks.split("|")),
            *get_close_matches(whole, names, 1, 0.85),
            *map(_plain, re.split(r"[\W_]+", heading)),
            re.sub("^(start|initial|init)|0$", "", whole),
        ]
        return next((name for name in map(names.get, guesses) if name in unused), None)

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return {name: _plain(name) for name in self.system.settable}

    @functools.cached_property
    def _rates(self) -> dict[str, str]:
        """Each state that is another's time derivative, by the ways of writing that."""
        rhs = self.system.rhs
        pairs = {name: rate.value for name, rate in rhs.items() if rate.op == "symbol"}
        plain = list(self._spellings.values())
        return {
            spelling.format(*_stem_and_index(_plain(name))): rate
            for name, rate in (pairs | dict(self.system.velocities)).items()
            if rate in rhs and plain.count(_plain(name)) == 1  # of r and R, whose is r_dot?
            for spelling in _RATES
        }


def _plain(name: str) -> str:
    """Without case, spacing or TeX, and with θ̇₁ as thetadot1."""
    letters = unicodedata.normalize("NFKD", name).lower().translate(_GREEK | _DOTS)
    return re.sub(r"[\s_$\\{}-]", "", letters)


def _stem_and_index(name: str) -> tuple[str, str]:
    stem = name.rstrip("0123456789")
    return stem, name[len(stem) :]
