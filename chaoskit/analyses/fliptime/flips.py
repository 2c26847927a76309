"""What a flip is: a stop when an arm passes upright, unless the energy rules that out."""

import functools
import math
from dataclasses import dataclass, replace

from chaoskit.cells.integration import Integration
from chaoskit.cells.watch import Watch
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Formulas, Recipe, evaluated, is_among
from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, PI, TRUE, ZERO, Expr, any_of, on_circle, symbol, total, where

_UPRIGHT = 1e-12
_ENERGY_MARGIN = 1e-12  # relative to the barriers: far above rounding, so a skip is a proof


def require_angles(system: System) -> None:
    """Raise unless the system has something that can flip."""
    if system.walking:
        raise InputError(f"{system.name} falls, and cannot flip: see `chaoskit basin`.")
    if system.is_discrete:
        raise InputError(
            f"{system.name} is a discrete map, with no arm to flip: see `sweep --until`."
        )
    if not system.angles:
        raise InputError(f"{system.name} has no angles, so nothing in it can flip.")


def choose_arm(system: System, arm: int | str | None) -> str:
    """What `--arm` means: an arm's number, from 1, or `any`."""
    numbers = [str(i + 1) for i in range(len(system.angles))]
    arm = system.angles.index(str(arm)) + 1 if arm in system.angles else arm
    choice = numbers[-1] if arm is None else str(arm).strip().lower()
    if choice not in (*numbers, "any"):
        raise InputError(
            f"--arm must be {', '.join(numbers)}, an angle's name or any, not '{arm}'."
        )
    return choice


@dataclass(frozen=True)
class Flip:
    """Of one start, as graphs."""

    status: Expr
    time: Expr
    arm: Expr
    """Its number, which is negative if it went over clockwise, or 0."""
    ends: dict[str, Expr]


class Flips:
    """Follows a start until the chosen arm flips."""

    def __init__(self, system: System, arm: str, integration: Integration, shortcuts: bool) -> None:
        self._system = system
        self._integration = integration
        self._shortcuts = shortcuts
        numbered = dict(enumerate(system.angles, 1))
        self._arms = numbered if arm == "any" else {int(arm): numbered[int(arm)]}
        self._down = system.hanging_pose
        self._watches: dict[bool, Watch] = {}

    def follow(self, recipe: Recipe, values: Values, integrator: Integrator) -> Flip:
        """Records the trajectory of one start, if that is needed."""
        wrapped = {name: down + on_circle(values[name] - down) for name, down in self._down.items()}
        values = values | wrapped
        is_upright = any_of(abs(x) >= math.pi - _UPRIGHT for x in self._raised(values).values())
        (is_too_low,) = evaluated([self._is_below_barriers], values)
        stop = self._watch(integrator).follow(recipe, values, integrator, is_upright | is_too_low)

        status = where(is_upright, Status.EVENT, where(is_too_low, Status.CANNOT_FLIP, stop.status))
        time = where(is_upright, 0, where(is_too_low, math.inf, stop.time))
        arm = where(is_upright, self._furthest(values), self._furthest(stop.ends))
        return Flip(status, time, where(is_among(status, Status.EVENT), arm, 0), stop.ends)

    def _raised(self, values: Formulas) -> dict[int, Expr]:
        """The angle from hanging down of each arm that counts."""
        return {number: values[name] - self._down[name] for number, name in self._arms.items()}

    def _furthest(self, values: Formulas) -> Expr:
        """That arm's number, with its angle's sign: two may pass upright in one fixed step."""
        arm, furthest = ZERO, ZERO
        for number, angle in self._raised(values).items():
            is_further = abs(angle) > furthest
            arm = where(is_further, where(angle < 0, -number, number), arm)
            furthest = where(is_further, abs(angle), furthest)
        return arm

    def _watch(self, integrator: Integrator) -> Watch:
        """A fixed-step method reports the end of the first step that lands past upright."""
        is_fixed = not integrator.method.adaptive
        if is_fixed not in self._watches:
            angles = self._raised({name: symbol(name) for name in self._down}).values()
            flips = any_of(abs(x) > PI if is_fixed else x**2 >= PI**2 for x in angles)
            integration = replace(self._integration, integrator=integrator)
            self._watches[is_fixed] = Watch(
                self._system, integration, [flips], at_step_ends=is_fixed
            )
        return self._watches[is_fixed]

    @functools.cached_property
    def _is_below_barriers(self) -> Expr:
        """The energy never rises, so an arm cannot reach a pose whose least energy is higher."""
        energy, barriers = self._system.mechanics.energy, self._system.mechanics.barriers
        if not self._shortcuts or energy is None or self._arms.values() - barriers.keys():
            return FALSE
        margin = _ENERGY_MARGIN * (abs(energy) + total(map(abs, barriers.values())))
        below = TRUE
        for name in self._arms.values():
            below &= energy + margin < barriers[name]
        return below
