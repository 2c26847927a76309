"""Reads a model in the language of XPPAUT, which is parsed and never run.

A file becomes the tables of a system file, with its formulas printed in chaoskit's own syntax. So
a store holds the system without the file. Where XPPAUT's manual is silent, this follows what its
version 6.11 does.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from chaoskit.errors import InputError
from chaoskit.model import Conventions, System
from chaoskit.numerals import number
from chaoskit.systems import definitions
from chaoskit.systems.limits import Budget
from chaoskit.systems.overflow import guarded
from chaoskit.systems.undefined import strict
from chaoskit.systems.xppaut.lines import lines_of
from chaoskit.systems.xppaut.statements import NAME, model_of
from chaoskit.systems.xppaut.translation import KEY, tables_of

__all__ = ["KEY", "build", "definition_of"]


def definition_of(text: str) -> dict[str, Any]:
    """The definition of the system in an .ode file's text."""
    budget = Budget()
    return tables_of(model_of(lines_of(text, budget)), budget)


def build(definition: Mapping[str, Any]) -> System:
    """The system for such a definition, with the file's horizon, start time and aux."""
    system = definitions.build({key: table for key, table in definition.items() if key != KEY})
    try:
        extras = definition[KEY]
        aux = {name: system.named[place] for name, place in dict(extras["aux"]).items()}
        horizon = number(extras["total"], "total")
        start_time = number(extras["t0"], "t0")
    except (KeyError, TypeError, ValueError):
        raise InputError(f"Its entry {KEY} is not as an .ode file gives it.") from None
    definitions.check_size(list(aux.values()), definitions.MOST_OTHER_OPERATIONS)
    outputs = dict(zip(aux, strict(guarded(list(aux.values()))), strict=True))
    named = {name: graph for name, graph in system.named.items() if re.fullmatch(NAME, name)}
    return replace(
        system,
        definition={**(system.definition or {}), KEY: extras},
        named=named | aux,
        conventions=Conventions(horizon, start_time, outputs, ignores_case=True),
    )
