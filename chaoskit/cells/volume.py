"""Whether a system keeps volume in phase space. If so, its motion can never settle."""

import functools

import numpy as np

from chaoskit.cells.scales import points_near
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.model.switches import located
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol, total

_ROUNDING = 1e-12


def keeps_volume(system: System, values: Values, spans: Floats, duration: float) -> bool:
    """Whether it does so near these starts, for so long. Impacts and switches count against it.

    A flow must have no divergence, and a discrete map a Jacobian whose determinant is ±1.
    """
    if system.strikes or located(system).switches:
        return False
    points = points_near(system, values, spans)
    if system.is_discrete:
        with np.errstate(all="ignore"):
            volumes = np.abs(np.linalg.det(jacobian_at(system, points)))
        return bool(np.allclose(volumes, 1, rtol=0, atol=_ROUNDING))
    terms = divergence_terms(system)
    points["t"] = duration * np.linspace(0, 1, 17)[:, None]
    divergence, bulk = BatchFunction([total(terms), total(map(abs, terms))])(points)
    return bool((np.abs(divergence) <= _ROUNDING * bulk).all())


def divergence_terms(system: System) -> list[Expr]:
    """The diagonal of the Jacobian."""
    return [partial(rate, symbol(name)) for name, rate in system.rhs.items()]


def jacobian_at(system: System, points: Values) -> Floats:
    """The Jacobian of the right-hand side at each point, as [..., equation, state]."""
    size = len(system.states)
    entries = np.moveaxis(_jacobian_function(system)(points)[:-1], 0, -1)
    return entries.reshape(*entries.shape[:-1], size, size)


@functools.lru_cache(maxsize=8)
def _jacobian_function(system: System) -> BatchFunction:
    """The entries row by row, and a spare that gives even constants a value for every point."""
    entries = [partial(rate, x) for rate in system.rhs.values() for x in system.state_symbols]
    return BatchFunction([*entries, system.state_symbols[0]])
