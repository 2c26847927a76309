"""The right-hand side as a method's stages see it.

Sines would be half of a pendulum's step. So an adaptive method integrates each phase's sine and
cosine along with the states, and their true values are taken only at the step's end. A method
with a fixed step has no estimate to hold that error, and stays as the textbook has it. The stiff
method takes true sines too, which keeps its Jacobian small.
"""

import math
from collections.abc import Mapping

from chaoskit.engine.methods.method import Method, Vector
from chaoskit.engine.program import CLOCK, SIZE, TARGET, TICK, Program, Writes, row
from chaoskit.model import TIME
from chaoskit.trace.expr import ONE, Expr, symbol, where
from chaoskit.trace.graph import Subroutine, marked, substitute
from chaoskit.trace.packed import Packed
from chaoskit.trace.phases import Phases
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS
from chaoskit.trace.sparse import SparseRow, jacobian

_MOST_TO_UNROLL = 32  # numbers in a stage. Past that, loops are as fast, and compile far sooner


class Stages:
    """Its vectors hold the states that move, and then the sines and cosines.

    Those of a large system are packed, with the time as their last number.
    """

    def __init__(self, program: Program, method: Method, rates: Mapping[str, Expr]) -> None:
        self._states = [symbol(name) for name in rates]
        # An integral that has no say in the steps must not change the motion's last bits either.
        scales = program.system.tolerance_scale
        steering = {name: x for name, x in rates.items() if scales.get(name) != math.inf}
        self._phases = Phases()
        if method.adaptive:
            variables = [TIME, *map(symbol, steering)]
            self._phases = Phases.of(list(steering.values()), variables, most=len(variables))
        sines = self._phases.symbols
        replaced = zip(steering, self._phases.replaced_in(list(steering.values())), strict=True)
        formulas = list({**rates, **dict(replaced)}.values())
        self._jacobian = list[SparseRow]()
        self._carries_sines = not method.needs_jacobian
        carried = sines if self._carries_sines else []
        if method.needs_jacobian:
            slope = formulas = list(rates.values())
            self._jacobian = _finite(jacobian(formulas, [*self._states, TIME]))
        else:
            slope = self._with_rates(formulas, sines)
        program.stage_size = program.stage_size or len(slope)

        self._is_called_once = method.evaluations == 1
        is_large = len(steering) + len(sines) > _MOST_TO_UNROLL and not self._is_called_once
        self._packs = is_large and method.adaptive and program.words == 1 and self._carries_sines
        inputs = [*self._states, *carried, TIME]
        self._routine = Subroutine.of(inputs, [*slope, ONE] if self._packs else slope)
        places = {} if self._packs else {state: i for i, state in enumerate(self._states)}
        self.velocities = [(i, places[x]) for i, x in enumerate(formulas) if x in places]

        # The last attempt's sines at either end, and when it ended.
        self._near = program.shared_numbers("near sines", len(sines))
        self._far = program.shared_numbers("far sines", len(sines))
        self._ended = program.shared_numbers("sines' time", 1)[0] if sines else None

    def jacobian_at(self, time: Expr, state: Vector) -> list[SparseRow]:
        """Each rate's derivatives by the states and the time, if the method needs them."""
        point = {TIME: time, **dict(zip(self._states, state, strict=True))}
        entries = iter(substitute([x for row in self._jacobian for x in row.values()], point))
        return [{j: next(entries) for j in row} for row in self._jacobian]

    def field(self, time: Expr, vector: Vector) -> Vector:
        """The rate of each number in `vector`."""
        if isinstance(vector, Packed):
            return vector.passed_to(self._routine)
        if self._packs:
            return Packed.of([*vector, time]).passed_to(self._routine)
        if self._is_called_once:
            return self._routine.inlined(*vector, time)
        return self._routine.called(*vector, time)

    def begin(self, state: Vector, slope: Vector) -> tuple[Vector, Vector]:
        """The vector at the step's start, and its rate."""
        if not self._carries_sines:
            return state, slope
        sines = []
        if self._ended is not None:
            was_taken = row(self._ended) <= CLOCK
            for near, far in zip(self._near, self._far, strict=True):
                sines.append(where(was_taken, row(far), row(near)))
        vector, rate = [*state, *sines], self._with_rates(slope, sines)
        if self._packs:
            return Packed.of([*vector, CLOCK * TICK]), Packed.of([*rate, ONE])
        return vector, rate

    def end(self, first: Vector, last: Vector) -> tuple[Vector, Vector, Writes]:
        """The state and its slope at the step's end, and what to keep for the next attempt."""
        count = len(self._states)
        time = TARGET * TICK
        state = last[:count]
        if self._ended is None:
            return state, self.field(time, state)[:count], {}
        # A trajectory's first step has length zero, and the sines that it finds are another's.
        state = [where(SIZE > 0, last[i], first[i]) for i in range(count)]
        point = {TIME: time, **dict(zip(self._states, state, strict=True))}
        sines = substitute(self._phases.true_values, point)
        kept = {self._ended: TARGET}
        kept |= zip(self._near, first[count:], strict=False)
        kept |= zip(self._far, sines, strict=True)
        vector = [*state, *sines] if self._carries_sines else state
        return state, self.field(time, vector)[:count], kept

    def _with_rates(self, slope: Vector, sines: Vector) -> list[Expr]:
        """The states' `slope`, and then that of the sines."""
        flow = {TIME: ONE, **dict(zip(self._states, slope, strict=True))}
        return [*slope, *self._phases.rates(flow, sines)]


def _finite(matrix: list[SparseRow]) -> list[SparseRow]:
    """With 0 for a slope that is infinite, as that of a root is at 0."""
    entries = [x for row in matrix for x in row.values()]
    risky = marked(entries, lambda part: part.op in (*PARTIAL_FUNCTIONS, "cbrt", "exp"))
    return [
        {j: where(abs(x) < math.inf, x, 0) if x in risky else x for j, x in row.items()}
        for row in matrix
    ]
