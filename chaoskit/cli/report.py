"""Prints results on stdout, as text or as JSON."""

import datetime
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.kinds import describe
from chaoskit.model import System
from chaoskit.numerals import spell_bytes
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store
from chaoskit.summaries import Rows

_KEYS_LISTED = 10


def show(facts: Mapping[str, Any], rows: Rows, as_json: bool) -> None:
    """Prints `facts` as JSON, or else `rows` as two columns of text."""
    if as_json:
        print(json.dumps(facts, allow_nan=False))
        return
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        print(f"{label:<{width}}  {text}".rstrip())


def files(paths: Mapping[str, Any], as_json: bool) -> None:
    """Prints the paths that a command read and wrote."""
    show(paths, list(paths.items()), as_json)


def film(facts: Mapping[str, Any], store: str, as_json: bool) -> None:
    """Prints the scene, size, length and file of a film or a still."""
    if "at" in facts:
        length = f"a still at {facts['at']:g} s"
    else:
        length = (
            f"{facts['seconds']:.4g} s, {facts['frames']:,} frames at {facts['fps']:g} a second"
        )
    scene = f"{facts['scene']}, {facts['width']}x{facts['height']}: {length}"
    rows = [("scene", scene), ("store", store), ("file", facts["file"])]
    show({"store": store, **facts}, rows, as_json)


def systems(found: Sequence[System], as_json: bool) -> None:
    """Prints each system's states and parameters, with their defaults."""
    from chaoskit.systems import about

    listing = {}
    rows = []
    for system in found:
        parts = {
            "states": {name: system.defaults[name] for name in system.states},
            "parameters": {name: system.defaults[name] for name in system.parameters},
            "hanging": system.hanging_pose,
        }
        listing[system.name] = {**parts, "angles": list(system.angles)}
        rows.append((system.name, about(system.name) if system.definition is None else ""))
        for part, values in parts.items():
            if part != "hanging" or system.mechanics.hanging:
                rows.append((f"  {part}", " ".join(f"{k}={x:g}" for k, x in values.items())))
    show(listing, rows, as_json)


def estimate(facts: Mapping[str, Any], as_json: bool) -> None:
    """Prints the time and disk space that a run would take."""
    done = f", {facts['done_fraction']:.1%} of them done already" if facts["done_fraction"] else ""
    room = "" if facts["free_bytes"] is None else f", of {spell_bytes(facts['free_bytes'])} free"
    rows = [("cells", f"{facts['cells']:,}{done}")]
    if facts["seconds"] is not None:
        duration = datetime.timedelta(seconds=math.ceil(min(facts["seconds"], 1e13)))
        rows.append(("time", f"about {duration} (h:mm:ss) on {facts['workers']} threads"))
    rows += [("disk", f"about {spell_bytes(facts['bytes'])}{room}"), ("store", facts["store"])]
    show(facts, rows, as_json)


def contents(store: Store, integrity: IntegrityReport, checked: bool, as_json: bool) -> None:
    """Prints what a store holds, what condition it is in, and the command that makes it."""
    header = store.header()
    size = integrity.nbytes
    attributes = header.attributes
    arrays = {
        name: {
            "sizes": dict(zip(array.get("dimension_names") or (), array["shape"], strict=False)),
            "dtype": array["data_type"],
            "units": array.get("attributes", {}).get("units", "1"),
        }
        for name, array in store.members().items()
        if array.get("node_type") == "array"
    }
    missing = integrity.missing if header.complete else []
    facts = {**attributes, "store": str(store), "bytes": size, "arrays": arrays}
    facts["command"] = header.run.command  # the stored text could say anything
    facts |= {"done_fraction": integrity.done_fraction, "missing": missing}
    if checked or integrity.damaged:
        facts["damaged"] = integrity.damaged
    rows = [
        ("store", f"{store} ({spell_bytes(size)}, format {attributes['format_version']})"),
        ("kind", f"{attributes['kind']} of {attributes['system']['name']}"),
    ]
    if header.complete:
        rows += describe(header.attributes)
        rows += [("warning", text) for text in attributes["warnings"]]
    else:
        how = f"the command below, with --out {store}, goes on with it"
        rows.append(("unfinished", f"{integrity.done_fraction:.1%} done; {how}"))
    if checked:
        only = "" if integrity.is_sealed else ", by their checksums alone: it has no seals"
        rows.append(("checked", f"{len(integrity.present):,} files are sound{only}"))
    for label, keys in (("missing", missing), ("damaged", integrity.damaged)):
        more = f" and {len(keys) - _KEYS_LISTED:,} more" if len(keys) > _KEYS_LISTED else ""
        if keys:
            rows.append((label, ", ".join(keys[:_KEYS_LISTED]) + more))
    for name, array in arrays.items():
        sizes = ", ".join(f"{dim}: {size}" for dim, size in array["sizes"].items())
        units = "" if array["units"] == "1" else f", in {array['units']}"
        rows.append(("array", f"{name} ({sizes}) {array['dtype']}{units}"))
    versions = ", ".join(f"{name} {version}" for name, version in attributes["versions"].items())
    show(facts, [*rows, ("made with", versions), ("command", store.command())], as_json)
