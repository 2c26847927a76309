"""Copies of a user's functions in which np.zeros, math.sin and their like accept traced values.

A copy shares the original's code, but finds stand-ins under the names that it looks up. Neither
the original nor any library is changed, so other threads see nothing of this.
"""

import builtins
import contextlib
import enum
import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from chaoskit.systems.definitions import MOST_OPERATIONS
from chaoskit.systems.python.traced import Traced, apply, as_traced_array, is_traced, wrapped

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "pandas", "chaoskit"}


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
    )
}


class _Conversion(type):
    """Of a stand-in for `float` or `int`, which is also used as a type and as a dtype."""

    original: Any

    def __call__(cls, *values: Any) -> Any:
        if is_traced(values):
            return as_traced_array(values[0]).astype(cls.original)
        return cls.original(*values)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(0.0 if isinstance(value, Traced) else value, cls.original)


_CONVERSIONS: dict[type, type] = {
    kind: _Conversion(kind.__name__, (), {"original": kind, "dtype": np.dtype(kind)})
    for kind in (float, int, np.float64)
}


class Copier:
    """Call it on anything that a function may look up, for what the copy is to find instead."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Any, Any]] = {}  # an original is kept, so that its id is too

    def __call__(self, value: Any) -> Any:
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._copy(value)
        return self._copies[id(value)][1]

    def _copy(self, value: Any) -> Any:
        if isinstance(value, type):
            return _CONVERSIONS.get(value, value)
        if isinstance(value, np.ndarray):
            return wrapped(value) if value.ndim and value.size <= MOST_OPERATIONS else value
        if isinstance(value, ModuleType):
            is_open = value.__name__.split(".")[0] in ("numpy", "math") or _is_users(value.__name__)
            return _Proxy(value, self) if is_open else value
        if isinstance(value, MethodType) and _is_users(type(value.__self__).__module__):
            return MethodType(self(value.__func__), self(value.__self__))
        if isinstance(value, functools.partial):
            named = {key: self(item) for key, item in value.keywords.items()}
            return functools.partial(self(value.func), *map(self, value.args), **named)
        if isinstance(value, FunctionType) and _is_users(value.__globals__.get("__name__")):
            return self._function(value)
        if _is_users(type(value).__module__):
            return (
                value if isinstance(value, enum.Enum | tuple | list | dict) else _Proxy(value, self)
            )
        if callable(value) and hasattr(value, "py_func"):  # compiled by numba
            return self(value.py_func)
        if any(value is known for known in _ON_TRACED):
            return functools.partial(_call_either, value)
        if callable(value) and str(getattr(value, "__module__", "")).startswith("numpy"):
            return _NumpyFunction(value)
        return value

    def _function(self, original: FunctionType) -> FunctionType:
        names = self._shared(original.__globals__, lambda: dict(original.__globals__))
        cells = [(cell, self._shared(cell, CellType)) for cell in original.__closure__ or ()]
        copy = FunctionType(original.__code__, names, closure=tuple(new for _, new in cells))
        self._copies[id(original)] = original, copy  # before the rest, which may lead back here
        copy.__defaults__ = tuple(map(self, original.__defaults__ or ()))
        copy.__kwdefaults__ = original.__kwdefaults__
        visible = vars(builtins) | original.__globals__
        names |= {
            name: self(visible[name]) for name in _names(original.__code__) if name in visible
        }
        for old, new in cells:
            with contextlib.suppress(ValueError):  # a cell may be empty
                new.cell_contents = self(old.cell_contents)
        return copy

    def _shared(self, original: Any, make: Callable[[], Any]) -> Any:
        """Functions that share their variables have copies that do."""
        return self._copies.setdefault(id(original), (original, make()))[1]


class _Proxy:
    """For a module or an object, so that the functions reached through it are copies too."""

    def __init__(self, original: Any, copier: Copier) -> None:
        vars(self).update(_proxied=original, _copier=copier)

    def __getattr__(self, name: str) -> Any:
        return self._copier(getattr(self._proxied, name))

    def __bool__(self) -> bool:
        return bool(self._proxied)

    def __eq__(self, other: object) -> Any:
        return self._proxied == getattr(other, "_proxied", other)

    def __hash__(self) -> int:
        return hash(self._proxied)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For isinstance."""
        return type(self._proxied)


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: _Proxy, *operands: Any, **options: Any) -> Any:
        return self.__getattr__(name)(*operands, **options)

    return method


for _name in ("call", "getitem", "iter", "len"):
    setattr(_Proxy, f"__{_name}__", _forwarded(f"__{_name}__"))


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
    operands = tuple(list(x) if isinstance(x, Iterator) else x for x in operands)
    return wrapped(
        (_ON_TRACED[function] if is_traced(operands) else function)(*operands, **options)
    )


def _is_users(module: str | None) -> bool:
    return str(module).split(".")[0] not in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
