"""Parses the formulas of an .ode file into graphs. No text is ever run."""

import functools
import math
import re
from collections.abc import Collection, Mapping

from chaoskit.errors import InputError, shortened, unknown
from chaoskit.systems.functions import counts, truth
from chaoskit.systems.limits import MOST_NESTING, Budget
from chaoskit.systems.tokens import Cursor, Token, tokens_of
from chaoskit.systems.xppaut.arithmetic import (
    FUNCTIONS,
    OPERATORS,
    PRODUCT,
    REFUSED_FUNCTIONS,
)
from chaoskit.systems.xppaut.lines import blaming, unsupported
from chaoskit.systems.xppaut.statements import NAME, NUMBER, Formula, Model
from chaoskit.trace.expr import PI, ZERO, Expr, as_expr, symbol, total, where
from chaoskit.trace.graph import substitute, symbols_in

_INDEX = "i'"  # of a sum
_TOKEN = re.compile(rf"{_INDEX}|(?P<number>{NUMBER})|(?P<name>{NAME})|\*\*|[<>=!]=|\S")

Local = Mapping[str, Expr]
"""Names that hide the model's own: a function's arguments, a sum's index, an event's changes."""


class Scope:
    """The value of each name in a model, which is worked out when it is first needed."""

    def __init__(self, model: Model, variables: Collection[str], budget: Budget) -> None:
        """`variables` are the states and the parameters. Any other constant is its number."""
        self.model = model
        self.budget = budget
        self.settled: set[str] = set()
        """The parameters whose values were needed at once, and so cannot be changed later."""
        self._values = {name: as_expr(value) for name, value in model.constants.items()}
        self._values |= {name: symbol(name) for name in (*variables, "t")}
        self._values["pi"] = PI
        self._unfinished: set[str] = set()
        self._calls: dict[tuple[object, ...], Expr] = {}
        self._reset = {name for event in model.events for name, _ in event.assignments}
        self._places: dict[str, tuple[list[str], int]] = {}
        for row in [*model.equations, *model.fixed], [*model.constants, *model.derived]:
            self._places |= {name: (row, place) for place, name in enumerate(row)}

    def graph(self, formula: Formula, local: Local | None = None, depth: int = 0) -> Expr:
        """The graph of one of the model's formulas."""
        with blaming(formula.line):
            return _Parser(self, formula.text, local or {}).whole(depth)

    def value(self, name: str, depth: int = 0) -> Expr:
        """The graph that a name stands for."""
        if name in self._values:
            self._check_order(name)
            return self._values[name]
        formula = self.model.fixed.get(name) or self.model.derived.get(name)
        if formula is None:
            if name in self.model.functions or name in FUNCTIONS:
                raise InputError(f"{name} needs brackets, as in {name}(x)")
            if name in dict(self.model.aux):
                raise InputError(f"{name} is an aux, which the file's own formulas cannot use")
            raise unknown("name", name, [*self._values, *self.model.fixed, *self.model.derived])
        if name in self._unfinished:
            raise unsupported(f"formulas that use their own last value, as {name} does")
        self._check_order(name)
        self._unfinished.add(name)
        self._values[name] = self.graph(formula, depth=depth + 1)
        self._unfinished.remove(name)
        return self._values[name]

    def _check_order(self, name: str) -> None:
        """A named formula that is used too early has the value from the last evaluation.

        In a flow, that tends to the present value as the steps shrink. In a discrete map it lags.
        """
        if not (self.model.is_discrete and name in self.model.fixed):
            return
        for user in self._unfinished & self.model.fixed.keys():
            if self._places[user][1] < self._places[name][1]:
                raise unsupported(f"a discrete map in which {name} is used above its definition")

    def call(self, name: str, arguments: list[Expr], outer: Local, depth: int) -> Expr:
        """The value of one of the model's functions."""
        function = self.model.functions[name]
        _check_count(name, len(function.arguments), arguments)
        local = {key: x for key, x in outer.items() if key.startswith("@") or key == _INDEX}
        local |= zip(function.arguments, arguments, strict=True)
        key = name, *local.items()
        if key not in self._calls:
            self.budget.spend(len(function.text))
            self._calls[key] = self.graph(function, local, depth + 1)
        return self._calls[key]

    def shifted(self, name: str, places: int) -> str:
        """The name that is declared so many places after `name`, among those of its kind."""
        if name not in self._places:
            raise InputError("shift needs a state, a parameter or a named formula first")
        row, place = self._places[name]
        if not 0 <= place + places < len(row):
            raise InputError(f"shift({name},{places}) lies outside the file's names")
        return row[place + places]

    def number(self, graph: Expr, purpose: str) -> float:
        """The value of a graph that is needed at once. Its parameters are `settled` by that."""
        names = [used.value for used in symbols_in([graph])]
        for name in names:
            if name not in self.model.constants or name in self._reset:
                raise unsupported(f"{purpose} that depends on {name}")
        self.settled.update(names)
        (value,) = substitute([graph], {symbol(x): self.model.constants[x] for x in names})
        return float(_finite(value).value)


def changed(name: str) -> str:
    """The key, among local names, of a state's new value. Functions see it too."""
    return f"@{name}"


@functools.lru_cache(maxsize=64)
def _tokens(text: str) -> tuple[Token, ...]:
    return tuple(tokens_of(text, _TOKEN))


class _Parser(Cursor):
    """Parses one formula by precedence climbing."""

    def __init__(self, scope: Scope, text: str, local: Local) -> None:
        super().__init__(_tokens(text))
        self._scope = scope
        self._local = local

    def whole(self, depth: int) -> Expr:
        result = self._operations(0, depth)
        self._expect("")
        return result

    def _operations(self, weakest: int, depth: int) -> Expr:
        """A run of operands joined by operators that bind more tightly than `weakest`."""
        if depth > MOST_NESTING:
            raise InputError(f"formulas are nested more than {MOST_NESTING} deep")
        left = _finite(self._operand(weakest, depth))
        while self._next.text in OPERATORS and OPERATORS[self._next.text][0] > weakest:
            binding, operation = OPERATORS[self._take().text]
            left = _finite(operation(left, self._operations(binding, depth + 1)))
        return left

    def _operand(self, weakest: int, depth: int) -> Expr:
        kind, token, _ = self._take()
        if token in ("+", "-"):
            operand = self._operations(max(weakest, PRODUCT), depth + 1)
            return -operand if token == "-" else operand
        if token == "not" and not self._scope.model.declares(token):
            if weakest >= PRODUCT or self._tokens[self._position - 2].text == "not":
                raise InputError("XPPAUT misreads not here: put it in brackets, as in a&(not(b))")
            return ~self._operations(PRODUCT, depth + 1)
        if token == "(":
            inner = self._operations(0, depth + 1)
            self._expect(")")
            return inner
        if token == _INDEX:
            if _INDEX not in self._local:
                raise InputError(f"{_INDEX} has a meaning only inside a sum")
            return self._local[_INDEX]
        if kind == "number":
            return as_expr(float(token))
        if kind == "name":
            return self._call(token, depth) if self._next.text == "(" else self._name(token, depth)
        found = f"'{token}'" if token else "the end"
        raise InputError(f"a number, a name or ( is needed, not {found}")

    def _name(self, name: str, depth: int) -> Expr:
        if name in self._local:
            return self._local[name]
        return self._models_own(name, depth)

    def _models_own(self, name: str, depth: int) -> Expr:
        if changed(name) in self._local:
            return self._local[changed(name)]
        return self._scope.value(name, depth)

    def _call(self, name: str, depth: int) -> Expr:
        model = self._scope.model
        if name in model.functions:
            return self._scope.call(name, self._arguments(depth), self._local, depth + 1)
        if name in FUNCTIONS:
            arguments = self._arguments(depth)
            _check_count(name, counts(FUNCTIONS[name])[0], arguments)
            return FUNCTIONS[name](*arguments)
        if name == "if":
            return self._choice(depth)
        if name == "sum":
            return self._sum(depth)
        if name == "shift":
            return self._shift(depth)
        if name in REFUSED_FUNCTIONS:
            raise unsupported(REFUSED_FUNCTIONS[name])
        if name in self._local or model.declares(name):
            raise InputError(f"{name} is no function: to multiply, write *")
        raise unknown("function", name, [*model.functions, *FUNCTIONS])

    def _arguments(self, depth: int) -> list[Expr]:
        self._expect("(")
        arguments = [self._operations(0, depth + 1)]
        while self._next.text == ",":
            self._take()
            arguments.append(self._operations(0, depth + 1))
        self._expect(")")
        return arguments

    def _bracketed(self, depth: int) -> Expr:
        self._expect("(")
        inner = self._operations(0, depth + 1)
        self._expect(")")
        return inner

    def _choice(self, depth: int) -> Expr:
        """if(a)then(b)else(c). A branch that is never taken may shift past an array's end."""
        condition = truth(self._bracketed(depth))
        branches = []
        for word, is_taken in ("then", condition), ("else", ~condition):
            self._expect(word)
            branches.append(self._skipped() if is_taken is ZERO else self._bracketed(depth))
        return where(condition, *branches)

    def _sum(self, depth: int) -> Expr:
        """sum(first,last)of(term). The term is parsed for each number."""
        if _INDEX in self._local:
            raise unsupported(f"a sum inside a sum, since both have the one index {_INDEX}")
        limits = self._arguments(depth)
        _check_count("sum", 2, limits)
        first, last = (int(self._scope.number(limit, "a sum's limit")) for limit in limits)
        self._expect("of")
        start = self._position
        self._skipped()
        length = sum(len(token.text) for token in self._tokens[start : self._position])
        self._scope.budget.spend(max(last + 1 - first, 0) * length)

        outer = self._local
        terms = []
        for index in range(first, last + 1):
            self._local = {**outer, _INDEX: as_expr(index)}
            self._position = start
            terms.append(self._bracketed(depth))
        self._local = outer
        return total(terms)

    def _shift(self, depth: int) -> Expr:
        """shift(name,places)."""
        self._expect("(")
        name = self._take().text
        if name in self._local:
            raise InputError(f"shift cannot count from the argument {name}")
        self._expect(",")
        places = int(self._scope.number(self._operations(0, depth + 1), "a shift"))
        self._expect(")")
        return self._models_own(self._scope.shifted(name, places), depth + 1)

    def _skipped(self) -> Expr:
        """Zero, in place of what is in the next pair of brackets."""
        self._expect("(")
        end = self._closing_bracket()
        if end is None:
            raise InputError("a ) is missing")
        self._position = end + 1
        return ZERO

    def _expect(self, text: str) -> None:
        token = self._take().text
        if token == text:
            return
        if not token:
            raise InputError(f"'{text}' is missing at the end")
        needed = "an operator" if text in ("", ")") else f"'{text}'"
        raise InputError(f"{needed} is needed in place of '{shortened(token)}'")


def _check_count(function: str, count: int, arguments: list[Expr]) -> None:
    if len(arguments) != count:
        raise InputError(f"{function} takes {count}, not {len(arguments)} arguments")


def _finite(result: Expr) -> Expr:
    if result.op == "constant" and not math.isfinite(result.value):
        raise InputError(f"a part of this comes to {result.value}, which is no finite number")
    return result
