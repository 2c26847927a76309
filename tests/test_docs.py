"""The commands and the Python that the manual shows must run. Sizes are cut down, for speed."""

import re
import shlex
import shutil

import pytest
from helpers import ROOT, warnings_allowed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALLER = {r"--grid \S+": "--grid 32", r"--(random|ensemble) \d+": r"--\1 4", r"grid=\d+": "grid=8"}
SHORTER = {
    "bifurcation": "--transient 20 --t-max 20",
    "poincare": "--t-max 50",
    "lyapunov": "--t-max 5",
    "animate": "--size 160x90 --t-max 0.3",
}
NEEDS_A_CLUSTER = "dask_jobqueue"


def blocks(page, language):
    for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        for large, small in SMALLER.items():
            block = re.sub(large, small, block)
        yield block


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(cli, rough_figures, page):
    shutil.copytree(ROOT / "examples", "examples")
    lines = [line for block in blocks(page, "sh") for line in re.split(r"\n| && ", block)]
    for line in (line for line in lines if line.startswith("chaoskit ")):
        command, *words = shlex.split(line, comments=True)[1:]
        shorter = "--size 160x90" if "--at" in words else SHORTER.get(command, "")
        reply = cli(f"{command} {shorter}", *words)
        assert reply.code == 0 or (command == "explore" and "no display" in reply.err), line
    for block in blocks(page, "python"):
        if NEEDS_A_CLUSTER not in block:
            exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
