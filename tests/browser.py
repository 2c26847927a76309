"""Opens pages in Chromium or Firefox, as a user would, and listens to what they do."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import chaoskit

BRIEF = {"t_max": 1.5, "dt": 0.05}  # so that a view is soon finished
PHONE = {"size": (390, 720), "has_touch": True, "is_mobile": True}
only_in_chromium = pytest.mark.skipif(
    "config.getoption('firefox')", reason="Playwright cannot do this in Firefox"
)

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
const { strokeRect, arc, clearRect, fillText } = CanvasRenderingContext2D.prototype;
Object.assign(CanvasRenderingContext2D.prototype, {
  clearRect(...box) {
    Object.assign(this.canvas, { arcs: [], ghosts: [], texts: [] });
    clearRect.apply(this, box);
  },
  fillText(words, ...place) {
    const { a, b, e, f } = this.getTransform();
    const [scale, width] = [Math.hypot(a, b), this.measureText(words).width];
    this.canvas.texts.push({ words, x: e, y: f, scale, width, isTurned: Math.abs(b) > 0.1 });
    fillText.call(this, words, ...place);
  },
  strokeRect(...box) { this.canvas.frame = box; strokeRect.apply(this, box); },
  arc(...circle) {
    this.canvas[this.globalAlpha < 1 ? "ghosts" : "arcs"].push(circle.slice(0, 2));
    arc.apply(this, circle);
  },
});
"""
# Playwright cannot set this preference for one page of Firefox's.
_NO_AUTOPLAY = "window.matchMedia = () => ({ matches: true });"
_SHRINKER = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("#map canvas { height: 6rem !important; }");
document.adoptedStyleSheets = [sheet];
"""
# In one task, or the page's own late update of its address could come between.
_GO = """(address) => {
  history.replaceState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}"""
_MATCHING_TEXT = """([name, words]) => {
  const text = document.getElementById(name).textContent;
  return new RegExp(words).test(text) && text;
}"""


def written(ds):
    chaoskit.explore(ds, out="page.html")
    return "page.html"


@pytest.fixture(scope="session")
def flips(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "flips.html"
    chaoskit.explore(chaoskit.fliptime(grid=32, **BRIEF), out=path)
    return path


@pytest.fixture(scope="module")
def browser(pytestconfig):
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    is_firefox = pytestconfig.getoption("firefox")
    names = ("firefox", "firefox-esr") if is_firefox else ("chromium", "chromium-browser")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if is_firefox else pytest.skip)(f"{names[0]} is not on PATH")
    with sync_playwright() as playwright:
        if is_firefox:  # the channel drives an ordinary Firefox, by WebDriver BiDi
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Nothing may reach the console, and nothing may be asked for but the page itself."""
    complaints = []

    def open_page(path, address="", size=(900, 480), is_small=False, plays=False, **options):
        """Returns once the page takes input. A small map has only some 30 cells a side."""
        own = Path(path).absolute().as_uri()
        viewport = dict(zip(("width", "height"), size, strict=True))
        context = browser.new_context(viewport=viewport, **options)
        context.set_default_timeout(_PATIENCE)
        context.add_init_script(_LISTENER)
        if not plays:
            context.add_init_script(_NO_AUTOPLAY)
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
    for context in browser.contexts:
        context.close()
    assert not complaints


def numbers_in(text):
    """Each that follows an equals sign or a colon."""
    return [float(x) for x in re.findall(r"[=:] (-?\d[\d.e-]*)", text.replace("−", "-"))]


def tip_of(dots):
    """Of a double pendulum whose arms are 1 long."""
    pivot, elbow, tip = dots
    return (tip - pivot) * [1, -1] / np.hypot(*elbow - pivot)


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
        x, y, width, height = self.drawn("map", "frame")
        return self._corner("map") + np.array(
            [x + 0.5 + across * (width - 1), y + 0.5 + (1 - up) * (height - 1)]
        )

    @property
    def dots(self):
        """The pivot's pixel, if there is one, and each bob's. A twin's come first."""
        self.wait_for("clock", "t =")
        self.page.wait_for_selector("#motion[aria-busy=false]")
        return self._corner("motion") + np.array(self.drawn("motion", "arcs"))

    @property
    def start(self):
        return numbers_in(self["start"])

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, selector, text):
        """In place of what the field holds."""
        self.page.eval_on_selector(selector, "(field) => { field.focus(); field.select(); }")
        self.page.keyboard.type(text)

    def enter(self, selector, text):
        self.type(selector, text)
        self.press("Enter")

    def go(self, address):
        """To another address of the same page, as when one is pasted."""
        self.page.evaluate(_GO, address)
        return self

    def touch(self, *strokes):
        """Each finger goes from one pixel to another."""
        screen = self.page.context.new_cdp_session(self.page)
        for share in np.linspace(0, 1, 5):
            places = (a + share * (b - a) for a, b in strokes)
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
            kind = "touchMove" if share else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def cells(self, level=0, is_check=False):
        """Each output of each cell of the finished view, with its `x` and `y`."""
        jobs = self.finish().page.evaluate(
            "([level, isCheck]) => solved.filter((x) => x.level === level && x.isCheck === isCheck)"
            ".flatMap((job) => job.data.map((cell, i) => [...job.places[i], ...cell]))",
            [level, is_check],
        )
        names = ["x", "y", *(name for name, _ in self.page.evaluate("facts.levels[0].run.outputs"))]
        return dict(zip(names, np.array(jobs, dtype=float).T, strict=True))

    def drawn(self, section, what):
        self["title"]
        return self.page.eval_on_selector(f"#{section} canvas", f"(canvas) => canvas.{what}")

    def _corner(self, section):
        box = self.page.locator(f"#{section} canvas").bounding_box()
        return np.array([box["x"], box["y"]])
