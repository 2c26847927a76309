"""What `simulate` adds for a system with impacts: its strikes, and an end after so many."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.cells.impacts import by_strike, counting
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.solver import Floats, Records
from chaoskit.model import TIME, Event, System
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.store.schema import Variable, counter
from chaoskit.trace.expr import Expr


class StrikeLog:
    """Records the time and the state just after each strike.

    `squares` are squared speeds, which may peak on either side of a strike.
    """

    def __init__(
        self, system: System, squares: Sequence[Expr], most: int | None, since: float
    ) -> None:
        self._system = system
        self._most = most
        self._found: list[Records] = []
        self._names = [*system.states, "time"]
        self._counted = functools.partial(
            counting,
            after=[*system.state_symbols, TIME, *squares],
            before=squares,
            most=most,
            since=since,
        )

    def watching(self, system: System) -> tuple[System, list[Event]]:
        """`system` with its strikes recorded, and the events that this adds."""
        return self._counted(system) if system.strikes else (system, [])

    def duration(self, starts: Starts, values: Values, integration: Integration) -> float:
        """The time until the last of these members has taken its steps, or has fallen."""
        solver = integration.solver(*counting(self._system, most=self._most))
        ends = solver.solve(select(values, starts.existing(values)), integration.end)
        return float(ends.time.max(initial=0))

    def keep(self, records: Records) -> Floats:
        """Keep these strikes, and return each squared speed's greater value across each."""
        counted = by_strike(records)
        size = len(self._names)
        self._found.append(replace(counted, values=counted.values[:, :size]))
        return np.maximum(*np.split(records.values[:, 1 + size :], 2, axis=1))

    @property
    def variables(self) -> dict[str, Variable]:
        """The descriptions of the arrays of strikes. A system without strikes has none."""
        if not self._system.strikes:
            return {}
        dims = "member", "strike"
        units = {**self._system.presentation.units, "time": "s"}
        after = {
            f"strike_{name}": Variable(dims, f"{name} just after the strike", units.get(name, "1"))
            for name in self._names
        }
        steps = Variable(("member",), "strikes", dtype="int64")
        return {**counter("strike"), "steps": steps, **after}

    def arrays(self, members: int) -> dict[str, Any]:
        """The values of `variables`, from the strikes that were kept."""
        if not self._system.strikes:
            return {}
        strikes = Samples.gathered(self._names, members, self._found)
        return {
            "strike": np.arange(strikes.table.shape[2]) + 1,
            "steps": np.isfinite(strikes["time"]).sum(axis=1),
            **{f"strike_{name}": strikes[name] for name in self._names},
        }
