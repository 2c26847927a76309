"""Follows a motion in legs, and judges it only in some.

Judging costs several times as much as the motion. So a flow coasts through its first approach, and
again through the wait that tells chaos from a transient, unless its regime is sure by then.
"""

from dataclasses import replace

from chaoskit.analyses.regimes.judged import Judged
from chaoskit.analyses.regimes.returns import WAIT
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Ending, Formulas, Recipe, is_among
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, Expr, where

# When each leg ends, as a share of the horizon. The last of the wait is judged, for the exponent.
_APPROACH, _FIRST_LOOK, _COAST = 1 / 32, 1 / 18, 0.7 * WAIT


class Legs:
    """The solver of each leg, and the time at which it ends."""

    def __init__(self, judged: Judged, integration: Integration) -> None:
        self.solver = integration.solver(judged.system, judged.events)
        """That of the legs which are judged."""
        self._carried = judged.carried
        self._legs = [(self.solver, integration.end)]
        if judged.coasting:
            coast = integration.solver(*judged.coasting)
            shares = (coast, _APPROACH), (self.solver, _FIRST_LOOK), (coast, _COAST)
            self._legs[:0] = [(x, integration.transient + s * integration.t_max) for x, s in shares]

    def ending(self, recipe: Recipe, values: Formulas, integrator: Integrator) -> Ending:
        """That of the first leg that is cut short, or else of the last."""
        endings: list[tuple[Expr, Ending]] = []
        has_ended, since = FALSE, 0.0
        for solver, end in self._legs:
            leg = recipe.solve(solver.using(integrator), values, end, since, unless=has_ended)
            values = {**values, **{x: leg.states[x] for x in self._carried if x in leg.states}}
            has_ended |= ~is_among(leg.status, Status.HORIZON)
            endings.append((has_ended, leg))
            since = end
        _, ending = endings.pop()
        for has_ended, leg in reversed(endings):
            ending = _either(has_ended, leg, ending)
        return ending


def _either(is_first: Expr, first: Ending, second: Ending) -> Ending:
    """A leg that coasts has no verdict, so what it lacks is 0."""
    states = {x: where(is_first, first.states.get(x, 0), y) for x, y in second.states.items()}
    return replace(
        second,
        status=where(is_first, first.status, second.status),
        time=where(is_first, first.time, second.time),
        last_event=where(is_first, first.last_event, second.last_event),
        states=states,
    )
