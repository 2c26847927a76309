"""No input ends in a traceback."""

import _thread
import os
import threading

import pytest
from fuzzing import Fuzzer

import chaoskit
from chaoskit.cli.app import run
from chaoskit.cli.console import reporting

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "40")))
PATIENCE = 10  # seconds. A valid run may be long, so it gets a Ctrl-C, and that is no failure


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the command prints them, and goes on
@pytest.mark.parametrize("seed", SEEDS)
def test_random_command_lines_end_with_an_exit_code(rough_figures, seed):
    chaoskit.fliptime(grid=2)  # so that the engine's first compilation is not interrupted
    for line in Fuzzer(seed).lines():
        print(*line)
        (interrupt := threading.Timer(PATIENCE, _thread.interrupt_main)).start()
        try:
            with pytest.raises((SystemExit, KeyboardInterrupt)) as end, reporting():
                run(line)
        finally:
            interrupt.cancel()
        assert getattr(end.value, "code", 130) in (0, 1, 2, 130)
