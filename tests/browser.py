"""Opens pages in Chromium, as a user would, and listens to what they do."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
needs_a_browser = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

_QUIET = "--disable-background-networking", "--disable-component-update", "--disable-sync"
_PATIENCE = 120_000
# Keeps what the workers were asked and what they answered, and where the map was drawn.
# A notice stays, however long a busy machine takes to read it.
_LISTENER = """
window.solved = [];
const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (job) {
  if (job.facts) window.facts = job.facts;
  const keep = ({ data }) => solved.push({ ...job, data });
  if (job.places) this.addEventListener("message", keep, { once: true });
  post.call(this, job);
};
const later = setTimeout;
window.setTimeout = (act, delay) => (delay >= 5000 ? 0 : later(act, delay));
const { strokeRect, arc, clearRect } = CanvasRenderingContext2D.prototype;
Object.assign(CanvasRenderingContext2D.prototype, {
  clearRect(...box) { this.canvas.arcs = []; clearRect.apply(this, box); },
  strokeRect(...box) { this.canvas.frame = box; strokeRect.apply(this, box); },
  arc(...circle) { this.canvas.arcs.push(circle.slice(0, 2)); arc.apply(this, circle); },
});
"""
_SHRINKER = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("#map canvas { height: 6rem !important; }");
document.adoptedStyleSheets = [sheet];
"""
_MATCHING_TEXT = """([name, words]) => {
  const text = document.getElementById(name).textContent;
  return new RegExp(words).test(text) && text;
}"""


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Nothing may reach the console, and nothing may be asked for but the page itself."""
    complaints = []

    def open_page(path, address="", size=(900, 480), is_small=False, **options):
        """Returns once the page takes input. A small map has only some 30 cells a side."""
        own = Path(path).absolute().as_uri()
        viewport = dict(zip(("width", "height"), size, strict=True))
        options.setdefault("reduced_motion", "reduce")
        context = chromium.new_context(viewport=viewport, **options)
        context.set_default_timeout(_PATIENCE)
        context.add_init_script(_LISTENER)
        if is_small:
            context.add_init_script(_SHRINKER)
        context.on("console", lambda message: complaints.append(message.text))
        context.on("weberror", lambda error: complaints.append(error.error.stack))
        context.on(
            "request", lambda x: x.url.startswith((own, "blob:")) or complaints.append(x.url)
        )
        page = context.new_page()
        page.goto(own + address)
        page.frames[-1].wait_for_function("() => document.querySelector('main:not([inert])')")
        return Visit(page)

    yield open_page
    for context in chromium.contexts:
        context.close()
    assert not complaints


class Visit:
    def __init__(self, page):
        self.page = page

    def wait_for(self, name, words):
        """An element's text, once it matches the pattern `words`."""
        self["title"]  # or the text from before the last input might match
        return self.page.wait_for_function(_MATCHING_TEXT, arg=[name, words]).json_value()

    def __getitem__(self, name):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self.page.text_content(f"#{name}")

    def finish(self):
        self["title"]
        self.page.wait_for_selector("#map[aria-busy=false]")
        return self

    @property
    def command(self):
        return shlex.split(self.wait_for("command", "chaoskit"))[1:]

    @property
    def window(self):
        """[x or y, low or high]"""
        ranges = (self.command[self.command.index(flag) + 1] for flag in ("--x", "--y"))
        edges = [text.split("=")[1].split(":")[:2] for text in ranges]
        return np.array([[float(x.replace("pi", repr(np.pi))) for x in pair] for pair in edges])

    @property
    def time(self):
        return float(re.search(r"t = ([\d.]+)", self["clock"])[1])

    def pixel(self, across, up):
        """At these shares of the map."""
        self.wait_for("progress", r"\w")
        x, y, width, height = self._drawn("map", "frame")
        return self._corner("map") + np.array(
            [x + 0.5 + across * (width - 1), y + 0.5 + (1 - up) * (height - 1)]
        )

    @property
    def dots(self):
        """The pivot's pixel, if there is one, and each bob's. A twin's come first."""
        self.wait_for("clock", "t =")
        return self._corner("motion") + np.array(self._drawn("motion", "arcs"))

    def cells(self, level=0, is_check=False):
        """Each output of each cell of the finished view, with its `x` and `y`."""
        jobs = self.finish().page.evaluate(
            "([level, isCheck]) => solved.filter((x) => x.level === level && x.isCheck === isCheck)"
            ".flatMap((job) => job.data.map((cell, i) => [...job.places[i], ...cell]))",
            [level, is_check],
        )
        names = ["x", "y", *(name for name, _ in self.page.evaluate("facts.levels[0].run.outputs"))]
        return dict(zip(names, np.array(jobs, dtype=float).T, strict=True))

    def _drawn(self, section, what):
        self["title"]
        return self.page.eval_on_selector(f"#{section} canvas", f"(canvas) => canvas.{what}")

    def _corner(self, section):
        box = self.page.locator(f"#{section} canvas").bounding_box()
        return np.array([box["x"], box["y"]])
