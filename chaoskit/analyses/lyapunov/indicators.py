"""The finite-time indicators of chaos, all from one run. J is the flow's Jacobian, and wₖ = J vₖ.

- `ftle`: ln(the largest singular value of J) / T (Haller, 2001).
- `fli`: ln |w₁| (Froeschlé, Lega and Gonczi, 1997).
- `megno`: the mean of Y(t) = (2/t) ∫ s d ln |w₁(s)| (Cincotta and Simó, 2000).
- `gali`k: the volume that w₁ to wₖ span, each at length 1 (Skokos, Bountis and Antonopoulos, 2007).
- `descriptor`: ∫ Σ |fᵢ|^½ dt, forward plus backward (Mancho, Wiggins, Curbelo and Mendoza, 2013).

Lengths are kept as logarithms, so none overflows.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chaoskit.analyses.lyapunov.legs import are_many
from chaoskit.analyses.lyapunov.long_run import ELAPSED, LongRun
from chaoskit.analyses.lyapunov.stretching import Stretch, StretchInLegs
from chaoskit.cells.averages import STANDARD_ERRORS
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, evaluated, is_among, is_answer
from chaoskit.engine.solver import Floats, Solver
from chaoskit.errors import InputError
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.model.transforms import backward, is_reversible
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.store.schema import Variable
from chaoskit.trace.expr import (
    ZERO,
    Expr,
    below,
    exp,
    log,
    magnitude,
    maximum,
    sqrt,
    symbol,
    total,
    where,
)
from chaoskit.trace.linalg import largest_eigenvalue

_AREA = "@area"
_SUM_OF_Y = "@sum of Y"
_DESCRIPTOR = "@descriptor"
_TOLERANCE_SCALE, _FINEST = 100.0, 1e-13  # of those integrals
_AGREEMENT, _RELATIVE_AGREEMENT = 0.1, 0.003  # in a logarithm
_LONG_NAMES = {
    "ftle": "finite-time Lyapunov exponent",
    "fli": "fast Lyapunov indicator",
    "megno": "mean MEGNO",
    "descriptor": "Lagrangian descriptor",
}


class Indicators:
    """Also follows the first `count` vectors' growth, which costs nothing more."""

    def __init__(
        self,
        system: System,
        integration: Integration,
        names: Sequence[str],
        basis: Floats,
        count: int = 1,
        is_average: bool = False,
        keeps_blocks: bool = True,
    ) -> None:
        """If the run `is_average`, two runs need only agree within the scatter of their growth."""
        self.names = list(dict.fromkeys(names))
        self._integration = integration
        self._system = system
        self._is_average = is_average
        size = len(system.states)
        self._orders = {name: int(name[4:]) for name in names if name.startswith("gali")}
        if (highest := max(self._orders.values(), default=1)) > size:
            raise InputError(f"gali{highest} needs {highest} states, and {system.name} has {size}.")
        if "descriptor" in names and (integration.transient or not is_reversible(system)):
            raise InputError(
                "The descriptor runs backwards from the start too, so it rules out --transient, "
                "impacts and discrete maps."
            )
        self._basis = basis[: size if "ftle" in names else max(count, highest)]
        self._count = count
        self._in_legs = None
        here = self._basis
        needs_columns = "ftle" in names or highest > 1
        if are_many(system, len(self._basis)):
            self._in_legs = StretchInLegs(system, self._basis, integration, is_average)
            here, needs_columns = self._basis[:1], False
        self._run = LongRun(
            system, here, integration, None, needs_columns, is_average, keeps_blocks
        )
        self.qr, self.system, self.events = self._run.qr, self._run.system, self._run.events
        if "megno" in names:
            self._add_megno()

    def variables(self, dims: tuple[str, ...]) -> dict[str, Variable]:
        return {
            name: Variable(
                dims, _LONG_NAMES.get(name, name.upper()), "1/s" if name == "ftle" else "1"
            )
            for name in self.names
        }

    def cell(
        self,
        recipe: Recipe,
        values: Values,
        integrator: Integrator,
        rates: Sequence[str] = (),
        may_settle: bool = False,
    ) -> Cell:
        """`rates` are the names for the vectors' rates of growth.

        If the motion `may_settle`, those are of where it does, and `settle_time` says when.
        """
        t_max = self._integration.t_max
        run = self._run
        count = min(self._count, len(self.qr.growths))
        wanted = [ELAPSED, run.rests_on_a_kink, *self.qr.growths[:count], *run.errors[:count]]
        measured = run.measure(recipe, self._solver, values, integrator, wanted, may_settle)
        elapsed, is_on_a_kink, *found = measured.quantities
        growths, errors = found[:count], found[count:]
        status = measured.first.status
        ends = values | measured.first.values
        if self._in_legs:
            start = {**values, ELAPSED.value: elapsed}  # that of the run which counts
            start |= {s: where(elapsed > 0, ends[s], values[s]) for s in self._system.states}
            its_status, stretch = self._in_legs.recorded(recipe, start, integrator)
            status = where(is_among(status, Status.HORIZON), its_status, status)
            growths = [where(is_on_a_kink, growths[0], stretch.growths[0]), *stretch.growths[1:]]
            errors = stretch.errors
        else:
            stretch = self._stretch(ends)

        arrays, compared = {}, {}
        for name, growth, error in zip(rates, growths, errors, strict=False):
            arrays[name] = growth / t_max
            compared[name] = Compared(growth, self._margin(growths[0], error))
        if may_settle:
            arrays["settle_time"] = measured.settle_time
        for name, (value, logarithm, error) in self._indicators(ends, stretch).items():
            arrays[name] = value
            compared[name] = Compared(logarithm, self._margin(logarithm, error))
        if "descriptor" in self.names:
            arrays["descriptor"] = length = self._descriptor(recipe, values, integrator)
            compared["descriptor"] = Compared(length, _RELATIVE_AGREEMENT * length)
        arrays = {name: where(is_answer(status), x, math.nan) for name, x in arrays.items()}
        return Cell(arrays | {"status": status}, compared)

    def _indicators(self, ends: Values, stretch: Stretch) -> dict[str, tuple[Expr, Expr, Expr]]:
        """Each one's value, the logarithm of the growth that it stands for, and its scatter."""
        errors = stretch.errors
        found = {}
        if "fli" in self.names:
            found["fli"] = stretch.growths[0], stretch.growths[0], errors[0]
        if "megno" in self.names:
            (megno,) = evaluated([self._megno], ends)
            found["megno"] = megno, megno, errors[0]
        for name, order in self._orders.items():
            volume = total(stretch.growths[:order])
            gali = where(volume > -math.inf, exp(volume - total(stretch.lengths[:order])), 0)
            found[name] = gali, log(gali), errors[0] * order + total(errors[1:order])
        if "ftle" in self.names:
            found["ftle"] = stretch.largest / self._integration.t_max, stretch.largest, errors[0]
        return {name: found[name] for name in self.names if name in found}

    def _margin(self, logarithm: Expr, error: Expr) -> Expr:
        """How closely two runs must agree on a growth of this size, whose scatter is `error`."""
        size = where(abs(logarithm) < math.inf, abs(logarithm), 0)
        within = maximum(_AGREEMENT, _RELATIVE_AGREEMENT * size)
        if self._is_average:
            return maximum(STANDARD_ERRORS * error, within)
        # Two runs of a chaotic discrete map soon part, and differ by chance.
        return maximum(3 * sqrt(size), within) if self._system.is_discrete else within

    def _descriptor(self, recipe: Recipe, values: Values, integrator: Integrator) -> Expr:
        end = self._integration.end
        halves = [recipe.solve(solver.using(integrator), values, end) for solver in self._halves]
        return total(
            where(is_among(half.status, Status.HORIZON), half.states[_DESCRIPTOR], math.nan)
            for half in halves
        )

    def _add_megno(self) -> None:
        """By parts, Y = 2 (L - its mean so far), where L = ln |w₁|. So L may jump."""
        transient = self._integration.transient
        rates = {_AREA: self.qr.growths[0], _SUM_OF_Y: self._y}
        if self.qr.can_collapse:  # a growth of -inf must not fail the trajectory
            rates = {name: where(below(magnitude(x), math.inf), x, 0) for name, x in rates.items()}
        self.system = _controlled(self.system, rates, self._integration.integrator)
        if transient:
            fresh = Event(Schedule(transient), reset=dict.fromkeys(rates, ZERO))
            self.events = [*self.events, fresh]

    @property
    def _y(self) -> Expr:
        elapsed = TIME - self._integration.transient
        return where(below(0, elapsed), 2 * (self.qr.growths[0] - symbol(_AREA) / elapsed), 0)

    @property
    def _megno(self) -> Expr:
        last = self._y if self._system.is_discrete else ZERO
        mean = (symbol(_SUM_OF_Y) + last) / self._integration.t_max
        return where(self.qr.growths[0] > -math.inf, mean, -math.inf)

    def _stretch(self, ends: Values) -> Stretch:
        """That of the vectors which the trajectory itself has carried."""
        parts = self.qr.growths, self._run.errors, self.qr.lengths
        growths, errors, lengths = (evaluated(part, ends) for part in parts)
        largest = self._largest_stretch(ends) if "ftle" in self.names else ZERO
        return Stretch(growths, errors, lengths, largest)

    def _largest_stretch(self, ends: Values) -> Expr:
        """Its logarithm, from the columns' lengths and their entries."""
        size = len(self._basis)
        lengths = evaluated(self.qr.lengths, ends)
        entries = evaluated([x for column in self.qr.columns for x in column], ends)
        longest = functools.reduce(maximum, lengths)
        matrix = np.full((size, size), ZERO)
        for (column, place), entry in zip(np.argwhere(np.tri(size)), entries, strict=True):
            scaled = entry * exp(lengths[column] - longest)
            matrix[place, column] = where(scaled <= scaled, scaled, 0)
        if not self._integration.transient:  # after one, the vectors are orthonormal
            matrix = matrix @ np.linalg.inv(self._basis.T)
        return longest + log(largest_eigenvalue((matrix.T @ matrix).tolist())) / 2

    @functools.cached_property
    def _solver(self) -> Solver:
        return self._integration.solver(self.system, self.events)

    @functools.cached_property
    def _halves(self) -> list[Solver]:
        def measuring(system: System) -> System:
            rates = {_DESCRIPTOR: total(sqrt(magnitude(x)) for x in system.rhs.values())}
            return _controlled(system, rates, self._integration.integrator)

        return [
            self._integration.solver(measuring(way))
            for way in (self._system, backward(self._system))
        ]


def _controlled(system: System, rates: dict[str, Expr], integrator: Integrator) -> System:
    """With integrals whose errors have a say in the steps."""
    # Chaos does not multiply those errors, and no step is short enough for 30 digits at a cusp.
    scale = max(_TOLERANCE_SCALE, _FINEST / (integrator.tol or 1))
    scales = {**system.tolerance_scale, **dict.fromkeys(rates, scale)}
    return replace(system.with_integrals(rates), tolerance_scale=scales)
