"""No input ends in a traceback."""

import contextlib
import os
import signal
import threading

import pytest
from fuzzing import Fuzzer

import chaoskit
from chaoskit.cli.app import run
from chaoskit.cli.console import reporting

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "40")))
PATIENCE = 10  # seconds. A valid run may be long, so it gets a Ctrl-C, and that is no failure


@pytest.fixture
def ctrl_c():
    """A real signal, since `interrupt_main` does not wake a thread that waits for its workers."""
    if not hasattr(signal, "pthread_kill"):
        pytest.skip("needs POSIX signals")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & ignores it
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@contextlib.contextmanager
def impatiently(ctrl_c):
    """Presses again if need be: Python drops an interrupt that lands in a finaliser."""
    is_over = threading.Event()

    def press():
        while not is_over.wait(PATIENCE):
            ctrl_c()

    presser = threading.Thread(target=press)
    presser.start()
    try:
        yield
    finally:
        is_over.set()
        presser.join()  # so that none comes after the end


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the command prints them, and goes on
@pytest.mark.parametrize("seed", SEEDS)
def test_random_command_lines_end_with_an_exit_code(rough_figures, ctrl_c, seed):
    chaoskit.fliptime(grid=2)  # so that the engine's first compilation is not interrupted
    for line in Fuzzer(seed).lines():
        print(*line)
        ends = pytest.raises((SystemExit, KeyboardInterrupt))
        with ends as end, impatiently(ctrl_c), reporting():
            run(line)
        assert getattr(end.value, "code", 130) in (0, 1, 2, 130)
