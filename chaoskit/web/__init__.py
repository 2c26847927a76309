"""The explorer as one web page, which carries a map and the engine that made it."""

import base64
import html
import json
import re
import string
import sys
import webbrowser
import zlib
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

import xarray as xr

from chaoskit import outputs
from chaoskit.drawing.labels import in_own_units
from chaoskit.engine.wasm.module import Module
from chaoskit.errors import InputError
from chaoskit.files import PathLike, replacing, user_path
from chaoskit.kind import Map
from chaoskit.kinds import form_of, kind_named
from chaoskit.store.contents import check_is_result, has_members
from chaoskit.web import chart, motion
from chaoskit.web.computing import Computing

_IMPORT = re.compile(r'(?m)^import \{[^}]*\} from "\./([\w.]+)";\n')
_FRAME = (
    '<iframe srcdoc="{}" title="chaoskit explore" allow="clipboard-write; fullscreen" '
    'style="width: 100%; height: 760px; border: 0; border-radius: 8px"></iframe>'
)

DEFAULT_GRID = 256
"""Of the flip map that is explored if no other is given."""


@dataclass(frozen=True, repr=False)
class Page:
    """A page's HTML, and the file that holds it, if one does. A notebook shows it."""

    text: str
    path: Path | None = None

    @classmethod
    def of(cls, ds: xr.Dataset) -> "Page":
        """The page of a map. Raises if `ds` is not one that can be explored."""
        check_explorable(ds)
        ds = in_own_units(ds).sortby(list(ds["status"].dims))
        module = Module(is_stiff="stiff" in ds.attrs)
        computing = Computing(ds, module)
        facts, cells = chart.described(ds, computing)
        facts |= computing.facts | {"motion": motion.described(ds, computing, module)}
        parts = json.dumps(facts | {"clouds": module.clouds}, allow_nan=False).encode()
        return cls(
            string.Template(_source("index.html")).substitute(
                title=html.escape(f"{facts['views'][0]['title']}: {facts['system']}"),
                style=_source("style.css"),
                facts=_packed(parts),
                cells=_packed(cells),
                engine=_packed(module.compiled()),
                worker=_bundled("worker.js", set()),
                script=_bundled("main.js", set()),
            )
        )

    def saved(self, path: Path) -> "Page":
        """This page, once it has been written to `path`."""
        with replacing(path) as file:
            file.write(self.text.encode())
        return replace(self, path=path)

    def saved_beside(self, ds: xr.Dataset, store: str | None) -> "Page":
        """This page of `ds`, written under a default name that replaces no file of the user's."""
        with outputs.default_file(ds, store, ".html") as output:
            self.saved(output.path)
        return replace(self, path=output.path)

    def open_in_browser(self) -> bool:
        """Shows the page's file in the user's browser. Returns whether there is one."""
        assert self.path is not None
        return webbrowser.open(self.path.absolute().as_uri())

    def __repr__(self) -> str:
        place = f"in {self.path}" if self.path else "which out=FILE would save"
        return f"<a web page, {place}>"

    def _repr_html_(self) -> str:
        return _FRAME.format(html.escape(self.text))


def is_in_a_notebook() -> bool:
    """Whether this process is a Jupyter kernel, which can show a page itself."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def check_destination(out: PathLike) -> Path:
    """The path that `out` names. Raises unless it is that of a web page."""
    path = user_path(out)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"explore writes a web page, so its file must end in .html, unlike {out}.")
    return path


def check_explorable(ds: xr.Dataset) -> None:
    """Raises unless `ds` is a map of two axes, whose cells are trajectories."""
    check_is_result(ds)
    is_a_plane = ds["status"].ndim == 2 and not has_members(ds)
    if not (is_a_plane and isinstance(form_of(ds.attrs), Map)):
        raise InputError("A page needs a map of two axes, as from `chaoskit fliptime --grid 256`.")
    kind = ds.attrs["kind"]
    if not kind_named(kind).moves(ds.attrs["settings"]):
        raise InputError(f"A map of {kind} follows no trajectories, so a page has none to show.")


def _source(name: str) -> str:
    return resources.files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _bundled(name: str, seen: set[str]) -> str:
    """A JavaScript module's text, with each import replaced by that module, once."""
    if name in seen:
        return ""
    seen.add(name)
    text = re.sub("(?m)^export ", "", _source(name))
    return _IMPORT.sub(lambda match: _bundled(match[1], seen), text)


def _packed(data: bytes) -> str:
    """`data` compressed, as base64, so that no name of a user's can be taken for markup."""
    return base64.b64encode(zlib.compress(data)).decode()
