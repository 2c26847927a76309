"""The stiff method that takes over a trajectory where the explicit one would crawl.

Each trajectory changes method by its own steps alone, so no result depends on the batch. The
partner is traced only once one asks for it, so a system that is not stiff never waits for it.
"""

import functools

from chaoskit.engine.methods.method import Method
from chaoskit.engine.program import Program, Writes
from chaoskit.engine.step import trace_step
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.routh import is_countable
from chaoskit.trace.sparse import TooDenseError, coupled_blocks, pattern

_LEAST_PATIENCE, _MOST_PATIENCE = 24, 2000


class Partner:
    """That of `method`, for a program that has been traced with it."""

    def __init__(self, program: Program, method: Method) -> None:
        self._program = program
        self._method = method.stiff_partner
        self.is_wanted = False
        """Whether any trajectory has been stiff so far."""

    @property
    def has_taken_over(self) -> bool:
        return self.is_wanted and self.step is not None

    @property
    def patience(self) -> int:
        """How many stiff steps a trajectory first takes. A large partner is slow to compile."""
        if not self._method:
            return 0
        return min(_LEAST_PATIENCE + self._program.stage_size**2, _MOST_PATIENCE)

    @functools.cached_property
    def is_a_last_resort(self) -> bool:
        """Whether so many states act on each other that it cannot see an oscillation grow."""
        if not self._method:
            return False
        system = self._program.system
        moving = [name for name in system.states if name not in system.tallies]
        rows = pattern([system.rhs[name] for name in moving], [symbol(name) for name in moving])
        rows = [row | {i} for i, row in enumerate(rows)]
        for block in coupled_blocks(rows):
            if not is_countable([{i for i, j in enumerate(block) if j in rows[k]} for k in block]):
                return True
        return False

    @functools.cached_property
    def step(self) -> tuple[Writes, Expr] | None:
        """What it writes, and its flag. None if there is none, or it would be too large."""
        if not self._method:
            return None
        height = self._program.height
        try:
            step = trace_step(self._program, self._method, is_partner=True)
        except TooDenseError:
            return None
        assert self._program.height == height
        return step
