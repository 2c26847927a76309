"""What each subcommand does with its options."""

import importlib
import time
from pathlib import Path
from typing import Any

from chaoskit.cli import recent, report
from chaoskit.cli.console import tell
from chaoskit.results.store import Store


def compute(
    kind: str, *, out: str | None, overwrite: bool, workers: str | None, **options: Any
) -> None:
    from chaoskit.runs.execute import default_path, execute

    began, as_json, with_figure = time.monotonic(), options.pop("json"), options.pop("plot")
    analysis = importlib.import_module(f"chaoskit.analyses.{kind}").plan(**options)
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


def _draw(store: Store, out: str | None, **options: Any) -> str:
    from chaoskit import figures

    look = figures.Look.choose(**options)
    if out is None:
        assert store.path is not None
        folder = store.path if store.path.name not in ("", "..") else store.path.resolve()
        stem = folder.name.removesuffix(".zarr")
        out = str(Path(folder).with_name(f"{stem}{'-bare' if look.bare else ''}.png"))
    figures.save(store.dataset(chunked=False), look, out)
    return out
