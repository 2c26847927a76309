"""Proves that a function's result depends on its arguments alone, or refuses it.

A trace records one call, so a random draw or a remembered value would become a constant. Trial
calls cannot show that: a draw may be rare, and a memory long. So the function is traced again:

- No generator of random numbers may move, and no entropy may be asked for.
- Whatever a call changes is replaced by an `Unknown`, as are iterators and the clock. The trace
  must stay the same, in each case and on every path through the branches that they steer.
"""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from chaoskit.errors import InputError
from chaoskit.systems.parser import UNSUPPORTED
from chaoskit.systems.python.callers import Site, instruction_at, is_in_users_code
from chaoskit.systems.python.cases import Case, each_case
from chaoskit.systems.python.holders import Contents, Holder, Opaque, RandomState, Row, Table
from chaoskit.systems.python.joining import Outcome
from chaoskit.systems.python.outside import CLOCK, AbandonedCall, Watch
from chaoskit.systems.python.snapshots import Snapshot
from chaoskit.systems.python.traced import NoValue, Tape, graph_of, holds_traced, leaves
from chaoskit.systems.python.unknowns import Branches, Unknown
from chaoskit.trace.expr import Expr

_MOST_PATHS = 64  # those with the fewest branches taken come first

Roots = Iterable[tuple[str, Any]]
Traces = Sequence[tuple[Callable[[], Any], Sequence[Outcome]]]
"""Calls on stand-ins, each with what it gave in each of its cases."""


class Impure(InputError):
    """The error for a function whose result depends on more than its arguments."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"The function {finding}. {UNSUPPORTED}: it may depend only on its states, its "
            "parameters and t."
        )


def draws() -> Impure:
    """The error for a function that draws random numbers."""
    return Impure("draws random numbers")


def depends_on(name: str | None) -> Impure:
    """The error for a function that depends on `name`, or on something that was not found."""
    if name is None:
        return Impure(
            "gives different results for the same arguments, so it draws random numbers or "
            "remembers earlier calls"
        )
    return Impure(f"depends on {name}, which changes from one call to the next")


@contextlib.contextmanager
def borrowed(roots: Roots, branches: Branches) -> Iterator[Snapshot]:
    """Afterwards, restore all that can be reached from `roots`. No iterator is advanced."""
    snapshot = Snapshot(roots)
    try:
        snapshot.replace({key: Unknown(name, branches) for key, name in snapshot.iterators.items()})
        yield snapshot
    finally:
        snapshot.restore()


def formulas_of(
    call: Callable[[], Any], case: Case, tape: Tape, branches: Branches
) -> tuple[Any, list[Expr]]:
    """A traced call's result, and the graph of each number in it. Raises if one is unknown."""
    tape.case = case
    tape.looked_up.clear()
    tape.stored.clear()
    try:
        result = call()
    except Exception:
        if branches.escaped:
            raise depends_on(branches.escaped) from None
        raise
    numbers = list(leaves(result))
    for name in (branches.escaped, *(x.name for x in numbers if isinstance(x, Unknown))):
        if name:
            raise depends_on(name)
    _check_lookups(tape)
    return result, [graph_of(x) for x in numbers]


def _check_lookups(tape: Tape) -> None:
    """Refuse a lookup of a stand-in in a dict or a set, unless it caches whole arguments.

    No stand-in is ever found there, and only for such a cache is a miss harmless.
    """
    for key, inputs in tape.looked_up.items():
        if key not in tape.stored or key.op != "symbol":
            tape.needed_whole |= inputs
            raise InputError(
                "A system cannot look up a state, a parameter or the time in a dict or a set. Use "
                f"np.where or np.interp. If that holds earlier values: {UNSUPPORTED.lower()}."
            )


class Trial:
    """Traces a system's functions again and again, until all that they change is known."""

    def __init__(self, roots: Roots, tape: Tape, branches: Branches) -> None:
        self._snapshot = Snapshot(roots)
        self._tape = tape
        self._branches = branches
        self._parts: dict[Holder, set[Any]] = collections.defaultdict(set)
        """The keys in each holder whose values change."""
        self._wholes: set[Holder] = set()
        """Those that grow, shrink, or change in a way that has no parts."""
        self._set_up: set[tuple[Holder, Any]] = set()
        """The holders and keys whose changes do not count."""
        for holder, contents in self._snapshot.saved.items():
            if kept := {key for key, value in contents.items() if holds_traced(value)}:
                self._parts[holder] = kept

    def check(self, traces: Traces) -> None:
        """Raise `Impure` unless each call always has the outcomes that it is paired with."""
        known = -1
        while known < self._count_changes():
            known = self._count_changes()
            for call, outcomes in traces:
                for outcome in outcomes:
                    self._try_each_path(call, outcome)

    def check_first_calls(self, traces: Traces) -> None:
        """As `check`, for functions that have yet to be called. This finds a flag that stays set.

        What a first call changes in every case, as when it fills a cache, is taken for no memory.
        """
        is_uneven = False
        for call, outcomes in traces:
            changed = [self._changed_by(call, own) for own in outcomes if own.formulas is not None]
            self._set_up |= set.intersection(*changed)
            is_uneven |= any(own != changed[0] for own in changed)
        if is_uneven:
            self.check(traces)

    def _changed_by(self, call: Callable[[], Any], outcome: Outcome) -> set[tuple[Holder, Any]]:
        before = self._with_unknowns()
        self._branches.begin(frozenset())
        with contextlib.suppress(Exception):
            formulas_of(call, Case(outcome.decisions), self._tape, self._branches)
        return {(own, key) for own, held in before.items() for key in own.changed_since(held)}

    def _count_changes(self) -> int:
        return len(self._wholes) + sum(map(len, self._parts.values()))

    def _try_each_path(self, call: Callable[[], Any], outcome: Outcome) -> None:
        paths: list[frozenset[Site]] = [frozenset()]
        for taken in paths:
            visited: dict[Site, int] = {}
            for case in each_case(outcome.decisions):  # an unknown may lead to new conditions
                self._try(call, case, outcome.formulas, taken)
                visited |= self._branches.visits
            further = [taken | {site} for site in visited]
            untried = [path for path in further if path not in paths]
            paths += untried[: _MOST_PATHS - len(paths)]

    def _try(
        self,
        call: Callable[[], Any],
        case: Case,
        formulas: list[Expr] | None,
        taken: frozenset[Site],
    ) -> None:
        before = self._with_unknowns()
        self._branches.begin(taken)
        watch = Watch(self._branches, spares_files=True)
        is_same = True
        try:
            with watch.running():
                is_same = formulas_of(call, case, self._tape, self._branches)[1] == formulas
        except Impure:
            raise
        except AbandonedCall:
            pass
        except (Exception, SystemExit) as error:
            gives_up = bool(self._branches.visits) and _was_raised_on_purpose(error)
            is_same = gives_up or (formulas is None and is_dead_end(error))
        changes = {holder: holder.changed_since(contents) for holder, contents in before.items()}
        check_draws(watch, changes)
        if watch.has_read_the_clock:
            raise depends_on(CLOCK)
        if not is_same:
            raise depends_on(self._branches.tested or _first_name(changes))
        for holder, keys in changes.items():
            if counted := [key for key in keys if (holder, key) not in self._set_up]:
                self._note(holder, counted, before[holder])

    def _with_unknowns(self) -> dict[Holder, Contents]:
        """Go back to the snapshot, but with unknowns for what changes. Returns what is held."""
        self._snapshot.restore()
        for holder, keys in self._parts.items():
            unknowns = {key: Unknown(holder.name_of(key), self._branches) for key in keys}
            holder.write({**holder.read(), **unknowns})
        wholes = {id(whole.target): Unknown(whole.name, self._branches) for whole in self._wholes}
        self._snapshot.replace(wholes)
        return {holder: holder.read() for holder in self._snapshot.saved}

    def _note(self, holder: Holder, keys: list[Any], before: Contents) -> None:
        """Record what a call changed, and no more: a matrix to fill may have constant entries."""
        now = holder.read()
        is_numbered = isinstance(holder, Row | Table) and not any(type(k) is str for k in keys)
        if isinstance(holder, Opaque):
            self._wholes.add(holder)
        elif not is_numbered:
            self._parts[holder].update(keys)
        elif now.keys() != before.keys():
            is_a_cache = isinstance(holder, Table) and bool(self._tape.looked_up)
            if not is_a_cache:
                self._wholes.add(holder)
        elif _has_shifted(before, now, keys):
            self._parts[holder].update(now)
        else:
            self._parts[holder].update(keys)


def _has_shifted(before: Contents, now: Contents, changed: list[Any]) -> bool:
    """Whether an unknown has moved to a new place, as it does in a delay line of any length."""
    unknowns = {id(value) for value in before.values() if isinstance(value, Unknown)}
    return any(id(now[key]) in unknowns and not isinstance(before[key], Unknown) for key in changed)


def check_draws(watch: Watch, changes: Mapping[Holder, list[Any]]) -> None:
    """Raise `Impure` if a call asked for entropy, or advanced a generator of random numbers."""
    has_moved = any(keys for holder, keys in changes.items() if isinstance(holder, RandomState))
    if watch.has_drawn or has_moved:
        raise draws()


def _first_name(changes: Mapping[Holder, list[Any]]) -> str | None:
    return next((holder.name_of(keys[0]) for holder, keys in changes.items() if keys), None)


def is_dead_end(error: BaseException) -> bool:
    """Whether a case has no value for numbers either, and not only for stand-ins.

    Such a case is often impossible, as is the `else` that a full list of `elif`s leaves out.
    """
    if isinstance(error, NoValue | UnboundLocalError | ArithmeticError | IndexError | SystemExit):
        return True
    if isinstance(error, InputError):
        return False
    return "NoneType" in str(error) or _was_raised_on_purpose(error)


def _was_raised_on_purpose(error: BaseException) -> bool:
    """Whether the user's code raised `error` itself, as when it gives up after so many calls."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last
    instruction = instruction_at((last.tb_frame.f_code, last.tb_lasti))
    return is_in_users_code(last.tb_frame) and instruction.opname == "RAISE_VARARGS"


def memory_of(call: Callable[[], Any], roots: Roots, branches: Branches) -> str | None:
    """The name of something that a `call` on numbers keeps changing, if there is any.

    This explains a failed trace. If the call draws random numbers, that is raised as the cause.
    """
    with borrowed(roots, branches) as snapshot:
        with contextlib.suppress(Exception, SystemExit):
            call()  # which may fill a cache
        before = {holder: holder.read() for holder in snapshot.saved}
        watch = Watch(branches)
        with contextlib.suppress(Exception, SystemExit), watch.running():
            call()
        changes = {holder: holder.changed_since(contents) for holder, contents in before.items()}
    check_draws(watch, changes)
    return _first_name(changes)
