"""The `chaoskit` command: options and printing. Heavy imports wait until a command needs them."""

import sys

from chaoskit.cli.commands import app
from chaoskit.cli.console import reporting


def main() -> None:
    with reporting():
        app(sys.argv[1:] or ["--help"], prog_name="chaoskit")
