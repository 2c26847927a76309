"""Reads the options that say where to start: --set, --x, --y, --grid, --solve, --random, --box."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError, one_of, refuse_without, warn
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.precision import FLOAT64
from chaoskit.model import START_TIME, System
from chaoskit.numerals import Number, exact_number, listed, number, spell, states_its_unit, whole
from chaoskit.options.checks import limits
from chaoskit.options.defaults import DEFAULT_SEED, LINE_CELLS, Defaults
from chaoskit.options.given import Given, GivenPlane, GivenPrecision, GivenStarts, GivenVerify
from chaoskit.options.shared import MOST_STARTS, Assignments, GridLike
from chaoskit.starts.axes import Axis, Sweep
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.momenta import check_momenta, velocities_from_momenta
from chaoskit.starts.random_starts import BoxStarts, SurfaceStarts
from chaoskit.starts.sources import digest, find_table
from chaoskit.starts.start_time import T, depends_on_time, keyed, refusal, with_start_time
from chaoskit.starts.starts import Starts, TableStarts
from chaoskit.starts.tables import Table
from chaoskit.systems.pendulums import DAMPING, has_damping, undamped

_MOST_SAMPLED_VALUES = 1000


def asks_for_a_map(given: Given) -> bool:
    """Whether any option asks for many starts."""
    options = given.part(GivenStarts)
    values = options.x, options.y, options.grid, options.starts, options.random
    return any(value is not None for value in values)


def choose_starts(
    system: System, given: Given, defaults: Defaults, *, as_map: bool = False
) -> Starts:
    """The starts that the options ask for.

    `as_map` sweeps the system's usual axes, unless the options take them.
    """
    precision = given.part(GivenPrecision).precision or FLOAT64
    is_paired = precision.is_paired or given.part(GivenVerify).refine
    starts = _choose(system, given.part(GivenStarts), as_map, defaults.grid)
    return replace(starts, is_paired=is_paired)


def _choose(system: System, given: GivenStarts, as_map: bool, cells: int) -> Starts:
    assigned = _read_assignments(system, given.set)
    if given.starts is not None:
        given.refuse_with("--starts", "x", "y", "grid", "random", "seed", "box")
        return _choose_table(system, assigned, find_table(system, given.starts), given.solve)
    if given.random:
        given.refuse_with("--random", "y")
        if not as_map:
            given.refuse_with("--random", "x", "grid")
        as_map = False
        cells = LINE_CELLS
    else:
        given.refuse_without("--random", "seed", "box")

    sweeps = _read_sweeps(system, given)
    box = read_box(system, given.box)
    is_on_a_torus = system.is_discrete and len(system.angles) == len(system.states)
    if given.random and not box and is_on_a_torus:
        box = dict.fromkeys(system.states, (-math.pi, math.pi))
    named = [*assigned, *(sweep.name for sweep in sweeps.values()), *box]
    if twice := [name for name in named if named.count(name) > 1]:
        options = "--set, --x and --box" if box else "--set, --x and --y"
        raise InputError(f"{twice[0]} is given twice: use only one of {options} for it.")
    tied = velocities_from_momenta(system, named)
    if given.random and not box:
        given.refuse_with("--random", "solve")
        solved = None
    else:
        solved = _choose_solved(system, given.solve, [*named, *tied])

    if as_map:
        usual = system.presentation.map_axes or dict.fromkeys(system.angles, (-math.pi, math.pi))
        for slot, name in zip("xy", usual, strict=False):
            if slot not in sweeps and name not in (*named, solved, *tied):
                sweeps[slot] = Sweep(name, "linear", usual[name], is_usual=True)
        if given.grid is not None and not usual and not sweeps:
            raise InputError(f"{system.name} has no usual axes for a map: give --x and --y.")
    axes = _choose_axes(system, given, sweeps, cells)

    seed = given.seed or DEFAULT_SEED
    if given.random and not box:
        return _choose_surface(system, assigned, axes, given.random, seed)
    taken = (solved, *tied, *box, *(axis.name for axis in axes))
    fixed = {name: x for name, x in _filled_in(system, assigned).items() if name not in taken}
    shared: dict[str, Any] = {"tied": tied, "assigned": frozenset(assigned)}
    if given.random:
        return BoxStarts(system, fixed, axes, solved, given.random, seed, box=box, **shared)
    return Starts(system, fixed, axes, solved, **shared)


def _choose_axes(
    system: System, given: GivenStarts, sweeps: Mapping[str, Sweep], cells: int
) -> tuple[Axis, ...]:
    """The checked axes of the sweeps, y first. Without --grid, a range has `cells` cells."""
    sizes = _read_grid(given.grid, sweeps, cells)
    axes = tuple(Axis.of(sweeps[slot], sizes[slot]) for slot in "yx" if slot in sweeps)
    count = math.prod(axis.size for axis in axes) * (given.random or 1)
    if count > MOST_STARTS:
        raise InputError(
            f"The result is too large for the disk or the memory: {count:,} cells, where "
            f"{MOST_STARTS:,} is the most. Lower --grid."
        )
    for sweep in sweeps.values():
        if not sweep.is_usual:
            check_units(system, sweep.name, sweep.given)
    for axis in axes:
        _check_sign(system, axis.name, axis.centres[0])
    if given.random and axes and axes[0].size > _MOST_SAMPLED_VALUES:
        raise InputError(f"With --random, --x can have at most {_MOST_SAMPLED_VALUES:,} values.")
    return axes


def without_idle_damping(given: GivenStarts) -> GivenStarts:
    """The options, with a pendulum's damping folded away if it is 0 for every start."""
    system = given.system
    if not has_damping(system):
        return given
    assigned = _read_assignments(system, given.set)
    given = _with_the_table_read(system, given)
    damping = number(assigned.get(DAMPING, system.defaults[DAMPING]), DAMPING)
    if DAMPING in _varied(system, given) or damping != 0:
        return given
    if DAMPING in assigned:
        del assigned[DAMPING]
        given = replace(given, set=assigned or None)
    return replace(given, system=undamped(system))


def value_on_the_axis(given: GivenStarts) -> tuple[dict[str, Number], float | None]:
    """What --set gives to all but the variable of --x, and any value that it gives to that."""
    assigned = _read_assignments(given.system, given.set)
    sweep = _read_sweeps(given.system, given).get("x")
    if sweep is None or sweep.name not in assigned:
        return assigned, None
    value = _filled_in(given.system, assigned)[sweep.name]
    del assigned[sweep.name]
    return assigned, float(value)


def with_any_start_time(given: GivenStarts) -> GivenStarts:
    """The options, with a system that can start at any time if they or its file give `t`."""
    if not depends_on_time(given.system):
        return given
    system = with_start_time(given.system)
    given = _with_the_table_read(system, given)
    assigned = _read_assignments(system, given.set)
    if T in (*assigned, *_varied(system, given)):
        return replace(given, system=system)
    if usual := system.conventions.start_time:
        return replace(given, system=system, set=assigned | {T: usual})
    return given


def _with_the_table_read(system: System, given: GivenStarts) -> GivenStarts:
    if given.starts is None:
        return given
    return replace(given, starts=find_table(system, given.starts))


def _varied(system: System, given: GivenStarts) -> list[str]:
    """The names that are swept, or are columns of a table that has been read."""
    swept = [sweep.name for sweep in _read_sweeps(system, given).values()]
    return [*swept, *(() if given.starts is None else given.starts.numbers)]


def start_at(system: System, values: Mapping[str, Any], solve: str | None) -> Starts:
    """The one start with these values, as a store holds them. Those that are NaN are left out."""
    texts = {}
    for name, value in values.items():
        if isinstance(value, str):
            texts[name] = value
        elif np.isfinite(value):
            # Without its unit, a large angle would be suspected of being in degrees.
            unit = "rad" if name in system.angles else ""
            texts[name] = repr(float(value)) + unit
    return choose_starts(system, GivenStarts(system=system, set=texts, solve=solve), Defaults())


def variable(system: System, name: str) -> str:
    """The state or parameter that `name` means, or the energy, or the time at the start."""
    name = system.conventions.spelled(name)
    if name == T and T in system.settable:
        return T
    if name == T and "T" not in system.settable:
        raise refusal(system)
    # A capital T is more likely a period or a temperature, so it is never taken for the time.
    others = [other for other in system.settable if other != T]
    return one_of(others, name, "start value or parameter")


def _choose_solved(system: System, solve: str | None, named: Sequence[str]) -> str | None:
    """The state that is solved for to give each start its energy, if that is among `named`."""
    if ENERGY not in named:
        refuse_without("--set energy=E", solve=solve)
        return None
    free = [name for name in system.mechanics.velocities.values() if name not in named]
    if solve is None and not free:
        raise InputError("To fix the energy, leave a velocity free, or name a state with --solve.")
    solved = free[0] if solve is None else one_of(system.states, solve, "state")
    if solved in named:
        raise InputError(f"{solved} follows from the energy, so it cannot be set or swept too.")
    return solved


def _choose_table(
    system: System, given: Mapping[str, Number], table: Table, solve: str | None
) -> Starts:
    overridden = table.inherited & given.keys()
    if overridden != table.numbers.keys():
        table = table.without(overridden)
    if twice := given.keys() & table.numbers.keys():
        raise InputError(f"{min(twice)} is a column of the starts, so it cannot be set too.")
    # A momentum whose velocity has a column too sets nothing, and is only checked against it.
    repeated = {
        momentum: table.numbers[momentum]
        for momentum, velocity in system.replaced_by_momenta.items()
        if momentum in table.numbers and velocity in table.numbers
    }
    table = table.without(repeated)
    tied = velocities_from_momenta(system, [*given, *table.numbers])
    solved = _choose_solved(system, solve, [*given, *table.numbers, *tied])
    taken = (solved, *tied, *table.numbers)
    fixed = {name: x for name, x in _filled_in(system, given).items() if name not in taken}
    rows = TableStarts(system, fixed, (), solved, len(table), table=table, digest=digest(table))
    rows = replace(rows, tied=tied, assigned=frozenset(given))
    if repeated:
        check_momenta(system, rows.values(), repeated)
    return rows


def _choose_surface(
    system: System, given: Mapping[str, Number], axes: tuple[Axis, ...], count: int, seed: int
) -> Starts:
    swept = [axis.name for axis in axes]
    for name in (*given, *swept):
        if name in system.states or name in system.replaced_by_momenta:
            raise InputError(
                f"--random draws {name}, so it cannot be set. Use --set energy=E, or say which "
                "states to draw with --box."
            )
    if system.mechanics.energy is None:
        raise InputError(
            f"{system.name} has no energy surface to draw from. Give the range of each state to "
            f"draw, as in --box {system.states[0]}=-1:1."
        )
    values = _filled_in(system, given)
    (energy,) = BatchFunction([system.mechanics.energy])(keyed({**system.defaults, **values}))
    values.setdefault(ENERGY, float(energy))
    fixed = {name: x for name, x in values.items() if name not in (*system.states, *swept)}
    return SurfaceStarts(system, fixed, axes, count=count, seed=seed)


def _read_sweeps(system: System, given: GivenPlane) -> dict[str, Sweep]:
    """The sweeps that --x and --y ask for, under the keys "x" and "y"."""
    specs = {"x": given.x, "y": given.y}
    sweeps = {
        slot: Sweep.parse(spec, f"--{slot}") for slot, spec in specs.items() if spec is not None
    }
    for slot, sweep in sweeps.items():
        sweeps[slot] = replace(sweep, name=variable(system, sweep.name))
    return sweeps


def read_box(system: System, sides: Any) -> dict[str, tuple[float, float]]:
    """The ranges of --box, in the system's order, so that the order of typing sways no draw."""
    if isinstance(sides, Mapping):
        sides = [
            f"{name}={ends}" if isinstance(ends, str) else (name, *listed(ends))
            for name, ends in sides.items()
        ]
    drawable = [*system.states, *system.replaced_by_momenta]
    box = {}
    for side in listed(sides):
        parts = re.split("[=:]", side) if isinstance(side, str) else listed(side)
        if len(parts) != 3:
            raise InputError(f"--box takes NAME=LOW:HIGH, not {side!r}.")
        name = one_of(drawable, parts[0], "state for --box")
        if name in box:
            raise InputError(f"--box has {name} twice.")
        check_units(system, name, parts[1:])
        box[name] = limits(parts[1:], "--box")
    return {name: box[name] for name in drawable if name in box}


def choose_perturbed(system: System, name: str | None) -> str:
    """The state that --perturb names, or else the first."""
    return system.states[0] if name is None else one_of(system.states, name, "state")


def _filled_in(system: System, given: Mapping[str, Number]) -> dict[str, float]:
    """The system's defaults, with the checked values of `given` in their place."""
    values = {name: exact_number(text, name) for name, text in given.items()}
    for name, text in given.items():
        _check_sign(system, name, values[name])
        check_units(system, name, [text])
    defaults = {name: x for name, x in system.defaults.items() if name != START_TIME.value}
    return defaults | values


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
        halves = [text.split("=", 1) for text in texts]
        pairs = [(name.strip(), value) for name, value in halves]
    given: dict[str, Number] = {}
    for typed, value in pairs:
        name = variable(system, typed)
        if name in given:
            raise InputError(f"{name} is set twice.")
        given[name] = value
    return given


def _sides(grid: GridLike) -> list[Any]:
    return re.split("[xX×]", grid) if isinstance(grid, str) else list(np.atleast_1d(grid).tolist())


def has_two_sides(grid: GridLike | None) -> bool:
    """Whether --grid is WxH with a height of more than one cell."""
    sides = [] if grid is None else _sides(grid)
    return len(sides) == 2 and "" not in sides and whole(sides[1], "--grid") > 1


def _read_grid(grid: GridLike | None, sweeps: Mapping[str, Sweep], default: int) -> dict[str, int]:
    """The number of cells along "x" and along "y"."""
    if grid is None:
        return dict.fromkeys("xy", default)
    if all(sweep.spacing == "list" for sweep in sweeps.values()):
        raise InputError("--grid does not apply, because no variable is swept over a range.")
    parts = _sides(grid)
    if len(parts) not in (1, 2) or "" in parts:
        raise InputError(f"--grid takes N or WxH, such as 512 or 640x360, not '{grid}'.")
    if len(parts) == 1:
        return dict.fromkeys("xy", whole(parts[0], "--grid"))
    sizes = {"x": whole(parts[0], "--grid"), "y": whole(parts[1], "--grid")}
    for slot, size in sizes.items():
        if slot not in sweeps and size != 1:
            raise InputError(f"--grid {grid} has a side too many for a line: give one number.")
        if slot in sweeps and sweeps[slot].spacing == "list" and size != len(sweeps[slot].given):
            raise InputError(f"--grid {grid} disagrees with the length of the list in --{slot}.")
    return sizes


def check_units(system: System, name: str, texts: Sequence[Any]) -> None:
    """Refuse an angle for a variable that is none, and warn of radians that look like degrees."""
    unit = "units of time" if name == T else system.presentation.units.get(name, "rad")
    typed = [text for text in texts if isinstance(text, str)]
    if "rad" not in unit and any(re.search("deg|°|rad", text.lower()) for text in typed):
        raise InputError(f"{name} is in {unit}, so it cannot be given as an angle.")
    if name not in system.angles:
        return
    for text in texts:
        value = abs(number(text, name))
        most_plausible = 9.5 if value == round(value) else 4 * math.pi
        if not states_its_unit(text) and value > most_plausible:
            warn(
                f"Angles are in radians, so {name}={text} is {value / math.tau:.3g} turns. "
                f"For degrees, write {text}deg."
            )
            return
