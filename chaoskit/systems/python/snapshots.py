"""Everything that a function can reach and change, as it was at one moment."""

import array
import collections
import functools
import queue
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from chaoskit.systems.python.callers import is_users, names_in, package_of
from chaoskit.systems.python.holders import (
    Attributes,
    Contents,
    Frame,
    Holder,
    Opaque,
    RandomState,
    Row,
    Table,
    Variables,
)
from chaoskit.systems.python.traced import TracedArray

_PLAIN = {int, float, complex, bool, str, bytes, type(None), np.float64, np.int64}
_METHODS = MethodType, BuiltinMethodType, MethodWrapperType
_CONTAINERS = (
    SimpleNamespace,
    queue.Queue,
    threading.local,
    collections.UserList,
    collections.UserDict,
)
_LARGEST_ARRAY = 2**27  # bytes. A larger one is taken for data, and not copied
_LARGEST_FRAME = 10_000  # cells, likewise
_DEPTH_IN_A_LIBRARY = 3  # enough for the generator in one of scipy's distributions


class Snapshot:
    """The contents of everything that can be reached from some named values, and can change.

    The search follows variables, closures, defaults, attributes and items. In a module or a class
    it follows only the names that the code met so far uses. In a library's objects it looks only
    for generators of random numbers, and for the user's objects.
    """

    def __init__(self, roots: Iterable[tuple[str, Any]]) -> None:
        self.iterators: dict[int, str] = {}
        """The name of each, by its id. What they hold can be neither read nor put back."""
        self._holders: list[Holder] = [RandomState(np.random, ""), RandomState(random, "")]
        self._namespaces: dict[int, Holder] = {}
        self._names: set[str] = set()
        self._seen: dict[int, Any] = {}  # each is kept, so that its id is too
        self._waiting = [(name, value, 0) for name, value in roots]
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            for namespace in list(self._namespaces.values()):
                self._follow(namespace)
            for module in filter(is_users, self._names & sys.modules.keys()):
                self._enqueue(module, sys.modules[module])  # which a function may import itself
        holders = [*self._holders, *self._namespaces.values()]
        self.saved: dict[Holder, Contents] = {holder: holder.read() for holder in holders}

    def restore(self) -> None:
        """Put back the saved contents of whatever has changed."""
        for holder, contents in self.saved.items():
            if holder.changed_since(contents):
                holder.write(contents)

    def replace(self, stand_ins: Mapping[int, Any]) -> None:
        """Put each stand-in wherever the object with that id is held, until `restore`."""
        if not stand_ins:
            return
        for holder in self.saved:
            contents = holder.read()
            replaced = {key: _replaced(value, stand_ins) for key, value in contents.items()}
            if any(replaced[key] is not value for key, value in contents.items()):
                holder.write(replaced)

    def _enqueue(self, name: str, value: Any, depth: int = 0) -> None:
        """Queue a value for a visit. `depth` counts the steps taken inside library objects."""
        if type(value) not in _PLAIN and id(value) not in self._seen:
            self._waiting.append((name, value, depth))

    def _follow(self, holder: Holder) -> None:
        for key, value in holder.read().items():
            self._enqueue(holder.name_of(key), value)
        if isinstance(holder, Variables):
            for name in self._names & holder.target.keys():
                self._enqueue(name, holder.target[name])  # modules too, which it does not hold

    def _hold(self, holder: Holder) -> None:
        self._holders.append(holder)
        self._follow(holder)

    def _visit(self, name: str, value: Any, depth: int) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        kind = type(value)
        if package_of(kind.__module__) == "chaoskit" and kind is not TracedArray:
            return  # a stand-in
        if isinstance(value, np.random.Generator):
            self._enqueue(name, value.bit_generator)
        elif isinstance(value, np.random.BitGenerator | np.random.RandomState | random.Random):
            if not isinstance(value, random.SystemRandom):
                self._holders.append(RandomState(value, name))
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, ModuleType):
            if is_users(value.__name__):
                self._add_module(vars(value))
        elif isinstance(value, type):
            self._visit_class(value)
        elif is_users(kind.__module__) or isinstance(value, _CONTAINERS):
            self._visit_object(value)
            self._visit_items(name, value)
        else:
            if depth == 0:
                self._visit_items(name, value)
            self._visit_library_object(name, value, depth)

    def _add_module(self, variables: dict[str, Any]) -> None:
        self._namespaces.setdefault(id(variables), Variables(variables, self._names))

    def _visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        cells = list(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if not is_users(function.__globals__.get("__name__")):
            self._enqueue(function.__name__, getattr(function, "__wrapped__", None))
            return
        self._names |= names_in(code)
        self._add_module(function.__globals__)
        self._hold(Variables(vars(function)))
        defaults = "__defaults__", "__kwdefaults__"
        self._hold(Attributes(function, defaults, f"a default of {function.__name__}"))
        for name, cell in cells:
            if id(cell) not in self._seen:
                self._seen[id(cell)] = cell
                self._hold(Attributes(cell, ["cell_contents"], name))

    def _visit_class(self, kind: type) -> None:
        for base in kind.__mro__:
            if is_users(base.__module__):
                self._namespaces.setdefault(id(base), Attributes(base, self._names))
                for name, value in vars(base).items():
                    if name.startswith("__") and isinstance(value, FunctionType):
                        self._enqueue(name, value)  # such as __call__, which no code names

    def _visit_object(self, value: Any) -> None:
        self._enqueue("", type(value))
        if isinstance(getattr(value, "__dict__", None), dict):
            self._hold(Variables(vars(value)))
        members = (item for base in type(value).__mro__ for item in vars(base).items())
        if slots := [name for name, x in members if isinstance(x, MemberDescriptorType)]:
            self._hold(Attributes(value, slots))

    def _visit_items(self, name: str, value: Any) -> None:
        if isinstance(value, dict):
            self._hold(Table(value, name))
        elif isinstance(value, list | collections.deque):
            self._hold(Row(value, name))
        elif isinstance(value, set | array.array):
            self._holders.append(Opaque(value, name))
        elif isinstance(value, np.ndarray):
            if value.dtype == object:
                self._hold(Row(value, name))
            elif value.flags.writeable and value.nbytes <= _LARGEST_ARRAY:
                self._holders.append(Opaque(value, name))
        elif package_of(type(value).__module__) == "pandas" and hasattr(value, "to_csv"):
            if value.size <= _LARGEST_FRAME:
                self._holders.append(Frame(value, name))
        elif isinstance(value, tuple):
            for item in value:
                self._enqueue(name, item)
        elif isinstance(value, Iterator) and not is_users(type(value).__module__):
            self.iterators[id(value)] = name

    def _visit_library_object(self, name: str, value: Any, depth: int) -> None:
        for part in _wrapped_in(value):
            self._enqueue(name, part, depth)
        has_variables = isinstance(getattr(value, "__dict__", None), dict)
        if has_variables and depth < _DEPTH_IN_A_LIBRARY:
            for part in vars(value).values():
                if not isinstance(part, dict | list | collections.deque | np.ndarray | tuple):
                    self._enqueue(name, part, depth + 1)


def _wrapped_in(value: Any) -> list[Any]:
    """What a method, a property or a partial function stands for."""
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    parts = "__self__", "__func__", "fget", "fset"
    if isinstance(value, (*_METHODS, staticmethod, classmethod, property)):
        return [getattr(value, part, None) for part in parts]
    return []


def _replaced(value: Any, stand_ins: Mapping[int, Any]) -> Any:
    """The stand-in for `value`. What cannot be changed, but holds one's original, is made anew."""
    if id(value) in stand_ins:
        return stand_ins[id(value)]
    if type(value) in (BuiltinMethodType, MethodWrapperType):
        return stand_ins.get(id(value.__self__), value)
    if type(value) is tuple:
        return _remade(value, value, stand_ins, lambda *parts: parts)
    if type(value) is functools.partial:
        make = functools.partial(functools.partial, **value.keywords)
        return _remade(value, (value.func, *value.args), stand_ins, make)
    return value


def _remade(
    value: Any, parts: tuple[Any, ...], stand_ins: Mapping[int, Any], make: Callable[..., Any]
) -> Any:
    new = [_replaced(part, stand_ins) for part in parts]
    return value if all(a is b for a, b in zip(new, parts, strict=True)) else make(*new)
