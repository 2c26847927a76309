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
from chaoskit.systems.parser import UNSUPPORTED
from chaoskit.systems.printing import printed
from chaoskit.systems.python import replacements  # noqa: F401 (it registers itself)
from chaoskit.systems.python.calls import FUNCTION, Call, Function
from chaoskit.systems.python.cases import EndlessBranching, each_case
from chaoskit.systems.python.checks import check_against_numbers, near_start
from chaoskit.systems.python.copies import Copier
from chaoskit.systems.python.joining import Outcome, joined
from chaoskit.systems.python.purity import (
    Impure,
    Traces,
    Trial,
    borrowed,
    formulas_of,
    is_dead_end,
    memory_of,
)
from chaoskit.systems.python.scipy_events import count_to_stop, stop_table
from chaoskit.systems.python.traced import Tape, Traced, as_traced_array, graph_of
from chaoskit.systems.python.unknowns import Branches
from chaoskit.trace.expr import Expr

EventLike = Function | Mapping[str, Any]
Events = EventLike | Sequence[EventLike] | None


@dataclass(frozen=True)
class Request:
    """The arguments that the user gave to `System`."""

    function: Function
    start: Mapping[str, Any]
    states: Sequence[str]
    parameters: Mapping[str, Any]
    angles: Sequence[str]
    events: Events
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
        self._outcomes: dict[Call, list[Outcome]] = {}
        """What each call gave in each of its cases."""
        self._traces: dict[Call, list[Expr]] = {}
        """And those joined."""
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

    def call(self, function: Function, by_position: Sequence[str] = ()) -> Any:
        """Call one of the system's functions on stand-ins, and return its result.

        `by_position` names its first parameters, whatever it calls them.
        """
        by_position, by_name = self._parameters_of(function, by_position)
        for name in self._values.keys() & set(self._request.states):
            raise InputError(f"The name {name} is used for two things: a state and a parameter.")

        fixed = (name for name in (*by_position, *by_name) if name in self._values)
        given = {name: self._values[name] for name in fixed if self._is_constant(name)}
        vector = self._request.states if self._request.takes_vector else None
        call = Call({FUNCTION: function, **given}, vector, by_position, by_name)
        self._unfinished = call
        self._restorers.enter_context(borrowed(call.roots, self._branches))
        results, self._outcomes[call] = self._in_each_case(call)
        self._traces[call] = formulas = joined(self._outcomes[call])
        self._unfinished = None
        if len(self._outcomes[call]) == 1:
            return results[0]
        values = [Traced(formula, self._tape, frozenset()) for formula in formulas]
        if isinstance(results[0], Mapping):
            return dict(zip(sorted(results[0], key=str), values, strict=True))
        return as_traced_array(values)

    def _in_each_case(self, call: Call) -> tuple[list[Any], list[Outcome]]:
        """The results that the call has, and its outcome in every case."""
        results, outcomes, errors = [], [], []
        shapes = set()
        for case in each_case():
            self._branches.begin(frozenset())
            try:
                result, formulas = formulas_of(self._traced(call), case, self._tape, self._branches)
            except (Exception, SystemExit) as error:
                if not is_dead_end(error):
                    raise
                errors.append(error)
                outcomes.append(Outcome(case.decisions, None))
            else:
                results.append(result)
                outcomes.append(Outcome(case.decisions, formulas))
                keys = frozenset(result) if isinstance(result, Mapping) else None
                shapes.add((keys, len(formulas)))
        if not results:
            raise errors[0]
        if len(shapes) > 1:
            raise InputError(
                "Every branch of a function must return as many numbers, and any dict with the "
                "same keys."
            )
        return results, outcomes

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
        with self._restorers:
            formulas = write(self)
            events, guards = self._events()
            self._trial().check(self._calls_to_try())
        if any(len(outcomes) > 1 for outcomes in self._outcomes.values()):
            with borrowed(self._roots(), self._branches):
                self._copier = self._copier.renewed()
                self._trial().check_first_calls(self._calls_to_try())
        name = request.name or getattr(request.function, "__name__", "system").strip("<>")
        given = {
            "name": name,
            "angles": request.angles,
            "parameters": self._parameters,
            "start": request.start,
        }
        texts = printed(formulas | {"events": events, "guards": guards})
        texts["definitions"] |= texts.pop("guards")
        definition = dict(build(given | texts).definition or {})
        if request.takes_vector and not events:  # whose formulas may be text
            taken = {name for call in self._traces for name in (*call.by_position, *call.by_name)}
            for unused in request.parameters.keys() - taken:
                raise InputError(f"{unused} is in parameters, but is no argument of the function.")
        check_against_numbers(self._traces, definition, request.states)
        return definition

    def _events(self) -> tuple[list[Any], dict[str, Expr]]:
        """The tables of the events that change the motion, and a named formula for each other."""
        given = self._request.events
        if callable(given) or isinstance(given, Mapping):
            given = [given]
        tables, guards = [], {}
        for place, event in enumerate(given or (), 1):
            if not callable(event):
                tables.append(self.entry(event))
                continue
            guard = graph_of(self.call(event, self._args_for(event)))
            if count_to_stop(event):
                tables.append(stop_table(event, guard, self._near_start()))
            else:
                guards[f"guard{place}"] = guard
        return tables, guards

    def _args_for(self, event: Function) -> list[str]:
        """The names in `args`, if the event can take them all in order, as from scipy."""
        names = list(self._request.args or ())
        try:
            inspect.signature(event).bind("t", "y", *names)
        except TypeError:
            return []
        return names

    def _near_start(self) -> dict[str, float]:
        return near_start(self._request.start, self._parameters, self._request.states)

    def _roots(self) -> list[tuple[str, Any]]:
        return [root for call in self._traces for root in call.roots]

    def _trial(self) -> Trial:
        """For all the functions together, since one may leave a value for another to read."""
        copies = [("an array", copy) for copy in self._copier.changeable]
        return Trial([*copies, *self._roots()], self._tape, self._branches)

    def _calls_to_try(self) -> Traces:
        return [(self._traced(call), outcomes) for call, outcomes in self._outcomes.items()]

    def explained(self, error: Exception) -> Exception:
        """The error to raise for a failed trace. Noise or a memory is often its real cause."""
        if isinstance(error, EndlessBranching):  # which may not end for numbers either
            return error
        request = self._request
        memory = None
        if call := self._unfinished:
            point = self._near_start()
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

    def _parameters_of(
        self, function: Function, first: Sequence[str]
    ) -> tuple[list[str], list[str]]:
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
            if place < len(first):
                by_position.append(first[place])
                continue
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
