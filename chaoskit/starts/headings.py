"""Which variable a column's heading names, however it is spelt."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from chaoskit.model import System
from chaoskit.starts import units

_LONGEST_HEADING = 200
_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^(\[]*(?:\(.*\))?)[)\]]")
_BEFORE_A_UNIT = re.compile(r"[ _]in[ _]|[ _/,]+|(?=°)")
# As `_plain` writes them.
_INITIAL = re.compile(
    r"(?:initial|init|starting|start)(.+)|(.+?)(?:0|\((?:t=)?0\)|initial|init|start)"
)
_WIDE_BRACKETS = str.maketrans("（）［］", "()[]")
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
# These might mean something else, so they set nothing, and are refused.
_NICKNAMES = {
    "theta": "th|t|q|angle|ang|phi",
    "omega": "w|om|qd|dq|qdot|dth|thdot|thetad|v|vel|velocity|speed|rate|angularvelocity|p",
    "thetadot": "omega|w",
    "m": "mass",
    "l": "len|length",
    "g": "gravity",
    "energy": "e",
}

# Beside a variable's name, each of these makes a heading that of another quantity.
_OTHER_QUANTITIES = {
    *("final", "end", "last", "peak", "max", "maximum", "min", "minimum", "mean", "average"),
    *("error", "err", "std", "sd", "uncertainty", "drift", "fraction", "input", "id", "index"),
}


class Column(NamedTuple):
    name: str
    unit: str | None
    is_inferred: bool = False
    """Whether the heading is not its name, as theta1_dot is not omega1's, nor x0 that of x."""


@dataclass(frozen=True)
class Headings:
    system: System

    def recognise(self, heading: str) -> Column | None:
        if len(heading) > _LONGEST_HEADING:
            return None
        for name, unit in _readings(heading):
            if column := self._variable(name, unit):
                return column
            if initial := _INITIAL.fullmatch(_plain(name)):
                stem = name[:-1] if name[:-1] in self._spellings else initial[1] or initial[2]
                if column := self._variable(stem, unit, is_exact=stem == name[:-1]):
                    return column._replace(is_inferred=True)
        return None

    def _variable(self, name: str, unit: str | None, is_exact: bool = True) -> Column | None:
        """`is_exact` says whether `name` has the letter case in which it was typed."""
        if is_exact and name in self._spellings:
            return Column(name, unit)
        alike = self._by_spelling.get(_plain(name), [])
        if len(alike) == 1:
            return Column(alike[0], unit)
        if not alike and _plain(name) in self._rates:
            return Column(self._rates[_plain(name)], unit, is_inferred=True)
        return None

    def columns(self, headings: Sequence[str]) -> dict[int, Column]:
        """By position. Beside omega1, a dtheta1 is a difference, and no rate."""
        found = {i: column for i, text in enumerate(headings) if (column := self.recognise(text))}
        named = {column.name for column in found.values() if not column.is_inferred}
        return {
            i: column
            for i, column in found.items()
            if not (column.name in named and self._is_a_difference(headings[i]))
        }

    def _is_a_difference(self, heading: str) -> bool:
        names = (_plain(name) for name, _ in _readings(heading))
        return any(name[:1] == "d" and name[1:] in self._by_spelling for name in names)

    def misspelt(self, heading: str, unused: Collection[str]) -> str | None:
        """The variable that it faintly resembles."""
        names = {self._spellings[name]: name for name in unused if len(name) > 1}
        if _is_another_quantity(heading):
            return None
        return next(
            (names[near] for near in get_close_matches(_bare(heading), names, 1, 0.75)), None
        )

    def hinted_at(self, heading: str, unused: Collection[str]) -> str | None:
        """The variable that it probably means, as `th2`, `mass 2` and `damping ratio` do."""
        if _is_another_quantity(heading):
            return None
        names = {plain: [rate] for plain, rate in self._rates.items()} | self._by_spelling
        guesses = []
        initial = _INITIAL.fullmatch(whole := _bare(heading))
        for text in [whole, initial[1] or initial[2]] if initial else [whole]:
            stem, index = _stem_and_index(re.sub(r"(\d+)(dot|d)$", r"\2\1", text))
            guesses += [
                name + index for name, nicks in _NICKNAMES.items() if stem in nicks.split("|")
            ]
            guesses += get_close_matches(text, names, 1, 0.85)
        guesses += _phrases(heading)
        meant = (name for guess in guesses for name in names.get(guess, ()))
        return next((name for name in meant if name in unused), None)

    @functools.cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        """Variables such as r and R share one."""
        names: dict[str, list[str]] = {}
        for name, plain in self._spellings.items():
            names.setdefault(plain, []).append(name)
        return names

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
            for name, rate in (pairs | dict(self.system.mechanics.velocities)).items()
            if rate in rhs and plain.count(_plain(name)) == 1  # of r and R, whose is r_dot?
            for spelling in _RATES
        }


def _readings(heading: str) -> Iterator[tuple[str, str | None]]:
    """Each way to take it for a name and a unit."""
    visible = "".join(c for c in heading if unicodedata.category(c) != "Cf")
    heading = " ".join(visible.translate(_WIDE_BRACKETS).strip().lstrip("#").split())
    yield heading, None
    if parts := _IN_BRACKETS.fullmatch(heading):
        yield parts[1], parts[2].strip() or None
    for gap in _BEFORE_A_UNIT.finditer(heading):
        if units.is_familiar(unit := heading[gap.end() :]):
            yield heading[: gap.start()], unit


def _bare(heading: str) -> str:
    """Without what is in brackets."""
    return _plain(re.split(r"[(\[]", heading[:_LONGEST_HEADING])[0])


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", text[:_LONGEST_HEADING])
    return [_plain(word) for word in re.findall(r"[^\W_]+", spaced)]


def _phrases(heading: str) -> list[str]:
    """Each run of a few of its words, the longest first. A unit, such as (g), is none of them."""
    *_, (name, unit) = _readings(heading[:_LONGEST_HEADING])
    words = _words(name if unit and units.is_familiar(unit) else heading)
    return ["".join(words[i : i + size]) for size in (4, 3, 2, 1) for i in range(len(words))]


def _is_another_quantity(heading: str) -> bool:
    return not _OTHER_QUANTITIES.isdisjoint(_words(heading))


def _plain(name: str) -> str:
    """Without case, spacing or TeX, and with θ̇₁ as thetadot1."""
    letters = unicodedata.normalize("NFKD", name).lower().translate(_GREEK | _DOTS)
    return re.sub(r"[\s_$\\{}-]", "", letters)


def _stem_and_index(name: str) -> tuple[str, str]:
    stem = name.rstrip("0123456789")
    return stem, name[len(stem) :]
