"""The scatter of a time average, from equal blocks of its run. Two runs agree within that."""

from collections.abc import Mapping, Sequence

from chaoskit.cells.integration import Integration
from chaoskit.model import TIME, Event, StepEnd, System
from chaoskit.trace.expr import Expr, maximum, sqrt, symbol

BLOCKS = 32
STANDARD_ERRORS = 6
"""How many of one run's errors two may differ by. That is over 4 of their difference."""

_NEXT = symbol("@end of the block")


class Blocks:
    """Watches some sums that begin at 0 when the transient ends.

    A block ends with the step that passes its end, so that no step is cut short.
    """

    def __init__(self, sums: Sequence[Expr], integration: Integration) -> None:
        self._integration = integration
        self._length = integration.t_max / BLOCKS
        self.gains: list[Expr] = []
        """What each sum has gained in the present block."""
        self.errors: list[Expr] = []
        """At the end of the run, each sum's standard error."""
        self._updates = {_NEXT: _NEXT + self._length}
        for k, so_far in enumerate(sums):
            mark, squares = symbol(f"@mark{k}"), symbol(f"@squares{k}")
            gain = so_far - mark
            self._updates |= {mark: so_far, squares: squares + gain**2}
            self.gains.append(gain)
            self.errors.append(sqrt(maximum(squares + gain**2 - so_far**2 / BLOCKS, 0)))

    def added_to(
        self, system: System, more: Mapping[Expr, tuple[float, Expr]] | None = None
    ) -> tuple[System, Event]:
        """The system with the blocks' tallies, and the event that ends each block.

        `more` has other tallies to update then, each with its first value.
        """
        tallies = {x: (0.0, update) for x, update in self._updates.items()} | dict(more or {})
        tallies[_NEXT] = self._integration.transient + self._length, self._updates[_NEXT]
        system = system.with_tallies({x.value: (first, x) for x, (first, _) in tallies.items()})
        is_due = (_NEXT <= TIME) & (self._integration.end - self._length / 2 > TIME)
        reset = {x.value: update for x, (_, update) in tallies.items()}
        return system, Event(StepEnd(), is_due, reset=reset)
