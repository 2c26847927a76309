"""Prints results on stdout, as text or as JSON."""

import datetime
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.model.system import System
from chaoskit.numerals import spell_bytes
from chaoskit.store.header import Header
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store
from chaoskit.summaries import describe
from chaoskit.summaries.rows import Rows

_KEYS_LISTED = 10


def summary(header: Header, paths: Mapping[str, str], as_json: bool, seconds: float) -> None:
    if as_json:
        _print_json({**header.summary, **paths})
    else:
        _print_rows([*describe(header.attributes), ("took", f"{seconds:.1f} s"), *paths.items()])


def files(paths: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(paths)
    else:
        _print_rows(list(paths.items()))


def film(facts: Mapping[str, Any], store: str, as_json: bool) -> None:
    if as_json:
        _print_json({"store": store, **facts})
        return
    length = (
        f"a still at {facts['at']:g} s"
        if "at" in facts
        else f"{facts['seconds']:.4g} s, {facts['frames']:,} frames at {facts['fps']:g} a second"
    )
    scene = f"{facts['scene']}, {facts['width']}x{facts['height']}: {length}"
    _print_rows([("scene", scene), ("store", store), ("file", facts["file"])])


def fractal(facts: Mapping[str, Any], paths: Mapping[str, str], as_json: bool) -> None:
    if as_json:
        _print_json({**facts, **paths})
    else:
        _print_rows([*describe(facts), *paths.items()])


def systems(found: Sequence[System], as_json: bool) -> None:
    listing = {
        system.name: {
            "states": {name: system.defaults[name] for name in system.states},
            "parameters": {name: system.defaults[name] for name in system.parameters},
            "angles": list(system.angles),
            "hanging": {name: system.hanging.get(name, 0.0) for name in system.angles},
        }
        for system in found
    }
    if as_json:
        _print_json(listing)
        return
    from chaoskit.systems import about

    rows = []
    for system in found:
        rows.append((system.name, about(system.name) if system.definition is None else ""))
        for part in ("states", "parameters", *(["hanging"] if system.hanging else [])):
            values: Any = listing[system.name][part]
            rows.append(
                (f"  {part}", " ".join(f"{name}={value:g}" for name, value in values.items()))
            )
    _print_rows(rows)


def estimate(facts: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(facts)
        return
    done = f", {facts['done_fraction']:.1%} of them done already" if facts["done_fraction"] else ""
    room = "" if facts["free_bytes"] is None else f", of {spell_bytes(facts['free_bytes'])} free"
    rows = [("cells", f"{facts['cells']:,}{done}")]
    if facts["seconds"] is not None:
        duration = datetime.timedelta(seconds=math.ceil(min(facts["seconds"], 1e13)))
        rows.append(("time", f"about {duration} (h:mm:ss) on {facts['workers']} threads"))
    _print_rows(
        [*rows, ("disk", f"about {spell_bytes(facts['bytes'])}{room}"), ("store", facts["store"])]
    )


def contents(store: Store, integrity: IntegrityReport, checked: bool, as_json: bool) -> None:
    header, size = store.header(), sum(store.backend.files().values())
    attributes = header.attributes
    arrays = {
        name: {
            "sizes": dict(zip(array.get("dimension_names") or (), array["shape"], strict=True)),
            "dtype": array["data_type"],
            "units": array["attributes"].get("units", "1"),
        }
        for name, array in store.members().items()
        if array["node_type"] == "array"
    }
    missing = integrity.missing if header.complete else []
    if as_json:
        state = {"done_fraction": integrity.done_fraction, "missing": missing}
        state |= {"damaged": integrity.damaged} if checked else {}
        _print_json({**attributes, "store": str(store), "bytes": size, "arrays": arrays, **state})
        return
    rows = [
        ("store", f"{store} ({spell_bytes(size)}, format {attributes['format_version']})"),
        ("kind", f"{attributes['kind']} of {attributes['system']['name']}"),
    ]
    if header.complete:
        rows += describe(header.attributes) + [("warning", text) for text in attributes["warnings"]]
    else:
        how = f"the command below, with --out {store}, goes on with it"
        rows.append(("unfinished", f"{integrity.done_fraction:.1%} done; {how}"))
    if checked:
        rows.append(("checked", f"{len(integrity.present):,} files are sound"))
    for label, keys in (("missing", missing), ("damaged", integrity.damaged)):
        more = f" and {len(keys) - _KEYS_LISTED:,} more" if len(keys) > _KEYS_LISTED else ""
        rows += [(label, ", ".join(keys[:_KEYS_LISTED]) + more)] if keys else []
    for name, array in arrays.items():
        sizes = ", ".join(f"{dim}: {size}" for dim, size in array["sizes"].items())
        units = "" if array["units"] == "1" else f", in {array['units']}"
        rows.append(("array", f"{name} ({sizes}) {array['dtype']}{units}"))
    versions = ", ".join(f"{name} {version}" for name, version in attributes["versions"].items())
    _print_rows([*rows, ("made with", versions), ("command", store.command())])


def _print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def _print_rows(rows: Rows) -> None:
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        print(f"{label:<{width}}  {text}".rstrip())
