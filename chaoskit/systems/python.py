"""Systems from plain Python functions.

The function is called once, on stand-ins that write down what is done to them. The result is a
definition like a system file's, so it is stored, and sent to workers, as data and never as code.
"""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from chaoskit.errors import InputError
from chaoskit.numerals import Number
from chaoskit.systems.definitions import MOST_OPERATIONS, build
from chaoskit.systems.lagrangian import rate_name

_OPERATORS = {
    "add": ("add", "{} + {}"),
    "sub": ("subtract", "{} - {}"),
    "mul": ("multiply", "{} * {}"),
    "truediv": ("divide", "{} / {}"),
    "pow": ("power", "{} ^ {}"),
    "and": ("bitwise_and", "{} * {}"),
    "or": ("bitwise_or", "max({}, {})"),
    "lt": ("less", "{} < {}"),
    "le": ("less_equal", "{} <= {}"),
    "gt": ("greater", "{} > {}"),
    "ge": ("greater_equal", "{} >= {}"),
    "eq": ("equal", "({0} <= {1}) * ({0} >= {1})"),
    "ne": ("not_equal", "({0} < {1}) + ({0} > {1})"),
    "neg": ("negative", "-{}"),
    "pos": ("positive", "{}"),
    "abs": ("absolute", "abs({})"),
    "invert": ("invert", "1 - {}"),
}
_FUNCTIONS = {
    **{name: name + "({})" for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "sign")},
    **{name + "h": name + "h({})" for name in ("sin", "cos", "tan")},
    **{"arc" + name: "a" + name + "({})" for name in ("sin", "cos", "tan")},
    "arctan2": "atan2({}, {})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "square": "{} ^ 2",
    "hypot": "sqrt({} ^ 2 + {} ^ 2)",
    "where": "where({}, {}, {})",
    "clip": "min(max({}, {}), {})",
}
_NUMPY = dict(_OPERATORS.values()) | _FUNCTIONS


class _Traced:
    """Stands for a state, a parameter, the time, or anything worked out from them."""

    def __init__(self, name: str, steps: dict[str, str]) -> None:
        self.name, self._steps = name, steps

    def _apply(self, function: str, *operands: Any) -> Any:
        if function not in _NUMPY:
            raise InputError(
                f"A system cannot use np.{function}. It has these: {', '.join(_FUNCTIONS)}."
            )
        if any(np.ndim(x) for x in operands if not isinstance(x, _Traced)):
            boxes = [np.array(x, dtype=object) for x in operands]
            return np.frompyfunc(functools.partial(self._apply, function), len(boxes), 1)(*boxes)
        if len(self._steps) > MOST_OPERATIONS:
            raise InputError(
                f"The system takes over {MOST_OPERATIONS:,} operations, which is the most."
            )
        formula = _NUMPY[function].format(*map(_formula, operands))
        return _Traced(self._steps.setdefault(formula, f"_{len(self._steps)}"), self._steps)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        return self._apply(ufunc.__name__, *operands) if method == "__call__" else NotImplemented

    def __array_function__(self, function: Any, _types: Any, operands: Any, options: Any) -> Any:
        if options:
            raise InputError(f"In a system, np.{function.__name__} takes no keywords.")
        return self._apply(function.__name__, *operands)

    def __getattr__(self, name: str) -> Any:
        if name not in _NUMPY:
            raise AttributeError(name)
        return functools.partial(self._apply, name, self)  # how numpy treats an array of objects

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A system cannot branch on a state, a parameter or the time with `if`, `and`, `or`, "
            "`min` or `max`, since many starts run at once. Use np.where(condition, a, b)."
        )

    def __mod__(self, _: Any) -> NoReturn:
        raise InputError("A system cannot use %. List a periodic state under angles instead.")

    def __float__(self) -> NoReturn:
        raise InputError("A system cannot turn a state into a float: use np.sin, not math.sin.")


def _operator(function: str, reflected: bool) -> Callable[..., Any]:
    def method(self: _Traced, *other: Any) -> Any:
        return self._apply(function, *((*other, self) if reflected else (self, *other)))

    return method


for _method, (_function, _) in _OPERATORS.items():
    setattr(_Traced, f"__{_method}__", _operator(_function, reflected=False))
    setattr(_Traced, f"__r{_method}__", _operator(_function, reflected=True))


def _formula(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, _Traced):
        return value.name
    if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
        raise InputError(f"A system works with finite numbers, not with {value!r}.")
    return f"({float(value)!r})"


class System:
    """A system for any analysis's `system=`, made from a function that returns the states' rates.

    Its arguments are matched by name: those in `start` are the states, `t` is the time, and the
    rest are parameters, with their defaults or their values in `parameters`. It returns one rate
    for each state, in the order of its arguments, or a dict of them. `angles` names states with
    period 2π, and `energy` is a function with arguments like its own. Each of `events` is a dict
    as in a system file, with such functions for its formulas:
    `{"guard": lambda y: y, "reset": lambda v, e: {"v": -e * v}}`.

    >>> def lorenz(x, y, z, sigma=10, rho=28, beta=8 / 3):
    ...     return sigma * (y - x), x * (rho - z) - y, x * y - beta * z
    >>> chaoskit.lyapunov(system=chaoskit.System(lorenz, start={"x": 1, "y": 1, "z": 1}))
    """

    def __init__(
        self,
        function: Callable[..., Any],
        start: Mapping[str, Number],
        *,
        parameters: Mapping[str, Number] | None = None,
        angles: Sequence[str] = (),
        energy: Callable[..., Any] | None = None,
        events: Sequence[Mapping[str, Any]] = (),
        name: str | None = None,
    ) -> None:
        if any(np.ndim(value) for value in start.values()):
            raise InputError(
                "Each state is one number and one argument, as in f(x, v, t) with "
                'start={"x": 1, "v": 0}, and not a vector as in scipy.'
            )
        tracer = _Tracer(function, list(start), parameters or {})
        arguments = list(inspect.signature(function).parameters)
        if absent := [state for state in start if state not in arguments]:
            raise InputError(f"{absent[0]} is in start, but is no argument of the function.")
        states, rates = [a for a in arguments if a in start], tracer.call(function)
        if not isinstance(rates, Mapping):
            rates = list(rates) if isinstance(rates, tuple | list | np.ndarray) else [rates]
            if len(rates) != len(states):
                raise InputError(
                    f"The function returns {len(rates)} rates for {len(states)} states."
                )
            rates = dict(zip(states, rates, strict=True))
        formulas: dict[str, Any] = {"equations": {s: _formula(rate) for s, rate in rates.items()}}
        if energy:
            formulas["energy"] = _formula(tracer.call(energy))
        self._definition = tracer.definition(formulas, start, angles, events, name)

    @classmethod
    def from_lagrangian(
        cls,
        function: Callable[..., Any],
        start: Mapping[str, Number],
        *,
        parameters: Mapping[str, Number] | None = None,
        angles: Sequence[str] = (),
        events: Sequence[Mapping[str, Any]] = (),
        name: str | None = None,
    ) -> "System":
        """From a function that returns L. The velocity of a coordinate NAME is NAME_dot."""
        tracer = _Tracer(function, [*start, *map(rate_name, start)], parameters or {})
        system = cls.__new__(cls)
        formulas = {"lagrangian": _formula(tracer.call(function))}
        system._definition = tracer.definition(formulas, start, angles, events, name)
        return system

    def __repr__(self) -> str:
        return f"<chaoskit.System {self._definition['name']}>"


class _Tracer:
    def __init__(
        self, function: Callable[..., Any], states: list[str], parameters: Mapping[str, Number]
    ) -> None:
        self._name = getattr(function, "__name__", "system").strip("<>")
        self._known, self._steps = {*states, "t"}, dict[str, str]()
        self._given, self._parameters = parameters, dict(parameters)

    def call(self, function: Callable[..., Any]) -> Any:
        arguments = inspect.signature(function).parameters
        for name, argument in arguments.items():
            if name not in self._known and name not in self._parameters:
                if argument.default is argument.empty:
                    raise InputError(
                        f"The argument {name} needs a default, or a value in start or parameters."
                    )
                self._parameters[name] = argument.default
        return function(**{name: _Traced(name, self._steps) for name in arguments})

    def _written(self, value: Any) -> Any:
        """With each function in it replaced by the formulas that it returns."""
        value = self.call(value) if callable(value) else value
        if isinstance(value, Mapping):
            return {key: self._written(item) for key, item in value.items()}
        return value.name if isinstance(value, _Traced) else value

    def definition(
        self,
        formulas: Mapping[str, Any],
        start: Mapping[str, Number],
        angles: Sequence[str],
        events: Sequence[Mapping[str, Any]],
        name: str | None,
    ) -> dict[str, Any]:
        tables = [events] if isinstance(events, Mapping) else events
        formulas = {**formulas, "events": [self._written(table) for table in tables]}
        steps = {step: formula for formula, step in self._steps.items()}
        values = {"parameters": self._parameters, "start": start, "definitions": steps}
        system = build({"name": name or self._name, "angles": angles, **values, **formulas})
        return dict(system.definition or {})
