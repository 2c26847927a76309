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
from chaoskit.golden import GOLDEN
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.numerals import as_typed
from chaoskit.starts.axes import Axis
from chaoskit.starts.energy_surface import EnergySolver, energy_of
from chaoskit.starts.low_parts import PairedFormulas, polished_root, typed_low_parts
from chaoskit.starts.random_streams import Streams
from chaoskit.starts.start_time import T, keyed
from chaoskit.starts.tables import Table
from chaoskit.store.schema import Arrays, Variable
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import substitute

Values = dict[str, Any]
"""Every start value and parameter: a number, or an array with one for each cell."""

Cells = NDArray[np.int64]
"""The indices of some cells, counted row by row."""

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
        """The number of cells along each dimension, by its name."""
        return {axis.name: axis.size for axis in self.axes}

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of the dimensions, in the order of the arrays."""
        return tuple(self.sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array with one value for each start."""
        return tuple(self.sizes.values())

    @property
    def size(self) -> int:
        """The number of starts."""
        return math.prod(self.shape)

    @property
    def derived(self) -> tuple[str, ...]:
        """The states whose starts are in neither the settings nor the coordinates."""
        if self.solved:
            return (self.solved, *self.tied)
        return tuple(self.tied)

    @property
    def differ_only_in_parameters(self) -> bool:
        """Whether all that is swept is parameters, as in a chart of regimes."""
        swept, _ = self.coordinates()
        names = [name for name, variable in swept.items() if variable.dtype != "str"]
        is_drawn = len(self.dims) > len(self.axes) and not isinstance(self, TableStarts)
        return bool(names) and not is_drawn and set(names) <= set(self.system.parameters)

    @property
    def sets_a_state(self) -> bool:
        """Whether the user set a state or a momentum."""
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
        if self.solved:
            settings["solve"] = self.solved
        return settings

    @property
    def settings_without_a_start(self) -> dict[str, Any]:
        """The settings without the fixed states, for an analysis that finds its own starts."""
        states = {*self.system.states, *self.system.replaced_by_momenta}
        fixed = {name: x for name, x in self.settings["set"].items() if name not in states}
        return self.settings | {"set": fixed}

    def coordinates(self) -> tuple[dict[str, Variable], Arrays]:
        """The store's coordinates: the description of each, and its values."""
        variables = {
            axis.name: self.describe(axis.name, (axis.name,), spacing=axis.spacing)
            for axis in self.axes
        }
        return variables, {axis.name: axis.centres for axis in self.axes}

    def describe(self, name: str, dims: tuple[str, ...], **notes: Any) -> Variable:
        """The description of an array that holds a parameter, or a state's start value."""
        if name == T:
            return Variable(dims, "t at the start", "s", notes=notes)
        is_state = name in self.system.states or name in self.system.replaced_by_momenta
        label = f"{name} at the start" if is_state else name
        return Variable(dims, label, self.system.presentation.units.get(name, "1"), notes=notes)

    def values(self, cells: Cells | None = None) -> Values:
        """The start values and parameters of these cells, or of all.

        Every state comes as an array. Where the energy is out of reach, `solved` is NaN.
        """
        cells = np.arange(self.size) if cells is None else cells
        values = keyed(self._given(cells))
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
        """The graphs of a start's values, from the graphs of what is fixed and what is swept."""
        values = keyed(given)
        if self.solved:
            (values[self.solved],) = evaluated([self._solver.formula], values)
        return values | dict(zip(self.tied, evaluated(self.tied.values(), values), strict=True))

    def some(self, count: int) -> Values:
        """Up to `count` starts, spread evenly over them all."""
        stride = math.ceil(self.size / count)
        cells = np.arange(0, self.size, stride)
        if len(self.shape) > 1:  # or they could all lie in one column
            shifts = np.arange(len(cells)) * GOLDEN % 1 * min(stride, self.shape[-1])
            cells = np.minimum(cells + shifts.astype(np.int64), self.size - 1)
        return self.values(cells)

    def existing(self, values: Values) -> Cells:
        """The positions in `values` of the starts that exist."""
        return np.flatnonzero(~np.isnan(values[self.solved or self.system.states[0]]))

    def check_reachable(self) -> None:
        """Raise if the energy is out of every cell's reach."""
        if not self.solved:
            return
        least, most = math.inf, -math.inf
        # With this stride, each batch is spread over the whole map.
        stride = math.ceil(self.size / _CELLS_AT_ONCE)
        for first in range(stride):
            values = self.values(np.arange(first, self.size, stride))
            if len(self.existing(values)) or first * _CELLS_AT_ONCE > _MOST_SEARCHED:
                return
            lows, highs = self._solver.reach(values)
            least = min(least, lows.min())
            most = max(most, highs.max())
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
        """The values that are fixed or swept in these cells, before any is worked out."""
        values: Values = dict(self.fixed)
        if not self.axes:
            return values
        outermost, *inner = self.axes
        index = cells
        for axis in reversed(inner):  # as unravel_index, but several times as fast
            outer_index = index // axis.size
            values[axis.name] = axis.centres.take(index - outer_index * axis.size)
            index = outer_index
        values[outermost.name] = outermost.centres.take(index)
        return values

    @functools.cached_property
    def _energy(self) -> Expr:
        """The energy, in terms of what is given and of the state that is solved for."""
        ties = {symbol(name): value for name, value in self.tied.items()}
        (energy,) = substitute([energy_of(self.system)], ties)
        return energy

    @functools.cached_property
    def _solver(self) -> EnergySolver:
        mechanics = replace(self.system.mechanics, energy=self._energy)
        return EnergySolver(replace(self.system, mechanics=mechanics), str(self.solved))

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
        columns = {name: column[cells] for name, column in self.table.numbers.items()}
        return {**self.fixed, **columns}


@dataclass(frozen=True)
class Cloud(Members):
    """Starts around one, with each coordinate uniform over a span of `spread`."""

    spread: float = 0.0

    def _given(self, cells: Cells) -> Values:
        streams = Streams(self.seed, cells)
        values: Values = dict(self.fixed)
        for name in self.system.mechanics.velocities or self.system.states:
            if name not in self.derived:
                values[name] = values[name] + self.spread * (streams.uniform() - 0.5)
        return values


def select(values: Values, members: Any) -> Values:
    """The values of the chosen members only. A value that all share stays as it is."""
    return {
        name: _take(value, members) if np.ndim(value) else value for name, value in values.items()
    }


def _take(value: Any, members: Any) -> Any:
    """`value[members]`, without a copy if `value` is one number that was broadcast."""
    is_uniform = isinstance(value, np.ndarray) and value.strides == (0,) and len(value)
    if is_uniform and isinstance(members, np.ndarray) and members.dtype.kind == "i":
        return np.broadcast_to(value[0], members.shape)
    return value[members]
