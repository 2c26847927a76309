import gc
import json
import sys
from dataclasses import dataclass

import matplotlib as mpl
import pytest
from browser import browser, flips, visit  # noqa: F401 (fixtures)
from compiling import _each_source_is_compiled_once  # noqa: F401 (a fixture)
from hypothesis import HealthCheck, settings

from chaoskit.cli import main
from chaoskit.runs.threads import CPU_COUNT

gc.set_threshold(50_000)  # as the command does: collecting is a good part of a small run
mpl.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--firefox", action="store_true", help="open web pages in Firefox")


def pytest_xdist_auto_num_workers():
    return CPU_COUNT + 1  # since tests also wait, for browsers, servers and clusters


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through every library's objects


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def opened_pages(monkeypatch):
    """The addresses that the user's browser was asked to open. No real one ever is."""
    addresses = []

    def open_page(address):
        addresses.append(address)
        return True

    monkeypatch.setattr("webbrowser.open", open_page)
    return addresses


@pytest.fixture
def rough_figures(monkeypatch):
    """For tests that draw many, and look at none closely."""
    monkeypatch.setattr("chaoskit.drawing.style.DPI", 32.0)


@dataclass
class Reply:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command line in this process."""

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["chaoskit", *line.split(), *more])
        with pytest.raises(SystemExit) as exit:
            main()
        return Reply(exit.value.code, *capsys.readouterr())

    return run
