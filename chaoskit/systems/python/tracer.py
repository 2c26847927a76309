"""Calls a system's functions on stand-ins, and gathers what they write into a definition."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.numerals import number
from chaoskit.systems.definitions import build
from chaoskit.systems.python import replacements  # noqa: F401 (it registers itself)
from chaoskit.systems.python.checks import Call, check_against_numbers
from chaoskit.systems.python.copies import Copier
from chaoskit.systems.python.traced import Tape, Traced, as_traced_array, written

Function = Callable[..., Any]


@dataclass(frozen=True)
class Request:
    """What the user gave."""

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
        return self.args is not None


def traced_definition(
    request: Request, formulas: Callable[["Tracer"], dict[str, Any]]
) -> dict[str, Any]:
    """The functions are tried as they are, and then as copies, which can do more.

    A parameter that is a whole number becomes a constant if they need it for an index or a size.
    """
    constants: set[str] = set()
    for copier in (None, Copier()):
        while True:
            tracer = Tracer(request, constants, copier)
            try:
                return tracer.definition(formulas(tracer))
            except Exception as error:
                failure = error
            if not tracer.sizes:
                break
            constants |= tracer.sizes
    raise _explained(failure, request)


def _explained(error: Exception, request: Request) -> Exception:
    if isinstance(error, InputError) or not request.takes_vector:
        return error
    explained = InputError(
        f"The function cannot be traced with a y of length {len(request.states)}. "
        f"{type(error).__name__}: {error}"
    )
    return explained.with_traceback(error.__traceback__)


class Tracer:
    """One attempt."""

    def __init__(self, request: Request, constants: set[str], copier: Copier | None) -> None:
        self._request, self._constants, self._copier = request, constants, copier
        self._tape = Tape(uses_arrays=request.takes_vector or copier is not None)
        self._tape.numpy_scalars = set(request.states if request.takes_vector else ())
        self._values = {**request.parameters, **(request.args or {})}
        self._calls: list[Call] = []

    @property
    def sizes(self) -> set[str]:
        """The parameters that had to be whole numbers, and can be."""
        needed = self._tape.needed_whole
        are_whole = all(isinstance(self._values.get(name), numbers.Integral) for name in needed)
        return needed if are_whole else set()

    def call(self, function: Function) -> Any:
        by_position, by_name = self._parameters_of(function)
        for name in self._values.keys() & set(self._request.states):
            raise InputError(f"The name {name} is used for two things: a state and a parameter.")

        def invoke(callee: Function, value_of: Callable[[str], Any], array: Function) -> Any:
            leading = []
            if self._request.takes_vector:
                leading = [value_of("t"), array([value_of(s) for s in self._request.states])]
            named = {name: value_of(name) for name in by_name}
            return callee(*leading, *map(value_of, by_position), **named)

        callee = self._copier(function) if self._copier else function
        result = invoke(callee, self._stand_in, as_traced_array)
        self._calls.append(
            Call(
                result,
                lambda point: invoke(function, {**self._values, **point}.__getitem__, np.array),
                {*by_position, *by_name},
            )
        )
        return result

    def for_each_state(self, values: Any, states: Sequence[str], what: str) -> dict[str, str]:
        """The formulas in a dict, or in a sequence in the order of `states`."""
        if not isinstance(values, Mapping):
            is_several = isinstance(values, tuple | list) or np.ndim(values)
            values = list(values) if is_several else [values]
            if len(values) != len(states):
                raise InputError(
                    f"The function returns {len(values)} {what} for {len(states)} states."
                )
            values = dict(zip(states, values, strict=True))
        return {state: written(value) for state, value in values.items()}

    def definition(self, formulas: Mapping[str, Any]) -> dict[str, Any]:
        request = self._request
        tables = [request.events] if isinstance(request.events, Mapping) else request.events
        events = [self._written(table) for table in tables]
        name = request.name or getattr(request.function, "__name__", "system").strip("<>")
        given = {
            "name": name,
            "angles": request.angles,
            "parameters": {k: v for k, v in self._values.items() if not self._is_constant(k)},
            "start": request.start,
            "definitions": {step: formula for formula, step in self._tape.steps.items()},
            "events": events,
        }
        definition = dict(build({**given, **formulas}).definition or {})
        if request.takes_vector and not events:  # whose formulas may be text
            for unused in request.parameters.keys() - {n for c in self._calls for n in c.takes}:
                raise InputError(f"{unused} is in parameters, but is no argument of the function.")
        if self._tape.uses_arrays:
            check_against_numbers(self._calls, definition, request.states)
        return definition

    def _parameters_of(self, function: Function) -> tuple[list[str], list[str]]:
        """The names of what it is given by position, and by keyword. New defaults are noted."""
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
                    by_position, by_name = [*by_position, *by_name, spare[place]], []
                    continue
                else:
                    other = "args" if self._request.takes_vector else "start"
                    raise InputError(
                        f"The argument {name} needs a default, or a value in {other} or parameters."
                    )
            (by_position if argument.kind is argument.POSITIONAL_ONLY else by_name).append(name)
        return by_position, by_name

    def _is_constant(self, name: str) -> bool:
        """Such as a matrix, a flag or a function: anything that could not be set or swept."""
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

    def _stand_in(self, name: str) -> Any:
        if name in self._values and self._is_constant(name):
            return self._copier(self._values[name]) if self._copier else self._values[name]
        return Traced(name, self._tape, frozenset([name]))

    def _written(self, value: Any, key: str = "") -> Any:
        """With each function in it replaced by the formulas that it returns."""
        value = self.call(value) if callable(value) else value
        if isinstance(value, Mapping):
            return {key: self._written(item, key) for key, item in value.items()}
        if key == "reset" and self._request.takes_vector:
            return self.for_each_state(value, self._request.states, "new values")
        return written(value) if isinstance(value, Traced | np.ndarray) else value


def after_time_and_state(arguments: list[inspect.Parameter]) -> list[inspect.Parameter]:
    """What follows t and y in f(t, y, ...), whatever those two are called."""
    leading = [each.name for each in arguments[:2] if each.kind <= each.POSITIONAL_OR_KEYWORD]
    if any(each.kind is each.VAR_POSITIONAL for each in arguments[:2]):
        return arguments[len(leading) :]
    if len(leading) < 2 or "t" in [each.name for each in arguments[1:]] or leading[1] == "time":
        raise InputError(
            "With a sequence for start, a function takes (t, y, ...) as in solve_ivp, not "
            f"({', '.join(each.name for each in arguments)}). For odeint's order, write "
            "lambda t, y: f(y, t). For one argument a state, give start as a dict."
        )
    return arguments[2:]
