"""Whether a system keeps volume in phase space. If so, its motion can never settle."""

import numpy as np

from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.model.switches import located
from chaoskit.starts.starts import Values, select
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import Expr, symbol, total


def divergence_terms(system: System) -> list[Expr]:
    """The diagonal of the Jacobian."""
    return [partial(rate, symbol(name)) for name, rate in system.rhs.items()]


def points_near(system: System, values: Values, spans: Floats) -> Values:
    """Sixteen states near these starts that lie in no special place."""
    rng, count = np.random.default_rng(0), len(values[system.states[0]])
    points = select(values, np.linspace(0, count - 1, 16).astype(int))
    for name, span in zip(system.states, spans, strict=True):
        points[name] = points[name] + 0.1 * span * rng.random(16)
    return points


def keeps_volume(system: System, values: Values, spans: Floats, duration: float) -> bool:
    """Whether it does so near these starts, for so long. Impacts and switches count against it."""
    if system.strikes or located(system).switches:
        return False
    points, size = points_near(system, values, spans), len(system.states)
    if system.is_discrete:
        rates = list(system.rhs.values())
        columns = [derivative_along(rates, {x: 1}) for x in system.state_symbols]
        entries = [entry for column in columns for entry in column]
        # The extra output gives a constant Jacobian a value at every point.
        table = BatchFunction([*entries, system.state_symbols[0]])(points)[:-1]
        with np.errstate(all="ignore"):
            volumes = np.abs(np.linalg.det(table.T.reshape(-1, size, size)))
        return bool(np.allclose(volumes, 1, rtol=0, atol=1e-12))
    terms = divergence_terms(system)
    points["t"] = duration * np.linspace(0, 1, 17)[:, None]
    divergence, bulk = BatchFunction([total(terms), total(map(abs, terms))])(points)
    return bool((np.abs(divergence) <= 1e-12 * bulk).all())
