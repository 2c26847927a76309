"""The commands and the Python that the manual shows must run.

Sizes are cut down for speed, except in the pages that quote their results.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, warnings_allowed

import chaoskit
from chaoskit.kernels.target import target

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
RUN_AT_FULL_SIZE = ("tutorial.md", "published.md")  # below, and in test_published.py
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
@pytest.mark.parametrize(
    "page", [x for x in PAGES if x.name not in RUN_AT_FULL_SIZE], ids=lambda page: page.name
)
def test_a_pages_examples_run(cli, rough_figures, page):
    shutil.copytree(ROOT / "examples", "examples")
    lines = [line for block in blocks(page, "sh") for line in re.split(r"\n| && ", block)]
    for line in (line for line in lines if line.startswith("chaoskit ")):
        command, *words = shlex.split(line, comments=True)[1:]
        shorter = "--size 160x90" if "--at" in words else SHORTER.get(command, "")
        reply = cli(f"{command} {shorter}", *words)
        assert reply.code == 0, line
    for block in blocks(page, "python"):
        if NEEDS_A_CLUSTER not in block:
            exec(block, {})


@pytest.mark.slow
@warnings_allowed
def test_the_tutorial_can_be_followed_and_prints_what_it_quotes(cli):
    text = (DOCS / "tutorial.md").read_text("utf-8")
    steps = re.findall(r"(?s)(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", text)
    printed = []
    for file, language, block in steps:
        if file:
            Path(file).write_text(block, "utf-8")
        elif language == "python":
            exec(block, {})
        elif language == "sh":
            for line in re.findall(r"(?m)^chaoskit (.*)", block):
                reply = cli("", *shlex.split(line))
                assert reply.code == 0, line
                printed = (reply.err + reply.out).splitlines()
        elif target().has_fma:  # another CPU rounds differently, and chaos shows it
            quoted = [line for line in block.splitlines() if not line.startswith("took ")]
            assert [line for line in printed if line in quoted] == quoted, printed


def test_every_command_answers_a_question_with_options_that_it_has(cli):
    text = (DOCS / "which-command.md").read_text("utf-8")
    answers = [answer.split() for answer in re.findall(r"\| \[`(.*?)`\]", text)]
    commands = re.findall(r"(?m)^  (\w+)  ", cli("--help").out)
    assert {command for command, *_ in answers} == set(commands)
    for command, *flags in answers:
        assert set(flags) <= set(re.findall(r"(?m)^  (--[\w-]+)", cli(f"{command} --help").out))


def test_the_python_page_names_the_whole_public_interface():
    named = re.findall(r"`(\w+)`", (DOCS / "python.md").read_text("utf-8"))
    assert set(chaoskit.__all__) - set(named) == {"__version__"}


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text("utf-8"))
    assert sorted(linked) == sorted(page.name for page in DOCS.glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / (path or page.name)
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
