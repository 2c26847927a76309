"""Reads --observe and --until."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from chaoskit.cells.watch import Reduction
from chaoskit.errors import InputError
from chaoskit.model import START_TIME, TIME, System
from chaoskit.numerals import listed
from chaoskit.systems.expressions import formula, parse
from chaoskit.systems.functions import CONDITIONS
from chaoskit.systems.overflow import guarded
from chaoskit.systems.tokens import NAME, normal
from chaoskit.systems.undefined import strict
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import symbols_in

_REDUCERS = "maximum", "minimum", "mean", "integral", "crossings"
_MOST_FORMULAS = 32
_LONGEST_FORMULA, _LONGEST_NAME = 10_000, 60


def named_texts(given: Any, option: str, unnamed: str, system: System) -> dict[str, str]:
    """From a mapping, or from `NAME: FORMULA` texts. Those without a name get one.

    Each state may be given by itself, beyond the limit on formulas.
    """
    spelled = system.conventions.spelled
    pairs = list(given.items()) if isinstance(given, Mapping) else []
    for number, item in enumerate([] if isinstance(given, Mapping) else listed(given), 1):
        name, colon, text = formula(item, option).partition(":")
        if not colon:
            is_bare = re.fullmatch(NAME, (text := name).strip()) and unnamed == "value"
            name = f"final_{spelled(text.strip())}" if is_bare else f"{unnamed}{number}"
        pairs.append((name, text))
    bare_states = {spelled(str(text).strip()) for _, text in pairs}.intersection(system.states)
    if len(pairs) - len(bare_states) > _MOST_FORMULAS:
        raise InputError(f"{option} can be given at most {_MOST_FORMULAS} times.")
    texts: dict[str, str] = {}
    for typed, text in pairs:
        name = normal(str(typed).strip())
        if not re.fullmatch(NAME, name) or name.startswith("__") or len(name) > _LONGEST_NAME:
            raise InputError(
                f"{option} takes NAME: FORMULA, and '{name[:_LONGEST_NAME]}' is no name: use a "
                "letter, then letters, digits or _."
            )
        if name in texts:
            raise InputError(f"{option} has the name {name} twice.")
        texts[name] = " ".join(spelled(formula(text, f"{option} {name}")).split())
        if len(texts[name]) > _LONGEST_FORMULA:
            raise InputError(f"{option} {name} is over {_LONGEST_FORMULA:,} characters long.")
    return texts


class Formulas:
    """Parses them for one system. `reductions` has each that was met, by its symbol."""

    def __init__(self, system: System) -> None:
        self.reductions = dict[Expr, Reduction]()
        tip = zip(
            system.space,
            system.presentation.joints[-1] if system.presentation.joints else (),
            strict=True,
        )
        self._names = {
            **{f"tip_{axis}": place for axis, place in tip},
            **({} if system.mechanics.energy is None else {"energy": system.mechanics.energy}),
            **system.momenta,
            **system.named,
            **{name: symbol(name) for name in system.defaults if name != START_TIME.value},
            "t": system.start_time + (-TIME if system.runs_backward else TIME),
        }

    def observed(self, name: str, text: str) -> Expr:
        reducers = {kind: functools.partial(self._reduced, kind) for kind in _REDUCERS}
        return strict([parse(text, self._names, f"--observe {name}", reducers)])[0]

    def condition(self, name: str, text: str) -> Expr:
        def refuse(_: Expr) -> Expr:
            raise InputError("this sums up a whole trajectory, so it is only for --observe")

        condition = parse(text, self._names, f"--until {name}", dict.fromkeys(_REDUCERS, refuse))
        if condition.op not in CONDITIONS:
            raise InputError(
                f"--until {name} must be a condition that can change, such as 'x > 1', and "
                f"'{text[:60]}' is none."
            )
        return condition

    def _reduced(self, kind: str, of: Expr) -> Expr:
        if not self.reductions.keys().isdisjoint(symbols_in([of])):
            raise InputError(f"{kind} cannot hold another of {', '.join(_REDUCERS)}")
        if kind == "minimum":
            return -self._reduced("maximum", -of)
        if kind == "crossings" and of.op in CONDITIONS:
            raise InputError("crossings counts zeros: write x - 1, not x > 1")
        reduction = Reduction(kind, strict(guarded([of]))[0])
        for name, known in self.reductions.items():
            if known == reduction:
                return name
        self.reductions[name := symbol(f"@{kind}{len(self.reductions)}")] = reduction
        return name
