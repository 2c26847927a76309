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
from chaoskit.starts.start_time import T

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
    """The variable that a heading names, and the unit that it states."""

    name: str
    unit: str | None
    is_inferred: bool = False
    """Whether the heading is not its name, as theta1_dot is not omega1's, nor x0 that of x."""


@dataclass(frozen=True)
class Headings:
    """Matches the headings of a table to the variables of one system."""

    system: System
    names: Sequence[str] = ()
    """Those to look for, if the rows are no starts. Then x0 is not taken for x."""

    def recognise(self, heading: str) -> Column | None:
        """The variable and the unit that `heading` names, or None if it names no variable."""
        if len(heading) > _LONGEST_HEADING:
            return None
        for name, unit in _readings(heading):
            if column := self._variable(name, unit):
                return column
            initial = None if self.names else _INITIAL.fullmatch(_plain(name))
            if initial:
                shorter = name[:-1]  # x, for x0
                stem = shorter if shorter in self._spellings else initial[1] or initial[2]
                if column := self._variable(stem, unit, is_exact=stem == shorter):
                    return column._replace(is_inferred=True)
        return None

    def _variable(self, name: str, unit: str | None, is_exact: bool = True) -> Column | None:
        """The variable that `name` spells. `is_exact` says that its letter case is as typed."""
        if is_exact and name in self._spellings:
            return Column(name, unit)
        alike = self._by_spelling.get(_plain(name), [])
        if len(alike) == 1:
            return Column(alike[0], unit)
        if not alike and _plain(name) in self._rates:
            return Column(self._rates[_plain(name)], unit, is_inferred=True)
        return None

    def columns(self, headings: Sequence[str]) -> dict[int, Column]:
        """The columns that name a variable, by their positions.

        Beside omega1, a dtheta1 is a difference and not a rate, so it is left out.
        """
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
        """The variable among `unused` that `heading` faintly resembles, if any."""
        names = {self._spellings[name]: name for name in unused if len(name) > 1}
        if _is_another_quantity(heading):
            return None
        nearest = get_close_matches(_bare(heading), names, n=1, cutoff=0.75)
        return names[nearest[0]] if nearest else None

    def hinted_at(self, heading: str, unused: Collection[str]) -> str | None:
        """The variable among `unused` that a heading such as `th2` or `mass 2` probably means."""
        if _is_another_quantity(heading):
            return None
        names = {plain: [rate] for plain, rate in self._rates.items()} | self._by_spelling
        bare = _bare(heading)
        texts = [bare]
        if initial := _INITIAL.fullmatch(bare):
            texts.append(initial[1] or initial[2])
        guesses = []
        for text in texts:
            stem, index = _stem_and_index(re.sub(r"(\d+)(dot|d)$", r"\2\1", text))
            guesses += [
                name + index for name, nicks in _NICKNAMES.items() if stem in nicks.split("|")
            ]
            guesses += get_close_matches(text, names, n=1, cutoff=0.85)
        guesses += _phrases(heading)
        meant = (name for guess in guesses for name in names.get(guess, ()))
        return next((name for name in meant if name in unused), None)

    @functools.cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        """The variables, by their plain spellings. Some, such as r and R, share one."""
        names: dict[str, list[str]] = {}
        for name, plain in self._spellings.items():
            if name != T:  # which must be exact, since a column T is seldom a time
                names.setdefault(plain, []).append(name)
        return names

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return {name: _plain(name) for name in self.names or self.system.settable}

    @functools.cached_property
    def _rates(self) -> dict[str, str]:
        """Each state that is another's time derivative, by the ways of writing that."""
        rhs = self.system.rhs
        pairs = {name: rate.value for name, rate in rhs.items() if rate.op == "symbol"}
        pairs |= self.system.mechanics.velocities
        rates = {}
        for name, rate in pairs.items():
            plain = _plain(name)
            # With both r and R, r_dot would be ambiguous.
            if rate in rhs and len(self._by_spelling.get(plain, ())) == 1:
                for pattern in _RATES:
                    rates[pattern.format(*_stem_and_index(plain))] = rate
        return rates


def _readings(heading: str) -> Iterator[tuple[str, str | None]]:
    """Each way to split a heading into a name and a unit."""
    visible = "".join(c for c in heading if unicodedata.category(c) != "Cf")
    heading = " ".join(visible.translate(_WIDE_BRACKETS).strip().lstrip("#").split())
    yield heading, None
    if parts := _IN_BRACKETS.fullmatch(heading):
        yield parts[1], parts[2].strip() or None
    for gap in _BEFORE_A_UNIT.finditer(heading):
        unit = heading[gap.end() :]
        if units.is_familiar(unit):
            yield heading[: gap.start()], unit


def _bare(heading: str) -> str:
    """The plain spelling of a heading, up to its first bracket."""
    return _plain(re.split(r"[(\[]", heading[:_LONGEST_HEADING])[0])


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", text[:_LONGEST_HEADING])
    return [_plain(word) for word in re.findall(r"[^\W_]+", spaced)]


def _phrases(heading: str) -> list[str]:
    """Each run of up to four of a heading's words, the longest first, without its unit."""
    *_, (name, unit) = _readings(heading[:_LONGEST_HEADING])
    words = _words(name if unit and units.is_familiar(unit) else heading)
    return ["".join(words[i : i + size]) for size in (4, 3, 2, 1) for i in range(len(words))]


def _is_another_quantity(heading: str) -> bool:
    return not _OTHER_QUANTITIES.isdisjoint(_words(heading))


def _plain(name: str) -> str:
    """A name without case, spacing or TeX, and with θ̇₁ as thetadot1."""
    letters = unicodedata.normalize("NFKD", name).lower().translate(_GREEK | _DOTS)
    return re.sub(r"[\s_$\\{}-]", "", letters)


def _stem_and_index(name: str) -> tuple[str, str]:
    stem = name.rstrip("0123456789")
    return stem, name[len(stem) :]
