"""Reads a whole store, to compare every chunk with its checksum and its seal."""

from chaoskit.cells.pool import Pool
from chaoskit.engine.solver import ProgressCallback
from chaoskit.store.integrity import Inspector, IntegrityReport
from chaoskit.store.store import Store

_KEYS_IN_A_TASK = 32


def check(store: Store, pool: Pool) -> IntegrityReport:
    """Reads every file of `store`, and reports which are missing or damaged."""
    integrity = IntegrityReport.of(store)
    inspector = Inspector(store)

    def find_damage(keys: tuple[str, ...], _: ProgressCallback) -> list[str]:
        return [key for key in keys if not inspector.is_sound(key)]

    firsts = range(0, len(integrity.present), _KEYS_IN_A_TASK)
    tasks = [tuple(integrity.present[first : first + _KEYS_IN_A_TASK]) for first in firsts]
    damaged = pool.map(find_damage, {keys: len(keys) for keys in tasks}, "chunks checked")
    return integrity.with_damage(key for keys in damaged for key in keys)
