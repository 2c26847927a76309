"""The cells of a run: which values are fixed, which vary, and each cell's start."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.recipe import Formulas, evaluated
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.numerals import as_typed
from chaoskit.starts.axes import Axis
from chaoskit.starts.energy_surface import EnergySolver, energy_of
from chaoskit.starts.low_parts import PairedFormulas, polished_root, typed_low_parts
from chaoskit.starts.random_streams import Streams
from chaoskit.starts.tables import Table
from chaoskit.store.schema import Arrays, Variable
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import substitute

Values = dict[str, Any]
"""Every start value and parameter: a number, or an array with one for each cell."""

Cells = NDArray[np.int64]
"""Their numbers, which count row by row."""

_MOST_SEARCHED = 2**26  # cells. The rest is left to the run, which shows its progress
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Starts:
    """A grid of starts: a map, a line or a single one."""

    system: System
    fixed: Mapping[str, float]
    axes: tuple[Axis, ...] = ()
    """As in the arrays: y, then x."""
    solved: str | None = None
    """The state that is chosen to give each start its `energy`."""
    tied: Mapping[str, Expr] = field(default_factory=dict, kw_only=True)
    """States that follow from the others."""
    assigned: frozenset[str] = field(default=frozenset(), kw_only=True)
    """Those of `fixed` that the user set."""
    is_paired: bool = field(default=False, kw_only=True)
    """Whether double-double may solve them, so that their values need low parts."""

    @property
    def sizes(self) -> dict[str, int]:
        return {axis.name: axis.size for axis in self.axes}

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(self.sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def derived(self) -> tuple[str, ...]:
        """The states whose starts are in neither the settings nor the coordinates."""
        return (*filter(None, [self.solved]), *self.tied)

    @property
    def differ_only_in_parameters(self) -> bool:
        """Whether all that is swept is parameters, as in a chart of regimes."""
        swept = self.coordinates()[0]
        names = [name for name, variable in swept.items() if variable.dtype != "str"]
        is_drawn = len(self.dims) > len(self.axes) and not isinstance(self, TableStarts)
        return bool(names) and not is_drawn and set(names) <= set(self.system.parameters)

    @property
    def sets_a_state(self) -> bool:
        return not self.assigned.isdisjoint([*self.system.states, *self.system.replaced_by_momenta])

    @property
    def settings(self) -> dict[str, Any]:
        """The options that give these starts, whatever the defaults may be."""
        stored = as_typed if self.is_paired else float
        settings: dict[str, Any] = {
            "system": self.system.definition or self.system.name,
            "set": {name: stored(value) for name, value in self.fixed.items()},
        }
        for key, axis in zip("xy", reversed(self.axes), strict=False):
            settings[key] = axis.as_typed if self.is_paired else str(axis)
        if any(axis.spacing != "list" for axis in self.axes):
            settings["grid"] = "x".join(str(axis.size) for axis in reversed(self.axes))
        return settings | ({"solve": self.solved} if self.solved else {})

    @property
    def settings_without_a_start(self) -> dict[str, Any]:
        """For an analysis that finds its own."""
        own = {*self.system.states, *self.system.replaced_by_momenta}
        fixed = {name: x for name, x in self.settings["set"].items() if name not in own}
        return self.settings | {"set": fixed}

    def coordinates(self) -> tuple[dict[str, Variable], Arrays]:
        variables = {
            axis.name: self.describe(axis.name, (axis.name,), spacing=axis.spacing)
            for axis in self.axes
        }
        return variables, {axis.name: axis.centres for axis in self.axes}

    def describe(self, name: str, dims: tuple[str, ...], **notes: Any) -> Variable:
        changes = name in self.system.states or name in self.system.replaced_by_momenta
        label = f"{name} at the start" if changes else name
        return Variable(dims, label, self.system.presentation.units.get(name, "1"), notes=notes)

    def values(self, cells: Cells | None = None) -> Values:
        """Every state comes as an array. Where the energy is out of reach, `solved` is NaN."""
        cells = np.arange(self.size) if cells is None else cells
        values = self._given(cells)
        if self.solved:
            values[self.solved] = self._solver.solve(values)
        if self.tied:
            values |= zip(self.tied, self._tie(values), strict=True)
        if self.is_paired:
            values = self.with_low_parts(values)
        return values | {s: np.broadcast_to(values[s], cells.shape) for s in self.system.states}

    def with_low_parts(self, values: Values) -> Values:
        """`values`, with what float64 lacks of those that were typed or are worked out."""
        values = values | typed_low_parts(self.fixed, self.axes, values)
        for formulas in self._paired_formulas:
            values |= formulas(values)
        return values

    def traced(self, given: Formulas) -> Values:
        """As `values`, from graphs for what is fixed and what is swept."""
        values = dict(given)
        if self.solved:
            (values[self.solved],) = evaluated([self._solver.formula], values)
        return values | dict(zip(self.tied, evaluated(self.tied.values(), values), strict=True))

    def some(self, count: int) -> Values:
        """Up to `count` starts, spread evenly over them all."""
        return self.values(np.arange(0, self.size, -(-self.size // count)))

    def existing(self, values: Values) -> Cells:
        """The positions in `values` of the starts that exist."""
        return np.flatnonzero(~np.isnan(values[self.solved or self.system.states[0]]))

    def check_reachable(self) -> None:
        """Raise if the energy is out of every cell's reach."""
        if not self.solved:
            return
        least, most = math.inf, -math.inf
        stride = -(-self.size // _CELLS_AT_ONCE)  # so that each batch is spread over the whole map
        for first in range(stride):
            values = self.values(np.arange(first, self.size, stride))
            if len(self.existing(values)) or first * _CELLS_AT_ONCE > _MOST_SEARCHED:
                return
            lows, highs = self._solver.reach(values)
            least, most = min(least, lows.min()), max(most, highs.max())
        span = f"{least:.6g} and up" if most == math.inf else f"{least:.6g} to {most:.6g}"
        raise InputError(
            f"No start reaches that energy. Solving for {self.solved} gives {span}. Set the other "
            "states too, or draw them all with --random N."
        )

    def mirror_axes(self) -> tuple[int, ...]:
        """The axes whose reversal negates every start, or none if no reversal does."""
        states = self.system.states
        swept = tuple(i for i, axis in enumerate(self.axes) if axis.name in states)
        at_rest = not self.derived and not any(self.fixed.get(name) for name in states)
        return swept if at_rest and all(self.axes[i].is_symmetric for i in swept) else ()

    def _given(self, cells: Cells) -> Values:
        values, rest = dict[str, Any](self.fixed), cells
        for axis in self.axes[:0:-1]:  # as unravel_index, but several times as fast
            rest, within = rest // axis.size, rest
            values[axis.name] = axis.centres.take(within - rest * axis.size)
        return values | {axis.name: axis.centres.take(rest) for axis in self.axes[:1]}

    @functools.cached_property
    def _energy(self) -> Expr:
        """In terms of what is given, and of the state that is solved for."""
        ties = {symbol(name): value for name, value in self.tied.items()}
        (energy,) = substitute([energy_of(self.system)], ties)
        return energy

    @functools.cached_property
    def _solver(self) -> EnergySolver:
        return EnergySolver(
            replace(self.system, mechanics=replace(self.system.mechanics, energy=self._energy)),
            str(self.solved),
        )

    @functools.cached_property
    def _paired_formulas(self) -> list[PairedFormulas]:
        solved = {self.solved: polished_root(self._energy, self.solved)} if self.solved else {}
        return [PairedFormulas(formulas) for formulas in (solved, self.tied) if formulas]

    @functools.cached_property
    def _tie(self) -> BatchFunction:
        return BatchFunction(list(self.tied.values()))


@dataclass(frozen=True)
class Members(Starts):
    """A list of starts, or one such list for each value along an axis."""

    count: int = 1
    seed: int = 0

    @property
    def sizes(self) -> dict[str, int]:
        return super().sizes | {"member": self.count}


@dataclass(frozen=True)
class TableStarts(Members):
    """One start for each row of a table, which the store keeps."""

    table: Table = field(kw_only=True)
    digest: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"starts": self.digest}

    def coordinates(self) -> tuple[dict[str, Variable], Arrays]:
        numbers, labels = self.table.numbers, self.table.labels
        variables = {name: self.describe(name, self.dims, column=name) for name in numbers}
        variables |= {n: Variable(self.dims, n, dtype="str", notes={"column": n}) for n in labels}
        return variables, numbers | labels

    def _given(self, cells: Cells) -> Values:
        return {
            **self.fixed,
            **{name: column[cells] for name, column in self.table.numbers.items()},
        }


@dataclass(frozen=True)
class Cloud(Members):
    """Starts around one, with each coordinate uniform over a span of `spread`."""

    spread: float = 0.0

    def _given(self, cells: Cells) -> Values:
        streams, values = Streams(self.seed, cells), dict[str, Any](self.fixed)
        for name in self.system.mechanics.velocities or self.system.states:
            if name not in self.derived:
                values[name] = values[name] + self.spread * (streams.uniform() - 0.5)
        return values


def select(values: Values, members: Any) -> Values:
    """The values of some members only."""
    return {
        name: _of(value, members) if np.ndim(value) else value for name, value in values.items()
    }


def _of(value: Any, members: Any) -> Any:
    is_uniform = isinstance(value, np.ndarray) and value.strides == (0,) and len(value)
    if is_uniform and isinstance(members, np.ndarray) and members.dtype.kind == "i":
        return np.broadcast_to(value[0], members.shape)
    return value[members]
