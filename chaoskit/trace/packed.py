"""Vectors that a kernel keeps in memory, so that the work on them is a loop and not a copy each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from chaoskit.trace.expr import Expr, node
from chaoskit.trace.graph import Subroutine, argument

POINTERS = "array", "each", "call"
"""The operations whose value is the place where some numbers lie."""


@dataclass(frozen=True)
class Packed(Sequence[Expr]):
    """Numbers that lie side by side."""

    pointer: Expr
    size: int

    @classmethod
    def of(cls, values: Sequence[Expr]) -> "Packed":
        return cls(node("array", *values, value=len(values)), len(values))

    def passed_to(self, subroutine: Subroutine) -> "Packed":
        """The results of a call that has these numbers as its arguments."""
        return Packed(node("call", self.pointer, value=subroutine), len(subroutine.outputs))

    def __len__(self) -> int:
        return self.size

    @overload
    def __getitem__(self, index: int) -> Expr: ...
    @overload
    def __getitem__(self, index: slice) -> list[Expr]: ...
    def __getitem__(self, index: int | slice) -> Expr | list[Expr]:
        if isinstance(index, slice):
            return [self[i] for i in range(self.size)[index]]
        return node("result", self.pointer, value=range(self.size)[index])


def each(formula: Callable[..., Expr], shared: Expr, *vectors: Sequence[Expr]) -> Sequence[Expr]:
    """`formula(shared, a[i], b[i], ...)` for each i. It is packed if the vectors are."""
    packed = [vector for vector in vectors if isinstance(vector, Packed)]
    if not packed:
        return [formula(shared, *numbers) for numbers in zip(*vectors, strict=True)]
    assert len(packed) == len(vectors)
    inputs = tuple(map(argument, range(1 + len(vectors))))
    body = Subroutine(inputs, (formula(*inputs),))
    pointers = (vector.pointer for vector in (Packed.of([shared]), *packed))
    return Packed(node("each", *pointers, value=(body, packed[0].size)), packed[0].size)
