"""Copies of a user's functions in which np.zeros, math.sin and their like accept traced values.

A copy shares the original's code, but finds stand-ins under the names that it looks up. No library
is changed.
"""

import builtins
import contextlib
import enum
import functools
import math
import operator
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from chaoskit.systems.definitions import MOST_OPERATIONS
from chaoskit.systems.python.callers import is_users, names_in, package_of
from chaoskit.systems.python.outside import CLOCK, is_clock
from chaoskit.systems.python.proxies import Proxy, original_of, proxy_for
from chaoskit.systems.python.traced import (
    Traced,
    TracedArray,
    apply,
    as_floats,
    as_traced_array,
    is_traced,
    wrapped,
)
from chaoskit.systems.python.unknowns import Branches, Unknown

_WITH_STAND_INS = "numpy", "scipy", "math", "time", "datetime"
_CACHED = type(functools.cache(len))
_CHANGEABLE = FunctionType, TracedArray


def _folded(pairwise: Any) -> Callable[..., Any]:
    return lambda *values: functools.reduce(pairwise, values if len(values) > 1 else values[0])


_ON_TRACED: dict[Any, Callable[..., Any]] = {
    min: _folded(np.minimum),
    max: _folded(np.maximum),
    any: _folded(np.logical_or),
    all: _folded(np.logical_and),
    math.hypot: _folded(np.hypot),
    math.pow: np.power,
    math.fsum: sum,
    math.log: lambda x, base=math.e: np.log(x) / np.log(base),
    math.erf: functools.partial(apply, "erf"),
    math.erfc: functools.partial(apply, "erfc"),
    np.isscalar: lambda x: isinstance(x, Traced),
    np.arange: lambda *bounds: np.arange(*map(operator.index, bounds)),
}
_ON_TRACED |= {
    getattr(math, name): getattr(np, name)
    for name in (
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "degrees", "radians"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sqrt", "cbrt"),
        *("exp", "exp2", "expm1", "log2", "log10", "log1p", "fabs", "fmod", "copysign"),
        *("isnan", "isfinite"),
    )
}


class _Conversion(type):
    """The metaclass of the stand-ins for `float`, `int` and `type`, which also serve as dtypes."""

    original: Any

    def __call__(cls, *values: Any) -> Any:
        if cls.original is type and len(values) == 1:
            kind = float if isinstance(values[0], Traced) else type(original_of(values[0]))
            return _CONVERSIONS.get(kind, kind)
        if is_traced(values):
            return as_traced_array(values[0]).astype(cls.original)
        return cls.original(*values)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(0.0 if isinstance(value, Traced) else value, cls.original)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(getattr(kind, "original", kind), cls.original)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.original, name)


_CONVERSIONS: dict[type, type] = {
    kind: _Conversion(kind.__name__, (), {"original": kind, "dtype": np.dtype(kind)})
    for kind in (float, int, np.float64, type)
}


class Copier:
    """Maps anything that a function may look up to what the function's copy finds instead."""

    def __init__(self, branches: Branches) -> None:
        self._copies: dict[int, tuple[Any, Any]] = {}  # an original is kept, so that its id is too
        self._branches = branches
        self._clock = Unknown(CLOCK, branches)

    def __call__(self, value: Any) -> Any:
        if issubclass(type(value), Traced | TracedArray | Proxy):
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._copy(value)
        return self._copies[id(value)][1]

    @property
    def changeable(self) -> list[Any]:
        """The copies that hold variables or items of their own."""
        return [x for _, x in self._copies.values() if type(x) in _CHANGEABLE]

    def renewed(self) -> "Copier":
        """Another, with a fresh copy of each thing that this one's changeable copies are of."""
        fresh = Copier(self._branches)
        for original, copy in self._copies.values():
            if type(copy) in _CHANGEABLE:
                fresh(original)
        return fresh

    def _copy(self, value: Any) -> Any:
        if value is np.vectorize:
            return lambda function, otypes=None: functools.partial(_call_on_each, function)
        if isinstance(value, type):
            is_open = package_of(value.__module__) in ("scipy", "datetime")
            if is_open and not issubclass(value, BaseException):
                return _LibraryClass(value, self)
            return _CONVERSIONS.get(value, value)
        if isinstance(value, np.ndarray):
            return wrapped(value) if value.ndim and value.size <= MOST_OPERATIONS else value
        if isinstance(value, ModuleType):
            is_open = package_of(value.__name__) in _WITH_STAND_INS or is_users(value.__name__)
            return proxy_for(value, self) if is_open else value
        if isinstance(value, MethodType) and is_users(type(value.__self__).__module__):
            return MethodType(self(value.__func__), self(value.__self__))
        if isinstance(value, functools.partial):
            named = {key: self(item) for key, item in value.keywords.items()}
            return functools.partial(self(value.func), *map(self, value.args), **named)
        if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
            return self._function(value)
        if is_users(type(value).__module__):
            is_plain = isinstance(value, enum.Enum | tuple | list | dict | float | int | str)
            return value if is_plain else proxy_for(value, self)
        return self._of_a_library(value) if callable(value) else value

    def _of_a_library(self, function: Any) -> Any:
        if hasattr(function, "py_func"):  # compiled by numba
            return self(function.py_func)
        if isinstance(function, np.vectorize) and not (function.excluded or function.signature):
            return functools.partial(_call_on_each, self(function.pyfunc))
        if isinstance(function, _CACHED):
            return functools.partial(self._call_cached, function)
        if is_clock(function):
            return self._clock
        if function is len:
            return _length
        if any(function is known for known in _ON_TRACED):
            return functools.partial(_call_either, function)
        package = package_of(getattr(function, "__module__", None))
        if package == "numpy":
            return _NumpyFunction(function)
        if package == "scipy" and isinstance(function, FunctionType):
            return functools.partial(_call_on_floats, function)
        return function

    def _call_cached(self, cached: Any, /, *operands: Any, **options: Any) -> Any:
        """Call a cached function. Stand-ins bypass the cache, which would keep them."""
        if is_traced([*operands, *options.values()]):
            return self(cached.__wrapped__)(*operands, **options)
        return self(cached(*map(original_of, operands), **options))

    def _function(self, original: FunctionType) -> FunctionType:
        names = self._shared(original.__globals__, lambda: dict(original.__globals__))
        cells = [(cell, self._shared(cell, CellType)) for cell in original.__closure__ or ()]
        copy = FunctionType(original.__code__, names, closure=tuple(new for _, new in cells))
        self._copies[id(original)] = original, copy  # before the rest, which may lead back here
        copy.__defaults__ = tuple(map(self, original.__defaults__ or ()))
        copy.__kwdefaults__ = original.__kwdefaults__
        copy.__name__ = original.__name__
        copy.__dict__ = original.__dict__
        visible = vars(builtins) | original.__globals__
        names |= {
            name: self(visible[name]) for name in names_in(original.__code__) if name in visible
        }
        for old, new in cells:
            with contextlib.suppress(ValueError):  # a cell may be empty
                new.cell_contents = self(old.cell_contents)
        return copy

    def _shared(self, original: Any, make: Callable[[], Any]) -> Any:
        """The one copy of a namespace or a cell, so that copies share what their originals do."""
        return self._copies.setdefault(id(original), (original, make()))[1]


class _LibraryClass(Proxy):
    """A class that is made from floats, or whose own functions read the clock."""

    __slots__ = ()

    def __call__(self, *operands: Any, **options: Any) -> Any:
        return _call_on_floats(self._proxied, *operands, **options)


class _NumpyFunction:
    """Takes lists of traced values for arrays, and returns arrays that can hold such values."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return _NumpyFunction(getattr(self._function, name))  # such as np.add.outer

    def __call__(self, *operands: Any, **options: Any) -> Any:
        if is_traced(operands):
            operands = tuple(map(self._operand, operands))
            options = {key: self._operand(value) for key, value in options.items()}
            if "dtype" in options and np.dtype(options["dtype"]).kind == "f":
                options["dtype"] = object
        result = self._function(*operands, **options)
        if self._function in (np.empty, np.empty_like) and result.dtype.kind in "fO":
            result = np.full(result.shape, None)  # so that an element left unset is refused
        return wrapped(result)

    @staticmethod
    def _operand(value: Any) -> Any:
        if isinstance(value, _Conversion) and value.original is not int:
            return object
        if isinstance(value, list | tuple) and is_traced(value):
            with contextlib.suppress(ValueError):
                if len({np.shape(np.asarray(item, object)) for item in value}) == 1:
                    return as_traced_array(value)
        return wrapped(value)


def _call_either(function: Any, *operands: Any, **options: Any) -> Any:
    """Call `function`, or its version for traced values if any operand is traced."""
    for operand in operands:
        if isinstance(operand, Unknown):
            return operand
    operands = tuple(list(x) if isinstance(x, Iterator) else x for x in operands)
    if is_traced(operands) and not _must_branch(function, operands, options):
        function = _ON_TRACED[function]
    return wrapped(function(*operands, **options))


def _must_branch(function: Any, operands: tuple[Any, ...], options: dict[str, Any]) -> bool:
    """Whether this is a `min` or a `max` of more than numbers, which must compare them itself."""
    if function not in (min, max):
        return False
    items = operands if len(operands) > 1 else operands[0]
    return bool(options) or any(isinstance(item, tuple | list) for item in items)


def _call_on_each(function: Any, *operands: Any, **options: Any) -> Any:
    """Call `function` as np.vectorize does, but without making floats of its results."""
    elementwise = np.frompyfunc(functools.partial(function, **options), len(operands), 1)
    return wrapped(elementwise(*(np.asarray(operand, object) for operand in operands)))


def _call_on_floats(function: Any, *operands: Any, **options: Any) -> Any:
    """Call one of scipy's functions, which cannot take constants in an array of objects."""
    if is_traced([*operands, *options.values()]):
        return function(*operands, **options)
    named = {key: as_floats(value) for key, value in options.items()}
    return wrapped(function(*as_floats(operands), **named))


def _length(value: Any) -> Any:
    return value if isinstance(value, Unknown) else len(value)
