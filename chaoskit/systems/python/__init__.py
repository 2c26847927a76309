"""Systems from plain Python functions.

A function is called on stand-ins that build the graph of what is done to them. That is printed as a
definition like a system file's, so it is stored, and sent to workers, as data and never as code.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.numerals import Number
from chaoskit.systems.lagrangian import rate_name
from chaoskit.systems.python.calls import Function
from chaoskit.systems.python.traced import graph_of
from chaoskit.systems.python.tracer import (
    Events,
    Request,
    Tracer,
    after_time_and_state,
    traced_definition,
)


class System:
    """A system for any analysis's `system=`, made from a function that returns the states' rates.

    With a dict for `start`, its arguments are matched by name: those in `start` are the states,
    `t` is the time, and the rest are parameters, with their defaults or their values in
    `parameters`. It returns one rate for each state, in the order of its arguments, or a dict.

    With a sequence for `start`, it is f(t, y, ...) as in scipy's `solve_ivp`. The states are y0,
    y1, ..., or `names`. Further arguments are parameters, and `args` may give their values.
    A parameter that is no single number, such as a matrix, is a constant.

    A function may branch on states, parameters and `t`: the switches are located. It must be pure.
    One that draws random numbers, or whose result depends on earlier calls or on the clock, is
    refused: noise and delay are not supported.

    `angles` names states with period 2π, and `energy` is a function with arguments like its own.
    Each of `events` is such a function too, with `terminal` and `direction` as in `solve_ivp`. Or
    it is a dict as in a system file, with such functions for its formulas:
    `{"guard": lambda y: y, "reset": lambda v, e: {"v": -e * v}}`.

    >>> def lorenz(x, y, z, sigma=10, rho=28, beta=8 / 3):
    ...     return sigma * (y - x), x * (rho - z) - y, x * y - beta * z
    >>> chaoskit.lyapunov(system=chaoskit.System(lorenz, start={"x": 1, "y": 1, "z": 1}))
    >>> chaoskit.System(lambda t, y, k=4: [y[1], -k * y[0]], start=[1, 0], names=["x", "v"])
    """

    def __init__(
        self,
        function: Function,
        start: Mapping[str, Number] | Sequence[Number] | NDArray[Any],
        *,
        parameters: Mapping[str, Any] | None = None,
        angles: Sequence[str] = (),
        energy: Function | None = None,
        events: Events = (),
        name: str | None = None,
        names: Sequence[str] | None = None,
        args: Sequence[Any] = (),
    ) -> None:
        if isinstance(start, Mapping):
            if names is not None or args:
                raise InputError("names and args apply only with a sequence for start.")
            states = _states_among_arguments(function, start)
            named_args = None
        else:
            start = _named_start(start, names)
            states = list(start)
            named_args = _named_args(function, args, parameters or {})

        def formulas(tracer: Tracer) -> dict[str, Any]:
            rates = tracer.for_each_state(tracer.call(function), states, "rates")
            if energy:
                return {"equations": rates, "energy": graph_of(tracer.call(energy))}
            return {"equations": rates}

        request = Request(
            function, start, states, parameters or {}, angles, events, name, named_args
        )
        self._definition = traced_definition(request, formulas)

    @classmethod
    def from_lagrangian(
        cls,
        function: Function,
        start: Mapping[str, Number],
        *,
        dissipation: Function | str | None = None,
        forces: Function | Mapping[str, Function | str | float] | None = None,
        parameters: Mapping[str, Any] | None = None,
        angles: Sequence[str] = (),
        events: Events = (),
        name: str | None = None,
    ) -> "System":
        """A system from a function that returns L. The velocity of coordinate NAME is NAME_dot.

        `dissipation` returns Rayleigh's function. `forces` returns the generalised force on each
        coordinate, as a dict or in the order of `start`; or it is a dict of such functions.

        >>> chaoskit.System.from_lagrangian(
        ...     lambda x, x_dot, k=4: x_dot**2 / 2 - k * x**2 / 2,
        ...     start={"x": 1},
        ...     dissipation=lambda x_dot, c=0.1: c * x_dot**2 / 2,
        ...     forces={"x": lambda t: t < 1},
        ... )
        """
        if not isinstance(start, Mapping):
            raise InputError('A Lagrangian\'s start names its coordinates, as in {"theta": 1}.')
        states = [*start, *map(rate_name, start)]
        request = Request(function, start, states, parameters or {}, angles, events, name)
        coordinates = [state for state in start if not state.endswith("_dot")]

        def formulas(tracer: Tracer) -> dict[str, Any]:
            tables: dict[str, Any] = {"lagrangian": graph_of(tracer.call(function))}
            if dissipation is not None:
                tables["dissipation"] = tracer.entry(dissipation)
            if callable(forces):
                tables["forces"] = tracer.for_each_state(tracer.call(forces), coordinates, "forces")
            elif isinstance(forces, Mapping):
                tables["forces"] = tracer.entry(forces)
            elif forces is not None:
                raise InputError('forces must be a function, or a dict such as {"x": function}.')
            return tables

        system = cls.__new__(cls)
        system._definition = traced_definition(request, formulas)
        return system

    @classmethod
    def from_map(
        cls,
        function: Function,
        start: Mapping[str, Number] | Sequence[Number] | NDArray[Any],
        *,
        parameters: Mapping[str, Any] | None = None,
        angles: Sequence[str] = (),
        name: str | None = None,
        names: Sequence[str] | None = None,
        args: Sequence[Any] = (),
    ) -> "System":
        """A discrete map, from a function that returns the next states. `t` counts iterations.

        >>> def henon(x, y, a=1.4, b=0.3):
        ...     return 1 - a * x**2 + y, b * x
        >>> chaoskit.lyapunov(system=chaoskit.System.from_map(henon, start={"x": 0.1, "y": 0.1}))
        """
        system = cls(
            function, start, parameters=parameters, angles=angles, name=name, names=names, args=args
        )
        system._definition["next"] = system._definition.pop("equations")
        return system

    def __repr__(self) -> str:
        return f"<chaoskit.System {self._definition['name']}>"


def _states_among_arguments(function: Function, start: Mapping[str, Number]) -> list[str]:
    if any(np.ndim(value) for value in start.values()):
        raise InputError(
            "In a dict for start, each state is one number and one argument. For f(t, y) as in "
            "scipy, give start as a sequence, such as [1.0, 0.0]."
        )
    arguments = list(inspect.signature(function).parameters)
    if absent := [state for state in start if state not in arguments]:
        raise InputError(f"{absent[0]} is in start, but is no argument of the function.")
    return [argument for argument in arguments if argument in start]


def _named_start(start: Any, names: Sequence[str] | None) -> dict[str, Number]:
    values = np.asarray(start, dtype=object)
    if values.ndim != 1 or not values.size or any(map(np.ndim, values)):
        raise InputError("start must be a dict, or a flat sequence of numbers such as [1.0, 0.0].")
    if any(map(np.iscomplexobj, values)):
        raise InputError("start cannot be complex: give the real and imaginary parts a state each.")
    if names is None:
        names = [f"y{i}" for i in range(len(values))]
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise InputError('names must be a list of names, such as ["x", "v"].')
    if len(names) != len(values):
        raise InputError(f"There are {len(names)} names for the {len(values)} values in start.")
    if len(set(names)) != len(names):
        raise InputError("Two states have the same name.")
    return dict(zip(names, values, strict=True))


def _named_args(
    function: Function, args: Sequence[Any], parameters: Mapping[str, Any]
) -> dict[str, Any]:
    """The values of `args`, by name. Those that the function takes as *args are args0, ..."""
    if not isinstance(args, tuple | list | np.ndarray):
        raise InputError("args must be a tuple, such as (0.5,).")
    names = []
    for argument in after_time_and_state(list(inspect.signature(function).parameters.values())):
        if argument.kind is argument.VAR_POSITIONAL:
            names += [f"{argument.name}{i}" for i in range(len(args))]
        elif argument.kind <= argument.POSITIONAL_OR_KEYWORD:
            names.append(argument.name)
    if len(args) > len(names):
        raise InputError(f"args has {len(args)} values, but the function takes {len(names)}.")
    named = dict(zip(names, args, strict=False))
    for twice in named.keys() & parameters.keys():
        raise InputError(f"{twice} has a value in both args and parameters.")
    return named
