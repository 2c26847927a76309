"""Lowers a graph to LLVM assembly over one block: `block[row, lane]`, one vector to a row.

Multiply-adds are fused here, by a rule that looks at one node only, and no fast-math flag is set.
LLVM then has no freedom to round differently when the width or the other outputs change.
"""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence

from chaoskit.kernels.maths import in_primitives
from chaoskit.kernels.precision import Precision
from chaoskit.kernels.scheduling import are_small, scheduled
from chaoskit.trace.expr import CONDITION_OPS, FALSE, Expr, node
from chaoskit.trace.graph import Subroutine, rewrite, walk_with_calls
from chaoskit.trace.packed import POINTERS
from chaoskit.trace.tables import entries

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_ARITHMETIC["product"] = "fmul"  # which is never fused
_INTRINSICS = {"fma": "fmuladd", "fused": "fma", "abs": "fabs", "sqrt": "sqrt"}
_INTRINSICS |= {"floor": "floor", "round": "roundeven"}
_COMPARISONS = {"less": "olt", "below": "olt", "less_equal": "ole"}
_BITWISE = {f"bits_{name}": name for name in ("and", "or", "xor", "shl", "lshr")}

# `kernel` returns a bit for each lane. `sweep` runs it over blocks that lie end to end.
_MODULE = """
define i64 @kernel(ptr %block) nounwind {{
{body}
}}
define void @sweep(ptr %first, i64 %count, i64 %bytes_apart) nounwind {{
entry:
  br label %loop
loop:
  %done = phi i64 [0, %entry], [%next, %loop]
  %offset = mul i64 %done, %bytes_apart
  %block = getelementptr i8, ptr %first, i64 %offset
  call i64 @kernel(ptr %block)
  %next = add i64 %done, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
"""
_SUBROUTINE = """
define internal void @{name}(ptr %block, ptr %arguments, ptr %results) nounwind {{
{body}
  ret void
}}
"""
# The first array holds one number for all. `offsets` names the place of each other one's number.
_LOOP = """
define internal void @{name}({arrays}) nounwind {{
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
{offsets}
{body}
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, {size}
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
"""


def lower(
    reads: Mapping[Expr, int],
    writes: Mapping[int, Expr],
    flag: Expr,
    width: int,
    precision: Precision,
) -> str:
    """A module that reads symbols from their rows, writes results to theirs, and returns `flag`.

    All reading is done before any writing, so a row may be updated in place. If there is a
    flag, the rows that are not read are for whoever serves it: they may be left stale in a block
    where no lane is flagged.
    """
    subroutines: dict[Subroutine, str] = {}
    main = _Function(reads, width, precision, subroutines)
    *results, flag = main.compute([*writes.values(), flag])
    bits = main.lane_bits(flag)
    rows = dict(zip(writes, results, strict=True))
    if flag is not FALSE and width > 1:
        read = {reads[x] for x in walk_with_calls([*results, flag]) if x in reads}
        main.store_if(bits, {row: x for row, x in rows.items() if row not in read})
        rows = {row: x for row, x in rows.items() if row in read}
    main.store("%block", rows)
    main.lines.append(f"  ret i64 {bits}")

    parts = [_MODULE.format(body="\n".join(main.lines))]
    declarations = main.declarations
    while len(subroutines) >= len(parts):  # one may call another
        subroutine, name = list(subroutines.items())[len(parts) - 1]
        callee = _Function(reads, width, precision, subroutines, subroutine.inputs)
        results = callee.compute(subroutine.outputs)
        callee.store("%results", dict(enumerate(results)))
        parts.append(_SUBROUTINE.format(name=name, body="\n".join(callee.lines)))
        declarations |= callee.declarations
    return "\n".join(parts + main.loops + sorted(declarations))


def _fuse(expr: Expr, args: list[Expr]) -> Expr | None:
    match expr.op, *[arg.op for arg in args]:
        case "add", _, "mul":
            return node("fma", *args[1].args, args[0])
        case "add", "mul", _:
            return node("fma", *args[0].args, args[1])
        case "sub", _, "mul":
            return node("fma", -args[1].args[0], args[1].args[1], args[0])
        case "sub", "mul", _:
            return node("fma", *args[0].args, -args[1])
    return None


class _Function:
    """The straight-line body of one LLVM function."""

    def __init__(
        self,
        reads: Mapping[Expr, int],
        width: int,
        precision: Precision,
        subroutines: dict[Subroutine, str],
        arguments: Sequence[Expr] = (),
    ) -> None:
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.loops: list[str] = []
        """The functions that it calls to work on packed vectors."""
        self._width = width
        self._subroutines = subroutines
        self._precision = precision
        self._word = f"i{precision.bits}"
        self._float = "double" if precision.bits == 64 else "float"
        vectors = (f"<{width} x {each}>" for each in (self._float, self._word, "i1"))
        self._floats, self._bits, self._mask = vectors
        self._places = {name: ("%block", row) for name, row in reads.items()}
        self._places |= {name: ("%arguments", row) for row, name in enumerate(arguments)}
        self._registers: dict[Expr, str] = {}
        self._fresh: dict[tuple[str, int], str] = {}
        """The registers that still hold the latest inlined call's results, by their places."""
        self._arguments: dict[Subroutine, str] = {}
        self._tables: dict[bytes, str] = {}

    def compute(self, outputs: Sequence[Expr]) -> list[Expr]:
        """Emit the code for `outputs`, and return the nodes that now stand for them."""
        lowered = rewrite(in_primitives(outputs, self._precision), _fuse)
        nodes = scheduled(lowered, spares_registers=self._width == 1)
        inlines = self._width > 1 and are_small([x for x in nodes if x.op == "call"])
        used: dict[Expr, list[int]] = defaultdict(list)
        for expr in nodes:
            if expr.op == "result":
                used[expr.args[0]].append(expr.value)
        for expr in nodes:
            if expr.op == "result":
                self._places[expr] = self._registers[expr.args[0]], expr.value
            elif expr.op == "call" and inlines:
                self._registers[expr] = self._inlined_call(expr, used[expr])
            elif expr.op != "symbol":
                self._registers[expr] = self._instruction(expr)
        return lowered

    def store(self, base: str, rows: Mapping[int, Expr]) -> None:
        for row, value in [(row, self._number(expr)) for row, expr in rows.items()]:
            address = self._address(base, row)
            self.lines.append(f"  store {self._floats} {value}, ptr {address}, align 4")

    def store_if(self, bits: str, rows: Mapping[int, Expr]) -> None:
        """In the block, unless `bits` is 0."""
        is_wanted = self._emit(f"icmp ne i64 {bits}, 0")
        self.lines += [f"  br i1 {is_wanted}, label %wanted, label %done", "wanted:"]
        self.store("%block", rows)
        self.lines += ["  br label %done", "done:"]

    def lane_bits(self, flag: Expr) -> str:
        bits = self._emit(f"bitcast {self._mask} {self._condition(flag)} to i{self._width}")
        return self._emit(f"zext i{self._width} {bits} to i64") if self._width < 64 else bits

    def _instruction(self, expr: Expr) -> str:
        op, args = expr.op, expr.args
        if op in _ARITHMETIC:
            return self._emit(f"{_ARITHMETIC[op]} {self._floats} {self._numbers(args)}")
        if op in _COMPARISONS:
            return self._emit(f"fcmp {_COMPARISONS[op]} {self._floats} {self._numbers(args)}")
        if op in _INTRINSICS:
            return self._intrinsic(_INTRINSICS[op], args)
        if op in _BITWISE:
            return self._bitwise(_BITWISE[op], expr)
        match op:
            case "constant":
                return f"splat ({self._literal(expr.value)})"
            case "lookup":
                return self._lookup(args[0], expr.value)
            case "and" | "or":
                return self._emit(f"{op} {self._mask} {', '.join(map(self._condition, args))}")
            case "not":
                return self._emit(f"xor {self._mask} {self._condition(args[0])}, splat (i1 true)")
            case "where":
                return self._select(self._condition(args[0]), *map(self._number, args[1:]))
            case "sealed":  # against being fused or simplified with what follows
                return self._number(args[0])
            case "array":
                array = self._reserve(len(args))
                self.store(array, dict(enumerate(args)))
                return array
            case "each":
                body, size = expr.value
                return self._loop(body, size, [self._registers[x] for x in args])
            case "call":
                return self._call(expr.value, args)
        raise ValueError(f"'{op}' cannot be compiled.")

    def _literal(self, number: float) -> str:
        digits = struct.pack(">d", self._precision.nearest(number)).hex()
        return f"{self._float} 0x{digits}"

    def _lookup(self, index: Expr, table: bytes) -> str:
        """Reads one lane at a time. An idle lane may hold anything, so each index is clamped."""
        numbers = entries(table)
        name = self._table(table)
        place = self._number(index)
        first, last = (f"splat ({self._literal(end)})" for end in (0, len(numbers) - 1))
        for comparison, end in (("ogt", first), ("olt", last)):
            is_inside = self._emit(f"fcmp {comparison} {self._floats} {place}, {end}")
            place = self._select(is_inside, place, end)
        integers = f"<{self._width} x i32>"
        places = self._emit(f"fptosi {self._floats} {place} to {integers}")
        found = "poison"
        for lane in range(self._width):
            offset = self._emit(f"extractelement {integers} {places}, i32 {lane}")
            address = self._emit(f"getelementptr {self._float}, ptr {name}, i32 {offset}")
            entry = self._emit(f"load {self._float}, ptr {address}")
            found = self._emit(
                f"insertelement {self._floats} {found}, {self._float} {entry}, i32 {lane}"
            )
        return found

    def _table(self, table: bytes) -> str:
        """Declares a table, and returns its name, which is the same in every function."""
        if table not in self._tables:
            name = self._tables[table] = f"@table.{hashlib.sha256(table).hexdigest()[:16]}"
            items = [self._literal(number) for number in entries(table).tolist()]
            kind = f"[{len(items)} x {self._float}]"
            self.declarations.add(f"{name} = internal constant {kind} [{', '.join(items)}]")
        return self._tables[table]

    def _intrinsic(self, name: str, args: Sequence[Expr]) -> str:
        function = f"{self._floats} @llvm.{name}.v{self._width}f{self._precision.bits}"
        self.declarations.add(f"declare {function}({', '.join([self._floats] * len(args))})")
        operands = ", ".join(f"{self._floats} {self._number(arg)}" for arg in args)
        return self._emit(f"call {function}({operands})")

    def _bitwise(self, instruction: str, expr: Expr) -> str:
        """An operation on the bits of two floats, or of one float and the node's own integer."""
        operands = [
            self._emit(f"bitcast {self._floats} {self._number(arg)} to {self._bits}")
            for arg in expr.args
        ]
        if expr.value is not None:
            operands.append(f"splat ({self._word} {expr.value})")
        bits = self._emit(f"{instruction} {self._bits} {', '.join(operands)}")
        return self._emit(f"bitcast {self._bits} {bits} to {self._floats}")

    def _call(self, subroutine: Subroutine, args: Sequence[Expr]) -> str:
        """Returns where the results lie. Calls share a place for arguments, to spare the cache."""
        once = subroutine.repeated(1)
        name = self._subroutines.setdefault(once, f"subroutine{len(self._subroutines)}")
        if args[0].op in POINTERS:
            arguments = self._registers[args[0]]
            results = self._reserve(len(once.outputs))
        elif subroutine.repeats > 1:
            arguments = results = self._reserve(len(args))
            self.store(arguments, dict(enumerate(args)))
        else:
            if once not in self._arguments:
                self._arguments[once] = self._reserve(len(args))
            arguments = self._arguments[once]
            results = self._reserve(len(once.outputs))
            self.store(arguments, dict(enumerate(args)))
        call = f"  call void @{name}(ptr %block, ptr {arguments}, ptr {results})"
        self.lines += [call] * subroutine.repeats
        return results

    def _loop(self, body: Subroutine, size: int, arrays: Sequence[str]) -> str:
        """Returns where the results lie."""
        results = self._reserve(size)
        arrays = [*arrays, results]
        numbers = range(len(arrays))
        inner = _Function({}, self._width, self._precision, self._subroutines)
        inner._places = {x: (f"%at{i}", 0) for i, x in enumerate(body.inputs)}
        inner.store(f"%at{numbers[-1]}", dict(enumerate(inner.compute(body.outputs))))
        offsets = (
            f"  %at{i} = getelementptr {self._floats}, ptr %array{i}, i64 {'%index' if i else 0}"
            for i in numbers
        )
        name = f"loop{len(self.loops)}"
        self.loops.append(
            _LOOP.format(
                name=name,
                arrays=", ".join(f"ptr %array{i}" for i in numbers),
                offsets="\n".join(offsets),
                body="\n".join(inner.lines),
                size=size,
            )
        )
        self.declarations |= inner.declarations
        self.lines.append(f"  call void @{name}({', '.join(f'ptr {x}' for x in arrays)})")
        return results

    def _inlined_call(self, call: Expr, used: Sequence[int]) -> str:
        """As `_call`, with the same bits, but its arguments stay in registers."""
        subroutine = call.value
        arguments = dict(zip(subroutine.inputs, map(self._number, call.args), strict=True))
        outer, self._registers = self._registers, arguments
        values = self.compute([subroutine.outputs[i] for i in used])
        results = self._reserve(len(subroutine.outputs))
        rows = dict(zip(used, values, strict=True))
        self.store(results, rows)
        self._fresh = {(results, row): self._number(value) for row, value in rows.items()}
        self._registers = outer
        # Or LLVM would keep all results in registers, run out of those, and copy them about.
        self.lines.append('  fence syncscope("singlethread") seq_cst')
        return results

    def _reserve(self, rows: int) -> str:
        return self._emit(f"alloca {self._floats}, i64 {rows}, align 64")

    def _number(self, expr: Expr) -> str:
        if expr in self._places and expr not in self._registers:
            # It is read at each use: kept across a call, it would be copied.
            return self._fresh.get(self._places[expr]) or self._load(*self._places[expr])
        if expr.op in CONDITION_OPS:
            return self._select(
                self._registers[expr], f"splat ({self._float} 1.0)", "zeroinitializer"
            )
        return self._registers[expr]

    def _numbers(self, exprs: Sequence[Expr]) -> str:
        return ", ".join(map(self._number, exprs))

    def _condition(self, expr: Expr) -> str:
        if expr.op in CONDITION_OPS:
            return self._registers[expr]
        return self._emit(f"fcmp une {self._floats} {self._number(expr)}, zeroinitializer")

    def _select(self, mask: str, a: str, b: str) -> str:
        return self._emit(f"select {self._mask} {mask}, {self._floats} {a}, {self._floats} {b}")

    def _load(self, base: str, row: int) -> str:
        return self._emit(f"load {self._floats}, ptr {self._address(base, row)}, align 4")

    def _address(self, base: str, row: int) -> str:
        return self._emit(f"getelementptr {self._float}, ptr {base}, i64 {row * self._width}")

    def _emit(self, instruction: str) -> str:
        register = f"%v{len(self.lines)}"
        self.lines.append(f"  {register} = {instruction}")
        return register
