"""A run as data. Its settings are the keywords that would make it again, with no default left."""

import functools
import hashlib
import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chaoskit.numerals import spell
from chaoskit.options.declaration import flag_of

STORE = "STORE"
"""In a command, the path of the store itself, which holds a user's system and starts."""


@dataclass(frozen=True)
class Run:
    """A kind of analysis and its settings. Two runs are equal if their digests are."""

    kind: str
    settings: Mapping[str, Any]
    estimated: frozenset[str] = frozenset()
    """The limits on effort that were not given, which another version may estimate otherwise."""

    @functools.cached_property
    def digest(self) -> str:
        """A short hash of the kind and the settings."""
        text = json.dumps([self.kind, self.settings], sort_keys=True)
        if isinstance(system := self.settings.get("system"), Mapping):
            text += json.dumps(system)  # the order of its states matters too
        return hashlib.sha256(text.encode()).hexdigest()[:10]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.digest == other.digest

    @property
    def command(self) -> str:
        """The shell command that makes this run."""
        words = ["chaoskit", self.kind]
        for option, value in _options(self.settings):
            if value is None:
                words.append(option)
            elif option == "--data":  # an argument, with no flag
                words.append(STORE)
            elif value.startswith("sha256:"):
                words += [option, STORE]
            elif value.startswith(("--", "-o")):  # on its own, it could be read as an option
                words.append(f"{option}={value}")
            else:
                words += [option, value]
        return shlex.join(words)

    def with_estimates_of(self, other: "Run") -> "Run":
        """This run, with the values that `other` has for the settings that were estimated."""
        shared = self.estimated & other.settings.keys()
        return Run(self.kind, {**self.settings, **{key: other.settings[key] for key in shared}})

    def differences(self, other: "Run") -> list[str]:
        """The options that this run has and `other` has not."""
        if self.kind != other.kind:
            return [self.kind]
        theirs = list(_options(other.settings))
        only_ours = (pair for pair in _options(self.settings) if pair not in theirs)
        return [option if value is None else f"{option} {value}" for option, value in only_ours]


def _options(settings: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in settings.items():
        option = flag_of(key)
        if key == "system" and isinstance(value, Mapping):
            yield option, f"sha256:{hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]}"
        elif isinstance(value, Mapping):
            for name, number in value.items():
                yield option, f"{name}={number if isinstance(number, str) else spell(number)}"
        elif value is True:
            yield option, None
        elif value is not False and value is not None:
            for item in value if isinstance(value, list) else [value]:
                yield option, spell(item) if isinstance(item, float) else str(item)
