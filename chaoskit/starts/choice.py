"""Reads the options that say where to start: --set, --x, --y, --grid, --solve and --random."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError, one_of, refuse_without, warn
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.numerals import Number, listed, number, spell, states_its_unit, whole
from chaoskit.options.declaration import Given
from chaoskit.options.shared import MOST_STARTS, Assignments, GridLike
from chaoskit.starts.axes import Axis, Sweep
from chaoskit.starts.energy_surface import ENERGY, energy_of
from chaoskit.starts.sources import digest, find_table
from chaoskit.starts.starts import RandomStarts, Starts, TableStarts
from chaoskit.starts.tables import Table

_MAP_CELLS, _LINE_CELLS = 48, 16


def asks_for_a_map(given: Given) -> bool:
    return any(given.get(name) is not None for name in ("x", "y", "grid", "starts", "random"))


def choose_starts(
    system: System, given: Given, *, as_map: bool = False, cells: int | None = None
) -> Starts:
    """`as_map` sweeps the system's usual axes, unless the options take them.

    `cells` is the default for --grid.
    """
    assigned, solve = _read_assignments(system, given.get("set")), given.get("solve")
    if given.get("starts") is not None:
        given.refuse_with("--starts", "x", "y", "grid", "random", "seed")
        return _choose_table(system, assigned, find_table(system, given.starts), solve)
    if given.get("random"):
        given.refuse_with("--random", "x", "y", "grid", "solve")
        return _choose_random(system, assigned, given.random, given.get("seed") or 0)
    given.refuse_without("--random", "seed")

    grid = given.get("grid")
    sweeps = {}
    for slot in "xy":
        if (spec := given.get(slot)) is not None:
            sweep = Sweep.parse(spec, f"--{slot}")
            sweeps[slot] = replace(sweep, name=variable(system, sweep.name))
    named = [*assigned, *(sweep.name for sweep in sweeps.values())]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice: use only one of --set, --x and --y for it.")
    solved = _choose_solved(system, solve, named)
    usual = system.map_axes or dict.fromkeys(system.angles, (-math.pi, math.pi))
    for slot, name in zip("xy", usual if as_map else (), strict=False):
        if slot not in sweeps and name not in (*named, solved):
            sweeps[slot] = Sweep(name, "linear", usual[name], is_usual=True)

    if grid is not None and as_map and not usual and not sweeps:
        raise InputError(f"{system.name} has no usual axes for a map: give --x and --y.")
    sizes = _read_grid(grid, sweeps, cells or (_MAP_CELLS if as_map else _LINE_CELLS))
    axes = tuple(Axis.of(sweeps[slot], sizes[slot]) for slot in "yx" if slot in sweeps)
    if (count := math.prod(axis.size for axis in axes)) > MOST_STARTS:
        raise InputError(
            f"The result is too large for the disk or the memory: {count:,} cells, where "
            f"{MOST_STARTS:,} is the most. Lower --grid."
        )
    for sweep in sweeps.values():
        check_units(system, sweep.name, () if sweep.is_usual else sweep.given)
    for axis in axes:
        _check_sign(system, axis.name, axis.centres[0])
    taken = (solved, *(axis.name for axis in axes))
    fixed = {name: x for name, x in _filled_in(system, assigned).items() if name not in taken}
    return Starts(system, fixed, axes, solved, assigned=frozenset(assigned))


def start_at(system: System, values: Mapping[str, Any], solve: str | None) -> Starts:
    """The one start with these numbers, which are not typed. Those that are NaN are left out."""
    # Without its unit, a large angle would be suspected of being in degrees.
    texts = {
        name: f"{float(x)!r}rad" if name in system.angles else repr(float(x))
        for name, x in values.items()
        if np.isfinite(x)
    }
    return choose_starts(system, Given(set=texts, solve=solve))


def variable(system: System, name: str) -> str:
    """The state or parameter that `name` means, or the energy."""
    return one_of(system.settable, name, "start value or parameter")


def _choose_solved(system: System, solve: str | None, named: Sequence[str]) -> str | None:
    if ENERGY not in named:
        refuse_without("--set energy=E", solve=solve)
        return None
    free = [name for name in system.velocities.values() if name not in named]
    if solve is None and not free:
        raise InputError("To fix the energy, leave a velocity free, or name a state with --solve.")
    solved = free[0] if solve is None else one_of(system.states, solve, "state")
    if solved in named:
        raise InputError(f"{solved} follows from the energy, so it cannot be set or swept too.")
    return solved


def _choose_table(
    system: System, given: Mapping[str, Number], table: Table, solve: str | None
) -> Starts:
    if twice := given.keys() & table.numbers.keys():
        raise InputError(f"{min(twice)} is a column of the starts, so it cannot be set too.")
    solved = _choose_solved(system, solve, [*given, *table.numbers])
    fixed = {
        k: v for k, v in _filled_in(system, given).items() if k != solved and k not in table.numbers
    }
    rows = TableStarts(system, fixed, (), solved, len(table), table=table, digest=digest(table))
    return replace(rows, assigned=frozenset(given))


def _choose_random(system: System, given: Mapping[str, Number], count: int, seed: int) -> Starts:
    if drawn := [name for name in given if name in system.states]:
        raise InputError(f"--random draws {drawn[0]}, so it cannot be set. Use --set energy=E.")
    values = _filled_in(system, given)
    values.setdefault(ENERGY, float(BatchFunction([energy_of(system)])(values)[0]))
    fixed = {name: value for name, value in values.items() if name not in system.states}
    return RandomStarts(system, fixed, count=count, seed=seed)


def choose_perturbed(system: System, name: str | None) -> str:
    return system.states[0] if name is None else one_of(system.states, name, "state")


def _filled_in(system: System, given: Mapping[str, Number]) -> dict[str, float]:
    values = {name: number(text, name) for name, text in given.items()}
    for name, text in given.items():
        _check_sign(system, name, values[name])
        check_units(system, name, [text])
    return {**system.defaults, **values}


def _check_sign(system: System, name: str, least: float) -> None:
    if name in system.positive and least <= 0:
        raise InputError(f"{name} must be positive, not {spell(least)}.")
    if name in system.not_negative and least < 0:
        raise InputError(f"{name} must not be negative, but is {spell(least)}.")


def _read_assignments(system: System, assignments: Assignments | None) -> dict[str, Number]:
    pairs: Iterable[tuple[str, Number]]
    if isinstance(assignments, Mapping):
        pairs = assignments.items()
    else:
        texts = [str(text) for text in listed(assignments)]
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


def check_units(system: System, name: str, texts: Sequence[Any]) -> None:
    unit, typed = system.units.get(name, "rad"), [text for text in texts if isinstance(text, str)]
    if "rad" not in unit and any(re.search("deg|°|rad", text.lower()) for text in typed):
        raise InputError(f"{name} is in {unit}, so it cannot be given as an angle.")
    for text in texts if name in system.angles else ():
        value = abs(number(text, name))
        if not states_its_unit(text) and value > (9.5 if value == round(value) else 4 * math.pi):
            warn(
                f"Angles are in radians, so {name}={text} is {value / math.tau:.3g} turns. "
                f"For degrees, write {text}deg."
            )
            return
