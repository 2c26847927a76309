"""Stand-ins for what differs from one call to the next, such as a counter, a history or the clock.

A pure function may write to these, print them and even branch on them. None may reach its result.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from chaoskit.systems.python.callers import Site, calling_site, is_formatting, is_storing
from chaoskit.systems.python.traced import Traced


class Branches:
    """Steers one call at each branch on an unknown, and notes what became of the unknowns."""

    def __init__(self) -> None:
        self.begin(frozenset())

    def begin(self, taken: frozenset[Site]) -> None:
        """Start a call in which the branches at the sites `taken` are taken, and no others."""
        self._taken = taken
        self.visits: dict[Site, int] = {}
        self.tested: str | None = None
        """The last unknown that a branch was on."""
        self.escaped: str | None = None
        """An unknown that was made a plain number, and so can no longer be followed."""

    def decide(self, unknown: Unknown) -> bool:
        """Whether to take the present branch. It alternates at each visit, so every loop ends."""
        site = calling_site()
        earlier = self.visits.get(site, 0)
        self.visits[site] = earlier + 1
        self.tested = unknown.name
        return (site in self._taken) != bool(earlier % 2)


class Unknown(Traced):
    """Any number, container or iterator. Whatever is worked out from it is the same unknown."""

    is_unknown = True

    def __init__(self, name: str, branches: Branches) -> None:
        self.name = name
        self._branches = branches
        self.inputs = frozenset()
        self.is_condition = False

    def __format__(self, _: str) -> str:
        return f"<{self.name}>"

    def _itself(self, *_: Any, **__: Any) -> Unknown:
        return self

    __call__ = __getitem__ = __next__ = __array_ufunc__ = __array_function__ = _itself

    def _ignore(self, *_: Any) -> None:
        return None

    __setitem__ = __delitem__ = _ignore

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __array__(self, *_: Any, **__: Any) -> Any:
        """An array with no dimensions, lest numpy see a sequence that is nested without end."""
        alone = np.empty((), dtype=object)
        alone[()] = self
        return alone

    def __iter__(self) -> Iterator[Unknown]:
        return iter([self])

    def __bool__(self) -> bool:
        return self._branches.decide(self)

    def __contains__(self, _: object) -> bool:
        return self._branches.decide(self)

    def __index__(self) -> int:  # type: ignore[override]
        """An index for writing a log, or a number for % to print. Any other use is an escape."""
        site = calling_site()
        if is_storing(site):
            return -1 if self._branches.decide(self) else 0
        if not is_formatting(site):
            self._branches.escaped = self.name
        return 0

    __int__ = __hash__ = __index__

    def __float__(self) -> float:
        return float(self.__index__())

    def __len__(self) -> int:
        self._branches.escaped = self.name
        return 1
