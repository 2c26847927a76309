"""What MkDocs needs to make a site of pages that are written for the repository.

The README, the gallery and the examples join the site from where they are. The Python reference
and the live map are made from the installed chaoskit.
"""

import inspect
import os
import posixpath
import re
import tempfile
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import chaoskit

ROOT = Path(__file__).parent.parent
OUTSIDE_DOCS = ("README.md", "CHANGELOG.md", "results/gallery/*", "examples/*.*")
PUBLIC = [name for name in chaoskit.__all__ if not name.startswith("_")]
LINK_BACK = '<a href="index.html">← chaoskit</a>'

LINK_TARGET = re.compile(r'(?:(?<=\]\()|(?<=src="))[^)"#\s]+')
DOCSTRINGS_MARK = re.compile(r"<!-- docstrings.*-->")
DOCTEST = re.compile(r"(?m)(?:^(?:>>>|\.\.\.) .*\n?)+")


def site_path(path: Path) -> str:
    """Where a file of the repository is on the site, whose root is docs/."""
    name = path.relative_to(ROOT).as_posix()
    return "index.md" if name == "README.md" else name.removeprefix("docs/")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for pattern in OUTSIDE_DOCS:
        for path in sorted(ROOT.glob(pattern)):
            if path.is_file():
                files.append(File.generated(config, site_path(path), abs_src_path=str(path)))
    files.append(File.generated(config, "live.html", content=live_map()))
    return files


def live_map() -> str:
    """The explorer's page, with a link back to the site."""
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "live.html"
        chaoskit.explore(chaoskit.fliptime(grid=256), out=page)
        return page.read_text("utf-8").replace("<hgroup>", f"<hgroup>{LINK_BACK}", 1)


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    markdown = with_site_links(markdown, page.file)
    markdown = with_plain_pipes(markdown)
    return with_docstrings(markdown) if DOCSTRINGS_MARK.search(markdown) else markdown


def with_site_links(markdown: str, file: File) -> str:
    """A link that leads to no file of the repository is left for MkDocs to judge."""
    folder = Path(file.abs_src_path or ROOT).parent

    def moved(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(folder / link[0]))
        if not (target.is_relative_to(ROOT) and target.is_file()):
            return link[0]
        return posixpath.relpath(site_path(target), posixpath.dirname(file.src_uri) or ".")

    return LINK_TARGET.sub(moved, markdown)


def with_plain_pipes(markdown: str) -> str:
    """In a table's code, GitHub needs a backslash before a pipe, and MkDocs would show it."""

    def row(line: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), line[0])

    return re.sub(r"(?m)^\|.*", row, markdown)


def with_docstrings(markdown: str) -> str:
    linked = re.sub(f"`({'|'.join(PUBLIC)})`", r"[`\1`][chaoskit.\1]", markdown)
    functions_first = sorted(PUBLIC, key=lambda name: (name[0].isupper(), name))
    return DOCSTRINGS_MARK.sub("\n\n".join(f"::: chaoskit.{x}" for x in functions_first), linked)


class RuntimeDocstrings(griffe.Extension):
    """Shows what `help` does. A docstring gains its keywords on import, not in the source."""

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if func.path.startswith("chaoskit.api.") and func.name in PUBLIC and func.docstring:
            func.docstring.value = with_types(getattr(chaoskit, func.name))

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = DOCTEST.sub(
                lambda example: f"```pycon\n{example[0].rstrip()}\n```\n", obj.docstring.value
            )


def with_types(function: Any) -> str:
    """Its docstring, with each keyword's type beside its name."""
    text = (inspect.getdoc(function) or "").replace("\nKeyword Args:", "\nArgs:")
    for name, parameter in inspect.signature(function).parameters.items():
        hint = inspect.formatannotation(parameter.annotation).strip("'")
        without_modules = re.sub(r"(\w+\.)+", "", hint)
        text = text.replace(f"\n    {name}: ", f"\n    {name} ({without_modules}): ")
    return text
