"""The manual builds strictly as a site, which is whole and needs no other host."""

import functools
import inspect
import re
import threading
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from helpers import ROOT, python

import chaoskit


class Html(HTMLParser):
    """A built page: the addresses that it links to and loads, and its words."""

    def __init__(self, path):
        super().__init__()
        self.links, self.loads, self.ids, self.text = [], [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.ids.add(attrs.get("id"))
        if address := attrs.get("href") or attrs.get("src"):
            (self.links if tag == "a" else self.loads).append(urlsplit(address))

    def handle_data(self, data):
        self.text += data


def check_addresses(site):
    """MkDocs checks Markdown's links, but not those of raw HTML or of the theme."""
    pages = {path: Html(path) for path in site.rglob("*.html") if path.name != "404.html"}
    for path, page in pages.items():
        assert [url.geturl() for url in page.loads if url.netloc] == [], path.name
        for url in (url for url in page.links + page.loads if not url.scheme):
            target = (path.parent / (unquote(url.path) or path.name)).resolve()
            assert target.is_file(), (path.name, url.geturl())
            assert not url.fragment or unquote(url.fragment) in pages[target].ids


def check_reference(site):
    reference = Html(site / "python.html")
    entries = re.findall(r"(?s)\bchaoskit\.(\w+)\s*¶(.*?)(?=\bchaoskit\.\w+\s*¶|$)", reference.text)
    assert {name for name, _ in entries} == set(chaoskit.__all__) - {"__version__"}
    for name, entry in entries:
        docstring = inspect.getdoc(getattr(chaoskit, name))
        shown = "".join(entry.split())
        for keyword, description in re.findall(r"(?m)^    (\w+): (.*)", docstring):
            words = re.escape("".join(description.replace("`", "").split()))
            assert re.search(rf"{keyword}\([^–]*\)–{words}", shown), (name, keyword)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site, config = tmp_path_factory.mktemp("site"), ROOT / "mkdocs.yml"
    run = python("-m", "mkdocs", "build", "--strict", "-f", str(config), "-d", str(site))
    assert run.returncode == 0, run.stderr
    return site


@pytest.fixture
def address(site):
    """The search does not work from a disk."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_the_search_finds_options_and_the_live_map_leads_back(browser, address):
    page = browser.new_page(reduced_motion="reduce")
    page.set_default_timeout(120_000)
    page.goto(f"{address}/live.html")
    page.click("header a")
    page.wait_for_url("**/index.html")
    for query in ("--refine", "--t-max", "-o", "fliptime --verify", "--grid=512"):
        page.fill("[name=query]", query)
        page.press("[name=query]", "End")  # the theme searches when a key is let go
        option = re.search(r"-[\w-]+", query)[0]
        marks = page.locator(".md-search-result code", has_text=option).locator("mark")
        marks.filter(has_text=re.compile(f"^-*{option.split('-')[-1]}")).first.wait_for(
            state="attached"
        )
    page.close()


@pytest.mark.slow
def test_the_site_builds_strictly_and_is_whole(site):
    check_addresses(site)
    check_reference(site)
    home = Html(site / "index.html")
    assert {"live.html", "results/gallery/index.html"} <= {url.path for url in home.links}
    assert "WebAssembly" in (site / "live.html").read_text("utf-8")
