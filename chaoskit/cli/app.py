"""Builds the command line from the groups of options. Values stay text: the library reads them."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import typer

from chaoskit.cli.commands import ARGUMENTS, READERS, Report
from chaoskit.kinds import KINDS
from chaoskit.options.declaration import Option, flag_of, options_of
from chaoskit.options.shared import ClusterOptions, RunOptions
from chaoskit.version import __version__


def run(words: Sequence[str], **how: Any) -> None:
    """Parses the arguments `words` and performs their subcommand. `how` is passed to typer."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(**_help(chaoskit.__doc__))(chaoskit)
    # typer takes a tenth of a second to build every subcommand with its options.
    for name, text, options in _subcommands():
        if name == words[0] or words[0] not in {*KINDS, *READERS}:
            app.command(name, **_help(text))(_action(name, options if name in words else {}))
    app(list(words), prog_name="chaoskit", **how)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"chaoskit {__version__}")
        raise typer.Exit


def chaoskit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Batch chaos analysis: millions of double pendulums at once, and how far to trust them.

    Angles are in radians, 0 hanging down. Numbers may be written 1e-6, pi/2, 2pi or 120deg.

    Examples:
      chaoskit fliptime --grid 512 --plot
      chaoskit fliptime --set theta1=120deg --set theta2=-10deg
      chaoskit diverge --offset 1e-6 --plot
      chaoskit plot -o figure.pdf
      chaoskit fliptime --help
    """


def _subcommands() -> Iterator[tuple[str, str | None, dict[str, Option]]]:
    """Each subcommand's name, help text and options."""
    running = options_of(RunOptions)
    for name, kind in KINDS.items():
        if kind.plan:
            of_kind = {key: o for key, o in options_of(kind.options).items() if key not in running}
            unused = options_of(ClusterOptions) if kind.series and not kind.map else ()
            of_run = {key: option for key, option in running.items() if key not in unused}
            yield name, kind.about or kind.options.__doc__, of_kind | of_run | options_of(Report)
    for name, group in READERS.items():
        yield name, group.__doc__, options_of(group)


def _help(docstring: str | None) -> dict[str, Any]:
    text, heading, examples = inspect.cleandoc(docstring or "").partition("Examples:")
    # After \b, the lines are not wrapped again.
    return {"help": text, "epilog": f"\b\n{heading}{examples}" if examples else None}


def _action(command: str, options: Mapping[str, Option]) -> Any:
    """The function that typer calls for `command`, with a parameter for each option."""

    def act(**values: Any) -> None:
        from chaoskit.cli import actions

        given = {name: value for name, value in values.items() if value not in (None, [], ())}
        actions.perform(command, given)

    flags = [_parameter(name, option) for name, option in options.items() if not option.python_only]
    act.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return act


def _parameter(name: str, option: Option) -> inspect.Parameter:
    shown: dict[str, Any] = {"metavar": option.metavar, "help": option.description}
    if name in ARGUMENTS:
        declared = typer.Argument(show_default=False, **shown)
    else:
        declared = typer.Option(flag_of(name), *option.aliases, show_default=False, **shown)
    value: Any = list[str] | None if option.repeatable else str | None
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if option.metavar else False,
        annotation=Annotated[value if option.metavar else bool, declared],
    )
