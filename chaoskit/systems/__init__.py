"""Finds a system: by name, in a file, in a Python object, or in a definition that was stored."""

import contextlib
import functools
import json
import os
import re
import runpy
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.files import PathLike, read_text, user_path
from chaoskit.mechanics import urdf_text
from chaoskit.mechanics.robot import Robot
from chaoskit.model import System
from chaoskit.systems import (
    definitions,
    flows,
    maps,
    pendulums,
    python,
    robots,
    toml_text,
    walkers,
    xppaut,
)

SystemLike = PathLike | python.System | Robot | Mapping[str, Any]

BUILT_IN = {
    "double": pendulums.double,
    "compound": pendulums.compound,
    "triple": pendulums.triple,
    "driven": flows.driven,
    "duffing": flows.duffing,
    "lorenz": flows.lorenz,
    "rossler": flows.rossler,
    "henon-heiles": flows.henon_heiles,
    "magnetic": flows.magnetic,
    "walker": walkers.compass,
    "simplest-walker": walkers.simplest,
    "logistic": maps.logistic,
    "henon": maps.henon,
    "standard": maps.standard,
    "ikeda": maps.ikeda,
}

MOST_LINKS = 32


def load(system: SystemLike) -> System:
    """The system that a name, a file, a Python object or a stored definition describes."""
    definition = definition_of(system)
    if definition is None:
        return named(str(system).lower())
    with blaming(system):
        return _defined(json.dumps(definition, default=str))


def definition_of(system: SystemLike) -> Mapping[str, Any] | None:
    """The definition that a user's system is built from, or None for a built-in system's name."""
    if isinstance(system, python.System):
        return system._definition
    if isinstance(system, Robot):
        return {"urdf": system._urdf}
    if isinstance(system, Mapping):
        return system
    if callable(system):
        raise InputError(
            "Make the function a system first: chaoskit.System(function, start={...})."
        )
    if str(system).lower().endswith((".urdf", ".xacro")):
        return {"urdf": urdf_text.read(user_path(system))}
    if str(system).lower().endswith(".ode"):
        path = user_path(system)
        text = read_text(path, toml_text.MOST_BYTES)
        with blaming(system):
            return {"name": path.stem, **xppaut.definition_of(text)}
    if str(system).lower().endswith((".toml", ".py")):
        path = user_path(system)
        read = _run_file if path.suffix.lower() == ".py" else toml_text.read
        return {"name": path.stem, **read(path)}
    return None


@contextlib.contextmanager
def blaming(system: SystemLike) -> Iterator[None]:
    """Put the system file's name in front of any `InputError` that is raised inside."""
    try:
        yield
    except InputError as error:
        if not isinstance(system, str | os.PathLike):
            raise
        raise InputError(f"{system}: {error}") from None


def about(name: str) -> str:
    """A one-line description of a built-in system."""
    return str(BUILT_IN.get(name, pendulums.chain).__doc__)


@functools.lru_cache(maxsize=16)
def _defined(definition: str) -> System:
    tables = json.loads(definition)
    if xppaut.KEY in tables:
        return xppaut.build(tables)
    return robots.build(tables) if list(tables) == ["urdf"] else definitions.build(tables)


@functools.cache
def named(name: str) -> System:
    """The built-in system of this name, which may be `chain:N`."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if not name.startswith("chain"):
        files = "FILE.toml", "FILE.py", "FILE.ode", "FILE.urdf"
        raise unknown("system", name, [*BUILT_IN, "chain:N", *files])
    match = re.fullmatch(r"chain:([0-9]{1,3})", name)
    if not match or not 1 <= int(match[1]) <= MOST_LINKS:
        raise InputError(f"A chain is named chain:N, with N from 1 to {MOST_LINKS}, not '{name}'.")
    return pendulums.chain(int(match[1]))


def _run_file(path: Path) -> dict[str, Any]:
    """Run a Python file, and return the definition of the system that it makes."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        found = runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = f", line {lines[-1]}" if lines else ""
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{path}{line}: {kind}{error}") from error
    systems = {name: value for name, value in found.items() if isinstance(value, python.System)}
    if len(systems) != 1 and "system" not in systems:
        raise InputError(
            f"{path} must make one chaoskit.System, or name one of several `system`, as in "
            "system = chaoskit.System(function, start={...})."
        )
    return systems.get("system", next(iter(systems.values())))._definition
