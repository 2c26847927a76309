"""The cells of a run: which values are fixed, which are swept, and each cell's start."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import ChaoskitWarning, InputError, unknown
from chaoskit.numerals import Number, number, spell, states_its_unit, whole
from chaoskit.results.axes import Axis, AxisLike, Sweep
from chaoskit.system import System

Assignments = Mapping[str, Number] | Sequence[str]
"""Values by name, or as `NAME=VALUE` texts."""

GridLike = int | str | Sequence[int]
"""Cells along each axis: N, (width, height) or `WxH`."""

Values = dict[str, Any]
"""Every start value and parameter: a number, or an array with one for each cell."""


@dataclass(frozen=True)
class Starts:
    system: System
    fixed: Mapping[str, float]
    axes: tuple[Axis, ...]
    """As in the arrays: y, then x. A line has one, and a single start none."""

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def values(self, cells: NDArray[np.int64]) -> Values:
        """The starts of `cells`, which count row by row. Every state is an array."""
        values: Values = dict(self.fixed)
        positions = np.unravel_index(cells, self.shape) if self.axes else ()
        for axis, position in zip(self.axes, positions, strict=True):
            values[axis.name] = axis.centres[position]
        for name in self.system.states:
            values[name] = np.broadcast_to(values[name], cells.shape)
        return values

    def mirror_axes(self) -> tuple[int, ...]:
        """The axes whose reversal negates every start, or none if no reversal does."""
        states = self.system.states
        swept = tuple(i for i, axis in enumerate(self.axes) if axis.name in states)
        at_rest = not any(self.fixed.get(name) for name in states)
        return swept if at_rest and all(self.axes[i].is_symmetric for i in swept) else ()

    @property
    def settings(self) -> dict[str, Any]:
        """The options that give these starts, whatever the defaults may be."""
        settings: dict[str, Any] = {"system": self.system.name, "set": dict(self.fixed)}
        settings |= {key: str(axis) for key, axis in zip("xy", reversed(self.axes), strict=False)}
        if any(axis.spacing != "list" for axis in self.axes):
            settings["grid"] = "x".join(map(str, reversed(self.shape)))
        return settings


def select(values: Values, members: Any) -> Values:
    """The values of some members only."""
    return {name: value[members] if np.ndim(value) else value for name, value in values.items()}


def choose_starts(
    system: System,
    assignments: Assignments | None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    grid: GridLike | None = None,
    default_grid: int | None = None,
) -> Starts:
    """Read the options that say where to start. Without `default_grid`, no axis is implied."""
    given = _read_assignments(system, assignments)
    sweeps = {}
    for slot, spec in (("x", x), ("y", y)):
        if spec is not None:
            sweep = Sweep.parse(spec, f"--{slot}")
            sweeps[slot] = replace(sweep, name=variable(system, sweep.name))
    named = [*given, *(sweep.name for sweep in sweeps.values())]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice: use only one of --set, --x and --y for it.")
    if default_grid:
        for slot, angle in zip("xy", system.angles, strict=False):
            if slot not in sweeps and angle not in named:
                sweeps[slot] = Sweep(angle, "linear", ("-pi", "pi"))

    sizes = _read_grid(grid, sweeps, default_grid or 1)
    axes = tuple(Axis.of(sweeps[slot], sizes[slot]) for slot in "yx" if slot in sweeps)
    values = {**system.defaults, **{name: number(text, name) for name, text in given.items()}}
    fixed = {name: v for name, v in values.items() if name not in (axis.name for axis in axes)}

    for name, least in (*fixed.items(), *((axis.name, axis.centres[0]) for axis in axes)):
        if name in system.positive and least <= 0:
            raise InputError(f"{name} must be positive, not {spell(least)}.")
    for name, texts in (
        *((name, [text]) for name, text in given.items()),
        *((sweep.name, sweep.given) for sweep in sweeps.values()),
    ):
        _check_units(system, name, texts)
    return Starts(system, fixed, axes)


def variable(system: System, name: str) -> str:
    """The state or parameter that `name` means. Letter case is forgiven where it cannot mislead."""
    if name in system.defaults:
        return name
    matches = [known for known in system.defaults if known.lower() == str(name).lower()]
    if len(matches) != 1:
        raise unknown("start value or parameter", str(name), system.defaults)
    return matches[0]


def _read_assignments(system: System, assignments: Assignments | None) -> dict[str, Number]:
    pairs: Iterable[tuple[str, Number]]
    if isinstance(assignments, Mapping):
        pairs = assignments.items()
    else:
        texts = [assignments] if isinstance(assignments, str) else assignments or []
        if malformed := [text for text in texts if "=" not in text]:
            raise InputError(f"--set takes NAME=VALUE, not '{malformed[0]}'.")
        pairs = [(name.strip(), value) for name, value in (text.split("=", 1) for text in texts)]
    given: dict[str, Number] = {}
    for typed, value in pairs:
        if (name := variable(system, typed)) in given:
            raise InputError(f"{name} is set twice.")
        given[name] = value
    return given


def _read_grid(grid: GridLike | None, sweeps: Mapping[str, Sweep], default: int) -> dict[str, int]:
    if grid is None:
        return dict.fromkeys("xy", default)
    if all(sweep.spacing == "list" for sweep in sweeps.values()):
        raise InputError("--grid does not apply, because no variable is swept over a range.")
    parts = re.split("[xX×]", grid) if isinstance(grid, str) else np.atleast_1d(grid).tolist()
    if len(parts) not in (1, 2) or "" in parts:
        raise InputError(f"--grid takes N or WxH, such as 512 or 640x360, not '{grid}'.")
    sizes = dict(zip("xy", (whole(part, "--grid") for part in parts * 2), strict=False))
    for slot, size in sizes.items() if len(parts) == 2 else ():
        if slot not in sweeps and size != 1:
            raise InputError(f"--grid {grid} has a side too many for a line: give one number.")
        if slot in sweeps and sweeps[slot].spacing == "list" and size != len(sweeps[slot].given):
            raise InputError(f"--grid {grid} disagrees with the length of the list in --{slot}.")
    return sizes


def _check_units(system: System, name: str, texts: Sequence[Any]) -> None:
    unit = system.units.get(name, "rad")
    if "rad" not in unit and any(re.search("deg|°|rad", str(text).lower()) for text in texts):
        raise InputError(f"{name} is in {unit}, so it cannot be given as an angle.")
    for text in texts if name in system.angles else ():
        value = abs(number(text, name))
        if not states_its_unit(text) and value > (9.5 if value == round(value) else 4 * math.pi):
            warnings.warn(
                f"Angles are in radians, so {name}={text} is {value / math.tau:.3g} turns. "
                f"For degrees, write {text}deg.",
                ChaoskitWarning,
                stacklevel=2,
            )
            return
