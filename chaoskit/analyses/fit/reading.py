"""From the options DATA, --measured, --sample-dt, --transient and --t-max to a checked record."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.fit.options import GivenFit
from chaoskit.analyses.fit.record import Record
from chaoskit.analyses.sweep.formulas import named_texts
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError, one_of, shortened
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.numerals import listed
from chaoskit.starts.records import Measurements, read_record
from chaoskit.starts.sources import digest
from chaoskit.starts.start_time import T
from chaoskit.starts.tables import Table
from chaoskit.store.schema import Arrays
from chaoskit.systems.expressions import parse
from chaoskit.systems.functions import FUNCTIONS
from chaoskit.systems.lists import is_list
from chaoskit.systems.parser import CONSTANTS
from chaoskit.systems.tokens import names_in
from chaoskit.trace.expr import Expr, symbol, wrap_angles
from chaoskit.trace.graph import symbols_in

_FEWEST_ROWS = 12
_ROUNDING = 1e-6  # of the time between rows


def measurable(system: System) -> dict[str, Expr]:
    """What data may tell of, by name: the states, the tip, and the definitions that move."""
    states = system.state_symbols
    place = system.presentation.joints[-1] if system.space else ()
    tip = {f"tip_{axis}": x for axis, x in zip(system.space, place, strict=True)}
    defined = {
        name: formula
        for name, formula in system.named.items()
        if not is_list(formula) and not set(states).isdisjoint(symbols_in([formula]))
    }
    return dict(zip(system.states, states, strict=True)) | tip | defined


@dataclass(frozen=True)
class Data:
    """A record, and the columns and formulas that it comes from."""

    record: Record
    columns: Arrays
    formulas: Mapping[str, str]

    @classmethod
    def of(cls, system: System, given: GivenFit, unknowns: int) -> "Data":
        """`unknowns` counts the states and the free parameters."""
        if given.data is None:
            raise InputError("Give the table to fit, as in: chaoskit fit DATA --free NAME.")
        known = list(measurable(system))
        formulas = _read_formulas(given.measured, system)
        if T in formulas:
            given.refuse_with(f'--measured "{T}: ..."', "sample_dt")
        raw = {name for text in formulas.values() for name in names_in(text)}
        raw -= {*FUNCTIONS, *CONSTANTS}
        own = [name for name in known if name not in formulas]
        table = read_record(system, given.data, own, sorted(raw))
        columns = dict(table.numbers)
        names = tuple(name for name in known if name in formulas or name in columns)
        if not names:
            raise InputError(
                f"{table.reader.source} has none of the columns {shortened(', '.join(known))}, "
                f"but {shortened(', '.join(table.headings))}. Say what was measured, as in "
                f'--measured "{known[0]}: c2", where c2 is the second column.'
            )
        if given.sample_dt or (system.is_discrete and T not in columns and T not in formulas):
            columns[T] = table.counts() * (given.sample_dt or 1) if columns else np.empty(0)
        quantities = columns | _evaluated(formulas, columns, table)
        if T not in quantities:
            raise InputError(
                f"{table.reader.source} has no column t or time. Give the time between its rows "
                'with --sample-dt, or say where the time is, as in --measured "t: c1".'
            )

        values = np.column_stack([quantities[name] for name in names])
        rows = _rows_to_use(quantities[T], values, table, given)
        record = Record(names, np.isin(names, system.angles), quantities[T][rows], values[rows])
        _check(record, system, unknowns, table.reader.source)
        return cls(record, {name: columns[name][rows] for name in sorted(columns)}, formulas)

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"data": digest(Table(self.columns, {}))}
        if self.formulas:
            settings["measured"] = [f"{name}: {text}" for name, text in self.formulas.items()]
        return settings


def _read_formulas(given: Any, system: System) -> dict[str, str]:
    """Each formula's text, in the system's order."""
    known = list(measurable(system))
    if not isinstance(given, Mapping) and any(":" not in str(item) for item in listed(given)):
        raise InputError(f'--measured takes NAME: FORMULA, as in "{known[0]}: c2".')
    names = [T, *known]
    formulas = {}
    for typed, text in named_texts(given, "--measured", "measured", system).items():
        is_time = typed == "time" and typed not in known
        formulas[T if is_time else one_of(names, typed, "name for --measured")] = text
    return {name: formulas[name] for name in names if name in formulas}


def _evaluated(formulas: Mapping[str, str], columns: Arrays, table: Measurements) -> Arrays:
    """Each formula's value in each row. It is NaN where a cell that it needs is empty."""
    symbols = {name: symbol(name) for name in columns}
    found = {}
    for name, text in formulas.items():
        try:
            formula = parse(text, symbols, f"--measured {name}")
        except InputError as error:
            titles = shortened(", ".join(table.headings))
            raise InputError(f"{error} The columns are: {titles}; or c1, c2, ...") from None
        inputs = [columns[each.value] for each in symbols_in([formula])]
        if not inputs:
            raise InputError(f"--measured {name} uses no column.")
        (values,) = BatchFunction([formula])(columns)
        found[name] = np.where(np.isfinite([values, *inputs]).all(axis=0), values, math.nan)
    return found


def _rows_to_use(times: Floats, values: Floats, table: Measurements, given: GivenFit) -> Any:
    """The indices of those that hold a measurement, between the transient and the end."""
    rows = np.flatnonzero(np.isfinite(values).any(axis=1) & np.isfinite(times))
    steps = np.diff(times[rows])
    if (steps <= 0).any():
        first = int(np.argmax(steps <= 0))
        before, after = times[rows[first : first + 2]]
        if after < before:
            problem = f"runs backwards, from {before:.15g} to {after:.15g}. Give one run, in order"
        else:
            problem = f"stands still at {after:.15g}. If it was rounded, give --sample-dt"
        raise InputError(f"{table.place(rows[first + 1])}: the time {problem}.")
    if not steps.size:
        return rows
    slack = _ROUNDING * steps.min()
    elapsed = times[rows] - np.nanmin(times) - (given.transient or 0)
    return rows[(elapsed >= -slack) & (elapsed <= (given.t_max or math.inf) + slack)]


def _check(record: Record, system: System, unknowns: int, source: str) -> None:
    count = len(record.times)
    needed = max(_FEWEST_ROWS, math.ceil(2 * unknowns / len(record.names)))
    if count < needed:
        raise InputError(f"{source} has too few rows to use: {count}, where {needed} are needed.")
    if system.is_discrete and (record.times % 1).any():
        raise InputError(f"{system.name} is a discrete map, so the times must be whole numbers.")
    for name, column, spread in zip(record.names, record.values.T, record.spreads, strict=True):
        column = column[np.isfinite(column)]
        if not spread or np.ptp(column) == 0:
            what = "never changes" if column.size else "has no value"
            raise InputError(f"In {source}, {name} {what}. Leave it out.")
        if name in system.angles and not system.is_discrete and _is_in_degrees(column):
            raise InputError(
                f"Angles are in radians, and {name} reaches {np.abs(column).max():.4g}. For "
                f"degrees, head its column '{name} (deg)', or multiply it by pi/180 in --measured."
            )


def _is_in_degrees(angles: Floats) -> bool:
    """Whether it leaps from row to row as no angle in radians can, if its motion is to be seen."""
    steps = np.diff(angles)
    if np.abs(angles).max() < 4 * math.pi:
        return False
    wraps = np.abs(np.abs(steps) - 360) < 60
    return bool(wraps.any() or np.median(np.abs(wrap_angles(steps))) > 1)
