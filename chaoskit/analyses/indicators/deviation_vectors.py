"""Which displacements to follow."""

import numpy as np

from chaoskit.engine.solver import Floats
from chaoskit.model import System


def generic_basis(system: System) -> Floats:
    """Orthonormal rows that lie in no special subspace of the system, and are the same every time.

    For a pendulum, the first has equal components, as is usual. In a system with a symmetry, that
    vector may never leave the symmetric motions, and miss the largest exponent.
    """
    size = len(system.states)
    columns = np.sin(np.arange(1.0, size * size + 1) ** 2).reshape(size, size)
    if system.barriers:
        columns[:, 0] = 1
    basis: Floats = np.linalg.qr(columns)[0].T
    basis[0] = columns[:, 0] / np.linalg.norm(columns[:, 0])  # exactly, and with its own sign
    return basis
