"""The largest exponent of a flow that has come to rest."""

from dataclasses import replace

from chaoskit.analyses.regimes.displacement import Displacement
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Formulas, Recipe, evaluated
from chaoskit.model import Event, StepEnd, System
from chaoskit.trace.expr import ZERO, Expr, symbol

_GROWTH, _ENOUGH = symbol("@growth at rest"), symbol("@enough growth")
_TO_LINE_UP, _TO_MEASURE = 10.0, 50.0


class AtRest:
    """Follows the tangent vector alone, while the state is held where it is."""

    def __init__(self, system: System, displacement: Displacement, integration: Integration):
        self._displacement = displacement
        self._t_max = integration.t_max
        extended = displacement.system
        held = replace(
            extended,
            rhs={**extended.rhs, **dict.fromkeys(system.states, ZERO)},
            defaults={**extended.defaults, _ENOUGH.value: 0.0},
            events=(),
        )
        has_enough = Event(StepEnd(), abs(_GROWTH) > _ENOUGH, limit=1)
        self._solver = integration.solver(
            held.with_tallies({_GROWTH.value: (0.0, _GROWTH)}),
            [has_enough, displacement.renormalising([_GROWTH])],
        )

    def growth(
        self, recipe: Recipe, values: Formulas, integrator: Integrator, unless: Expr
    ) -> tuple[Expr, Expr]:
        """That of a vector which has lined up with the least stable direction, and in what time."""
        solver = self._solver.using(integrator)
        start = {**values, _ENOUGH.value: _TO_LINE_UP}
        first = recipe.solve(solver, start, self._t_max, unless=unless)
        unit, _ = self._displacement.renormalised()
        start |= zip(unit, evaluated(unit.values(), first.values), strict=True)
        second = recipe.solve(solver, start | {_ENOUGH.value: _TO_MEASURE}, self._t_max, 0, unless)
        (growth,) = evaluated([_GROWTH + self._displacement.growth], second.values)
        return growth, second.time
