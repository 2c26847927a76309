"""Reads a whole store, to compare every chunk with its checksum."""

from chaoskit.analyses.base import Pool
from chaoskit.engine.solver import Pulse
from chaoskit.results.damage import Survey, is_sound
from chaoskit.results.store import Store

_KEYS_IN_A_TASK = 32


def check(store: Store, pool: Pool) -> Survey:
    survey, damaged = Survey.of(store), list[str]()

    def find_damage(keys: tuple[str, ...], _: Pulse) -> list[str]:
        return [key for key in keys if not is_sound(store, key)]

    firsts = range(0, len(survey.present), _KEYS_IN_A_TASK)
    tasks = [tuple(survey.present[first : first + _KEYS_IN_A_TASK]) for first in firsts]
    pool.run(find_damage, {keys: len(keys) for keys in tasks}, damaged.extend, "chunks checked")
    return survey.with_damage(damaged)
