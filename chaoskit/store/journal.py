"""The finished parts of a run that writes its result only at the end, so that it can resume."""

import io
import re
import threading
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from chaoskit.store.backends import Backend
from chaoskit.store.provenance import JOURNAL, signed, verified
from chaoskit.store.schema import Arrays

PATIENCE = 1.0  # seconds. A run that ends sooner writes nothing until then

_NAME = re.compile(rf"{JOURNAL}/(?P<run>\w+)-(?P<stage>\d+)-\d+-(?P<done>\d+)-of-(?P<total>\d+)")


class Journal:
    """`run` tells this run and this build from any other. `begin` comes before the first write.

    By default it keeps nothing.
    """

    def __init__(
        self,
        backend: Backend | None = None,
        run: str = "",
        begin: Callable[[], None] = lambda: None,
    ) -> None:
        self._backend, self._run, self._begin = backend, run, begin
        found = backend.files(JOURNAL) if backend else ()
        self.found = [key for key in found if (name := _NAME.fullmatch(key)) and name["run"] == run]
        self._stages, self._began = 0, time.monotonic()
        self._has_begun, self._lock = False, threading.Lock()

    def stage(self, total: int) -> "Stage":
        """The next piece of work, of so many members. A run must always ask in the same order."""
        self._stages += 1
        return Stage(self, f"{JOURNAL}/{self._run}-{self._stages}", total)

    @property
    def is_kept(self) -> bool:
        return self._backend is not None

    @property
    def is_due(self) -> bool:
        return self.is_kept and time.monotonic() >= self._began + PATIENCE

    def load(self, key: str) -> Arrays | None:
        if self._backend is None or key not in self.found:
            return None
        content = verified(self._backend.get(key), key)
        return dict(np.load(io.BytesIO(content), allow_pickle=False)) if content else None

    def save(self, key: str, arrays: Arrays, in_place_of: str | None = None) -> None:
        assert self._backend
        with self._lock:
            if not self._has_begun:
                self._begin()
                self._has_begun = True
        np.savez(file := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        self._backend.put({key: signed(file.getvalue(), key)})
        self._backend.delete([in_place_of] if in_place_of else [])


class Stage:
    def __init__(self, journal: Journal, prefix: str, total: int) -> None:
        self._journal, self._prefix, self._total = journal, prefix, total
        self._latest: str | None = None

    def kept(self, span: range, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives for these members, now or in an earlier try."""
        key = self._key(span.start, len(span))
        if (arrays := self._journal.load(key)) is None:
            arrays = compute()
            if self._journal.is_due and len(span) < self._total:
                self._journal.save(key, arrays)
        return arrays

    def keep_totals(self, done: int, arrays: Arrays) -> None:
        """For work that adds up: its sums over so many members replace the last."""
        key, before = self._key(0, done), self._latest
        self._journal.save(key, arrays, None if before == key else before)
        self._latest = key

    def totals(self) -> Arrays | None:
        own = (key for key in self._journal.found if key.startswith(f"{self._prefix}-"))
        for key in sorted(own, key=lambda key: -share_done([key])):
            if arrays := self._journal.load(key):
                self._latest = key
                return arrays
        return None

    def _key(self, first: int, done: int) -> str:
        return f"{self._prefix}-{first}-{done}-of-{self._total}"


def share_done(keys: list[str]) -> float:
    """Of the members in the stages that have been begun."""
    done, totals = Counter[str](), {}
    for name in filter(None, map(_NAME.fullmatch, keys)):
        stage = name["run"] + name["stage"]
        totals[stage] = int(name["total"])
        done[stage] = min(done[stage] + int(name["done"]), totals[stage])
    return done.total() / max(sum(totals.values()), 1)
