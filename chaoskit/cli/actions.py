"""What each subcommand does with its options."""

import contextlib
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from chaoskit import outputs
from chaoskit.cli import interrupts, recent, report
from chaoskit.cli.commands import (
    GivenAnimate,
    GivenExplore,
    GivenExport,
    GivenFractal,
    GivenInfo,
    GivenStoredPlot,
    GivenSystems,
)
from chaoskit.cli.console import tell
from chaoskit.errors import InputError, RunError, refuse_with
from chaoskit.files import replacing
from chaoskit.kinds import describe
from chaoskit.options.declaration import those_in
from chaoskit.options.given import GivenPlot
from chaoskit.options.shared import RunOptions
from chaoskit.store.export import choose_rows, write_table
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.provenance import RECORD
from chaoskit.store.store import Store

if TYPE_CHECKING:
    import xarray as xr


def perform(command: str, options: dict[str, Any]) -> None:
    """Does what a subcommand asks for."""
    match command:
        case "plot":
            plot(GivenStoredPlot.read(options, command))
        case "animate":
            animate(GivenAnimate.read(options, command))
        case "explore":
            explore(GivenExplore.read(options, command))
        case "info":
            info(GivenInfo.read(options, command))
        case "systems":
            systems(GivenSystems.read(options, command))
        case "fractal":
            fractal(GivenFractal.read(options, command))
        case "export":
            export(GivenExport.read(options, command))
        case _:
            compute(command, **options)


def compute(kind: str, json: bool, plot: bool, **options: Any) -> None:
    """Runs an analysis and prints its summary, or with --dry-run prints its cost."""
    from chaoskit.cells.planning import plan
    from chaoskit.runs.execute import Execution, default_path

    began = time.monotonic()
    analysis = plan(kind, **options)
    options.setdefault("out", default_path(analysis))
    execution = Execution(**those_in(RunOptions, options), progress=True)
    if options["dry_run"]:
        refuse_with("--dry-run", plot=plot)
        report.estimate(execution.estimate(analysis), json)
        return

    interrupts.advise("Run the same command to go on: what was finished is kept.")
    store = execution.run(analysis)
    recent.remember(store)
    files = {"store": str(store)}
    if plot:
        files["figure"] = _draw(store, GivenPlot())
    header = store.header()
    took = f"{time.monotonic() - began:.1f} s"
    rows = [*describe(header.attributes), ("took", took), *files.items()]
    report.show(header.summary | files, rows, json)


def plot(given: GivenStoredPlot) -> None:
    store = recent.or_last(given.store)
    report.files({"store": str(store), "figure": _draw(store, given)}, given.json)


def animate(given: GivenAnimate) -> None:
    from chaoskit.films.animate import animate, choose_scene

    store = recent.or_last(given.store)
    with _reading(store) as ds:
        extension = "gif" if given.at is None else "png"
        with outputs.file_for(ds, given.out, f"-{choose_scene(ds, given)}.{extension}") as output:
            interrupts.advise("Run the same command to go on: a film's finished parts are kept.")
            facts = animate(ds, output.path, replace(given, progress=True))
    report.film(facts | {"file": str(output.path)}, str(store), given.json)


def explore(given: GivenExplore) -> None:
    from chaoskit import web

    path = None if given.out is None else web.check_destination(given.out)
    ds = _map_to_explore(given)
    store = ds.attrs.get("store")
    if path:
        outputs.check_is_no_input(path, ds)
        page = web.Page.of(ds).saved(path)
    else:
        page = web.Page.of(ds).saved_beside(ds, store)
    source = {"store": store} if store else {}
    report.files(source | {"file": str(page.path)}, given.json)
    if not path and not page.open_in_browser():
        tell("No browser was found, so open that file in one yourself.")


def _map_to_explore(given: GivenExplore) -> "xr.Dataset":
    """The store that is named, or else the last result if it will do, or else a flip map."""
    from chaoskit import api, web

    if given.store is not None:
        return api.open(given.store)
    with contextlib.suppress(InputError):
        last = api.open(str(recent.or_last(None)))
        web.check_explorable(last)
        return last
    return api.fliptime(grid=web.DEFAULT_GRID, device=given.device)


def info(given: GivenInfo) -> None:
    store = recent.or_last(given.store)
    with _blaming_edits(store):
        if given.check and not store.is_as_written():
            raise InputError(f"{store} cannot be checked: it is not as chaoskit wrote it.")
        integrity = _check(store) if given.check else IntegrityReport.of(store)
        report.contents(store, integrity, given.check, given.json)
    _raise_if_damaged(store, integrity)


def systems(given: GivenSystems) -> None:
    from chaoskit.starts.sources import find_system
    from chaoskit.systems import BUILT_IN

    names = [given.name] if given.name else [*BUILT_IN, "chain:4"]
    report.systems([find_system(name) for name in names], given.json)


def fractal(given: GivenFractal) -> None:
    from chaoskit import api

    store = recent.or_last(given.store)
    with _reading(store) as ds:
        measures = api.fractal(ds, given.labels)
    paths = {"store": str(store)}
    if given.out or given.plot:
        from chaoskit import drawing

        with outputs.file_for(ds, given.out or None, "-fractal.png") as output:
            drawing.save(measures, drawing.Look(), output.path)
        paths["figure"] = str(output.path)
    report.show(measures.attrs | paths, [*describe(measures.attrs), *paths.items()], given.json)


def export(given: GivenExport) -> None:
    store = recent.or_last(given.store)
    with _reading(store) as ds:
        dims = choose_rows(ds, given.rows)
        if given.out == "-":
            given.refuse_with("--out -, since stdout holds the table", "json")
            write_table(ds, dims, sys.stdout.buffer, ",")
            return
        with outputs.file_for(ds, given.out, ".csv") as output:
            separator = {".csv": ",", ".tsv": "\t"}.get(output.path.suffix.lower())
            if separator is None:
                raise InputError(f"A table's file must end in .csv or .tsv, unlike {output.path}.")
            with replacing(output.path) as file:
                count = write_table(ds, dims, file, separator)
    report.files({"store": str(store), "table": str(output.path), "rows": count}, given.json)


def _draw(store: Store, given: GivenPlot) -> str:
    from chaoskit import drawing

    look = drawing.Look.of(given)
    parts = [look.view] if look.view else []
    if given.x or given.y:
        parts.append("crop")
    if look.bare:
        parts.append("bare")
    ending = re.sub(r"[^\w-]", "-", "".join(f"-{part}" for part in parts))
    with _reading(store) as ds, outputs.file_for(ds, given.out, f"{ending}.png") as output:
        drawing.save(drawing.crop(ds, given.x, given.y), look, output.path, show_progress=True)
    return str(output.path)


@contextlib.contextmanager
def _reading(store: Store) -> Iterator["xr.Dataset"]:
    """Yields the store as a Dataset. After an unexpected error, it looks for a damaged chunk.

    zarr's own error for a bad checksum does not say which chunk it is.
    """
    from chaoskit.store.dataset import open_dataset

    if not store.header().arrays:
        raise InputError(f"{store} is unfinished. To finish it: {store.how_to_finish()}")
    try:
        yield open_dataset(store, chunked=False)
    except (InputError, RunError, BrokenPipeError):
        raise
    except Exception:
        _raise_if_damaged(store, _check(store))
        raise


@contextlib.contextmanager
def _blaming_edits(store: Store) -> Iterator[None]:
    """Reports a malformed root as bad input, in a store that has no record to restore it from."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if store.backend.get(RECORD):
            raise
        raise InputError(
            f"The zarr.json of {store} is not as chaoskit wrote it: {error!r}."
        ) from None


def _check(store: Store) -> IntegrityReport:
    from chaoskit.runs.checking import check
    from chaoskit.runs.threads import CPU_COUNT, Threads

    return check(store, Threads(CPU_COUNT, show_progress=True))


def _raise_if_damaged(store: Store, integrity: IntegrityReport) -> None:
    bad = list(integrity.damaged)
    if store.header().complete:
        bad += integrity.missing
    if bad:
        more = f" and {len(bad) - 1:,} more" if len(bad) > 1 else ""
        raise RunError(
            f"{store} is damaged, at {bad[0]}{more}. To repair it: {store.how_to_finish()}"
        )
