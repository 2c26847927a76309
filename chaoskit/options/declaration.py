"""What declaring an option means.

A group of options is a TypedDict whose fields are `Annotated` with an `Option`. A command's flags,
its function's keywords, their help, their checks and a run's settings all come from its group.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from chaoskit.errors import unknown
from chaoskit.numerals import spell
from chaoskit.options.defaults import Defaults, describe_forms

Check = Callable[[Any, str], Any]
"""Given a value and its option's flag, returns the value as the code wants it, or raises."""

Group = TypeVar("Group", bound=type)

_CHANGED: dict[type, dict[str, "Option"]] = {}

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
    """What is checked in its place, if it is left out."""
    repeatable: bool = False
    aliases: tuple[str, ...] = ()
    python_only: bool = False
    stored: bool = True
    """False if it has no effect on the result, or if the plan folds it into other settings."""
    usual: str | float | None = None
    """For the help: what the code takes if it is left out, and so arrives as None."""

    @property
    def description(self) -> str:
        sentences = [self.help]
        if (default := self.default or self.usual) is not None:
            sentences.append(f"Default: {default if isinstance(default, str) else spell(default)}.")
        if self.repeatable:
            sentences.append("Repeatable.")
        return " ".join(sentences)

    @property
    def names_a_place(self) -> bool:
        """Whether its value may be a path or an address, which no store's settings may hold."""
        return bool(re.search("FILE|DATA|STORE|PATH|URL|ADDRESS", self.metavar or ""))

    def read(self, value: Any, flag: str) -> Any:
        if self.check is None or (value is None and self.default is None):
            return value
        return self.check(value, flag)


def switch(help: str, **more: Any) -> Option:
    return Option(None, help, lambda value, _: bool(value), default=False, **more)


def with_defaults(**defaults: Any) -> Callable[[Group], Group]:
    """For a command whose default differs from the one that a shared option declares."""

    def attach(group: Group) -> Group:
        for name, default in defaults.items():
            _change(group, name, default=default)
        return group

    return attach


def planned_with(*forms: Defaults, **usual: str | float) -> Callable[[Group], Group]:
    """Tells the help what a command's plan takes for shared options that are left out.

    `forms` are the very defaults that the plan uses. `usual` gives any other option's, or says in
    words how the plan works one out.
    """

    def attach(group: Group) -> Group:
        options = options_of(group)
        for name, text in describe_forms(forms, takes_random="random" in options).items():
            if name in options and options[name].usual is None:
                _change(group, name, usual=text)
        for name, value in usual.items():
            _change(group, name, usual=value)
        return group

    return attach


def _change(group: type, name: str, **changes: Any) -> None:
    """In this group alone. One that is derived from it starts from the declaration again."""
    changed = _CHANGED.setdefault(group, {})
    changed[name] = replace(options_of(group)[name], **changes)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def options_of(group: type) -> dict[str, Option]:
    """Each option of a group, by its keyword."""
    declared = {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}
    return declared | _CHANGED.get(group, {})


def those_in(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in group.__annotations__}


def checked_values(group: type, values: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Every option of `group`, checked or at its default. A keyword that it lacks is refused."""
    options = options_of(group)
    for name in values.keys() - options.keys():
        error = unknown(f"keyword of {command}()", name, options)
        hint = " A system's own values go in set={...}." if "set" in options else ""
        raise TypeError(_NOT_KEYWORDS.get(name, f"{error}{hint}"))
    return {
        name: option.read(values.get(name, option.default), flag_of(name))
        for name, option in options.items()
    }


def settings_of(
    group: type, values: Mapping[str, Any], resolved: Mapping[str, Any]
) -> dict[str, Any]:
    """What a plan has `resolved`, and then any of the checked `values` that is not at its default.

    So a new option tells runs apart as soon as it is declared.
    """
    options = options_of(group)
    settings = dict(resolved)
    assert settings.keys() <= options.keys(), "these settings could not be given back"
    for name, option in options.items():
        if option.stored and name not in settings and values[name] != option.default:
            settings[name] = values[name]
    return settings
