"""Prints results on stdout, as text or as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from chaoskit.cli.summaries import Rows, describe
from chaoskit.numerals import spell_bytes
from chaoskit.results.header import Header
from chaoskit.results.store import Store


def summary(header: Header, paths: Mapping[str, str], as_json: bool, seconds: float) -> None:
    if as_json:
        _print_json({**header.summary, **paths})
    else:
        _print_rows([*describe(header), ("took", f"{seconds:.1f} s"), *paths.items()])


def files(paths: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(paths)
    else:
        _print_rows(list(paths.items()))


def contents(store: Store, as_json: bool) -> None:
    header, arrays, size = store.header(), store.arrays(), store.nbytes()
    attributes = header.attributes
    if as_json:
        _print_json({**attributes, "store": str(store), "bytes": size, "arrays": arrays})
        return
    rows = [
        ("store", f"{store} ({spell_bytes(size)}, format {attributes['format_version']})"),
        ("kind", f"{attributes['kind']} of {attributes['system']['name']}"),
    ]
    if header.complete:
        rows += describe(header) + [("warning", text) for text in attributes["warnings"]]
    else:
        rows.append(("unfinished", f"the command below, with --out {store}, goes on with it"))
    for name, array in arrays.items():
        sizes = ", ".join(f"{dim}: {size}" for dim, size in array["sizes"].items())
        units = "" if array["units"] == "1" else f", in {array['units']}"
        rows.append(("array", f"{name} ({sizes}) {array['dtype']}{units}"))
    versions = ", ".join(f"{name} {version}" for name, version in attributes["versions"].items())
    _print_rows([*rows, ("made with", versions), ("command", attributes["command"])])


def _print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def _print_rows(rows: Rows) -> None:
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        print(f"{label:<{width}}  {text}".rstrip())
