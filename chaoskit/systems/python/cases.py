"""Finds the ways through a function that branches on its states, its parameters or the time.

A stand-in is neither true nor false. So the function is called once for each **case**: a list of
answers to the conditions that it tests.
"""

import collections
import math
from collections.abc import Iterator, Sequence

from chaoskit.errors import InputError
from chaoskit.systems.python.callers import Site, calling_site
from chaoskit.trace.expr import ZERO, Expr

_MOST_CASES = 1024
_MOST_DECISIONS = 256  # in one case
_MOST_WORK = 100_000  # operations, in all cases together
_DEEPEST_LOGIC = 8  # nested & and |, past which nothing is inferred

Decision = tuple[Expr, bool]
"""A condition, and the answer that it was given."""

_Difference = tuple[Expr, Expr]
"""The first quantity, less the second."""


class EndlessBranching(InputError):
    """The error for a call that goes on testing conditions."""

    def __init__(self) -> None:
        super().__init__(
            "The function has too many branches in a loop. A `while` on a state, a parameter or "
            "the time cannot be traced, since many starts run at once: use a `for` of fixed "
            "length, or %. For an `if` in a long loop, use np.where(condition, a, b)."
        )


class Case:
    """Answers one call's conditions. Those that follow from earlier answers need no decision."""

    def __init__(self, given: Sequence[Decision] = ()) -> None:
        self.decisions = list(given)
        self.results: set[Expr] = set()
        """That of each operation so far, so that a loop without end is stopped."""
        self._known: dict[Expr, bool] = {}
        self._ceilings: dict[_Difference, float] = collections.defaultdict(lambda: math.inf)
        self._latest: dict[Site, bool] = {}
        for condition, answer in given:
            self._assume(condition, answer)

    def answer(self, condition: Expr) -> bool:
        """Whether `condition` holds in this case."""
        site = calling_site()
        answer = self._implied(condition)
        if answer is None:
            count = len(self.decisions)
            if count >= _MOST_DECISIONS or count * len(self.results) > 2 * _MOST_WORK:
                raise EndlessBranching
            # To repeat the last answer stays in a loop, and so shows at once if that has no end.
            answer = self._latest.get(site, True)
            self.decisions.append((condition, answer))
            self._assume(condition, answer)
        self._latest[site] = answer
        return answer

    def _implied(self, condition: Expr, depth: int = 0) -> bool | None:
        """The answer that follows from those given so far, if one is seen to."""
        if condition in self._known or depth > _DEEPEST_LOGIC:
            return self._known.get(condition)
        if condition.op in ("less", "less_equal"):
            for answer in (True, False):
                difference, ceiling = _as_ceiling(condition, answer)
                if self._ceilings[difference] <= ceiling:
                    return answer
        elif condition.op in ("not", "and", "or"):
            answers = {self._implied(operand, depth + 1) for operand in condition.args}
            decisive = condition.op == "or"
            if condition.op != "not" and decisive in answers:
                return decisive
            if None not in answers:
                return answers.pop() != (condition.op == "not")
        return None

    def _assume(self, condition: Expr, answer: bool, depth: int = 0) -> None:
        if depth > _DEEPEST_LOGIC or self._implied(condition) is not None:
            return
        self._known[condition] = answer
        if condition.op in ("less", "less_equal"):
            difference, ceiling = _as_ceiling(condition, answer)
            self._ceilings[difference] = ceiling
        elif condition.op == "not":
            self._assume(condition.args[0], not answer, depth + 1)
        elif condition.op == ("and" if answer else "or"):
            for operand in condition.args:
                self._assume(operand, answer, depth + 1)


def each_case(given: Sequence[Decision] = ()) -> Iterator[Case]:
    """Every case that begins with the `given` decisions. Run each before asking for the next."""
    waiting = collections.deque([list(given)])
    count = 1
    while waiting:
        first = waiting.popleft()
        case = Case(first)
        yield case
        for place in range(len(first), len(case.decisions)):
            condition, answer = case.decisions[place]
            waiting.append([*case.decisions[:place], (condition, not answer)])
            count += 1
        if count > _MOST_CASES or count * len(case.results) > _MOST_WORK:
            raise InputError(
                f"The function has too many branches: there can be {_MOST_CASES:,} ways through "
                f"it, with {_MOST_WORK:,} operations in all, and each `if` may double them. "
                "np.where(condition, a, b), min and max add none."
            )


def _as_ceiling(comparison: Expr, answer: bool) -> tuple[_Difference, float]:
    """A comparison's answer, as the greatest value that some difference can then have."""
    lesser, greater = comparison.args if answer else reversed(comparison.args)
    first, first_offset = _split(lesser)
    second, second_offset = _split(greater)
    ceiling = second_offset - first_offset
    if (comparison.op == "less") == answer:
        ceiling = math.nextafter(ceiling, -math.inf)
    return (first, second), ceiling


def _split(expr: Expr) -> tuple[Expr, float]:
    """`expr` as a quantity plus a number."""
    if expr.op == "constant":
        return ZERO, expr.value
    if expr.op in ("add", "sub") and expr.args[1].op == "constant":
        quantity, number = expr.args
        return quantity, number.value if expr.op == "add" else -number.value
    return expr, 0.0
