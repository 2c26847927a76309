"""Which displacements to follow."""

from typing import Any

import numpy as np

from chaoskit.analyses.lyapunov.options import GivenLyapunov
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.numerals import listed, numbers_in, spell_list


def oblique_vectors(size: int) -> Floats:
    """A square matrix whose entries follow no pattern, and are the same every time."""
    return np.sin(np.arange(1.0, size * size + 1) ** 2).reshape(size, size)


def generic_basis(system: System) -> Floats:
    """Orthonormal rows that lie in no special subspace of the system, and are the same every time.

    For a pendulum, the first has equal components, as is usual. In a system with a symmetry, that
    vector may never leave the symmetric motions, and miss the largest exponent.
    """
    columns = oblique_vectors(len(system.states))
    if system.mechanics.barriers:
        columns[:, 0] = 1
    basis: Floats = np.linalg.qr(columns)[0].T
    basis[0] = columns[:, 0] / np.linalg.norm(columns[:, 0])  # exactly, and with its own sign
    return basis


def chosen_basis(system: System, given: GivenLyapunov) -> tuple[Floats, dict[str, Any]]:
    """With the settings that ask for indicators of it."""
    if not given.indicator:
        return generic_basis(system), {}
    settings: dict[str, Any] = {"indicator": list(dict.fromkeys(given.indicator))}
    if given.vectors is None:
        return generic_basis(system), settings
    items = listed(given.vectors)
    is_one = all(np.ndim(item) == 0 and not isinstance(item, str) for item in items)
    rows = [numbers_in(item, "--vectors") for item in ([items] if is_one else items)]
    return _completed(system, rows), settings | {"vectors": list(map(spell_list, rows))}


def _completed(system: System, given: list[list[float]]) -> Floats:
    """At length 1, and followed by as many more as make a basis."""
    if any(len(row) != len(system.states) for row in given):
        raise InputError(f"Each of --vectors needs a number for {', '.join(system.states)}.")
    rows = np.array(given)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    if not lengths.all() or np.linalg.matrix_rank(rows / lengths, tol=1e-8) < len(rows):
        raise InputError("The vectors must be independent, and none of them 0.")
    rest = np.linalg.qr(np.vstack([rows / lengths, generic_basis(system)]).T)[0].T[len(rows) :]
    return np.vstack([rows / lengths, rest])
