"""Where `explore` writes its page, and when it opens that in the browser."""

from pathlib import Path

import pytest
from helpers import warnings_allowed

import chaoskit

pytestmark = [warnings_allowed, pytest.mark.slow]
BRIEF = {"grid": 4, "t_max": 1, "dt": 0.05}


def address_of(path):
    return Path(path).absolute().as_uri()


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda _: False)


def test_the_page_is_written_beside_its_store_and_opened(cli, opened_pages):
    chaoskit.fliptime(**BRIEF, out="my maps/a#1.zarr")
    reply = cli("explore --json", "my maps/a#1.zarr").json
    assert Path(reply["file"]) == Path("my maps/a#1.html")
    assert opened_pages == [address_of(reply["file"])]
    assert "<html" in Path(reply["file"]).read_text("utf-8")


def test_with_out_it_is_only_written(cli, opened_pages):
    ds = chaoskit.fliptime(**BRIEF, out="a.zarr")
    assert cli("explore a.zarr -o b.html").code == 0
    assert chaoskit.explore(ds, out="c.html").path == Path("c.html")
    assert sorted(path.name for path in Path().glob("*.html")) == ["b.html", "c.html"]
    assert not opened_pages


def test_a_default_name_replaces_no_page_of_the_users(cli, opened_pages):
    ds = chaoskit.fliptime(**BRIEF, out="a.zarr")
    Path("a.html").write_text("mine")
    assert "a.html is kept" in cli("explore a.zarr").err
    chaoskit.explore(ds)
    assert Path("a.html").read_text() == "mine"
    assert opened_pages == [address_of("a-2.html")] * 2


def test_without_a_browser_its_path_is_printed(cli, no_browser, capsys):
    ds = chaoskit.fliptime(**BRIEF, out="a.zarr")
    reply = cli("explore a.zarr")
    assert reply.code == 0
    assert "a.html" in reply.out
    assert "No browser" in reply.err
    page = chaoskit.explore(ds)
    assert str(page.path) in capsys.readouterr().out


def test_a_map_in_memory_goes_to_the_results_folder_whatever_it_claims(opened_pages):
    ds = chaoskit.fliptime(**BRIEF).assign_attrs(store="elsewhere/a.zarr")
    assert chaoskit.explore(ds, device="cuda").path == Path("results/fliptime.html")
    assert opened_pages == [address_of("results/fliptime.html")]


def test_without_a_map_it_opens_the_double_pendulums(cli, opened_pages, monkeypatch):
    monkeypatch.setattr("chaoskit.web.DEFAULT_GRID", 4)
    assert cli("simulate --t-max 0.1").code == 0
    assert Path(cli("explore --json").json["file"]) == Path("results/fliptime.html")
    assert opened_pages == [address_of("results/fliptime.html")]
