"""The joints that a system file declares, so that its mechanism can be drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.systems.expressions import formula, parse
from chaoskit.systems.limits import Budget
from chaoskit.trace.expr import Expr

_MOST_JOINTS = 64


def tidied(given: Any) -> list[list[str]]:
    """A definition's joints, each as the formulas of its x and y."""
    is_list = isinstance(given, list | tuple)
    if not is_list or not all(isinstance(own, list | tuple) and len(own) == 2 for own in given):
        raise InputError('joints must be a list of places, such as [["sin(a)", "-cos(a)"]].')
    if len(given) > _MOST_JOINTS:
        raise InputError(f"The system has {len(given):,} joints, and {_MOST_JOINTS} is the most.")
    return [[formula(x, f"joints.{number}") for x in own] for number, own in enumerate(given, 1)]


def with_joints(
    system: System, places: Sequence[Sequence[str]], names: Mapping[str, Expr], budget: Budget
) -> System:
    """`system` with the joints that `tidied` gave. Their formulas may use `names`."""
    joints = tuple(
        tuple(parse(text, names, f"joints.{number}", budget=budget) for text in place)
        for number, place in enumerate(places, 1)
    )
    return replace(system, presentation=replace(system.presentation, joints=joints))
