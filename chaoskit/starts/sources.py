"""Finds the system and the table of starts that options name. Either may be a store's own."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit import systems
from chaoskit.errors import InputError
from chaoskit.files import user_path
from chaoskit.model import System
from chaoskit.numerals import number
from chaoskit.starts import table_files
from chaoskit.starts.datasets import from_dataset
from chaoskit.starts.headings import Headings
from chaoskit.starts.tables import Reader, Table, from_columns
from chaoskit.store.backends import DOCUMENT, backend_at
from chaoskit.store.names import RENAMED_COLUMNS
from chaoskit.store.provenance import RECORD
from chaoskit.store.store import Store
from chaoskit.store.vetting import check_run
from chaoskit.systems import SystemLike, robots


def find_system(given: SystemLike) -> System:
    """The system that `given` names: a built-in one, a file, a function, or that of a store."""
    store = as_store(given) if str(given).lower() not in systems.BUILT_IN else None
    if store:
        system = _as_found(store.header().attributes)
    elif hasattr(given, "data_vars") and hasattr(given, "attrs"):
        check_run(given.attrs, "That Dataset")
        system = _as_found(given.attrs)
    else:
        system = systems.load(given)
    if system.definition and "urdf" in system.definition:
        robots.tell_of_limits(system.definition)
    return system


def _as_found(attributes: Mapping[str, Any]) -> System:
    """A result's system. If its parameters were fitted, their values become its defaults."""
    settings = attributes["settings"]
    system = stored_system(settings)
    if "free" not in settings:
        return system
    if "parameters" not in attributes:
        raise InputError("That fit is unfinished, so it has no values to give its system.")
    fitted = {name: found["value"] for name, found in attributes["parameters"].items()}
    values = settings["set"] | fitted
    known = {name: number(values[name], name) for name in system.parameters if name in values}
    return replace(system, defaults={**system.defaults, **known})


def stored_system(settings: Mapping[str, Any]) -> System:
    """The system that a store's settings name or define."""
    if (stored := settings.get("system")) is None:
        raise InputError("That result is of an arm that has only lengths, and so no motion.")
    # A name in a store is never taken for a file, which could be code.
    return systems.load(stored) if isinstance(stored, Mapping) else systems.named(str(stored))


def find_table(system: System, given: Any) -> Table:
    """The table of starts in a file, a store, a mapping of arrays, a data frame or a Dataset."""
    if store := as_store(given):
        table = _with_labels_read(system, stored_table(store), str(store))
    elif isinstance(given, str) and given.startswith("sha256:"):
        raise InputError(
            "Settings hold only a digest of the starts: give their file, or the store."
        )
    elif isinstance(given, str) or hasattr(given, "__fspath__"):
        table = table_files.from_file(system, user_path(given))
    elif hasattr(given, "data_vars"):
        table = from_dataset(system, given)
    else:
        table = given if isinstance(given, Table) else from_columns(system, given)
    if foreign := table.numbers.keys() - {*system.settable, "energy"}:
        raise InputError(f"The starts have {min(foreign)}, which {system.name} has not.")
    taken = {*RENAMED_COLUMNS, *system.defaults, *system.momenta}
    labels = {}
    for heading, cells in table.labels.items():
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", heading)[:60]
        while name in taken or re.match(r"start_|peak_|__|\.", name):
            name = f"input_{name}"
        taken.add(name)
        labels[name] = cells
    numbers = dict(sorted(table.numbers.items()))
    return Table(numbers, dict(sorted(labels.items())), table.inherited)


def _with_labels_read(system: System, table: Table, source: str) -> Table:
    """A store's table, read again if one of its labels names a variable of `system`."""
    columns = [*table.numbers.items(), *table.labels.items()]
    named = Headings(system).columns([heading for heading, _ in columns])
    if all(position < len(table.numbers) for position in named):
        return table
    return Reader(system, source).table(columns)


def digest(table: Table) -> str:
    """A hash of what the table holds, however it was spelt or saved."""
    total = hashlib.sha256()
    for name, column in table.numbers.items():
        total.update(f"{name}\0".encode() + (column + 0.0).astype("<f8").tobytes())
    for name, column in table.labels.items():
        total.update("\0".join([name, *column.tolist()]).encode(errors="replace"))
    return f"sha256:{total.hexdigest()[:16]}"


def as_store(given: Any) -> Store | None:
    """The store that `given` is or names, or None if it is something else."""
    if isinstance(given, Store):
        return given
    if not isinstance(given, str) and not hasattr(given, "__fspath__"):
        return None
    text = str(given).rstrip("/")
    is_store = "://" in text or text.endswith(".zarr")
    is_store = is_store or any((user_path(given) / key).is_file() for key in (DOCUMENT, RECORD))
    return Store(backend_at(given)) if is_store else None


def stored_table(store: Store, option: str = "starts") -> Table:
    """The table that a store keeps, which its run was given as that option."""
    columns: Mapping[str, Any] = {
        name: node["attributes"]["column"]
        for name, node in store.record().documents.items()
        if "column" in node["attributes"]
    }
    settings = store.header().run.settings
    if option not in settings:
        raise InputError(f"{store} was not made with --{option}, so it holds no table of them.")
    try:
        arrays = {columns[name]: values for name, values in store.read((), list(columns)).items()}
    except (ValueError, RuntimeError):
        arrays = {}
    numbers = {name: values for name, values in sorted(arrays.items()) if values.dtype.kind == "f"}
    labels = {
        name: np.asarray(values) for name, values in sorted(arrays.items()) if name not in numbers
    }
    table = Table(numbers, labels)
    if digest(table) != settings[option]:
        raise InputError(f"The {option} in {store} are damaged or missing: give their file again.")
    return table
