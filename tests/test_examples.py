from pathlib import Path

import nbclient
import nbformat
from helpers import ROOT, python


def test_the_gallery_script_makes_the_gallery():
    run = python(str(ROOT / "examples" / "gallery.py"), "--quick", "--out", "gallery")
    assert run.returncode == 0, run.stderr
    committed = {path.name for path in (ROOT / "results" / "gallery").iterdir()}
    assert {path.name for path in Path("gallery").iterdir()} == committed


def test_the_notebook_runs(monkeypatch):
    monkeypatch.setenv("CHAOSKIT_EXAMPLE_GRID", "32")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "examples" / "predictability.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=200)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
