"""Sorts the statements of an .ode file by what they declare. Formulas stay text."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from chaoskit.errors import InputError, shortened
from chaoskit.systems.xppaut.lines import Line, blaming, unsupported

NAME = r"_?[^\W\d_]\w*"
NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_LONGEST_NAME = 59  # which leaves room for the _ of a name that gives way

_KEYWORD = re.compile(r"([a-z]\w*) (?![=(']|/ ?dt)(.*)")
_RATE = re.compile(rf"({NAME})'|d({NAME})/dt")
_NEXT = re.compile(rf"({NAME})\(t\+1\)")
_START = re.compile(rf"({NAME})\(0\)")
_FUNCTION = re.compile(rf"({NAME})\(({NAME}(?:,{NAME})*)\)")
_GLOBAL = re.compile(r"([-+]?[0-9]+) ?(?:{([^{}]*)} ?|([^{}]*)){([^{}]*)}")

# XPPAUT knows a keyword, and an option, by how it begins.
_REFUSED_KEYWORDS = {
    "mksol|addtosol|tracksol|phsol": "pH tools",
    "w$|wi|wei": "noise (wiener)",
    "m$|mar": "Markov processes",
    "t$|tab": "tables",
    "v$|vol": "Volterra equations",
    "sol": "algebraic equations (solve)",
    "spe": "special arrays",
    "exp": "compiled code (export)",
    "opt": "other files (options)",
}
_IDLE_KEYWORDS = "b", "se", "on"  # boundary conditions, sets and `only` leave the motion as it is
_OPTIONS_THAT_MATTER = "total", "t0", "meth", "tor_per", "dll_"


class Formula(NamedTuple):
    """The text of a formula, with the names of its arguments if it is a function's."""

    line: Line
    text: str
    arguments: tuple[str, ...] = ()


class Global(NamedTuple):
    """An event: as `guard` passes zero, each name gets its value in turn."""

    guard: Formula
    rises: bool
    assignments: list[tuple[str, Formula]]


@dataclass
class Model:
    """All that a file declares, in its order."""

    constants: dict[str, float] = field(default_factory=dict)
    """The parameters and the numbers together, since `shift` counts them so."""
    parameters: list[str] = field(default_factory=list)
    derived: dict[str, Formula] = field(default_factory=dict)
    fixed: dict[str, Formula] = field(default_factory=dict)
    """The named formulas, which XPPAUT calls fixed variables."""
    functions: dict[str, Formula] = field(default_factory=dict)
    equations: dict[str, Formula] = field(default_factory=dict)
    starts: dict[str, Formula] = field(default_factory=dict)
    aux: list[tuple[str, Formula]] = field(default_factory=list)
    events: list[Global] = field(default_factory=list)
    options: dict[str, Formula] = field(default_factory=dict)
    folded: dict[str, Line] = field(default_factory=dict)
    """The states that lie on a circle."""
    has_next_values: bool = False

    @property
    def is_discrete(self) -> bool:
        method = self.options.get("meth")
        return self.has_next_values or (method is not None and method.text.startswith("d"))

    def option(self, name: str, default: float) -> float:
        """The value of an option that is a number."""
        if name not in self.options:
            return default
        with blaming(self.options[name].line):
            return number(self.options[name].text)

    def declares(self, name: str) -> bool:
        tables = self.constants, self.derived, self.fixed, self.functions, self.equations
        return any(name in table for table in tables)


def model_of(lines: Iterable[Line]) -> Model:
    """What those lines declare. Whatever chaoskit cannot solve is refused."""
    model = Model()
    for line in lines:
        with blaming(line):
            if line.text.startswith("@"):
                _add_options(model, line)
            elif keyword := _KEYWORD.fullmatch(line.text):
                _add_declaration(model, line, *keyword.groups())
            else:
                _add_formula(model, line)
    return model


def number(text: str) -> float:
    """A plain number. XPPAUT would read 1/3 as 1 and pi as 0, which nobody means."""
    if not re.fullmatch(rf"[-+]?{NUMBER}", text):
        raise InputError(
            f"a plain number is needed, not '{shortened(text)}': XPPAUT works out no formula here"
        )
    if not math.isfinite(float(text)):
        raise InputError(f"{shortened(text)} is too large a number")
    return float(text)


def _add_declaration(model: Model, line: Line, keyword: str, rest: str) -> None:
    for beginning, feature in _REFUSED_KEYWORDS.items():
        if re.match(beginning, keyword):
            raise unsupported(feature)
    if keyword.startswith(("p", "n")):
        for name, value in _pairs(rest):
            model.constants[_new_name(model, name)] = number(value)
            if keyword.startswith("p"):
                model.parameters.append(name)
    elif keyword.startswith("i"):
        for name, value in _pairs(rest):
            number(value)
            _add_start(model, name, Formula(line._replace(is_an_array=False), value))
    elif keyword.startswith("a"):
        name, formula = _sides(line, rest)
        model.aux.append((name, formula))
    elif keyword.startswith("g"):
        model.events.append(_event(line, rest))
    elif not keyword.startswith(_IDLE_KEYWORDS):
        raise _not_understood()


def _add_formula(model: Model, line: Line) -> None:
    left, formula = _sides(line, line.text)
    if left == "0":
        raise unsupported("algebraic equations")
    if match := _RATE.fullmatch(left):
        model.equations[_new_name(model, match[1] or match[2])] = formula
    elif match := _NEXT.fullmatch(left):
        model.equations[_new_name(model, match[1])] = formula
        model.has_next_values = True
    elif match := _START.fullmatch(left):
        _add_start(model, match[1], formula)
    elif match := _FUNCTION.fullmatch(left):
        arguments = tuple(match[2].split(","))
        model.functions[_new_name(model, match[1])] = formula._replace(arguments=arguments)
    elif left.startswith("!"):
        model.derived[_new_name(model, left[1:])] = formula
    else:
        model.fixed[_new_name(model, left)] = formula


def _add_start(model: Model, name: str, formula: Formula) -> None:
    """The last start counts, but XPPAUT applies those like x[1..9](0)= after all the others."""
    earlier = model.starts.get(name)
    if earlier is None or formula.line.is_an_array or not earlier.line.is_an_array:
        model.starts[name] = formula


def _add_options(model: Model, line: Line) -> None:
    """Keep those that bear on the motion. The rest are for XPPAUT's windows, solvers and output."""
    for name, value in _pairs(line.text[1:]):
        if name.startswith("fold"):
            model.folded[value] = line
        elif name == "dt":
            model.options[name] = Formula(line, value)
        for option in _OPTIONS_THAT_MATTER:
            if name.startswith(option):
                model.options[option] = Formula(line, value)
    if "dll_" in model.options:
        raise unsupported("compiled code (dll_lib)")


def _event(line: Line, rest: str) -> Global:
    match = _GLOBAL.fullmatch(rest)
    if not match:
        raise InputError("an event is written as global 1 x-1 {x=0;y=y+1}")
    sign, in_braces, bare, assignments = match.groups()
    if sign not in ("1", "+1", "-1"):
        raise unsupported(f"global {shortened(sign)}: an event needs a crossing, with 1 or -1")
    pairs = [_sides(line, text) for text in assignments.split(";") if text.strip()]
    return Global(Formula(line, in_braces or bare or ""), sign != "-1", pairs)


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    """The names and values in a list such as a=1, b=2 c. One without a value has 0."""
    for item in re.findall("[^ ,;]+", re.sub(" ?= ?", "=", text)):
        name, equals, value = item.partition("=")
        yield name, value if equals else "0"


def _sides(line: Line, text: str) -> tuple[str, Formula]:
    """What stands before the first =, without spaces, and the formula after it."""
    left, equals, right = text.partition("=")
    if not equals:
        raise _not_understood()
    return left.replace(" ", ""), Formula(line, right.strip())


def _new_name(model: Model, name: str) -> str:
    if not re.fullmatch(NAME, name) or len(name) > _LONGEST_NAME:
        raise InputError(f"'{shortened(name)}' is no name: use a letter, then letters, digits or _")
    if name in ("t", "pi"):
        raise InputError(f"the name {name} already has a meaning in formulas")
    if model.declares(name):
        raise InputError(f"the name {name} is used for two things. XPPAUT ignores letter case")
    return name


def _not_understood() -> InputError:
    return InputError(
        "this is no statement. A comment begins with #, and a line that goes on ends with \\"
    )
