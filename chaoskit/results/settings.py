"""A run as data. Its settings are the keywords that would make it again, with no default left."""

import hashlib
import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.errors import InputError, unknown
from chaoskit.numerals import Number, positive, spell, whole
from chaoskit.system import System

DEFAULT_METHOD, DEFAULT_TOL, DEFAULT_DT = "dop853", 1e-9, 0.01
TIGHTEST_TOL, _LOOSEST_TOL = 1e-15, 0.1
_MOST_FIXED_STEPS = 10**10


@dataclass(frozen=True)
class Run:
    kind: str
    settings: Mapping[str, Any]

    @property
    def digest(self) -> str:
        text = json.dumps([self.kind, self.settings], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:10]

    @property
    def command(self) -> str:
        words = ["chaoskit", self.kind]
        for option, value in _options(self.settings):
            words += [option] if value is None else [option, value]
        return shlex.join(words)

    def differences(self, other: "Run") -> list[str]:
        """The options that this run has and `other` has not."""
        if self.kind != other.kind:
            return [self.kind]
        theirs = list(_options(other.settings))
        own = (pair for pair in _options(self.settings) if pair not in theirs)
        return [option if value is None else f"{option} {value}" for option, value in own]


def _options(settings: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in settings.items():
        option = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            yield from ((option, f"{name}={spell(number)}") for name, number in value.items())
        elif value is True:
            yield option, None
        elif value is not False and value is not None:
            for item in value if isinstance(value, list) else [value]:
                yield option, spell(item) if isinstance(item, float) else str(item)


def definition(system: System) -> dict[str, Any]:
    """What a store says of its system. A built-in one's equations go by its name."""
    return {
        "name": system.name,
        "states": list(system.states),
        "parameters": list(system.parameters),
        "angles": list(system.angles),
        "units": dict(system.units),
    }


@dataclass(frozen=True)
class Integration:
    """How to integrate, and for how long."""

    integrator: Integrator
    t_max: float

    @property
    def settings(self) -> dict[str, Any]:
        options = {key: v for key, v in asdict(self.integrator).items() if v is not None}
        return {"t_max": self.t_max, "integrator": options.pop("name"), **options}


def choose_integration(
    name: str | None,
    dt: Number | None,
    tol: Number | None,
    max_steps: Number | None,
    t_max: Number | None,
    default_t_max: float,
) -> Integration:
    """Read the integrator's options, and refuse any that would have no effect."""
    name = str(name or (DEFAULT_METHOD if dt is None else "rk4")).lower()
    if name not in METHODS:
        raise unknown("integrator", name, METHODS)
    horizon = default_t_max if t_max is None else positive(t_max, "--t-max")

    if METHODS[name].adaptive:
        if dt is not None:
            raise InputError(
                f"--dt does not apply to {name}, which picks its own steps: use --tol."
            )
        tolerance = DEFAULT_TOL if tol is None else positive(tol, "--tol")
        if not TIGHTEST_TOL <= tolerance <= _LOOSEST_TOL:
            raise InputError(f"--tol must be from {TIGHTEST_TOL} to {_LOOSEST_TOL}, not {tol}.")
        if max_steps is None:
            max_steps = round(10_000 * min(max(horizon, 10), 1e11))
        integrator = Integrator(name, tol=tolerance, max_steps=whole(max_steps, "--max-steps"))
        return Integration(integrator, horizon)

    for option, value in (("--tol", tol), ("--max-steps", max_steps)):
        if value is not None:
            raise InputError(f"{option} does not apply to {name}, whose step is fixed by --dt.")
    step = DEFAULT_DT if dt is None else positive(dt, "--dt")
    if step > horizon:
        raise InputError(f"--dt {spell(step)} is longer than the whole run of {spell(horizon)}.")
    if horizon / step > _MOST_FIXED_STEPS:
        raise InputError(
            f"--dt {spell(step)} needs {horizon / step:.3g} steps for each trajectory, and "
            f"{_MOST_FIXED_STEPS:.0e} is the most. Raise --dt, or lower --t-max."
        )
    integrator = Integrator(name, dt=step)
    return Integration(integrator, whole_steps(horizon, integrator) if t_max is None else horizon)


def whole_steps(time: float, integrator: Integrator) -> float:
    """A default time, moved to the nearest whole number of fixed steps."""
    ticks = integrator.ticks(time)
    if integrator.dt is None or ticks == round(ticks):
        return time
    return float(f"{max(1, round(ticks)) * integrator.dt:.15g}")
