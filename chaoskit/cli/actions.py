"""What each subcommand does with its options."""

import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chaoskit.analyses import planner
from chaoskit.cli import recent, report
from chaoskit.cli.console import tell
from chaoskit.errors import InputError, refuse_with
from chaoskit.folders import replacing, user_path
from chaoskit.results.export import choose_rows, write_table
from chaoskit.results.store import Store


def perform(command: str, options: dict[str, Any]) -> None:
    readers: dict[str, Callable[..., None]] = {"plot": plot, "info": info, "export": export}
    readers.get(command, functools.partial(compute, command))(**options)


def compute(
    kind: str, *, out: str | None, overwrite: bool, workers: str | None, **options: Any
) -> None:
    from chaoskit.runs.execute import default_path, execute

    began, as_json, with_figure = time.monotonic(), options.pop("json"), options.pop("plot")
    analysis = planner(kind)(**options)
    path = default_path(analysis) if out is None else out
    try:
        store = execute(analysis, out=path, overwrite=overwrite, workers=workers, progress=True)
    except KeyboardInterrupt:
        without = ", without --overwrite," if overwrite else ""
        tell(f"Interrupted. What was finished is kept: run the same command{without} to go on.")
        raise
    recent.remember(store)
    files = {"store": str(store)}
    if with_figure:
        files["figure"] = _draw(store, None)
    report.summary(store.header(), files, as_json, time.monotonic() - began)


def plot(store: str | None, out: str | None, json: bool, **look: Any) -> None:
    source = recent.or_last(store)
    report.files({"store": str(source), "figure": _draw(source, out, **look)}, json)


def info(store: str | None, json: bool) -> None:
    report.contents(recent.or_last(store), json)


def export(store: str | None, out: str | None, rows: str | None, json: bool) -> None:
    source = recent.or_last(store)
    ds = source.dataset(chunked=False)
    dims = choose_rows(ds, rows)
    if out == "-":
        refuse_with("--out -, since stdout holds the table", json=json)
        write_table(ds, dims, sys.stdout.buffer, ",")
        return
    path = _beside(source, ".csv") if out is None else user_path(out)
    if (separator := {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())) is None:
        raise InputError(f"A table's file must end in .csv or .tsv, unlike {path}.")
    with replacing(path) as file:
        count = write_table(ds, dims, file, separator)
    report.files({"store": str(source), "table": str(path), "rows": count}, json)


def _draw(store: Store, out: str | None, **options: Any) -> str:
    from chaoskit import figures

    look, ds = figures.Look.choose(**options), store.dataset(chunked=False)
    ending = "".join(f"-{part}" for part in (look.view, look.bare and "bare") if part)
    path = _beside(store, f"{ending}.png") if out is None else user_path(out)
    figures.save(ds, look, path)
    return str(path)


def _beside(store: Store, ending: str) -> Path:
    assert store.path is not None
    folder = store.path if store.path.name not in ("", "..") else store.path.resolve()
    return folder.with_name(folder.name.removesuffix(".zarr") + ending)
