"""An earlier map, which `--extend` carries to a later horizon.

A cell that had ended well before the old horizon would end just so again, and is copied. The others
are followed anew from their starts, so the result has the bits of a fresh run. For the same reason,
no cell is copied from a map that another version made.
"""

import functools
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.errors import InputError
from chaoskit.kinds import kind_named
from chaoskit.numerals import spell
from chaoskit.options.declaration import flag_of
from chaoskit.options.defaults import DEFAULT_TOL
from chaoskit.starts.starts import Cells, Starts
from chaoskit.store.arrays import chunk_key
from chaoskit.store.backends import Backend, Memory, backend_at
from chaoskit.store.contents import source_of
from chaoskit.store.header import Header
from chaoskit.store.integrity import Inspector, warn_of_disagreement
from chaoskit.store.schema import Arrays, Variable
from chaoskit.store.settings import Run
from chaoskit.store.store import Store
from chaoskit.store.tiles import Tile, Tiling
from chaoskit.store.vetting import check_run

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)

_HORIZONS = "t_max", "steps"
_LIMITS = *_HORIZONS, "max_steps"
_LONGEST_STEP = 12  # times a typical one


@dataclass(frozen=True)
class EarlierMap:
    """The map that is extended, as a store or a Dataset."""

    header: Header
    source: "Store | xr.Dataset"

    @classmethod
    def of(cls, given: Any, kind: str, storage_options: Mapping[str, Any] | None) -> "EarlierMap":
        """The map `given` to --extend. Raises unless it is a whole result of this `kind`."""
        if hasattr(given, "data_vars"):
            if not Header.is_ours(given.attrs):
                raise InputError("extend= takes a store, or a chaoskit result with its attributes.")
            check_run(given.attrs, "The map in extend=")
            earlier = cls(Header(given.attrs), given)
            is_whole = all(
                name in given and list(given[name].shape) == layout["shape"]
                for name, layout in earlier.header.arrays.items()
            )
        else:
            is_remote = "://" in str(given)
            store = Store(backend_at(given, storage_options if is_remote else None))
            earlier = cls(store.header(), store)
            is_whole = store.is_as_written()
            warn_of_disagreement(store)
        found = earlier.header.run.kind
        if found != kind:
            raise InputError(f"{earlier} is a result of {found}, which {kind} cannot extend.")
        if unknown := earlier.settings.keys() - kind_named(kind).options.__annotations__.keys():
            raise InputError(
                f"{earlier} was made with {flag_of(min(unknown))}, which this chaoskit lacks."
            )
        if not is_whole:
            raise InputError(f"{earlier} has been cut or changed, so it cannot be extended.")
        return earlier

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, Store) else "The map in extend="

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.header.run.settings

    @property
    def address(self) -> str | None:
        return self.source.backend.address if isinstance(self.source, Store) else None

    def options_with(
        self, options: Mapping[str, Any], resolve: Callable[..., Mapping[str, Any]]
    ) -> dict[str, Any]:
        """The map's settings, overridden by `options`. `resolve` turns options into settings."""
        given = {key: x for key, x in options.items() if x is not None and x is not False}
        stored = dict(self.settings)
        if "starts" in stored:
            if isinstance(self.source, Store):
                stored["starts"] = self.source
            elif "starts" in given:
                stored["starts"] = given["starts"]
            else:
                raise InputError("To extend a Dataset of a table of starts, give starts= again.")
        for key in ("max_steps", "t_max"):  # a default grows with the horizon
            without = {name: value for name, value in stored.items() if name != key}
            if key not in stored or (key == "t_max" and "steps" not in stored):
                continue
            default = resolve(**without)[key]
            # Another version's default may have been lower.
            is_lower = key == "max_steps" and stored[key] < default
            if stored[key] == default or (is_lower and not self.header.is_of_this_version):
                stored = without
        return stored | given

    def check_leads_to(self, run: Run) -> None:
        """Raises unless `run` differs from this map only by higher limits."""
        old = self.settings
        new = run.settings
        theirs = Run(run.kind, {key: value for key, value in old.items() if key not in _LIMITS})
        ours = Run(run.kind, {key: value for key, value in new.items() if key not in _LIMITS})
        if theirs != ours:
            differing = " ".join(ours.differences(theirs)[:4]) or "these options"
            raise InputError(
                f"--extend changes only the horizon, and {self} was not made with {differing}. "
                "Leave that out, or leave out --extend."
            )
        limits = [key for key in _LIMITS if key in old]
        for key in limits:
            if new[key] < old[key]:
                raise InputError(
                    f"{self} has {flag_of(key)} {spell(old[key])}, which --extend cannot lower to "
                    f"{spell(new[key])}."
                )
        if all(new[key] == old[key] for key in limits):
            key = "steps" if "steps" in old else "t_max"
            raise InputError(f"To extend {self}, give {flag_of(key)} above its {spell(old[key])}.")

    def check_is_apart_from(self, out: Store) -> None:
        """Raises if writing to `out` would change this map."""
        if out.backend.lies_in(self._backend):
            raise InputError(f"--extend leaves {self} as it is: choose another --out.")

    @property
    def _backend(self) -> Backend:
        if isinstance(self.source, Store):
            return self.source.backend
        try:
            return backend_at(source_of(self.source))  # a Dataset may still be reading from there
        except InputError:  # nor could that be an --out
            return Memory()

    def check_is_of(self, starts: Starts) -> None:
        """Raises if a Dataset's cells are not in the order of `starts`.

        It also says so if another version made the map, since no cell is then copied.
        """
        if not isinstance(self.source, Store):
            labels = starts.coordinates()[1].items()
            is_in_order = all(np.array_equal(self.source[name], values) for name, values in labels)
            if not is_in_order or self.source["status"].dims != starts.dims:
                raise InputError(f"{self} has been rearranged, so it cannot be extended.")
        if not self.header.is_of_this_version:
            log.info(
                f"{self} was made by chaoskit {self.header.version}, whose cells may differ from "
                "this version's. So every cell is computed anew."
            )

    def unaffected_until(self, starts: Starts, integration: Integration) -> float:
        """The time before which no step was cut short by the old horizon."""
        integrator = integration.integrator
        end = replace(integration, t_max=self.settings["t_max"]).end
        if integrator.dt:
            return end - integrator.dt
        step = Scales.of(starts.system, starts.some(16), end, integration.device).step
        longest = _LONGEST_STEP * step * max(1, (integrator.tol or 0) / DEFAULT_TOL) ** (1 / 8)
        return end - float(np.fmin(longest, integrator.max_dt or math.inf))

    def read(self, cells: Cells, tiling: Tiling, variables: Mapping[str, Variable]) -> Arrays:
        """The stored values of `cells`. A tile that is missing or damaged reads as pending."""
        arrays = {name: v.blank(len(cells)) for name, v in variables.items()}
        places = np.unravel_index(cells, tiling.shape) if tiling.shape else ()
        positions = [place // side for place, side in zip(places, tiling.chunks, strict=True)]
        numbers = np.broadcast_to(_flat(positions, tiling.counts), cells.shape)
        for number in np.unique(numbers):
            tile = tuple(map(int, np.unravel_index(number, tiling.counts)))
            within = numbers == number
            inside = tuple(x[within] % side for x, side in zip(places, tiling.chunks, strict=True))
            for name, values in self._tile(tile, tiling, list(variables)).items():
                arrays[name][within] = values[inside]
        return arrays

    def _tile(self, tile: Tile, tiling: Tiling, names: list[str]) -> Arrays:
        region = tiling.region(tile)
        if not isinstance(self.source, Store):
            return {name: self.source[name][region].to_numpy() for name in names}
        is_sound = self._inspector.is_sound
        is_alike = self.header.arrays["status"]["chunks"] == list(tiling.chunks)
        if is_alike and all(is_sound(chunk_key(name, tile)) for name in names):
            return self.source.read(region, names)
        return {}

    @functools.cached_property
    def _inspector(self) -> Inspector:
        assert isinstance(self.source, Store)
        return Inspector(self.source)


def _flat(positions: list[NDArray[np.intp]], counts: tuple[int, ...]) -> NDArray[np.intp]:
    return np.asarray(np.ravel_multi_index(positions, counts) if counts else 0)
