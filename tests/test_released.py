"""A program written against a release must work with every later one.

Each file in tests/released/ was made once, by its release. Never make one again: a later release
gets a file of its own. Later versions may add to what a file holds, and may take nothing away.

names       what `chaoskit.__all__` lists, and the properties of its classes
bases       what catches each exception and warning
signatures  parameters in order, with their defaults; those after * are given by keyword
commands    positional arguments, and the flags that take no value, one value, or many
runs        command lines joined by &&; of the last, the files and the keys of its --json

The runs read the files in tests/released/inputs/. The names of default files may change.
"""

import ast
import inspect
import json
import operator
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, warnings_allowed

import chaoskit
from chaoskit.cells.planning import plan

FOLDER = ROOT / "tests" / "released"
RELEASES = {path.stem: json.loads(path.read_text("utf-8")) for path in FOLDER.glob("*.json")}


def each(section):
    cases = [
        pytest.param(name, held, id=f"{version} {name}")
        for version in sorted(RELEASES)
        for name, held in RELEASES[version][section].items()
    ]
    assert cases
    return pytest.mark.parametrize(("name", "held"), cases)


def public(name):
    return operator.attrgetter(name)(chaoskit)


def keys_in(value, path=""):
    """Every key at any depth, as `.outer.inner`, with `[]` for the items of a list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys_in(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")


@each("names")
def test_a_released_name_is_still_public(name, held):
    assert name in chaoskit.__all__
    assert set(held) <= set(dir(public(name)))


@each("bases")
def test_a_released_exception_is_still_caught_by_its_bases(name, held):
    assert set(held) <= {base.__name__ for base in public(name).__mro__}


@each("signatures")
def test_a_released_call_still_means_the_same(name, held):
    signature = inspect.signature(public(name))
    star = held.index("*") if "*" in held else len(held)
    positional = [text.partition("=")[0] for text in held[:star]]
    assert list(signature.bind_partial(*positional).arguments) == positional

    required = []
    for text in held[:star] + held[star + 1 :]:
        keyword, _, default = text.partition("=")
        parameter = signature.parameters[keyword]
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY), text
        if (name, keyword) == ("bifurcation", "transient"):  # its plan fills that in
            bare = {"system": "lorenz", "x": "rho=27,28"}
            assert plan(name, **bare).run == plan(name, **bare, transient=float(default)).run
        elif default:
            assert parameter.default == ast.literal_eval(default), text
        else:
            required.append(keyword)
    signature.bind(**dict.fromkeys(required))  # raises if a new parameter has no default


@each("commands")
def test_a_released_command_still_takes_its_flags(cli, name, held):
    # The whole line is parsed before --help is obeyed, so it can be tried without a run.
    line = f"{name.removeprefix('chaoskit')} --help"
    assert cli(line, "--no-such-flag").code == 2
    for flag in held["switches"]:
        assert cli(line, flag).code == 0, flag
    reply = cli(line, *(f"{flag}=1" for flag in held["valued"] + held["repeatable"]))
    assert reply.code == 0, reply.err

    for short, flag in held["short"].items():
        assert re.search(rf"(?m)^\W*{short}, {flag}\s", reply.out), short
    usage = reply.out.splitlines()[0].replace("[OPTIONS]", "").partition(name)[2]
    assert re.findall(r"[A-Z|]+", usage)[: len(held["arguments"])] == held["arguments"]


@pytest.mark.slow
@warnings_allowed
@each("runs")
def test_a_released_line_still_prints_its_keys_and_writes_its_files(cli, rough_figures, name, held):
    shutil.copytree(FOLDER / "inputs", ".", dirs_exist_ok=True)
    *before, last = name.split(" && ")
    for line in before:
        reply = cli(line)
        assert reply.code == 0, reply.err
    printed = cli(last, "--json").json

    for key, path in held["paths"].items():
        assert Path(printed[key]).suffix == Path(path).suffix
        assert Path(printed[key]).exists() or "--dry-run" in last
    keys = {f"{path}.{key}" for path, names in held["keys"].items() for key in names.split()}
    assert keys - set(keys_in(printed)) == set()
