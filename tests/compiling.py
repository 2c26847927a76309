"""Lets the tests' processes share what LLVM has made, since compiling takes much of their time.

LLVM's output follows from its input. So each distinct source is still compiled, once in each run.
"""

import hashlib
import os

import llvmlite.binding as llvm
import pytest

from chaoskit.engine.gpu.module import Source
from chaoskit.kernels import jit
from chaoskit.kernels.target import target
from chaoskit.store.backends import write_whole

_STACK = 2**26


def _digest(*inputs):
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _with_shared_machine_code(engine_for, folder):
    def shared(source, effort):
        engine = engine_for(source, effort)
        if effort:  # a draft is quick anyway, and the time that it took decides when it is replaced
            file = folder / _digest(source, effort, target())
            engine.set_object_cache(
                notify_func=lambda _, code: write_whole(file, code),
                getbuffer_func=lambda _: file.read_bytes() if file.exists() else None,
            )
            # Not on the main thread, where those callbacks would swallow a Ctrl-C.
            jit.with_stack(_STACK, engine.finalize_object)
        return engine

    return shared


def _with_shared_modules(linked, folder):
    def shared(source, entry, machine):
        file = folder / _digest(source.parts, entry, machine.triple)
        if file.exists():
            return llvm.parse_bitcode(file.read_bytes())
        module = linked(source, entry, machine)
        write_whole(file, module.as_bitcode())
        return module

    return shared


@pytest.fixture(scope="session", autouse=True)
def _each_source_is_compiled_once(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    of_the_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = of_the_run / "compiled"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "engine_for", _with_shared_machine_code(jit.engine_for, folder))
        patch.setattr(Source, "linked", _with_shared_modules(Source.linked, folder))
        yield
