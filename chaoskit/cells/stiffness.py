"""Which directions of a stiff system die away too fast for a tangent vector to follow them.

The stiff method steps over a state that has relaxed. But a tangent vector is made longer again as
it shrinks, so it never relaxes, and takes about one step for each e-fold.
"""

import numpy as np

from chaoskit.cells.integration import Integration
from chaoskit.cells.pilot import is_quickly_solved
from chaoskit.cells.sampling import Samples
from chaoskit.cells.volume import jacobian_at
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, members_in
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.options.defaults import DEFAULT_TOL, STIFF_METHOD, SWITCHING_METHOD
from chaoskit.starts.starts import Values, select

SAMPLES = 64
_UNEVEN = 0.987654  # of the run, so that the samples keep in step with no drive

# A vector may take these steps in any run, or so many times those of the motion itself.
_FEW_STEPS = 2e6
_TIMES_THE_MOTION = 100
_EXPLICIT_REACH = 6  # the most e-folds that a stable explicit step spans
_STIFF_STEPS = 8  # that the stiff method takes for one e-fold of a vector


def decay_rates(system: System, points: Values) -> Floats:
    """The mean over these points of each direction's rate of decay, from the slowest.

    They come from the Jacobian's eigenvalues. Those that stand far above the motion's own pace are
    close to Lyapunov exponents, negated. With no point to go by, all are 0.
    """
    jacobians = jacobian_at(system, points)
    jacobians = jacobians[np.isfinite(jacobians).all(axis=(1, 2))]
    rates = np.sort(-np.linalg.eigvals(jacobians).real, axis=1)
    return np.asarray(rates.sum(axis=0) / max(len(rates), 1))


def rates_too_fast(system: System, values: Values, integration: Integration) -> Floats:
    """The `decay_rates` that no vector could follow in good time, for the worst of these starts.

    The slowest direction is never among them, and there are none unless the motion is stiff.
    """
    integrator = integration.integrator
    end = integration.end
    worst = np.empty(0)
    if not (integrator.method.stiff_partner or integrator.name == STIFF_METHOD):
        return worst
    budget = (integrator.max_steps or np.inf) / 2
    few_steps = round(min(_FEW_STEPS, budget) / _EXPLICIT_REACH)
    if is_quickly_solved(system, values, end, integration.device, max(few_steps, 1)):
        return worst

    every = _UNEVEN * end / SAMPLES
    sampler = Event(Schedule(every, every), record=(TIME, *system.state_symbols))
    switching = Integrator(SWITCHING_METHOD, tol=DEFAULT_TOL, max_steps=integrator.max_steps)
    solver = integration.device(system, [sampler], switching)
    names = [TIME.value, *system.states]
    samples = Samples.empty(names, members_in(values), SAMPLES)
    ends = solver.solve(values, end, samples.keep)
    if not solver.partner.has_taken_over:
        return worst

    for member, steps in enumerate(ends.steps):
        seen = dict(zip(names, samples.table[:, member], strict=True))
        rates = decay_rates(system, select(values, [member]) | seen)[1:]
        affordable = min(max(_FEW_STEPS, _TIMES_THE_MOTION * steps), budget)
        # Beside a far faster direction, a vector is followed by the stiff method, of lower order.
        paces = np.clip(rates.max(initial=0) / _EXPLICIT_REACH, rates, _STIFF_STEPS * rates)
        worst = max(worst, rates[paces * end > affordable], key=len)
    return worst
