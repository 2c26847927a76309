"""One of a system's functions, with the way to call it on numbers or on stand-ins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.systems.python.copies import Copier
from chaoskit.systems.python.traced import Tape, Traced, as_traced_array

Function = Callable[..., Any]

FUNCTION = "the function"


@dataclass(frozen=True, eq=False)
class Call:
    """A user's function, with its constant arguments and the way to pass it the others."""

    given: dict[str, Any]
    """The FUNCTION, and each argument that is a constant. Here an unknown can take their place."""
    vector: Sequence[str] | None
    """The states in y, if it is f(t, y, ...)."""
    by_position: Sequence[str]
    by_name: Sequence[str]

    @property
    def roots(self) -> list[tuple[str, Any]]:
        """The named values from which to search for what the function keeps between calls."""
        return [("an argument", self.given), *self.given.items()]

    def on_numbers(self, point: Mapping[str, float]) -> Any:
        """The function's result for the plain numbers in `point`."""
        with np.errstate(all="ignore"):
            return self._invoke({**point, **self.given}.__getitem__, np.array)

    def on_stand_ins(self, copier: Copier, tape: Tape) -> Any:
        """The result of the function's copy for stand-ins, which note what they do on `tape`."""

        def stand_in(name: str) -> Any:
            if name in self.given:
                return copier(self.given[name])
            return Traced.named(name, tape)

        return self._invoke(stand_in, as_traced_array)

    def _invoke(self, value_of: Callable[[str], Any], array: Function) -> Any:
        leading = []
        if self.vector is not None:
            leading = [value_of("t"), array([value_of(state) for state in self.vector])]
        named = {name: value_of(name) for name in self.by_name}
        return value_of(FUNCTION)(*leading, *map(value_of, self.by_position), **named)
