"""Links a program's step and actions with a thread's code, into one module for any target.

The plan and the triggers are constants of the module, and everything is inlined. So LLVM folds the
driver's code to what this program needs, and the lane comes to live in registers.
"""

import contextlib
import functools
import logging
import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import llvmlite.binding as llvm
import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.gpu.layout import ADDRESSES, COUNTS, FETCH, TIMES, argument_type
from chaoskit.engine.numba_support import LINKING, folder_for_this_source, seal_of
from chaoskit.engine.program import Writes
from chaoskit.engine.solver import TracedSolver
from chaoskit.errors import InputError, RunError
from chaoskit.files import replacing
from chaoskit.kernels.lowering import lower
from chaoskit.kernels.precision import Precision
from chaoskit.kernels.target import target
from chaoskit.trace.expr import FALSE, Expr
from chaoskit.trace.graph import walk, walk_with_calls

log = logging.getLogger(__name__)

_MOST_TO_INLINE = 40_000  # lines, in all of a step's stages
_NO_CPU = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_LOOP_VECTORIZE": "0",
    "NUMBA_SLP_VECTORIZE": "0",
    "NUMBA_OPT": "1",
    "NUMBA_DISABLE_JIT": "0",
    LINKING: "1",
}
_compiler_lock = threading.Lock()  # a cache alone lets every thread start a compiler of its own

_LANE = """
@plan = internal constant [{plan_bytes} x i8] c"{plan}", align 8
@triggers = internal constant [{trigger_bytes} x i8] c"{triggers}", align 8
@rows = internal constant [{row_bytes} x i8] c"{rows}", align 8
declare i32 @work(ptr, ptr, ptr, i64, i64, ptr, ptr, i64, ptr, i64, ptr, ptr, i64, ptr, ptr, i64,
  ptr, i64, i64, i64)
{declarations}
define i64 @dispatch(i64 %number, i64 %address) {{
  %block = inttoptr i64 %address to ptr
  switch i64 %number, label %kernel0 [{cases}]
{calls}
}}
define i64 @move(i64 %which, i64 %lane.address, i64 %home.address) {{
  %lane = inttoptr i64 %lane.address to ptr
  %home = inttoptr i64 %home.address to ptr
  switch i64 %which, label %stash [i64 {FETCH}, label %fetch]
fetch:
{fetch}
  ret i64 0
stash:
{stash}
  ret i64 0
}}
define void @lane(ptr %argument, i64 %thread) {{
  %lane = alloca {real}, i64 {rows_in_a_lane}, align 8
  %plan = alloca i8, i64 {plan_bytes}, align 8
  %own = alloca double, i64 {own}, align 8
  %unused = alloca ptr
  call void @llvm.memcpy.p0.p0.i64(ptr %plan, ptr @plan, i64 {plan_bytes}, i1 false)
  %address = ptrtoint ptr %lane to i64
{arguments}
  %home = getelementptr [{rows_in_a_lane} x {real}], ptr %lanes, i64 %thread
  %home.address = ptrtoint ptr %home to i64
{before}
  call i32 @work(ptr %unused, ptr %unused, ptr %lane, i64 %home.address, i64 {height}, ptr %plan,
    ptr @triggers, i64 {trigger_count}, ptr @rows, i64 {row_count}, ptr %inputs,
    ptr %finals, i64 {final_width}, ptr %own, ptr %records, i64 {record_width},
    ptr %counters, i64 %members, i64 %room, i64 %rounds)
{after}
  ret void
}}
"""


@dataclass(frozen=True)
class Source:
    """Texts of LLVM assembly. They define `lane`, and need `any_in_warp`."""

    parts: tuple[str, ...]
    argument: np.dtype

    def linked(self, entry: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
        """With `entry`, which defines `drive` and `any_in_warp` for this machine."""
        module = llvm.parse_assembly("")
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
        for text in (entry, *self.parts):
            part = llvm.parse_assembly(text)
            part.triple = module.triple
            part.data_layout = module.data_layout
            module.link_in(part)
        for each in [*module.functions, *module.global_variables]:
            if not each.is_declaration and each.name != "drive":
                each.linkage = "internal"
        for _ in range(2):  # the first leaves calls by number that have just become constant
            tuning = llvm.create_pipeline_tuning_options(speed_level=3)
            tuning.loop_vectorization = tuning.slp_vectorization = False
            builder = llvm.create_pass_builder(machine, tuning)
            builder.getModulePassManager().run(module, builder)
        return module


def source_of(
    solver: TracedSolver,
    precision: Precision,
    shared: Sequence[int],
    input_rows: np.ndarray,
    with_partner: bool,
) -> Source:
    """Kernels go by number: 0 for the step, from 1 for the events' actions, then the partner."""
    program = solver.program
    plans = solver.plans.copy()
    steps = {0: (solver.step, solver.flag)}
    if with_partner:
        plans["stiff_step"] = len(program.actions) + 1 if solver.partner.step else 0
        steps[int(plans[0]["stiff_step"])] = solver.partner.step or steps[0]
    actions = {n: (action, FALSE) for n, action in enumerate(program.actions, 1) if action}
    kernels = steps | actions
    triggers = program.trigger_table(
        [n * (n in actions) for n in range(1, len(program.events) + 1)]
    )
    argument = argument_type(len(shared), precision.name)
    real = "double" if precision.bits == 64 else "float"
    # Only what the step reads stays in registers. What a round writes first need not be kept.
    used = set(walk_with_calls(x for step, flag in steps.values() for x in (*step.values(), flag)))
    read = {row for x, row in program.reads.items() if x in used}
    if solver.partner.patience:
        read.add(at.IS_STIFF)
    scratch = {row for writes, _ in kernels.values() for row in writes} - read
    hot = sorted({*read, program.height} - {*shared})
    cold = sorted(set(range(program.height)) - {*read, *scratch, *shared})
    record_width = at.RECORD_VALUES + program.most_recorded
    lane = _LANE.format(
        plan=_escaped(plans),
        plan_bytes=plans.nbytes,
        triggers=_escaped(triggers),
        trigger_bytes=triggers.nbytes,
        trigger_count=len(triggers),
        rows=_escaped(input_rows),
        row_bytes=input_rows.nbytes,
        row_count=len(input_rows),
        declarations="\n".join(f"declare i64 @kernel{n}(ptr)" for n in kernels),
        cases=" ".join(f"i64 {n}, label %kernel{n}" for n in kernels),
        calls="\n".join(
            f"kernel{n}:\n  %flag{n} = call i64 @kernel{n}(ptr %block)\n  ret i64 %flag{n}"
            for n in kernels
        ),
        real=real,
        height=program.height,
        rows_in_a_lane=program.height + 1,
        own=len(triggers) * record_width,
        final_width=at.FINAL_STATE + int(plans[0]["states"]) + len(program.events),
        record_width=record_width,
        arguments=_reading(argument, real, shared),
        before=_copying(hot, real, "home", "lane"),
        after=_copying(hot, real, "lane", "home"),
        fetch=_copying(cold, real, "home", "lane"),
        stash=_copying(cold, real, "lane", "home"),
        FETCH=FETCH,
    )
    lowered = [
        inlined_kernel(n, program.reads, writes, flag, precision)
        for n, (writes, flag) in kernels.items()
    ]
    with _compiler_lock:
        thread = _thread(precision.name)
    return Source((_inlining(lane), *lowered, thread), argument)


def _reading(argument: np.dtype, real: str, shared: Sequence[int]) -> str:
    """The instructions that name the argument's fields, and fill in the plan and shared rows."""
    lines = []

    def read(name: str, kind: str, offset: int) -> None:
        lines.append(f"%{name}.at = getelementptr i8, ptr %argument, i64 {offset}")
        lines.append(f"%{name} = load {kind}, ptr %{name}.at")

    for names, kind in ((ADDRESSES, "ptr"), (COUNTS, "i64"), (TIMES, "double")):
        for name in names:
            read(name, kind, _offset(argument, name))
    for field, value in {"block": "i64 %address", **{t: f"double %{t}" for t in TIMES}}.items():
        lines.append(f"%plan.{field} = getelementptr i8, ptr %plan, i64 {_offset(at.PLAN, field)}")
        lines.append(f"store {value}, ptr %plan.{field}")
    for place, row in enumerate(shared):
        offset = _offset(argument, "shared") + place * argument["shared"].base.itemsize
        read(f"shared{row}", real, offset)
        lines.append(f"%row{row} = getelementptr {real}, ptr %lane, i64 {row}")
        lines.append(f"store {real} %shared{row}, ptr %row{row}")
    return "\n".join(lines)


def _copying(rows: Sequence[int], real: str, source: str, to: str) -> str:
    return "\n".join(
        f"%from.{source}{row} = getelementptr {real}, ptr %{source}, i64 {row}\n"
        f"%to.{to}{row} = getelementptr {real}, ptr %{to}, i64 {row}\n"
        f"%{source}{row} = load {real}, ptr %from.{source}{row}\n"
        f"store {real} %{source}{row}, ptr %to.{to}{row}"
        for row in rows
    )


def inlined_kernel(
    number: int, reads: Mapping[Expr, int], writes: Writes, flag: Expr, precision: Precision
) -> str:
    text = lower(reads, writes, flag, 1, precision)
    text = re.sub(r"define void @sweep.*?\n}\n", "", text, flags=re.DOTALL)
    text = re.sub(r"align (4|64)", f"align {precision.bits // 8}", text)
    # Or the optimiser would round a product of constants before adding it.
    if precision.may_fuse and target().has_fma:
        if "@llvm.fma." in text:
            text = re.sub(r"(?m)^declare .*@llvm\.fmuladd\..*", "", text)
        text = text.replace("@llvm.fmuladd.", "@llvm.fma.")
    main, word, subroutines = text.replace("@kernel", f"@kernel{number}").partition(
        "define internal"
    )
    calls = sum(expr.value.repeats for expr in walk(writes.values()) if expr.op == "call")
    if calls * subroutines.count("\n") > _MOST_TO_INLINE:
        return _inlining(main) + word + subroutines.replace(" nounwind", " noinline nounwind")
    return _inlining(main + word + subroutines)


@functools.cache
def _thread(precision: str) -> str:
    """The assembly of thread.py, which is kept on disk beside the CPU's driver."""
    file = folder_for_this_source() / f"thread-{precision}.ll"
    with contextlib.suppress(OSError):
        if seal_of(file).exists():
            return file.read_text(encoding="utf-8")
    log.info("Compiling the engine for GPUs and browsers, which takes a few seconds.")
    command = [sys.executable, "-m", f"{__package__}.thread", precision]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    made = subprocess.run(command, env=os.environ | _NO_CPU | paths, capture_output=True, text=True)
    if made.returncode:
        raise RunError(f"The engine did not compile for GPUs and browsers: {made.stderr[-400:]}")
    text = re.sub(
        r'(?m)^target .*$|"(target-cpu|target-features|tune-cpu)"="[^"]*"', "", made.stdout
    )
    text = _inlining(re.sub(r"@(floor|rint)f\(", r"@llvm.\1.f32(", text))  # there is no C library
    with contextlib.suppress(OSError, InputError, RunError):
        with replacing(file) as opened:
            opened.write(text.encode())
        seal_of(file).touch()
    return text


def _inlining(text: str) -> str:
    """With each function that it defines marked to be inlined, whatever its own attributes."""
    return re.sub(r"(?m)^(define .*\))[^()\n]*\{$", r"\1 alwaysinline convergent nounwind {", text)


def _offset(record: np.dtype, field: str) -> int:
    assert record.fields
    return int(record.fields[field][1])


def _escaped(array: np.ndarray) -> str:
    return "".join(f"\\{byte:02x}" for byte in array.tobytes())
