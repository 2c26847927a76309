"""A result as a CSV table, written a block at a time."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from chaoskit.errors import InputError, unknown
from chaoskit.kind import Series
from chaoskit.kinds import form_of
from chaoskit.store.contents import holds

if TYPE_CHECKING:
    import xarray as xr

_ROWS_AT_ONCE = 2**18
_FORMULA = re.compile(r"(?![-+]?[\d.]+(?:[eE][-+]?\d+)?\Z)\s*[-+=@]|[\t\r]")


def choose_rows(ds: "xr.Dataset", rows: str | None) -> list[str]:
    """The dimensions that a row stands for. By default, a map's cells, or the largest array's."""
    if rows is None and not isinstance(form_of(ds.attrs), Series) and "status" in ds:
        return [str(dim) for dim in ds["status"].dims]
    if rows is None:
        spread = _short_dims(ds)
        long = ([str(dim) for dim in v.dims if dim not in spread] for v in ds.data_vars.values())
        return max(long, key=len)
    chosen = list(dict.fromkeys(name.strip() for name in rows.split(",")))
    for name in chosen:
        if name not in ds.dims:
            raise unknown("dimension", name, map(str, ds.dims))
    if not _columns(ds, chosen):
        wider = [v.dims for v in ds.data_vars.values() if set(chosen) < set(v.dims)]
        fewest = min(wider, key=len, default=())
        remedy = f" Try --rows {','.join(map(str, fewest))}." if fewest else ""
        raise InputError(
            f"No array of this result has one value for each {' and '.join(chosen)}.{remedy}"
        )
    return chosen


def write_table(ds: "xr.Dataset", rows: Sequence[str], file: BinaryIO, separator: str) -> int:
    """Writes `ds` to `file` as a table, and returns the number of rows.

    Numbers keep every digit, and NaN is an empty field.
    """
    import pandas as pd

    form = form_of(ds.attrs)
    columns = _columns(ds, rows)
    written = 0
    for number, block in enumerate(_blocks([ds.sizes[dim] for dim in rows])):
        region = dict(zip(rows, block, strict=True))
        sizes = {dim: len(range(ds.sizes[dim])[part]) for dim, part in region.items()}
        table: dict[str, Any] = {}
        for name, column in ({dim: ds[dim] for dim in rows} | columns).items():
            values = column.variable.isel(region, missing_dims="ignore").set_dims(sizes)
            table[name] = values.to_numpy().reshape(-1)
            if table[name].dtype.kind in "OTU":
                table[name] = _as_text(table[name].tolist())
            if meanings := _meanings(column):
                table[f"{name}_meaning"] = pd.Series(table[name]).map(meanings).to_numpy()
        frame = pd.DataFrame(dict(zip(_as_text(list(table)), table.values(), strict=True)))
        if isinstance(form, Series) and form.presence in table and holds(ds, str(form.presence)):
            frame = frame.dropna(subset=form.presence)
        frame.to_csv(file, sep=separator, index=False, header=not number, lineterminator="\n")
        written += len(frame)
    return written


def _short_dims(ds: "xr.Dataset") -> set[str]:
    form = form_of(ds.attrs)
    return {dim for dim in form.columns if holds(ds, dim)} if isinstance(form, Series) else set()


def _as_text(cells: list[str]) -> list[str]:
    """A spreadsheet would run a cell such as =A1 as a formula, unless it starts with '."""
    return [f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells]


def _columns(ds: "xr.Dataset", rows: Sequence[str]) -> dict[str, "xr.DataArray"]:
    columns = {}
    for name, array in ds.data_vars.items():
        rest = [dim for dim in array.dims if dim not in rows]
        if set(rest) <= _short_dims(ds) and (len(rest) < array.ndim or not rows):
            for place in np.ndindex(*(array.sizes[dim] for dim in rest)):
                column = array.isel(dict(zip(rest, place, strict=True)))
                order = sorted(rest, key=lambda dim: dim != "joint")
                columns[f"{name}{''.join(_suffix(column[dim]) for dim in order)}"] = column
    return columns


def _suffix(label: "xr.DataArray") -> str:
    value = label.item()
    if isinstance(value, str):
        return f"_{value}"
    return f"{value:g}" if label.name == "joint" else f"_{label.name}{value:g}"


def _blocks(shape: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """Cuts `shape` into blocks in row order, keeping the last dimensions whole if they fit."""
    cuts = []
    room = _ROWS_AT_ONCE
    for size in reversed(shape):
        step = max(1, min(size, room))
        cuts.append([slice(first, first + step) for first in range(0, max(size, 1), step)])
        room //= step
    return itertools.product(*reversed(cuts))


def _meanings(column: "xr.DataArray") -> dict[int, str]:
    """The meaning of each code. An array of floats has none, even if it inherited some."""
    words = _as_text(str(column.attrs.get("flag_meanings", "")).split())
    return dict(enumerate(words)) if column.dtype.kind in "iu" else {}
