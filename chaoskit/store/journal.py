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
    """Keeps a run's finished parts in `backend`. Without a backend, it keeps nothing.

    `run` tells this run and this build from any other. `begin` is called before the first write.
    """

    def __init__(
        self,
        backend: Backend | None = None,
        run: str = "",
        begin: Callable[[], None] = lambda: None,
    ) -> None:
        self._backend = backend
        self._run = run
        self._begin = begin
        found = backend.files(JOURNAL) if backend else ()
        self.found = [key for key in found if (name := _NAME.fullmatch(key)) and name["run"] == run]
        self._stages = 0
        self._began = time.monotonic()
        self._has_begun = False
        self._lock = threading.Lock()

    def stage(self, total: int) -> "Stage":
        """The next stage of work, of `total` members. A run must always ask in one order."""
        self._stages += 1
        return Stage(self, f"{JOURNAL}/{self._run}-{self._stages}", total)

    @property
    def is_kept(self) -> bool:
        """Whether the journal has a place to write to."""
        return self._backend is not None

    @property
    def is_due(self) -> bool:
        """Whether the run has lasted long enough for its parts to be worth saving."""
        return self.is_kept and time.monotonic() >= self._began + PATIENCE

    def load(self, key: str) -> Arrays | None:
        """The arrays that an earlier try saved under `key`, or None if missing or damaged."""
        if self._backend is None or key not in self.found:
            return None
        content = verified(self._backend.get(key), key)
        return dict(np.load(io.BytesIO(content), allow_pickle=False)) if content else None

    def save(self, key: str, arrays: Arrays, in_place_of: str | None = None) -> None:
        """Writes `arrays` under `key`, and then deletes the entry `in_place_of`."""
        assert self._backend
        with self._lock:
            if not self._has_begun:
                self._begin()
                self._has_begun = True
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        self._backend.put({key: signed(file.getvalue(), key)})
        self._backend.delete([in_place_of] if in_place_of else [])


class Stage:
    """One step of a run, whose members are saved in the journal as they finish."""

    def __init__(self, journal: Journal, prefix: str, total: int) -> None:
        self._journal = journal
        self._prefix = prefix
        self._total = total
        self._latest: str | None = None

    def kept(self, span: range, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays of the members in `span`: from the journal, or else from `compute`."""
        key = self._key(span.start, len(span))
        arrays = self._journal.load(key)
        if arrays is None:
            arrays = compute()
            if self._journal.is_due and len(span) < self._total:
                self._journal.save(key, arrays)
        return arrays

    def keep_totals(self, done: int, arrays: Arrays) -> None:
        """Saves the running sums over `done` members, in place of the previous sums."""
        key = self._key(0, done)
        before = self._latest
        self._journal.save(key, arrays, None if before == key else before)
        self._latest = key

    def totals(self) -> Arrays | None:
        """The furthest running sums that an earlier try saved, if there are any."""
        keys = (key for key in self._journal.found if key.startswith(f"{self._prefix}-"))
        for key in sorted(keys, key=lambda key: -share_done([key])):
            if arrays := self._journal.load(key):
                self._latest = key
                return arrays
        return None

    def _key(self, first: int, done: int) -> str:
        return f"{self._prefix}-{first}-{done}-of-{self._total}"


def share_done(keys: list[str]) -> float:
    """The share of members that the journal's `keys` cover, in the stages that were begun."""
    done = Counter[str]()
    totals = {}
    for name in filter(None, map(_NAME.fullmatch, keys)):
        stage = name["run"] + name["stage"]
        totals[stage] = int(name["total"])
        done[stage] = min(done[stage] + int(name["done"]), totals[stage])
    return done.total() / max(sum(totals.values()), 1)
