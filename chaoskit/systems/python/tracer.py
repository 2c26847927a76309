"""Calls a system's functions on stand-ins, and prints their graphs as a definition."""

import contextlib
import functools
import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.numerals import number
from chaoskit.systems.definitions import build
from chaoskit.systems.expressions import UNSUPPORTED
from chaoskit.systems.printing import printed
from chaoskit.systems.python import replacements  # noqa: F401 (it registers itself)
from chaoskit.systems.python.calls import FUNCTION, Call, Function
from chaoskit.systems.python.checks import check_against_numbers, near_start
from chaoskit.systems.python.copies import Copier
from chaoskit.systems.python.purity import Impure, Trial, borrowed, formulas_of, memory_of
from chaoskit.systems.python.traced import Tape, Traced, graph_of
from chaoskit.systems.python.unknowns import Branches
from chaoskit.trace.expr import Expr


@dataclass(frozen=True)
class Request:
    """The arguments that the user gave to `System`."""

    function: Function
    start: Mapping[str, Any]
    states: Sequence[str]
    parameters: Mapping[str, Any]
    angles: Sequence[str]
    events: Sequence[Mapping[str, Any]]
    name: str | None
    args: Mapping[str, Any] | None = None
    """Given if, and only if, the functions are f(t, y, *args). Each has its parameter's name."""

    @property
    def takes_vector(self) -> bool:
        """Whether the functions are f(t, y, ...), as in scipy."""
        return self.args is not None


def traced_definition(
    request: Request, formulas: Callable[["Tracer"], dict[str, Any]]
) -> dict[str, Any]:
    """The definition of the requested system, whose tables of formulas `formulas` traces.

    If a function needs a whole-number parameter for an index or a size, that parameter becomes a
    constant, and the functions are traced again.
    """
    constants: set[str] = set()
    while True:
        tracer = Tracer(request, constants)
        try:
            return tracer.definition(formulas)
        except Impure:
            raise
        except Exception as error:
            failure = error
        if not tracer.sizes:
            raise tracer.explained(failure)
        constants |= tracer.sizes


class Tracer:
    """One attempt to trace a system's functions, with some parameters held as `constants`."""

    def __init__(self, request: Request, constants: set[str]) -> None:
        self._request = request
        self._constants = constants
        self._tape = Tape(numpy_scalars=set(request.states if request.takes_vector else ()))
        self._branches = Branches()
        self._copier = Copier(self._branches)
        self._values = {**request.parameters, **(request.args or {})}
        self._restorers = contextlib.ExitStack()
        self._traces: dict[Call, list[Expr]] = {}
        """The graphs that each call gave."""
        self._unfinished: Call | None = None

    @property
    def sizes(self) -> set[str]:
        """The parameters that had to be whole numbers, and can be."""
        needed = self._tape.needed_whole
        are_whole = all(isinstance(self._values.get(name), numbers.Integral) for name in needed)
        return needed - self._constants if are_whole else set()

    @property
    def _parameters(self) -> dict[str, Any]:
        """The parameters that can be set and swept."""
        return {name: x for name, x in self._values.items() if not self._is_constant(name)}

    def call(self, function: Function) -> Any:
        """Call one of the system's functions on stand-ins, and return its result."""
        by_position, by_name = self._parameters_of(function)
        for name in self._values.keys() & set(self._request.states):
            raise InputError(f"The name {name} is used for two things: a state and a parameter.")

        fixed = (name for name in (*by_position, *by_name) if name in self._values)
        given = {name: self._values[name] for name in fixed if self._is_constant(name)}
        vector = self._request.states if self._request.takes_vector else None
        call = Call({FUNCTION: function, **given}, vector, by_position, by_name)
        self._unfinished = call
        self._restorers.enter_context(borrowed(call.roots, self._branches))
        self._branches.begin(frozenset())
        result, self._traces[call] = formulas_of(self._traced(call), self._tape, self._branches)
        self._unfinished = None
        return result

    def _traced(self, call: Call) -> Callable[[], Any]:
        return functools.partial(call.on_stand_ins, self._copier, self._tape)

    def for_each_state(self, values: Any, states: Sequence[str], what: str) -> dict[str, Expr]:
        """Each state's graph, from a dict of traced values or a sequence in the same order."""
        if not isinstance(values, Mapping):
            is_several = isinstance(values, tuple | list) or np.ndim(values)
            values = list(values) if is_several else [values]
            if len(values) != len(states):
                raise InputError(
                    f"The function returns {len(values)} {what} for {len(states)} states."
                )
            values = dict(zip(states, values, strict=True))
        return {state: graph_of(value) for state, value in values.items()}

    def definition(self, write: Callable[["Tracer"], dict[str, Any]]) -> dict[str, Any]:
        """The system's checked definition. `write` traces its functions into tables."""
        request = self._request
        tables = [request.events] if isinstance(request.events, Mapping) else request.events
        with self._restorers:
            formulas = write(self)
            events = [self.entry(table) for table in tables]
            self._check_purity()
        name = request.name or getattr(request.function, "__name__", "system").strip("<>")
        given = {
            "name": name,
            "angles": request.angles,
            "parameters": self._parameters,
            "start": request.start,
        }
        definition = dict(build(given | printed(formulas | {"events": events})).definition or {})
        if request.takes_vector and not events:  # whose formulas may be text
            taken = {name for call in self._traces for name in (*call.by_position, *call.by_name)}
            for unused in request.parameters.keys() - taken:
                raise InputError(f"{unused} is in parameters, but is no argument of the function.")
        check_against_numbers(self._traces, definition, request.states)
        return definition

    def _check_purity(self) -> None:
        """Check all the functions together, since one may leave a value for another to read."""
        copies = [("an array", copy) for copy in self._copier.changeable]
        roots = [*copies, *(root for call in self._traces for root in call.roots)]
        calls = [(self._traced(call), formulas) for call, formulas in self._traces.items()]
        Trial(roots, self._tape, self._branches).check(calls)

    def explained(self, error: Exception) -> Exception:
        """The error to raise for a failed trace. Noise or a memory is often its real cause."""
        request = self._request
        memory = None
        if call := self._unfinished:
            point = near_start(request.start, self._parameters, request.states)
            memory = memory_of(lambda: call.on_numbers(point), call.roots, self._branches)
        if isinstance(error, InputError):
            message = str(error)
        elif request.takes_vector or memory:
            size = f" with a y of length {len(request.states)}" if request.takes_vector else ""
            message = f"The function cannot be traced{size}. {type(error).__name__}: {error}"
        else:
            return error
        if memory and UNSUPPORTED.lower() not in message.lower():
            message += f" It also changes {memory} at each call. {UNSUPPORTED}."
        return InputError(message).with_traceback(error.__traceback__)

    def _parameters_of(self, function: Function) -> tuple[list[str], list[str]]:
        """The names of the arguments to pass by position, and by keyword. Notes new defaults."""
        arguments = list(inspect.signature(function).parameters.values())
        spare = list(self._request.args or ())
        by_position: list[str] = []
        by_name: list[str] = []
        if self._request.takes_vector:
            arguments = after_time_and_state(arguments)
        known = set() if self._request.takes_vector else {*self._request.states, "t"}
        for place, argument in enumerate(arguments):
            name = argument.name
            if argument.kind is argument.VAR_POSITIONAL:
                return [*by_position, *by_name, *spare[place:]], []
            if argument.kind is argument.VAR_KEYWORD:
                break
            if name not in known and name not in self._values:
                if argument.default is not argument.empty:
                    self._values[name] = argument.default
                elif place < len(spare):
                    by_position = [*by_position, *by_name, spare[place]]
                    by_name = []
                    continue
                else:
                    other = "args" if self._request.takes_vector else "start"
                    raise InputError(
                        f"The argument {name} needs a default, or a value in {other} or parameters."
                    )
            if argument.kind is argument.POSITIONAL_ONLY:
                by_position.append(name)
            else:
                by_name.append(name)
        return by_position, by_name

    def _is_constant(self, name: str) -> bool:
        """Whether a parameter cannot be set or swept, as a matrix, a flag or a function cannot."""
        value = self._values[name]
        if isinstance(value, complex):
            return True
        if isinstance(value, str | float) and name in self._request.parameters:
            return False
        try:
            number(value, name)
        except (InputError, TypeError):
            return True
        return name in self._constants

    def entry(self, value: Any, key: str = "") -> Any:
        """A table or an entry of one, with each function replaced by the graphs it returns."""
        if callable(value):
            value = self.call(value)
        if isinstance(value, Mapping):
            return {key: self.entry(item, key) for key, item in value.items()}
        if key == "reset" and self._request.takes_vector:
            return self.for_each_state(value, self._request.states, "new values")
        return graph_of(value) if isinstance(value, Traced | np.ndarray) else value


def after_time_and_state(arguments: list[inspect.Parameter]) -> list[inspect.Parameter]:
    """The arguments that follow t and y in f(t, y, ...), whatever those two are called."""
    leading = [
        argument.name
        for argument in arguments[:2]
        if argument.kind <= argument.POSITIONAL_OR_KEYWORD
    ]
    if any(argument.kind is argument.VAR_POSITIONAL for argument in arguments[:2]):
        return arguments[len(leading) :]
    names = [argument.name for argument in arguments]
    if len(leading) < 2 or "t" in names[1:] or leading[1] == "time":
        raise InputError(
            "With a sequence for start, a function takes (t, y, ...) as in solve_ivp, not "
            f"({', '.join(names)}). For odeint's order, write "
            "lambda t, y: f(y, t). For one argument a state, give start as a dict."
        )
    return arguments[2:]
