"""The top-level command. A subcommand's parameters reach `actions` under the same names."""

import copy
from typing import Annotated

import typer

from chaoskit.version import __version__

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  chaoskit {line}" for line in lines)


def act(context: typer.Context) -> None:
    from chaoskit.cli import actions

    actions.perform(str(context.command.name), context.params)


def run(words: list[str]) -> None:
    """typer takes a tenth of a second to build every subcommand, so it gets only the one named."""
    narrowed = copy.copy(app)
    named = [c for c in app.registered_commands if c.callback and c.callback.__name__ == words[0]]
    narrowed.registered_commands = named or app.registered_commands
    narrowed(words, prog_name="chaoskit")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"chaoskit {__version__}")
        raise typer.Exit


@app.callback(
    epilog=examples(
        "fliptime --grid 512 --plot",
        "fliptime --set theta1=120deg --set theta2=-10deg",
        "diverge --offset 1e-6 --plot",
        "plot -o figure.pdf",
        "fliptime --help",
    )
)
def chaoskit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Batch chaos analysis: millions of double pendulums at once, and how far to trust them.

    Angles are in radians, 0 hanging down. Numbers may be written 1e-6, pi/2, 2pi or 120deg.
    """
