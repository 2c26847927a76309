"""Proxies for modules and objects, so that the functions reached through them are copies too."""

import functools
from collections.abc import Callable
from typing import Any

from chaoskit.systems.python.elementwise import OPERATORS

_OPERATORS = *OPERATORS, "matmul"
# Python looks for these on an object's class, and so passes __getattr__ by.
_SPECIAL = [
    f"__{name}__"
    for name in (
        *_OPERATORS,
        *(prefix + name for name in _OPERATORS for prefix in "ri"),
        *("call", "getitem", "setitem", "delitem", "contains", "iter", "next", "len", "bool"),
        *("enter", "exit", "float", "int", "index", "str", "repr", "format"),
    )
    if name not in ("eq", "ne")
]


class Proxy:
    """Stands for an object. What is read through it is copied, and writes go to the original."""

    __slots__ = ("_copier", "_proxied")  # so that its __dict__ is the original's

    def __init__(self, original: Any, copier: Callable[[Any], Any]) -> None:
        object.__setattr__(self, "_proxied", original)
        object.__setattr__(self, "_copier", copier)

    def __getattr__(self, name: str) -> Any:
        member = getattr(type(self._proxied), name, None)
        if isinstance(member, property):
            return self._copier(member.fget)(self)
        return self._copier(getattr(self._proxied, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._proxied, name, original_of(value))

    def __eq__(self, other: object) -> Any:
        return self._proxied == original_of(other)

    def __hash__(self) -> int:
        return hash(self._proxied)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """For copy.copy, which then makes an object like the original."""
        return self._proxied.__reduce_ex__(protocol)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._proxied)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For isinstance."""
        return type(self._proxied)


def proxy_for(original: Any, copier: Callable[[Any], Any]) -> Proxy:
    """A proxy for `original`, which passes whatever is read from it through `copier`."""
    kind: Any = type(original)
    return _proxy_class(kind)(original, copier)


def original_of(value: Any) -> Any:
    """The object that a proxy stands for. Any other value is returned as it is."""
    return value._proxied if issubclass(type(value), Proxy) else value


@functools.lru_cache(maxsize=64)
def _proxy_class(kind: type) -> type[Proxy]:
    """A proxy class with only the special methods of `kind`, lest numpy see a sequence."""
    defined = {name for base in kind.__mro__ for name in vars(base)}
    members: dict[str, Any] = {name: _forwarded(name) for name in _SPECIAL if name in defined}
    if hasattr(kind, "__dataclass_fields__"):
        members["__dataclass_fields__"] = kind.__dataclass_fields__
    return type("Proxy", (Proxy,), {**members, "__module__": __name__, "__slots__": ()})


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Proxy, *operands: Any, **options: Any) -> Any:
        bound = getattr(type(self._proxied), name).__get__(self._proxied)
        return self._copier(bound)(*operands, **options)

    return method
