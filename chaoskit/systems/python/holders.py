"""The kinds of object in which a function can keep something until its next call."""

import array
import pickle
import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

Contents = Mapping[Any, Any]

_ABSENT = object()
_COMPARED_BY_VALUE = int, float, complex, str, bytes, frozenset, np.number, np.bool_


class Holder(ABC):
    """An object that can change, read as a table of its contents."""

    def __init__(self, target: Any, name: str) -> None:
        self.target = target
        self.name = name

    @abstractmethod
    def read(self) -> Contents:
        """A shallow copy of what the target holds now."""

    @abstractmethod
    def write(self, contents: Contents) -> None:
        """Make the target hold these contents, and no others."""

    def name_of(self, key: Any) -> str:
        """The name by which the user knows the part with this key."""
        return self.name

    def changed_since(self, earlier: Contents) -> list[Any]:
        """The keys whose values have come, gone or been replaced."""
        now = self.read()
        gone = [key for key in earlier if key not in now]
        return gone + [key for key, x in now.items() if not _is_same(x, earlier.get(key, _ABSENT))]


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, _COMPARED_BY_VALUE) and bool(a == b))


class Table(Holder):
    """A dict."""

    def read(self) -> Contents:
        return dict(self.target)

    def write(self, contents: Contents) -> None:
        self.target.clear()
        for key, value in contents.items():
            self.target[key] = value


class Variables(Holder):
    """The variables of a module or an object. With `names`, only those among them."""

    def __init__(self, target: dict[str, Any], names: Collection[str] | None = None) -> None:
        super().__init__(target, "")
        self._names = names

    def read(self) -> Contents:
        if self._names is None:
            return dict(self.target)
        named = {name: self.target[name] for name in self._names if name in self.target}
        return {name: x for name, x in named.items() if not isinstance(x, ModuleType)}

    def write(self, contents: Contents) -> None:
        for name in self.read().keys() - contents.keys():
            del self.target[name]
        self.target.update(contents)

    def name_of(self, key: Any) -> str:
        return str(key)


class Attributes(Holder):
    """Some attributes that are in no dict that can be written: a class's, slots, a closure's."""

    def __init__(self, target: Any, names: Iterable[str], name: str = "") -> None:
        super().__init__(target, name)
        self._names = names
        self._kind: Any = type if isinstance(target, type) else object

    def read(self) -> Contents:
        values = {name: self._get(name) for name in self._names}
        return {name: value for name, value in values.items() if value is not _ABSENT}

    def _get(self, name: str) -> Any:
        if self._kind is type:
            return vars(self.target).get(name, _ABSENT)
        try:
            return object.__getattribute__(self.target, name)
        except (AttributeError, ValueError):  # an empty slot, or an empty cell
            return _ABSENT

    def write(self, contents: Contents) -> None:
        for name in self.changed_since(contents):
            if name in contents:
                self._kind.__setattr__(self.target, name, contents[name])
            else:
                self._kind.__delattr__(self.target, name)

    def name_of(self, key: Any) -> str:
        return self.name or str(key)


class Row(Holder):
    """A list, a deque, or an array of objects."""

    def read(self) -> Contents:
        is_array = isinstance(self.target, np.ndarray)
        return dict(enumerate(self.target.flat if is_array else self.target))

    def write(self, contents: Contents) -> None:
        if isinstance(self.target, np.ndarray):
            plain = self.target.view(np.ndarray)
            for place, value in zip(np.ndindex(plain.shape), contents.values(), strict=True):
                plain[place] = value
        else:
            self.target.clear()
            self.target.extend(contents.values())


class Opaque(Holder):
    """A set, or an array of plain numbers. No stand-in can take the place of one of its items."""

    def read(self) -> Contents:
        if isinstance(self.target, set):
            return {"all": frozenset(self.target)}
        return {"all": self.target.tobytes()}

    def write(self, contents: Contents) -> None:
        target = self.target
        saved = contents["all"]
        if isinstance(target, set):
            target.clear()
            target.update(saved)
        elif isinstance(target, array.array):
            target[:] = array.array(target.typecode, saved)
        else:
            target[...] = np.frombuffer(saved, target.dtype).reshape(target.shape)


class Frame(Opaque):
    """A pandas Series or DataFrame."""

    def __init__(self, target: Any, name: str) -> None:
        super().__init__(target, name)
        self._copies: dict[str, Any] = {}

    def read(self) -> Contents:
        text = self.target.to_csv()
        self._copies.setdefault(text, self.target.copy())
        return {"all": text}

    def write(self, contents: Contents) -> None:
        self.target.__setstate__(self._copies[contents["all"]].copy().__getstate__())


class RandomState(Holder):
    """A generator of random numbers, or the module `random` or `np.random` with its own."""

    def read(self) -> Contents:
        if isinstance(self.target, np.random.BitGenerator):
            state: Any = self.target.state
        elif self.target is random or isinstance(self.target, random.Random):
            state = self.target.getstate()
        else:
            state = self.target.get_state(legacy=False)
        return {"all": pickle.dumps(state)}

    def write(self, contents: Contents) -> None:
        state = pickle.loads(contents["all"])
        if isinstance(self.target, np.random.BitGenerator):
            self.target.state = state
        elif self.target is random or isinstance(self.target, random.Random):
            self.target.setstate(state)
        else:
            self.target.set_state(state)
