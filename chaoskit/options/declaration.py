"""What declaring an option means.

A group of options is a TypedDict whose fields are `Annotated` with an `Option`. A command's flags,
its function's keywords, their help, their checks and a run's settings all come from its group.
"""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from chaoskit.errors import refuse_with, refuse_without, unknown

if TYPE_CHECKING:
    from chaoskit.model import System

Check = Callable[[Any, str], Any]
"""Given a value and its option's flag, returns the value as the code wants it, or raises."""

Group = TypeVar("Group", bound=type)

_NOT_KEYWORDS = {
    "plot": "There is no plot=: pass the result to chaoskit.plot.",
    "json": "There is no json=: the summary is in the result's attrs.",
}


@dataclass(frozen=True)
class Option:
    metavar: str | None
    """What stands for its value in `--help`. A switch has none."""
    help: str
    check: Check | None = None
    """One that needs the system, or another option, is left to the plan."""
    default: Any = None
    repeatable: bool = False
    aliases: tuple[str, ...] = ()
    python_only: bool = False
    stored: bool = True
    """False if it has no effect on the result, or if the plan folds it into other settings."""

    @property
    def description(self) -> str:
        default = f" Default: {self.default}." if self.default else ""
        return self.help + default + (" Repeatable." if self.repeatable else "")

    @property
    def names_a_place(self) -> bool:
        """Whether its value may be a path or an address, which no store's settings may hold."""
        return bool(re.search("FILE|STORE|PATH|URL|ADDRESS", self.metavar or ""))

    def read(self, value: Any, flag: str) -> Any:
        if self.check is None or (value is None and self.default is None):
            return value
        return self.check(value, flag)


def switch(help: str, **more: Any) -> Option:
    return Option(None, help, lambda value, _: bool(value), default=False, **more)


def load(path: str) -> Any:
    """The object at `module:name` in chaoskit. Naming it so puts off its module's imports."""
    return pkgutil.resolve_name(f"chaoskit.{path}")


def deferred(path: str) -> Check:
    """A check that needs a heavy module. It is a function of the value alone."""
    return lambda value, _: load(path)(value)


def with_defaults(**defaults: Any) -> Callable[[Group], Group]:
    """For a command whose default differs from the one that a shared option declares."""

    def attach(group: Group) -> Group:
        group.defaults = defaults  # type: ignore[attr-defined]
        return group

    return attach


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def options_of(group: type) -> dict[str, Option]:
    options = {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}
    for name, default in getattr(group, "defaults", {}).items():
        options[name] = replace(options[name], default=default)
    return options


def those_in(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in group.__annotations__}


class Given(SimpleNamespace):
    """A command's options, each checked, or at its default."""

    system: "System"

    @classmethod
    def read(cls, group: type, values: Mapping[str, Any], command: str) -> "Given":
        options = options_of(group)
        for name in values.keys() - options.keys():
            error = unknown(f"keyword of {command}()", name, options)
            hint = " A system's own values go in set={...}." if "set" in options else ""
            raise TypeError(_NOT_KEYWORDS.get(name, f"{error}{hint}"))
        given = cls()
        for name, option in options.items():
            setattr(given, name, option.read(values.get(name, option.default), flag_of(name)))
        return given

    def get(self, name: str) -> Any:
        """For code that commands share: None if this one has no such option."""
        return getattr(self, name, None)

    def replace(self, **changes: Any) -> "Given":
        return Given(**vars(self) | changes)

    def refuse_with(self, reason: str, *names: str) -> None:
        refuse_with(reason, **{name: self.get(name) for name in names})

    def refuse_without(self, needed: str, *names: str) -> None:
        refuse_without(needed, **{name: self.get(name) for name in names})

    def settings(self, group: type, resolved: Mapping[str, Any]) -> dict[str, Any]:
        """What the plan has `resolved`, and then any other option that is not at its default.

        So a new option tells runs apart as soon as it is declared.
        """
        options, settings = options_of(group), dict(resolved)
        assert settings.keys() <= options.keys(), "these settings could not be given back"
        for name, option in options.items():
            if option.stored and name not in settings and self.get(name) != option.default:
                settings[name] = self.get(name)
        return settings
