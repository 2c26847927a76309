"""Walking and rewriting graphs. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from chaoskit.trace.expr import Expr, Scalar, apply, as_expr, node, symbol
from chaoskit.trace.tables import TABLE_OPERATIONS, on_table

Data = TypeVar("Data")


def walk(outputs: Iterable[Expr]) -> Iterator[Expr]:
    """Every node that `outputs` need, once, operands first."""
    seen: set[Expr] = set()
    stack: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(list(outputs)))]
    while stack:
        for operand in stack[-1][1]:
            if operand not in seen:
                seen.add(operand)
                stack.append((operand, iter(operand.args)))
                break
        else:
            if (expr := stack.pop()[0]) is not None:
                yield expr


def symbols_in(outputs: Iterable[Expr]) -> list[Expr]:
    """The symbols that `outputs` depend on."""
    return [expr for expr in walk(outputs) if expr.op == "symbol"]


def rewrite(outputs: Sequence[Expr], rule: Callable[[Expr, list[Expr]], Expr | None]) -> list[Expr]:
    """Rebuild a graph. `rule(node, its new operands)` gives a replacement, or None to keep it."""
    new: dict[Expr, Expr] = {}
    for expr in walk(outputs):
        operands = [new[operand] for operand in expr.args]
        replacement = rule(expr, operands)
        new[expr] = rebuilt(expr, operands) if replacement is None else replacement
    return [new[output] for output in outputs]


def rebuilt(expr: Expr, operands: Sequence[Expr]) -> Expr:
    """A node's own operation, on other operands."""
    if tuple(operands) == expr.args:
        return expr
    if expr.value is None:
        return apply(expr.op, *operands)
    if expr.op in TABLE_OPERATIONS:
        return on_table(expr.op, operands[0], expr.value)
    return node(expr.op, *operands, value=expr.value)


def marked(outputs: Iterable[Expr], is_source: Callable[[Expr], bool]) -> set[Expr]:
    """The nodes of a graph that are sources, or that depend on one."""
    found: set[Expr] = set()
    for expr in walk(outputs):
        if not found.isdisjoint(expr.args) or is_source(expr):
            found.add(expr)
    return found


def dependence_bits(outputs: Iterable[Expr], bits: Mapping[Expr, int]) -> dict[Expr, int]:
    """For each node of a graph, the `bits` of all the symbols that it depends on."""
    found: dict[Expr, int] = {}
    for expr in walk(outputs):
        found[expr] = bits.get(expr, 0)
        for operand in expr.args:
            found[expr] |= found[operand]
    return found


def substitute(outputs: Sequence[Expr], replacements: Mapping[Expr, Scalar]) -> list[Expr]:
    """Replace all the given nodes at once."""
    exprs = {old: as_expr(new) for old, new in replacements.items()}
    return rewrite(outputs, lambda expr, _: exprs.get(expr))


def substitute_within(data: Data, replacements: Mapping[Expr, Scalar]) -> Data:
    """`substitute`, in every graph that a nest of dataclasses, mappings and tuples holds."""
    found: list[Expr] = []

    def note(expr: Expr) -> Expr:
        found.append(expr)
        return expr

    _mapped(data, note)
    new = dict(zip(found, substitute(found, replacements), strict=True))  # at once: they overlap
    return cast(Data, _mapped(data, new.__getitem__))


def _mapped(data: Any, change: Callable[[Expr], Expr]) -> Any:
    if isinstance(data, Expr):
        return change(data)
    if isinstance(data, tuple):
        return tuple(_mapped(item, change) for item in data)
    if isinstance(data, Mapping):
        return {key: _mapped(value, change) for key, value in data.items()}
    if is_dataclass(data) and not isinstance(data, type):
        return replace(
            data, **{f.name: _mapped(getattr(data, f.name), change) for f in fields(data)}
        )
    return data


def invariants(outputs: Sequence[Expr], variables: Iterable[Expr]) -> list[Expr]:
    """The largest parts of `outputs` that hold none of `variables`, plain numbers aside."""
    varying = set(variables)
    parts: list[Expr] = []
    for expr in walk(outputs):
        if any(operand in varying for operand in expr.args):
            varying.add(expr)
            parts.extend(expr.args)
    parts.extend(outputs)
    return [x for x in dict.fromkeys(parts) if x not in varying and x.op != "constant"]


def walk_with_calls(outputs: Iterable[Expr]) -> Iterator[Expr]:
    """As `walk`, and also through each subroutine, once."""
    seen: set[tuple[Expr, ...]] = set()
    for expr in walk(outputs):
        yield expr
        if expr.op == "call" and expr.value.outputs not in seen:
            seen.add(expr.value.outputs)
            yield from walk_with_calls(expr.value.outputs)


def argument(number: int) -> Expr:
    """The symbol for one of a subroutine's inputs."""
    return symbol(f"@argument{number}")


@dataclass(frozen=True)
class Subroutine:
    """A graph that is compiled once and called, where inlining would copy it at each use.

    Symbols other than `inputs` mean what they mean to the caller.
    """

    inputs: tuple[Expr, ...]
    outputs: tuple[Expr, ...]
    repeats: int = 1
    """How often one call runs it. Each time, its outputs take the place of its first inputs."""

    @classmethod
    def of(cls, inputs: Sequence[Expr], outputs: Sequence[Expr]) -> "Subroutine":
        arguments = tuple(map(argument, range(len(inputs))))
        return cls(arguments, tuple(substitute(outputs, dict(zip(inputs, arguments, strict=True)))))

    def repeated(self, times: int) -> "Subroutine":
        return replace(self, repeats=times)

    def inlined(self, *args: Expr) -> list[Expr]:
        return substitute(self.outputs, dict(zip(self.inputs, args, strict=True)))

    def called(self, *args: Expr) -> list[Expr]:
        used = set(symbols_in(self.outputs))
        passed = [x if name in used else 0 for name, x in zip(self.inputs, args, strict=True)]
        # The caller's own arithmetic can take a sign for nothing.
        is_negated = [x.op == "neg" and self.repeats == 1 for x in self.outputs]
        outputs = tuple(-x if neg else x for x, neg in zip(self.outputs, is_negated, strict=True))
        call = node("call", *passed, value=replace(self, outputs=outputs))
        results = [node("result", call, value=i) for i in range(len(outputs))]
        return [-x if neg else x for x, neg in zip(results, is_negated, strict=True)]
