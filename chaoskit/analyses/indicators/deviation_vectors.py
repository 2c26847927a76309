"""Which displacements to follow, and whether the tangent dynamics can be believed."""

import numpy as np

from chaoskit.engine.solver import Floats
from chaoskit.model import System
from chaoskit.trace.graph import symbols_in, walk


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


def is_coupled(system: System) -> bool:
    """Whether every state affects every other, so that no axis is trapped in part of the space."""
    needs = [set(symbols_in([rate])) for rate in system.rhs.values()]
    reach = np.array([[x in row for x in system.state_symbols] for row in needs])
    reach |= np.eye(len(needs), dtype=bool)
    for _ in range(len(needs).bit_length()):
        reach = reach @ reach
    return bool(reach.all())


def jump_warnings(system: System) -> list[str]:
    """A warning if the equations compare states other than in min and max, which do not jump."""
    nodes, states = list(walk(system.rhs.values())), set(system.state_symbols)
    choosing = {x.args[0] for x in nodes if x.op == "where" and x.args[1] in x.args[0].args}
    is_users = system.definition is not None and "lagrangian" not in system.definition
    comparisons = (x for x in nodes if x.op in ("less", "less_equal") and x not in choosing)
    if not is_users or states.isdisjoint(symbols_in(comparisons)):
        return []
    return [
        "The equations switch on a state. If they jump there, these exponents are wrong: smooth "
        "the jump, as with tanh."
    ]
