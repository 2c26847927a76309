"""A map cut into slices, one for each value of the parameter that it sweeps.

Each slice has attractors of its own. Its `place` is the index of its value along that axis. A map
that sweeps no parameter is one slice, at the place 0.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.attractors.symmetry import Symmetry, reduced_system
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.regime import Regime
from chaoskit.cells.volume import keeps_volume
from chaoskit.engine.devices import Device
from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.model.switches import located
from chaoskit.starts.axes import Axis
from chaoskit.starts.random_streams import Streams
from chaoskit.starts.start_time import value_key
from chaoskit.starts.starts import Cells, Starts, TableStarts, Values, select

OPEN_CELLS_SEARCHED = 512
"""In each slice, and in each round of the search."""

_MOST_SLICES = 1000
_FEWEST_SAMPLED = 256
_MOST_SAMPLED = 2048
_CELLS_FOR_EACH_SAMPLED = 64
_SEED = 853


class Slices:
    """Which cells each slice has, a fixed sample of them, and what that shows of the system."""

    def __init__(self, starts: Starts, device: Device) -> None:
        self.starts = starts
        self.axis = _parameter_axis(starts)
        self.count = self.axis.size if self.axis else 1
        self._device = device
        self.regime = functools.cache(self._regime)
        self.symmetry = functools.cache(self._symmetry)

    @property
    def representative_places(self) -> list[int]:
        """Both ends, the middle, and any place where the parameter is 0."""
        places = {0, self.count // 2, self.count - 1}
        if self.axis:
            places.update(np.flatnonzero(self.axis.centres == 0).tolist())
        return sorted(places)

    def places_of_cells(self, cells: Cells) -> Cells:
        """The slice that each cell is in."""
        if self._is_along_the_first_axis:
            return cells // self._size
        return cells % self.count

    def places_of_starts(self, values: Values) -> Cells:
        """The slice that each start is in."""
        places = np.zeros(len(values[self.starts.system.states[0]]), dtype=int)
        if self.axis:
            places += np.searchsorted(self.axis.centres, values[value_key(self.axis.name)])
        return places

    def sample(self, place: int) -> Cells:
        """The cells of a slice that are searched first."""
        wanted = max(self._size // _CELLS_FOR_EACH_SAMPLED, _FEWEST_SAMPLED)
        count = min(wanted, _MOST_SAMPLED, self._size)
        within = np.random.default_rng(_SEED).choice(self._size, count, replace=False)
        if self._is_along_the_first_axis:
            return place * self._size + within
        return within * self.count + place

    def sample_among(self, cells: Cells) -> Cells:
        """In each slice, those of these cells that draw the lowest lots.

        A cell's lot is its own, so the choice does not depend on the tiles or their order.
        """
        places = self.places_of_cells(cells)
        order = np.lexsort([Streams(_SEED, cells).uniform(), places])
        ranks = np.arange(len(cells)) - np.searchsorted(places[order], places[order])
        return cells[order][ranks < OPEN_CELLS_SEARCHED]

    def existing_starts(self, cells: Cells) -> Values:
        """The starts of those of these cells that have one."""
        values = self.starts.values(cells)
        return select(values, self.starts.existing(values))

    def default_regime(self) -> Regime:
        """That of the system's usual start, for a map in which no sampled cell has a start."""
        system = self.starts.system
        usual = {name: np.array([system.defaults[name]]) for name in system.states}
        return Regime.of(system, self.starts.values(np.arange(1)) | usual, self._device)

    def of_the_whole_system(self, place: int, regime: Regime) -> Regime:
        """`regime`, with the reference angles that the slice's symmetry took out."""
        states = self.starts.system.states
        is_kept = np.isin(states, reduced_system(self.symmetry(place)).states)
        scale = np.ones(len(states))
        scale[is_kept] = regime.scale
        bound = np.full(len(states), math.inf)
        bound[is_kept] = regime.bound
        return replace(regime, scale=scale, bound=bound)

    def require_dissipation(self, place: int, regime: Regime) -> None:
        """Raises if the system can have no attractors in this slice."""
        system = self.starts.system
        values = self.existing_starts(self.sample(place))
        scale = self.of_the_whole_system(place, regime).scale
        # Friction that a switch turns on may lie far from every start, so the search must tell.
        may_hide_friction = located(system).switches and not system.mechanics.velocities
        if not may_hide_friction and conserves_energy(system, values):
            raise _no_attractors(system, "conserves energy")
        if keeps_volume(system, values, scale, regime.base_period):
            reason = "keeps volume in phase space, as a system that conserves energy does"
            raise _no_attractors(system, reason)

    def _regime(self, place: int) -> Regime | None:
        """That of the system which the slice's symmetry leaves. None if no start exists there."""
        values = self.existing_starts(self.sample(place))
        if not len(values[self.starts.system.states[0]]):
            return None
        symmetry = self.symmetry(place)
        return Regime.of(reduced_system(symmetry), symmetry.reduce(values), self._device)

    def _symmetry(self, place: int) -> Symmetry:
        system = self.starts.system
        values = self.existing_starts(self.sample(place))
        if not len(values[system.states[0]]):
            return Symmetry(system)
        return Symmetry.of(system, values, swept=set(system.states) - set(self.starts.fixed))

    @property
    def _size(self) -> int:
        return self.starts.size // self.count

    @property
    def _is_along_the_first_axis(self) -> bool:
        return self.axis is not None and self.starts.dims[0] == self.axis.name


def _parameter_axis(starts: Starts) -> Axis | None:
    system = starts.system
    axes = [axis for axis in starts.axes if value_key(axis.name) in system.parameters]
    columns = starts.table.numbers if isinstance(starts, TableStarts) else ()
    if len(axes) > 1 or not set(system.parameters).isdisjoint(map(value_key, columns)):
        raise InputError(
            "The attractors change with the parameters, so only one of those can vary, along --x "
            "or --y. For a plane of parameters, use `lyapunov` or `sweep`."
        )
    if axes and axes[0].size > _MOST_SLICES:
        raise InputError(
            f"Each value of {axes[0].name} needs a search of its own, and {_MOST_SLICES:,} is the "
            "most. Lower --grid."
        )
    return axes[0] if axes else None


def _no_attractors(system: System, reason: str) -> InputError:
    names = {*system.not_negative, *system.parameters} & {"damping", "friction"}
    remedy = f"Give it friction with --set {min(names)}=0.1, or use" if names else "Use"
    return InputError(
        f"With these parameters {system.name} {reason}, so it has no attractors. {remedy} "
        "`sweep` or `lyapunov --classify` to map its motion."
    )
