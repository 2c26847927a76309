"""What each subcommand does with its options."""

import contextlib
import dataclasses
import functools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaoskit.analyses import planner
from chaoskit.cli import interrupts, recent, report
from chaoskit.errors import InputError, RunError, refuse_with
from chaoskit.files import replacing, user_path
from chaoskit.store.backends import Folder
from chaoskit.store.export import choose_rows, write_table
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store

if TYPE_CHECKING:
    import xarray as xr


def perform(command: str, options: dict[str, Any]) -> None:
    readers: dict[str, Callable[..., None]] = {
        "plot": plot,
        "animate": animate,
        "explore": explore,
        "info": info,
        "export": export,
        "fractal": fractal,
        "systems": systems,
    }
    readers.get(command, functools.partial(compute, command))(**options)


def compute(kind: str, json: bool, plot: bool, dry_run: bool, **options: Any) -> None:
    from chaoskit.runs.execute import Execution, default_path

    began = time.monotonic()
    how = {f.name: options.pop(f.name) for f in dataclasses.fields(Execution) if f.name in options}
    analysis = planner(kind)(**options)
    how["out"] = default_path(analysis) if how["out"] is None else how["out"]
    execution = Execution(**how, progress=True)
    if dry_run:
        refuse_with("--dry-run", plot=plot)
        report.estimate(execution.estimate(analysis), json)
        return

    interrupts.advise("Run the same command to go on: a map keeps its finished tiles.")
    store = execution.run(analysis)
    recent.remember(store)
    files = {"store": str(store)} | ({"figure": _draw(store, None)} if plot else {})
    report.summary(store.header(), files, json, time.monotonic() - began)


def plot(store: str | None, out: str | None, json: bool, **look: Any) -> None:
    source = recent.or_last(store)
    report.files({"store": str(source), "figure": _draw(source, out, **look)}, json)


def animate(store: str | None, out: str | None, json: bool, **options: Any) -> None:
    from chaoskit import scenes

    source = recent.or_last(store)
    with _reading(source) as ds:
        name = scenes.choose_scene(ds, options["scene"], options["fan"], options["factor"])
        usual = _beside(source, f"-{name}.{'gif' if options['at'] is None else 'png'}")
        facts = scenes.animate(ds, usual if out is None else out, **options, progress=True)
    report.film(facts, str(source), json)


def explore(store: str | None) -> None:
    from chaoskit import api, explorer

    ds = None if store is None else api.open(store)
    if ds is None:
        with contextlib.suppress(InputError):
            last = api.open(str(recent.or_last(None)))
            ds = last if explorer.is_explorable(last) else None
    interrupts.advise("", unwind=False)  # a toolkit would catch the interrupt, and print it
    api.explore(ds)


def info(store: str | None, check: bool, json: bool) -> None:
    source = recent.or_last(store)
    if check and not source.is_as_written():
        raise InputError(f"{source} cannot be checked: it is not as chaoskit wrote it.")
    integrity = (
        _check(source)
        if check
        else IntegrityReport.of(source)
        if source.is_as_written()
        else IntegrityReport([], [])
    )
    report.contents(source, integrity, check, json)
    _raise_if_damaged(source, integrity)


def systems(name: str | None, json: bool) -> None:
    from chaoskit.starts.sources import find_system
    from chaoskit.systems import BUILT_IN

    report.systems(
        [find_system(each) for each in ([name] if name else [*BUILT_IN, "chain:4"])], json
    )


def fractal(store: str | None, out: str | None, plot: bool, json: bool) -> None:
    from chaoskit import api

    source = recent.or_last(store)
    with _reading(source) as ds:
        measures = api.fractal(ds)
    paths = {"store": str(source)}
    if out or plot:
        from chaoskit import figures

        paths["figure"] = out or str(_beside(source, "-fractal.png"))
        figures.save(measures, figures.Look(), paths["figure"])
    report.fractal(measures.attrs, paths, json)


def export(store: str | None, out: str | None, rows: str | None, json: bool) -> None:
    source = recent.or_last(store)
    with _reading(source) as ds:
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


def _draw(
    store: Store, out: str | None, x: str | None = None, y: str | None = None, **options: Any
) -> str:
    from chaoskit import figures

    look = figures.Look.choose(**options)
    parts = look.view, (x or y) and "crop", look.bare and "bare"
    ending = "".join(f"-{part}" for part in parts if part)
    path = _beside(store, f"{ending}.png") if out is None else user_path(out)
    with _reading(store) as ds:
        figures.save(figures.crop(ds, x, y), look, path)
    return str(path)


@contextlib.contextmanager
def _reading(store: Store) -> Iterator["xr.Dataset"]:
    """zarr's error for a bad checksum names no chunk, so on any surprise, look for one."""
    from chaoskit.store.dataset import open_dataset

    try:
        yield open_dataset(store, chunked=False)
    except (InputError, RunError, BrokenPipeError):
        raise
    except Exception:
        _raise_if_damaged(store, _check(store))
        raise


def _check(store: Store) -> IntegrityReport:
    from chaoskit.runs.checking import check
    from chaoskit.runs.threads import CPU_COUNT, Threads

    return check(store, Threads(CPU_COUNT, show_progress=True))


def _raise_if_damaged(store: Store, integrity: IntegrityReport) -> None:
    if bad := integrity.damaged + (integrity.missing if store.header().complete else []):
        which = bad[0] + (f" and {len(bad) - 1:,} more" if len(bad) > 1 else "")
        raise RunError(f"{store} is damaged, at {which}. To repair it: {store.how_to_finish()}")


def _beside(store: Store, ending: str) -> Path:
    """For a store at a URL, in the working folder."""
    folder = (
        store.backend.path if isinstance(store.backend, Folder) else Path(str(store).split("/")[-1])
    )
    folder = folder.resolve() if folder.name in ("", "..") else folder
    return folder.with_name(folder.name.removesuffix(".zarr") + ending)
