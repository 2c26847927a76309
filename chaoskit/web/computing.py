"""How a page computes its map anew: the values that it may change, the recipes, the commands."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import xarray as xr

from chaoskit.analyses.attractors.basins import Basins
from chaoskit.cells.convergence import TOLERANCES_TO_TRY, adaptive, tighter
from chaoskit.cells.flow_map import FlowMap
from chaoskit.cells.planning import plan
from chaoskit.drawing.labels import in_unicode, unit_of
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.wasm.module import Module
from chaoskit.engine.wasm.recipe import NeedsPythonError, PageRecipe
from chaoskit.errors import InputError
from chaoskit.kernels.precision import FLOAT64
from chaoskit.kinds import kind_named
from chaoskit.numerals import clock_of
from chaoskit.options.defaults import DEFAULT_METHOD
from chaoskit.starts.starts import Cells
from chaoskit.status import Status
from chaoskit.store.contents import source_of
from chaoskit.store.settings import STORE, Run
from chaoskit.trace.expr import Scalar, where

_TIGHT = 1e-13
_OF_THE_VIEW = "set", "x", "y", "grid"
_FOR_THE_STORE_ALONE = "precision", "refine", "classify", "classify_time"


class Computing:
    """Compiles a map's cell into `module`, and describes it for the page."""

    def __init__(self, ds: xr.Dataset, module: Module) -> None:
        self._ds = ds
        self._module = module
        self.settings = ds.attrs["settings"]
        self._store = _shareable(source_of(ds))
        self.analysis, self._can_compute = self._in_float64()
        self.starts = self.analysis.starts
        self.integration = self.analysis.integration
        self.names = [*(axis.name for axis in reversed(self.starts.axes)), *self.starts.fixed]
        self.arrays: list[str] = []
        """Those that the page can compute."""
        if isinstance(self.analysis, Basins):
            self.analysis.find_again(self._cells_of_attractor)
        levels = dict(self._each_level())
        self.methods = list(levels)
        self._levels = list(levels.values())

    @property
    def facts(self) -> dict[str, Any]:
        """What the page's script needs to compute the map and to show its command."""
        values = map(self.value, self.starts.fixed)
        return {
            "values": sorted(values, key=lambda value: not value["isParameter"]),
            "levels": self._levels,
            "command": self._command(self.settings),
            "remark": " ".join(self._remarks()),
            "isConfined": isinstance(self.analysis, Basins),
            "check": clock_of(self._ds.attrs).check,
            "moreDigits": self._more_digits(),
            "statuses": {status.name: status.value for status in Status},
            "answers": [status.value for status in Status if status.is_answer],
        }

    def value(self, name: str) -> dict[str, Any]:
        """The description of one start value or parameter, for the page's controls."""
        system = self.starts.system
        # Left out of a command, these would be swept, or follow from others.
        is_needed = name in system.angles or (system.walking and name in system.states)
        return {
            "name": name,
            "label": in_unicode(name),
            "unit": unit_of(self._ds.attrs["system"]["units"].get(name, "")),
            "value": self.starts.fixed.get(name),
            "implied": None if is_needed else system.defaults.get(name),
            "isAngle": name in system.angles,
            "isParameter": name in system.parameters,
            "isPositive": name in system.positive,
            "isNotNegative": name in system.not_negative,
        }

    def _more_digits(self) -> str:
        options = kind_named(self._ds.attrs["kind"]).options.__annotations__
        if "refine" in options:
            return "Add --refine to the command below, to solve those cells with more digits."
        if "precision" not in options:
            return ""
        method = "" if self.starts.system.is_discrete else " in place of its method and tolerance"
        return f"The command below gets about twice as far with --precision double-double{method}."

    def _remarks(self) -> Iterator[str]:
        if not (isinstance(self.settings["system"], str) or self._store):
            yield f"In place of {STORE}, name your system's file, or any store that was made of it."
        if isinstance(self.analysis, Basins):
            yield "It seeks the attractors anew, so their numbers and times to settle may differ."

    def _in_float64(self) -> tuple[FlowMap, bool]:
        """The map planned in float64 and True, or as stored and False if that is refused.

        An offset, for one, may be too small for float64.
        """
        kind = self._ds.attrs["kind"]
        settings = {key: x for key, x in self.settings.items() if key not in _FOR_THE_STORE_ALONE}
        if self.settings.get("refine"):  # so that new views are checked by as strict a rule
            settings["verify"] = True
        if settings.get("tol", 1) < FLOAT64.tightest_tol:
            settings |= {"integrator": DEFAULT_METHOD, "tol": TOLERANCES_TO_TRY[FLOAT64][-1]}
        try:
            return cast(FlowMap, plan(kind, **settings)), True
        except InputError:
            return cast(FlowMap, plan(kind, **self.settings)), False

    def _each_level(self) -> Iterator[tuple[Integrator, dict[str, Any]]]:
        """Each level of accuracy: the map's method, and then a tight one if that is looser."""
        usual = self.integration.integrator
        tight = adaptive(self.integration, _TIGHT)
        methods = [usual]
        if not usual.iterates and (usual.tol or 1) > _TIGHT:
            methods.append(tight)
        for method in methods:
            if not self._can_compute:
                return
            run = self._recipe(method)
            if run is None:
                return
            settings = {**self.analysis.run.settings, "dt": None}
            settings |= replace(self.integration, integrator=method).settings
            level = {"run": run, "command": self._command(settings)}
            if not run["spreads"]:  # it has nothing to compare
                yield method, level
                return
            yield method, level | {"check": self._recipe(tighter(self.integration, method))}

    def _recipe(self, integrator: Integrator) -> dict[str, Any] | None:
        recipe = PageRecipe(self.names)
        values = self.starts.traced(recipe.given)
        try:
            cell = self.analysis.cell(recipe, values, integrator)
        except NeedsPythonError:
            return None
        if cell is None:
            return None
        outputs = dict[str, Scalar](cell.arrays)
        self.arrays = list(cell.arrays)
        solved = values.get(self.starts.solved or "")
        if solved is not None:
            for name, value in cell.arrays.items():
                fill = float(self.analysis.results[name].fill)
                blank = Status.NO_SUCH_START if name == "status" else fill
                outputs[name] = where(solved <= solved, value, blank)  # false only for NaN
        for number, (value, within, _) in enumerate(cell.compared.values()):
            outputs |= {f"@value{number}": value, f"@within{number}": within}
        outputs["@is open"] = cell.is_open
        spreads = [compared.of_the_spread for compared in cell.compared.values()]
        comparison = {"compared": list(cell.compared), "spreads": spreads}
        return self._module.add(recipe, outputs) | comparison

    def _command(self, settings: Mapping[str, Any]) -> str:
        """The command for `settings`, without the options that the page's view decides.

        A store stands in for the file of a user's own system.
        """
        kept = {key: value for key, value in settings.items() if key not in _OF_THE_VIEW}
        if self._store and not isinstance(kept["system"], str):
            kept["system"] = self._store
        return Run(self._ds.attrs["kind"], kept).command

    def _cells_of_attractor(self, number: int) -> Cells:
        numbers = self._ds["attractor"].transpose(*self.starts.dims)
        found = np.nonzero(numbers.to_numpy() == number)
        places = []
        for axis, indices in zip(self.starts.axes, found, strict=True):
            centres = numbers[axis.name].to_numpy()[indices]
            places.append(np.searchsorted(axis.centres, centres).clip(0, axis.size - 1))
        return np.asarray(np.ravel_multi_index(places, self.starts.shape))


def _shareable(store: str | None) -> str | None:
    """A store's path from the working folder, unless that would tell more than a page should.

    Pages are passed on, so they hold no URL, nothing outside that folder, and no user's name.
    """
    if store is None or "://" in store:
        return None
    path = Path(os.path.normpath(store))
    here = Path.cwd()
    if here == here.parent or not path.is_relative_to(here):
        return None
    near = path.relative_to(here)
    return None if Path.home().name in near.parent.parts else near.as_posix()
