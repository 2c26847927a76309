"""What is done for one start, as steps on an array of numbered slots.

An analysis does with numpy what comes before and after a trajectory. A recipe has that as graphs,
so that a page needs to know nothing but how to run each kind of step.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chaoskit.engine import layout as at
from chaoskit.engine.gpu.layout import COUNTERS, TIMES
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.program import Writes, row, rows
from chaoskit.engine.recipe import Ending, Formulas, OnArrays, evaluated, is_among
from chaoskit.engine.solver import Solver, TracedSolver
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, Expr, Scalar, apply, as_expr, where


@dataclass(frozen=True)
class Segment:
    """One trajectory. Its slots are the counters, the times, the inputs, the finals, the lane."""

    solver: TracedSolver
    input_rows: list[int]
    first: int
    greatest: int
    """The first of a slot for each event, which keeps the greatest value that it recorded first."""

    @property
    def sizes(self) -> dict[str, int]:
        program = self.solver.program
        return {
            "counters": COUNTERS,
            **dict.fromkeys(TIMES, 1),
            "inputs": len(self.input_rows),
            "finals": at.FINAL_STATE + len(program.system.states) + len(program.events),
            "lanes": program.height + 1,
        }

    def offset(self, part: str) -> int:
        names, sizes = list(self.sizes), list(self.sizes.values())
        return sum(sizes[: names.index(part)])

    def slots(self, part: str) -> range:
        first = self.first + self.offset(part)
        return range(first, first + self.sizes[part])


@dataclass(frozen=True)
class Loop:
    """Steps that are repeated for as long as a slot is not 0."""

    condition: int
    steps: list["Step"]


@dataclass(frozen=True)
class Claim:
    """Has the page write to a slot whether the last segment's samples lie in a `cloud`."""

    cloud: Mapping[str, Any]
    slot: int


Step = Writes | Segment | Loop | Claim


class NeedsPythonError(Exception):
    """A part of the recipe is not made of graphs."""


class PageRecipe:
    """A `Recipe` for one start at a time, as steps that a page can run."""

    compares = True

    def __init__(self, given: Iterable[str]) -> None:
        """The first slots are for the values that are `given`."""
        self.given = {name: row(slot) for slot, name in enumerate(given)}
        self.size = len(self.given)
        self.steps = list[Step]()
        self.presets: dict[int, float] = {}
        """Numbers are kept out of the code, which recipes that differ in those alone can share."""

    def keep(self, values: Formulas) -> dict[str, int]:
        """Works them out now. Returns the slots that hold them."""
        slots = dict(zip(values, self._reserve(len(values)), strict=True))
        self.write({slots[name]: value for name, value in values.items()})
        return slots

    def write(self, values: Mapping[int, Scalar]) -> None:
        self.steps.append({slot: as_expr(value) for slot, value in values.items()})

    def preset(self, number: float) -> Expr:
        (slot,) = self._reserve(1)
        self.presets[slot] = number
        return row(slot)

    def solve(
        self,
        solver: Solver,
        values: Formulas,
        t_max: Scalar,
        since: float = 0.0,
        unless: Expr = FALSE,
    ) -> Ending:
        traced = solver.traced
        program, integrator = traced.program, traced.integrator
        system = program.system
        values = {**program.system.defaults, **values, "t": since}
        values |= zip(traced.memory, evaluated(traced.memory.values(), values), strict=True)
        inputs = {index: self.preset(number) for index, number in integrator.rows.items()}
        inputs |= zip(program.here, (values[name] for name in system.states), strict=False)
        inputs |= zip(program.constants, evaluated(program.constants.values(), values), strict=True)

        greatest = self._reserve(len(program.events))
        segment = Segment(traced, list(inputs), self.size, greatest.start)
        self._reserve(sum(segment.sizes.values()))
        finals = segment.slots("finals")
        self.write(
            {
                **dict.fromkeys([*segment.slots("counters"), segment.slots("lanes")[-1]], 0),
                **dict.fromkeys(greatest, -math.inf),
                **dict(zip(segment.slots("inputs"), inputs.values(), strict=True)),
                segment.slots("begin")[0]: integrator.ticks(since),
                segment.slots("horizon")[0]: _ticks(integrator, where(unless, since, t_max)),
                finals[at.FINAL_STATUS]: Status.PENDING,
            }
        )
        self.steps.append(segment)

        ends = rows(finals)
        status, last_event = ends[at.FINAL_STATUS], ends[at.FINAL_EVENT]
        fell = is_among(status, Status.EVENT) & (last_event >= traced.events)
        return Ending(
            where(fell, Status.FELL, status),
            ends[at.FINAL_CLOCK] * integrator.tick,
            dict(zip(system.states, ends[at.FINAL_STATE :], strict=False)),
            last_event,
            ends[at.FINAL_STATE + len(system.states) :],
            rows(greatest),
        )

    def compute(self, function: OnArrays, values: Formulas, names: Sequence[str]) -> list[Expr]:
        raise NeedsPythonError

    def claim(self, cloud: Mapping[str, Any]) -> Expr:
        (slot,) = self._reserve(1)
        self.steps.append(Claim(cloud, slot))
        return row(slot) > 0

    @contextlib.contextmanager
    def loop(self, condition: int) -> Iterator[None]:
        """The steps inside are repeated for as long as that slot is not 0."""
        outer = self.steps
        self.steps = []
        yield
        self.steps = [*outer, Loop(condition, self.steps)]

    def _reserve(self, count: int) -> range:
        self.size += count
        return range(self.size - count, self.size)


def _ticks(integrator: Integrator, time: Expr) -> Expr:
    ticks = time / integrator.tick
    whole = apply("round", ticks)
    return where(abs(ticks - whole) <= 1e-12 * ticks, whole, ticks) if integrator.dt else ticks
