"""The attributes at a store's root: which run it is, what made it, and its summary."""

import importlib.metadata
import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.store.settings import Run
from chaoskit.version import __version__, source

FORMAT_VERSION = 1

_LIBRARIES = ("numpy", "numba", "llvmlite", "zarr", "dask")
_PROVENANCE = ("format_version", "settings", "system", "versions", "command", "arrays", "complete")


@dataclass(frozen=True)
class Header:
    """A store's root attributes. Changing one gives a new header."""

    attributes: Mapping[str, Any]

    @classmethod
    def new(cls, run: Run, system: Mapping[str, Any]) -> "Header":
        """The header of a run that has not yet written any array."""
        versions = {
            "chaoskit": __version__,
            "source": source(),
            "python": platform.python_version(),
        }
        versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
        return cls(
            {
                "format_version": FORMAT_VERSION,
                "kind": run.kind,
                "settings": dict(run.settings),
                "system": dict(system),
                "versions": versions,
                "command": run.command,
                "arrays": {},
                "complete": False,
            }
        )

    @staticmethod
    def is_ours(attributes: Any) -> bool:
        """Whether `attributes` are a chaoskit header, in the format that this version reads."""
        expected = ("kind", *_PROVENANCE)
        return (
            isinstance(attributes, dict)
            and all(key in attributes for key in expected)
            and "chaoskit" in str(attributes["versions"])
            and attributes["format_version"] == FORMAT_VERSION
        )

    @staticmethod
    def is_newer(attributes: Mapping[str, Any]) -> bool:
        """Whether `attributes` are a chaoskit header of a later format.

        Later formats may change anything but `format_version` and `versions`.
        """
        version = attributes.get("format_version")
        made_by_us = "chaoskit" in str(attributes.get("versions"))
        return made_by_us and isinstance(version, int) and version > FORMAT_VERSION

    @property
    def arrays(self) -> dict[str, dict[str, list[int]]]:
        """The shape and the chunk shape of each array that the run writes."""
        return dict(self.attributes["arrays"])

    @property
    def run(self) -> Run:
        return Run(self.attributes["kind"], self.attributes["settings"])

    @property
    def version(self) -> str:
        """The version of chaoskit that began the run."""
        return str(self.attributes["versions"]["chaoskit"])

    @property
    def is_of_this_version(self) -> bool:
        """Whether this version of chaoskit began the run."""
        return self.version == __version__

    @property
    def is_of_this_source(self) -> bool:
        """Whether the very source code that is running now began the run."""
        return bool(self.attributes["versions"].get("source") == source())

    @property
    def complete(self) -> bool:
        return bool(self.attributes["complete"])

    @property
    def summary(self) -> dict[str, Any]:
        """The run's kind and findings, without the attributes that say how it was made."""
        return {key: value for key, value in self.attributes.items() if key not in _PROVENANCE}

    def with_arrays(self, arrays: Mapping[str, Any]) -> "Header":
        """This header, with `arrays` as the layouts of its arrays."""
        return Header({**self.attributes, "arrays": dict(arrays)})

    def finished(self, summary: Mapping[str, Any]) -> "Header":
        """This header, marked as complete and holding `summary`."""
        return Header({**self.attributes, "complete": True, **strict(summary)})

    def unfinished(self) -> "Header":
        """This header, marked as incomplete and without its summary."""
        kept = {key: v for key, v in self.attributes.items() if key in ("kind", *_PROVENANCE)}
        return Header({**kept, "complete": False})


def strict(value: Any) -> Any:
    """`value` in JSON's own types, with null for what is not finite."""
    if isinstance(value, np.ndarray) and value.dtype == np.float64:
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
