"""The grammar of formulas. Only what is listed here exists: no text is ever run as Python."""

import collections
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.systems.functions import (
    COMPARISONS,
    FUNCTIONS,
    INFINITY,
    INTERNAL,
    OVER_AN_INDEX,
    Operation,
    both,
    counts,
    either,
    mod,
)
from chaoskit.systems.limits import MOST_NESTING, Budget
from chaoskit.systems.lists import ON_LISTS, as_list, is_list
from chaoskit.systems.tokens import Cursor, Token, plain, tokens_of
from chaoskit.trace.expr import PI, ZERO, Expr, as_expr, floor

UNSUPPORTED = "Noise and delay are not supported"

CONSTANTS = {"pi": PI, "π": PI}


_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 9)

# Each with how tightly it binds.
_OPERATORS: dict[str, tuple[int, Operation]] = {
    "or": (_OR, either),
    "and": (_AND, both),
    **{sign: (_COMPARISON, compare) for sign, compare in COMPARISONS.items()},
    "+": (_SUM, Expr.__add__),
    "-": (_SUM, Expr.__sub__),
    "*": (_PRODUCT, Expr.__mul__),
    "/": (_PRODUCT, Expr.__truediv__),
    "//": (_PRODUCT, lambda a, b: floor(a / b)),
    "%": (_PRODUCT, mod),
    "^": (_POWER, Expr.__pow__),
    "**": (_POWER, Expr.__pow__),
}
_DIVISIONS = "/", "//", "%", "mod", "fmod"
_NOISE_OR_DELAY = re.compile(
    r"(?i)((np|numpy)\.)?(rand\w*|ran|\w*noise\w*|normal|uniform|gauss|wiener|dw|delay|lag|past)\b"
)
_AT_ANOTHER_TIME = re.compile(r"\s*[(\[]\s*(t\s*[-+]|[nk]\s*-\s*\d)")
_MISTAKEN = {"&": "and", "|": "or", "=": "=="}


Unary = Mapping[str, Callable[[Expr], Expr]]
"""Functions of one argument, by name. An `InputError` that one raises is given its place."""


def numbered_name(stem: str, number: int) -> str:
    """The name that stem[number] stands for. That of x_dot[3] is x3_dot, the velocity of x3."""
    if stem.endswith("_dot"):
        return f"{stem.removesuffix('_dot')}{number}_dot"
    return f"{stem}{number}"


def _loops(tokens: Sequence[Token]) -> dict[int, int]:
    """For each bracket that holds `for NAME in`, by its position, the position of that `for`."""
    loops: dict[int, int] = {}
    opened = []
    for position, token in enumerate(tokens):
        if token.text in ("(", "["):
            opened.append(position)
        elif token.text in (")", "]") and opened:
            opened.pop()
        elif token.text == "for" and opened and tokens[position + 1].kind == "name":
            loops.setdefault(opened[-1], position)
    return loops


class Parser(Cursor):
    """Parses one formula by precedence climbing."""

    def __init__(
        self, text: str, names: Mapping[str, Expr], key: str, more: Unary, budget: Budget
    ) -> None:
        self._text = plain(text)
        super().__init__(list(tokens_of(self._text)))
        self._names = names
        self._key = key
        self._more = more
        self._budget = budget
        self._loops = _loops(self._tokens)

    def whole(self, may_be_a_list: bool = False) -> Expr:
        """The graph of the whole text."""
        is_a_list = may_be_a_list and self._next.text == "["
        result = self._list(0) if is_a_list else self._operations(0, 0)
        self._expect("")
        return result

    def whole_range(self) -> range:
        """The numbers of the range that is the whole text."""
        numbers = self._range(0)
        self._expect("")
        return numbers

    def _operations(self, weakest: int, depth: int) -> Expr:
        """A run of operands joined by operators that bind more tightly than `weakest`."""
        if depth > MOST_NESTING:
            raise self._error(f"it is nested more than {MOST_NESTING} deep", self._next)
        left = self._operand(weakest, depth)
        compared: Expr | None = None
        while self._next.text in _OPERATORS and _OPERATORS[self._next.text][0] > weakest:
            token = self._take()
            binding, operation = _OPERATORS[token.text]
            right = self._operations(_SIGN if binding == _POWER else binding, depth + 1)
            self._check_divisor(right, token)
            if compared is not None and binding == _COMPARISON:
                left &= operation(compared, right)  # a < b < c
            else:
                left = self._finite(operation(left, right), token)
            compared = right if binding == _COMPARISON else None
        return left

    def _operand(self, weakest: int, depth: int) -> Expr:
        token = self._take()
        if token.text == "not" and "not" not in self._names:
            if weakest > _NOT:
                raise self._error("not needs brackets here, as in 2*(not x)", token)
            return ~self._operations(_NOT, depth + 1)
        if token.kind == "number":
            return self._finite(as_expr(float(token.text)), token)
        if token.kind == "name":
            self._check_for_noise_or_delay(token)
            if self._next.text == "[":
                return self._numbered(token, depth)
            return self._call(token, depth) if self._next.text == "(" else self._name(token)
        if token.text in ("+", "-"):
            operand = self._operations(_SIGN, depth + 1)
            return -operand if token.text == "-" else operand
        if token.text == "(":
            inner = self._operations(0, depth + 1)
            self._expect(")")
            return inner
        found = f"'{token.text}'" if token.text else "the end"
        raise self._error(f"a number, a name or ( is needed, not {found}", token)

    def _check_for_noise_or_delay(self, token: Token) -> None:
        """Refuse such terms as randn() or x(t - tau), with an error that names noise and delay."""
        name = token.text
        if name in self._names:
            is_delayed = _AT_ANOTHER_TIME.match(self._text, token.place + len(name))
            if is_delayed and not is_list(self._names[name]):
                problem = f"{name} has no value at another time. {UNSUPPORTED}"
                raise self._error(f"{problem}. To multiply, write *", token)
        elif self._next.text != "[" and _NOISE_OR_DELAY.match(self._text, token.place):
            raise self._error(f"{name[:40]} is unknown. {UNSUPPORTED}", token)

    def _name(self, token: Token) -> Expr:
        if token.text in self._names:
            if is_list(self._names[token.text]):
                raise self._error(f"{token.text} is a list: pick one, as in {token.text}[0]", token)
            return self._names[token.text]
        if token.text == INFINITY:
            return as_expr(math.inf)
        if token.text in CONSTANTS:
            return CONSTANTS[token.text]
        if token.text in FUNCTIONS or token.text in self._more:
            raise self._error(f"{token.text} needs brackets, as in {token.text}(x)", token)
        raise self._error(str(unknown("name", token.text[:40], [*self._names, "pi"])), token)

    def _numbered(self, stem: Token, depth: int) -> Expr:
        """The value of x[3], which is an item of the list x, or else x3."""
        self._take()
        number = self._whole_number(depth)
        self._expect("]")
        if stem.text in self._names and is_list(items := self._names[stem.text]):
            if not 0 <= number < len(items.args):
                problem = f"{stem.text} has the items 0 to {len(items.args) - 1}, and no {number}"
                raise self._error(problem, stem)
            return items.args[number]
        name = numbered_name(stem.text, number)
        if name not in self._names:
            problem = f"there is no {name[:40]}. To go round a ring, write x[(i + 1) % N]"
            raise self._error(problem, stem)
        return self._name(stem._replace(text=name))

    def _whole_number(self, depth: int) -> int:
        first = self._next
        value = self._operations(0, depth + 1)
        if value.op != "constant" or value.value % 1 != 0:
            problem = "an index must be a whole number, which may be a definition but no parameter"
            raise self._error(problem, first)
        return int(value.value)

    def _range(self, depth: int) -> range:
        first = self._whole_number(depth)
        if self._next.text != "..":
            raise self._error("a range is written as 1..9, and has both ends", self._next)
        self._take()
        last = self._whole_number(depth)
        self._budget.spend(max(last - first, 0))
        return range(first, last + 1)

    def _list(self, depth: int) -> Expr:
        """A list that is written out, or the name of one."""
        token = self._take()
        if token.text in self._names and is_list(self._names[token.text]):
            return self._names[token.text]
        if token.text != "[":
            raise self._error("a list is needed, such as [0, 1, 2]", token)
        items = [self._operations(0, depth + 1)]
        while self._next.text == ",":
            self._take()
            items.append(self._operations(0, depth + 1))
        self._expect("]")
        return as_list(items)

    def _call(self, token: Token, depth: int) -> Expr:
        name = token.text
        if name in self._names:
            raise self._error(f"{name} is no function: to multiply, write *", token)
        if self._position in self._loops:
            return self._over_an_index(token, depth)
        # No state's name begins with __, so none can hide a function that is spelled so.
        function = FUNCTIONS.get(name.removeprefix("__"), INTERNAL.get(name))
        function = function or ON_LISTS.get(name) or self._more.get(name)
        if function is None:
            if name in OVER_AN_INDEX:
                raise self._error(f"write it as in {name}(x[j] for j in 1..9)", token)
            known = [*FUNCTIONS, "interp", *self._more]
            raise self._error(str(unknown("function", name[:40], known)), token)
        arguments: list[Expr] = []
        while not arguments or self._next.text == ",":
            self._take()
            is_a_list = bool(arguments) and name in ON_LISTS
            arguments.append(self._list(depth) if is_a_list else self._operations(0, depth + 1))
        self._expect(")")
        if name in self._more and len(arguments) == 1:
            function = self._more[name]
        least, most = (1, 1) if function is self._more.get(name) else counts(function)
        if not least <= len(arguments) <= most:
            if most == least:
                count = f"{least}"
            elif most == math.inf:
                count = f"{least} or more"
            else:
                count = f"{least} or {most}"
            raise self._error(f"{name} takes {count}, not {len(arguments)} arguments", token)
        self._check_divisor(arguments[-1], token)
        try:
            result = function(*arguments)
        except InputError as error:
            raise self._error(str(error), token) from None
        return self._finite(result, token)

    def _over_an_index(self, function: Token, depth: int) -> Expr:
        """A call such as sum(x[j] for j in 1..9 if j != 3). Its term is parsed for each number."""
        if function.text not in OVER_AN_INDEX:
            raise self._error("only sum, prod, mean, min and max take `for`", function)
        term = self._position + 1
        loop = self._loops[self._position]
        index = self._tokens[loop + 1].text
        self._position = loop + 2
        if self._take().text != "in":
            raise self._error(f"write `for {index} in 1..9`", self._tokens[loop])
        numbers = self._range(depth)
        condition = self._position
        end = self._closing_bracket()
        if end is None:
            raise self._error("a ) is missing", self._tokens[-1])
        self._budget.spend(len(numbers) * (self._tokens[end].place - self._tokens[term].place))

        outer_names: Any = self._names
        terms = []
        for number in numbers:
            self._names = collections.ChainMap({index: as_expr(number)}, outer_names)
            self._position = condition
            if self._is_included(depth):
                self._position = term
                terms.append(self._operations(0, depth + 1))
                self._expect("for")
        self._names = outer_names
        self._position = end + 1
        if not terms and function.text not in ("sum", "prod"):
            raise self._error(f"{function.text} has no terms", function)
        return self._finite(OVER_AN_INDEX[function.text](terms), function)

    def _is_included(self, depth: int) -> bool:
        """Whether the condition after a range holds, if it has one."""
        holds = True
        if self._next.text == "if":
            self._take()
            holds = bool(self._whole_number(depth))
        if self._next.text == "for":
            raise self._error("for two indices, put one sum inside another", self._next)
        self._expect(")")
        return holds

    def _expect(self, text: str) -> None:
        token = self._take()
        if token.text == text:
            return
        if token.text in _MISTAKEN:
            raise self._error(f"write '{_MISTAKEN[token.text]}', not '{token.text}'", token)
        if token.kind or token.text == "(":
            raise self._error("an operator is missing: to multiply, write *", token)
        problem = f"'{token.text}' is out of place" if token.text else f"a {text} is missing"
        raise self._error(problem, token)

    def _check_divisor(self, operand: Expr, token: Token) -> None:
        if token.text.removeprefix("__") in _DIVISIONS and operand is ZERO:
            raise self._error("this divides by zero", token)

    def _finite(self, result: Expr, token: Token) -> Expr:
        if result.op == "constant" and not math.isfinite(result.value):
            raise self._error(f"this comes to {result.value}, which is no finite number", token)
        return result

    def _error(self, problem: str, token: Token) -> InputError:
        near = " ".join(self._text[max(0, token.place - 15) : token.place + 15].split())
        return InputError(
            f"In {self._key}, at character {token.place + 1} ('{near}'): {problem.rstrip('.')}."
        )
