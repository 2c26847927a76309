"""Turns what an .ode file declares into the tables of a system file."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.model import TIME
from chaoskit.systems import definitions
from chaoskit.systems.functions import RESERVED
from chaoskit.systems.limits import Budget
from chaoskit.systems.parser import CONSTANTS
from chaoskit.systems.printing import printed
from chaoskit.systems.xppaut.events import Crossing, crossings_in
from chaoskit.systems.xppaut.formulas import Scope
from chaoskit.systems.xppaut.lines import LineError, blaming, unsupported
from chaoskit.systems.xppaut.statements import Formula, Model, number
from chaoskit.trace.expr import ZERO, Expr, symbol
from chaoskit.trace.graph import substitute_within, symbols_in

KEY = "xppaut"
"""The entry of a definition that holds what a system file has no word for."""

_USUAL_TOTAL = 20.0

# Formulas, system files or a trajectory's arrays need these. XPPAUT leaves most of them free.
_TAKEN = {"t", *CONSTANTS, *RESERVED, "time", "member", "status", "energy"}
_TAKEN |= {"lagrangian", "angles"}
_TAKEN_FROM_AUX = _TAKEN - {"energy"} | {"steps", "strike", "strike_time", "joint_x", "hip_x"}


def tables_of(model: Model, budget: Budget) -> dict[str, Any]:
    """The definition of the model's system."""
    if not model.equations:
        raise InputError("It has no equation, such as x'=-x.")
    # A parameter that an event changes is a state that otherwise stays as it is.
    assigned = {name for event in model.events for name, _ in event.assignments}
    states = [*model.equations, *(name for name in model.parameters if name in assigned)]
    parameters = [name for name in model.parameters if name not in assigned]

    translation = _Translation(model, states, parameters, budget)
    if settled := translation.scope.settled:
        parameters = [name for name in parameters if name not in settled]
        translation = _Translation(model, states, parameters, Budget())
    tables = translation.tables()
    if model.folded:
        _check_folds(model, tables, translation.crossings)
    return tables


class _Translation:
    """The graphs of all that a model declares."""

    def __init__(
        self, model: Model, states: list[str], parameters: list[str], budget: Budget
    ) -> None:
        self._model = model
        self._states = states
        self._parameters = parameters
        self.scope = Scope(model, [*states, *parameters], budget)
        named = (*model.constants, *model.derived, *model.fixed)
        self._named = {name: self.scope.value(name) for name in named}
        self._check_derived()
        self._rates = {name: self.scope.graph(rate) for name, rate in model.equations.items()}
        definitions.check_size(list(self._rates.values()), definitions.MOST_OPERATIONS)
        self._aux = [(name, self.scope.graph(formula)) for name, formula in model.aux]
        self._starts = {name: self._start(name, start) for name, start in model.starts.items()}
        self.crossings = crossings_in(self.scope)

    def tables(self) -> dict[str, Any]:
        """The definition, in which names that are taken have given way."""
        model = self._model
        variables = dict.fromkeys([*self._states, *self._parameters])
        others = [name for name in self._named if name not in variables]
        new = _free_names({*variables, *others})
        aux = self._aux_by_name({name: new[name] for name in variables})
        named = {new[name]: self._named[name] for name in others}
        places = {name: f"_{i}_aux" for i, name in enumerate(aux)}  # no file has such a name
        named |= {places[name]: graph for name, graph in aux.items()}

        replacements = {symbol(name): symbol(new[name]) for name in variables if new[name] != name}
        start_time = model.option("t0", 0)
        if model.is_discrete:  # whose iterations always count from 0
            replacements[TIME] = TIME + start_time
            start_time = 0
        graphs = {
            "rates": {new[name]: self._rates.get(name, ZERO) for name in self._states},
            "named": named,
            "events": tuple(crossing.table(self._rates, new) for crossing in self.crossings),
        }
        graphs = substitute_within(graphs, replacements)
        texts = printed(graphs | {"events": list(graphs["events"])})

        starts = model.constants | self._starts
        return {
            "angles": [new[name] for name in model.folded if name in self._states],
            "parameters": {new[name]: model.constants[name] for name in self._parameters},
            "start": {new[name]: starts.get(name, 0.0) for name in self._states},
            "definitions": texts["definitions"] | texts["named"],
            "next" if model.is_discrete else "equations": texts["rates"],
            "events": texts["events"],
            KEY: {"total": _horizon(model), "t0": start_time, "aux": places},
        }

    def _aux_by_name(self, variables: dict[str, str]) -> dict[str, Expr]:
        """Each aux, by a name that fits a formula: P.E. becomes p_e. It hides a named formula."""
        aux: dict[str, Expr] = {}
        taken = {*_TAKEN_FROM_AUX, *variables.values()}
        for label, graph in self._aux:
            name = "_".join(re.findall(r"\w+", label)).lstrip("_")[:50]
            if not name[:1].isalpha():
                name = f"aux{name}"
            is_itself = graph is symbol(name) and variables.get(name) == name
            if aux.get(name) is graph or (is_itself and name in self._states):
                continue
            while name in aux or (name in taken and not is_itself):
                name += f"_{len(aux) + 1}" if name in aux else "_"
            aux[name] = graph
        return aux

    def _check_derived(self) -> None:
        """XPPAUT works these out only when a parameter changes."""
        moving = {TIME, *map(symbol, self._model.equations)}
        if moving.isdisjoint(symbols_in(self._named[name] for name in self._model.derived)):
            return
        for name, formula in self._model.derived.items():
            for used in moving.intersection(symbols_in([self._named[name]])):
                with blaming(formula.line):
                    raise unsupported(f"a derived parameter that depends on {used.value}")

    def _start(self, name: str, formula: Formula) -> float:
        with blaming(formula.line):
            if name not in self._model.equations:
                raise unknown("state", name, self._model.equations)
            if formula.line.is_an_array:
                return self.scope.number(self.scope.graph(formula), "a start")
            return number(formula.text.replace(" ", "").rstrip(",;"))


def _free_names(names: Collection[str]) -> dict[str, str]:
    """The name in chaoskit of each of these: itself, or with _ after it if that is taken."""
    new = {}
    for name in names:
        new[name] = name
        while new[name] in _TAKEN or (new[name] != name and new[name] in names):
            new[name] += "_"
    return new


def _horizon(model: Model) -> float:
    """For how long XPPAUT would run it."""
    step = model.options.get("dt")
    if step and step.text.startswith("-") and not model.is_discrete:
        problem = f"{unsupported('a negative dt')}: make it positive, and use --backward"
        raise LineError(step.line, problem)
    total = model.option("total", _USUAL_TOTAL)
    if model.is_discrete:
        total = math.floor(total)
    return total if total > 0 else _USUAL_TOTAL


def _check_folds(model: Model, tables: dict[str, Any], crossings: Iterable[Crossing]) -> None:
    """A folded state is an angle here, and never wrapped. So wrapping must change nothing."""
    formulas = [x for crossing in crossings for x in (crossing.guard, *crossing.reset.values())]
    in_events = {used.value for used in symbols_in(formulas)}
    is_a_turn = math.isclose(model.option("tor_per", math.tau), math.tau, rel_tol=1e-3)
    plain = {key: table for key, table in tables.items() if key != KEY}
    definitions.build(plain | {"angles": []})  # so that the next can fail only for the angles
    refusal = unsupported("fold, unless the equations have period 2π and no event uses the state")
    line = next(iter(model.folded.values()))
    if not is_a_turn or in_events & model.folded.keys():
        raise LineError(line, str(refusal))
    try:
        definitions.build(plain)
    except InputError:
        raise LineError(line, str(refusal)) from None
