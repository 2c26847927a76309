import re
import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest
from helpers import ROOT, python, warnings_allowed

pytestmark = pytest.mark.slow

GALLERY = str(ROOT / "examples" / "gallery.py")


@warnings_allowed
def test_the_gallery_script_makes_the_gallery(monkeypatch):
    """In this process, which has most of its kernels already."""
    monkeypatch.setattr("sys.argv", [GALLERY, "--quick", "--out", "gallery"])
    runpy.run_path(GALLERY, run_name="__main__")
    committed = {path.name for path in (ROOT / "results" / "gallery").iterdir()}
    assert {path.name for path in Path("gallery").iterdir()} == committed


def test_the_gallery_script_makes_only_the_named_pictures_and_the_whole_page():
    some, committed = ["energy", "gait", "brass"], ROOT / "results" / "gallery"
    run = python(GALLERY, "--quick", "--out", "gallery", *some)
    assert run.returncode == 0, run.stderr
    assert len(list(Path("gallery").iterdir())) == len(some) + 1
    page = Path("gallery/README.md").read_text(encoding="utf-8")
    assert page == (committed / "README.md").read_text(encoding="utf-8")
    shown = {"README.md", *re.findall(r"\]\((\S*\.webp)\)", page)}
    assert shown == {path.name for path in committed.iterdir()}


def test_the_notebook_runs(monkeypatch):
    monkeypatch.setenv("CHAOSKIT_EXAMPLE_GRID", "32")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "examples" / "predictability.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=200)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
