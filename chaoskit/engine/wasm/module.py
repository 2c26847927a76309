"""Compiles recipes into one WebAssembly module. A trajectory is a GPU's thread, all by itself.

LLVM's object file loads as it is, so no linker is needed.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.gpu.layout import RECORDED, TIMES
from chaoskit.engine.gpu.module import Source, inlined_kernel, source_of
from chaoskit.engine.program import Writes, row
from chaoskit.engine.recipe import Formulas
from chaoskit.engine.wasm.recipe import Claim, Loop, PageRecipe, Segment, Step
from chaoskit.kernels.jit import compile_lock, foreign_machine, with_stack
from chaoskit.kernels.precision import UNFUSED
from chaoskit.trace.expr import FALSE

_TRIPLE = "wasm32-unknown-unknown"
_FEATURES = "+bulk-memory,+nontrapping-fptoint"  # or copies and casts would call a C library
_STACK = 2**26
_SMALL = 8  # numbers in a stage
_FORMULAS = """
declare i64 @kernel0(ptr)
define void @drive(ptr %slots) "wasm-export-name"="NAME" {
  call i64 @kernel0(ptr %slots)
  ret void
}
"""
# It returns how many records it made.
_ENTRY = """
declare void @lane(ptr, i64)
define i64 @any_in_warp(i64 %vote) alwaysinline {{
  ret i64 %vote
}}
define i32 @drive(ptr %segment, ptr %records, i32 %room.32, i32 %rounds.32)
    "wasm-export-name"="NAME" {{
  %argument = alloca i8, i64 {size}, align 8
  %members = add i64 0, 1
  %room = zext i32 %room.32 to i64
  %rounds = zext i32 %rounds.32 to i64
{fields}
  %recorded = getelementptr i64, ptr %counters, i64 {RECORDED}
  store i64 0, ptr %recorded
  call void @lane(ptr %argument, i64 0)
  %count = load i32, ptr %recorded
  ret i32 %count
}}
"""


class Module:
    """The WebAssembly code of a page: the formulas and the solvers of all its recipes."""

    def __init__(self, is_stiff: bool = False) -> None:
        """A page cannot compile, so it carries the stiff method if that is small or was needed."""
        self._is_stiff = is_stiff
        self._machine = foreign_machine(_TRIPLE, features=_FEATURES, reloc="static")
        self._functions: dict[tuple[Source, str], str] = {}
        self.clouds: list[Mapping[str, Any]] = []

    def add(self, recipe: PageRecipe, outputs: Formulas) -> dict[str, Any]:
        """Ends it with working those out. Returns it as the page reads it."""
        return {
            "given": list(recipe.given),
            "outputs": list(recipe.keep(outputs).items()),
            "size": recipe.size,
            "presets": [(slot, json.dumps(x)) for slot, x in recipe.presets.items()],  # as for inf
            "steps": [self._step(step, recipe.size) for step in recipe.steps],
        }

    def compiled(self) -> bytes:
        with compile_lock:
            return with_stack(_STACK, self._compile)

    def _step(self, step: Step, size: int) -> dict[str, Any]:
        match step:
            case Loop(condition, steps):
                inner = [self._step(each, size) for each in steps]
                return {"kind": "loop", "condition": condition, "steps": inner}
            case Claim(cloud, slot):
                self.clouds += [cloud] if cloud not in self.clouds else []
                return {"kind": "claim", "cloud": self.clouds.index(cloud), "slot": slot}
            case Segment():
                return self._segment(step)
        return self._formulas(step, size)

    def _formulas(self, writes: Writes, size: int) -> dict[str, Any]:
        kernel = inlined_kernel(0, {row(n): n for n in range(size)}, writes, FALSE, UNFUSED)
        return {"kind": "formulas", "name": self._name(Source((kernel,), np.dtype([])), _FORMULAS)}

    def _segment(self, segment: Segment) -> dict[str, Any]:
        solver = segment.solver
        inputs = np.array(segment.input_rows, dtype=np.int64)
        if solver.partner.patience and not self._is_stiff and solver.program.stage_size > _SMALL:
            solver = replace(solver, plans=solver.plans.copy())
            solver.plans["patience"] = 0
        source = source_of(solver, UNFUSED, (), inputs, bool(solver.plans["patience"]))
        return {
            "kind": "segment",
            "name": self._name(source, _entry(segment, source.argument)),
            "first": segment.first,
            "status": segment.slots("finals")[at.FINAL_STATUS],
            "greatest": segment.greatest,
            "width": at.RECORD_VALUES + solver.program.most_recorded,
            "triggers": len(solver.program.triggers),
            "columns": {"event": at.RECORD_EVENT, "values": at.RECORD_VALUES},
        }

    def _name(self, source: Source, entry: str) -> str:
        return self._functions.setdefault((source, entry), f"f{len(self._functions)}")

    def _compile(self) -> bytes:
        whole = llvm.parse_assembly("")
        whole.triple, whole.data_layout = self._machine.triple, str(self._machine.target_data)
        for (source, entry), name in self._functions.items():
            part = source.linked(entry.replace("NAME", name), self._machine)
            part.get_function("drive").name = name
            whole.link_in(part)
        return bytes(self._machine.emit_object(whole))


def _entry(segment: Segment, argument: np.dtype) -> str:
    """Fills in what a GPU's host would pass, from the segment's slots."""
    assert argument.fields
    lines = []
    for name, (_, offset, *_) in argument.fields.items():
        kind = (
            "double" if name in TIMES else "ptr" if name in (*segment.sizes, "records") else "i64"
        )
        if name in segment.sizes:
            place = f"%{name}.at" if name in TIMES else f"%{name}"
            lines.append(
                f"{place} = getelementptr double, ptr %segment, i64 {segment.offset(name)}"
            )
        if name in TIMES:
            lines.append(f"%{name} = load double, ptr %{name}.at")
        if name != "shared":
            lines.append(f"%{name}.to = getelementptr i8, ptr %argument, i64 {offset}")
            lines.append(f"store {kind} %{name}, ptr %{name}.to")
    return _ENTRY.format(fields="\n".join(lines), size=argument.itemsize, RECORDED=RECORDED)
