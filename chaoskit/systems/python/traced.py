"""Stand-ins for numbers and arrays, which build the graph of what is done to them."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from chaoskit.errors import InputError
from chaoskit.systems.definitions import MOST_OPERATIONS
from chaoskit.systems.functions import truth
from chaoskit.systems.python.callers import calling_site, is_formatting, is_storing
from chaoskit.systems.python.cases import Case, EndlessBranching
from chaoskit.systems.python.elementwise import CONDITIONS, DIVISIONS, ELEMENTWISE, OPERATORS, Graph
from chaoskit.trace.expr import Expr, as_expr, symbol

# Traced versions of the numpy functions whose own code would branch or convert to float.
REPLACEMENTS: dict[Callable[..., Any], Callable[..., Any]] = {}

_MOST_TRACED = 4 * MOST_OPERATIONS  # sums over pairs of states may shrink afterwards
_ON_OBJECTS = "matmul", "vecdot", "matvec", "vecmat"
# These write to an array or give a view of it, so they cannot be handed a copy in floats.
_SHARING_MEMORY = {
    *(np.copyto, np.fill_diagonal, np.put, np.place, np.putmask),
    *(np.reshape, np.ravel, np.transpose, np.squeeze, np.flip, np.swapaxes, np.moveaxis),
    *(np.split, np.array_split, np.hsplit, np.vsplit),
}
_ARRAY_ATTRIBUTES = "shape", "ndim", "size", "T", "item", "copy", "astype", "clip", "round", "sum"


class NoValue(InputError):
    """The error for a number that is not there. In a branch, it spoils only that branch."""


@dataclass
class Tape:
    """What one trace has done, beyond the graphs that it gives."""

    case: Case = field(default_factory=Case)
    """The way that the latest call takes through its branches."""
    numpy_scalars: set[str] = field(default_factory=set)
    """The inputs that the function would otherwise be given as numpy's floats."""
    needed_whole: set[str] = field(default_factory=set)
    """The inputs that an index or a size was worked out from."""
    looked_up: dict[Expr, frozenset[str]] = field(default_factory=dict)
    """The values that the latest call has sought in a dict or a set, each with its inputs."""
    stored: set[Expr] = field(default_factory=set)
    """And those that it has stored something under."""


class Traced:
    """A state, a parameter, the time, or anything worked out from them."""

    is_unknown = False

    def __init__(
        self, graph: Expr, tape: Tape, inputs: frozenset[str], is_condition: bool = False
    ) -> None:
        self.graph = graph
        self.tape = tape
        self.inputs = inputs
        self.is_condition = is_condition

    @staticmethod
    def named(name: str, tape: Tape) -> Traced:
        """The stand-in for a state, a parameter or the time."""
        return Traced(symbol(name), tape, frozenset([name]))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, operands, options)

    def __array_function__(self, function: Any, _types: Any, operands: Any, options: Any) -> Any:
        return _function(function, operands, options)

    def __getattr__(self, name: str) -> Any:
        if name in _ARRAY_ATTRIBUTES:
            return getattr(as_traced_array(self), name)
        if name not in ELEMENTWISE:
            raise AttributeError(name)
        return functools.partial(apply, name, self)  # how numpy treats an array of objects

    @property
    def real(self) -> Traced:
        return self

    def __divmod__(self, other: Any) -> Any:
        return np.divmod(self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return np.divmod(other, self)

    def __round__(self, digits: int | None = None) -> Any:
        return np.round(as_traced_array(self), digits or 0)

    def __format__(self, _: str) -> str:
        return "<traced>"

    def __hash__(self) -> int:
        site = calling_site()
        if is_storing(site):
            self.tape.stored.add(self.graph)
        else:
            self.tape.looked_up[self.graph] = self.inputs
        return id(self)

    def __bool__(self) -> bool:
        try:
            return self.tape.case.answer(truth(self.graph))
        except EndlessBranching:
            self.tape.needed_whole |= self.inputs  # as in `while i < n`
            raise

    def __index__(self) -> NoReturn:
        self.tape.needed_whole |= self.inputs
        raise InputError(
            "An index or a size cannot depend on a state, the time or a parameter that is a float. "
            "Use np.where or np.interp."
        )

    def __int__(self) -> int:
        if is_formatting(calling_site()):
            return 0
        self.tape.needed_whole |= self.inputs
        raise InputError(
            "An integer cannot hold a state: fill an array of floats, or use np.floor."
        )

    def __float__(self) -> float:
        if is_formatting(calling_site()):
            return math.nan
        raise InputError(
            "A system cannot turn a state into a float here. Use np.sin for math.sin, and "
            "np.zeros_like(y) or a list for an array to fill. Compiled code cannot be traced."
        )


def _operator(function: str, reflected: bool) -> Callable[..., Any]:
    def method(self: Traced, *other: Any) -> Any:
        operands = (*other, self) if reflected else (self, *other)
        return apply(function, *operands)

    return method


for _method, _name in OPERATORS.items():
    setattr(Traced, f"__{_method}__", _operator(_name, reflected=False))
    setattr(Traced, f"__r{_method}__", _operator(_name, reflected=True))


class TracedArray(np.ndarray[Any, np.dtype[Any]]):
    """An array of floats, any of which may be traced."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, operands, options)

    def __array_function__(self, function: Any, _types: Any, operands: Any, options: Any) -> Any:
        return _function(function, operands, options)

    def __getitem__(self, key: Any) -> Any:
        if _is_mask(key):
            raise InputError(
                "A system cannot pick elements by a condition, as in y[y > 0], since their number "
                "would vary. Use np.where(condition, a, b)."
            )
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_mask(key) and key.shape == self.shape and not np.ndim(value):
            value = apply("where", key, value, self)
            key = ...
        super().__setitem__(key, value[()] if isinstance(value, np.ndarray) else value)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        if not is_traced(self):
            return as_traced_array(np.array(self.tolist(), dtype))
        function = {"f": "positive", "O": "positive", "i": "trunc"}.get(np.dtype(dtype).kind)
        return apply(function or f"astype({np.dtype(dtype)})", self)

    def clip(self, *bounds: Any, **named: Any) -> Any:
        return np.clip(self, *bounds, **named)

    def round(self, decimals: int = 0) -> Any:  # type: ignore[override]
        return np.round(self, decimals)


def is_traced(value: Any) -> bool:
    """Whether `value` is a stand-in, or is an array, a list or a tuple that holds one."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_traced, value.flat))
    if isinstance(value, list | tuple):
        return any(map(is_traced, value))
    return isinstance(value, Traced)


def holds_traced(value: Any) -> bool:
    """Whether `value` is a stand-in, or a tuple with one. Lists and arrays are not searched."""
    if type(value) is tuple:
        return any(map(holds_traced, value))
    return type(value) is Traced


def leaves(result: Any) -> Iterator[Any]:
    """The numbers in a function's result. A formula that is given as text has none."""
    if isinstance(result, Mapping):
        result = [result[key] for key in sorted(result, key=str)]  # branches may differ in order
    if isinstance(result, np.ndarray):
        result = result.tolist()
    if isinstance(result, list | tuple):
        for item in result:
            yield from leaves(item)
    elif not isinstance(result, str):
        yield result


def as_traced_array(value: Any) -> Any:
    """`value` as an array that can hold stand-ins.

    An array of whole numbers or of truth values stays as it is, since it may be an index.
    """
    if isinstance(value, np.ndarray) and value.dtype.kind not in "fO":
        return value
    return _objects(value).view(TracedArray)


def wrapped(result: Any) -> Any:
    """What numpy has returned, with its arrays ready to hold traced values."""
    if type(result) in (list, tuple):
        return type(result)(map(wrapped, result))
    return as_traced_array(result) if type(result) is np.ndarray else result


def as_floats(value: Any) -> Any:
    """`value` with its arrays of constants as plain floats, which numpy's own code expects."""
    if type(value) in (list, tuple):
        return type(value)(map(as_floats, value))
    return np.array(value.tolist(), float) if isinstance(value, TracedArray) else value


def graph_of(value: Any) -> Expr:
    """The graph of one number, traced or constant."""
    value = _single(value)
    if isinstance(value, Traced):
        return value.graph
    if isinstance(value, list | tuple | np.ndarray):
        if _objects(value).size != 1:
            raise InputError(f"A system needs one number where it has {_objects(value).size}.")
        return graph_of(_objects(value).item())
    if value is None:
        raise NoValue("A system works with finite numbers, but one was given no value.")
    if isinstance(value, complex | np.complexfloating):
        raise InputError(
            "A system cannot be complex: give the real and imaginary parts a state each."
        )
    if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
        error = NoValue if value != value else InputError
        raise error(f"A system works with finite numbers, not with {value!r}.")
    return as_expr(float(value))


def apply(function: str, *operands: Any) -> Any:
    """The result of the elementwise function that numpy calls `function`, traced if need be."""
    if function not in ELEMENTWISE:
        raise InputError(f"A system cannot use {function} on a state, a parameter or the time.")
    if any(np.ndim(x) for x in operands if not isinstance(x, Traced)):
        elementwise = np.frompyfunc(functools.partial(apply, function), len(operands), 1)
        return elementwise(*map(_objects, operands)).view(TracedArray)
    operands = tuple(map(_single, operands))
    traced = [x for x in operands if isinstance(x, Traced)]
    if not traced:
        return _on_constants(function, operands)
    is_known = not any(x.is_unknown for x in traced)
    if function in DIVISIONS and is_known and not isinstance(operands[1], Traced):
        if operands[1] == 0:
            raise NoValue("The function divides by zero.")
        if function == "divide" and operands[1] == math.inf:
            return 0.0  # how people leave a body's pull on itself out
    if function == "multiply" and any(not isinstance(x, Traced) and x == 0 for x in operands):
        return 0.0  # even of an unknown
    of_conditions = all(map(_is_condition, operands))
    if function == "add" and of_conditions and any(x.inputs & x.tape.numpy_scalars for x in traced):
        function = "logical_or"  # in numpy, True + True is True
    is_condition = function in CONDITIONS or (function == "multiply" and of_conditions)
    return traced_call(ELEMENTWISE[function], operands, is_condition)


def traced_call(function: Graph, operands: Sequence[Any], is_condition: bool = False) -> Any:
    """The stand-in for a function of graphs, or a plain number if its graph is a constant."""
    traced = [x for x in operands if isinstance(x, Traced)]
    for operand in traced:
        if operand.is_unknown:
            return operand
    graph = function(*map(graph_of, operands))
    if graph.op == "constant":
        return bool(graph.value) if is_condition else graph.value
    tape = traced[0].tape
    tape.case.results.add(graph)
    if len(tape.case.results) > _MOST_TRACED:
        raise InputError(
            f"The system takes over {_MOST_TRACED:,} operations, "
            f"and {MOST_OPERATIONS:,} is the most."
        )
    inputs = frozenset[str]().union(*(x.inputs for x in traced))
    return Traced(graph, tape, inputs, is_condition)


def _on_constants(function: str, operands: tuple[Any, ...]) -> Any:
    """An operation's value for constants. Infinity is refused only if it reaches a formula."""
    if not hasattr(np, function):
        return traced_call(ELEMENTWISE[function], operands)
    with np.errstate(all="ignore"):
        kinds = (int,) if function in {*CONDITIONS, "add", "multiply"} else (int, bool)
        floats = (float(x) if type(x) in kinds else x for x in operands)
        return getattr(np, function)(*floats).item()


def _ufunc(ufunc: np.ufunc, method: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
    target = options.pop("out", [None])[0]
    mask = options.pop("where", True) if method == "__call__" else True
    if is_traced(operands):
        result = _traced_ufunc(ufunc, method, operands, options)
    elif method == "at":
        return np.frompyfunc(ufunc, ufunc.nin, 1).at(_objects(operands[0]), *operands[1:])
    else:
        plain = {key: value for key, value in options.items() if key != "dtype"}
        result = wrapped(getattr(ufunc, method)(*as_floats(operands), **plain))
    if mask is not True:
        result = apply("where", mask, result, target)
    if target is None:
        return result
    if target.dtype == object or not is_traced(result):
        target[...] = result
        return target
    if target is operands[0] and target.base is None:
        return result  # `floats += x` binds the name to this
    raise InputError("An array of floats cannot take a state: make it with np.zeros_like(y).")


def _traced_ufunc(
    ufunc: np.ufunc, method: str, operands: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    options.pop("dtype", None)
    if name in _ON_OBJECTS:
        return wrapped(ufunc(*map(_objects, operands), **options))
    if name == "divmod":
        return apply("floor_divide", *operands), apply("remainder", *operands)
    if method == "__call__":
        return apply(name, *operands)
    first, *others = operands
    if name == "add" and method != "at":  # a sum counts its conditions
        first = np.frompyfunc(lambda x: 1 * x if _is_condition(x) else x, 1, 1)(_objects(first))
    identity = {"identity": ufunc.identity}  # even None lets it reduce several axes at once
    elementwise = np.frompyfunc(functools.partial(apply, name), ufunc.nin, 1, **identity)
    others = [_objects(x) if is_traced(x) else as_floats(x) for x in others]
    return wrapped(getattr(elementwise, method)(_objects(first), *others, **options))


def _function(function: Any, operands: tuple[Any, ...], options: Mapping[str, Any]) -> Any:
    is_constant = not is_traced([*operands, *options.values()])
    if function in REPLACEMENTS and not is_constant:
        return REPLACEMENTS[function](*operands, **options)
    if is_constant and function not in _SHARING_MEMORY and "out" not in options:
        named = {key: as_floats(value) for key, value in options.items()}
        return wrapped(function(*as_floats(operands), **named))
    if function is np.diff and _is_mask(operands[0]):  # numpy's is then no difference, but !=
        raise InputError("In a system, np.diff takes no conditions: multiply them by 1.0 first.")
    arrays = tuple(as_traced_array(x) if isinstance(x, Traced) else x for x in operands)
    # A plain array's own hook runs numpy's code, with no second dispatch to this one.
    return wrapped(np.empty(0).__array_function__(function, (np.ndarray,), arrays, dict(options)))


def _objects(value: Any) -> Any:
    return np.asarray(value, dtype=object)


def _single(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value


def _is_condition(value: Any) -> bool:
    return value.is_condition if isinstance(value, Traced) else isinstance(value, bool | np.bool_)


def _is_mask(key: Any) -> bool:
    return isinstance(key, np.ndarray) and is_traced(key) and all(map(_is_condition, key.flat))
