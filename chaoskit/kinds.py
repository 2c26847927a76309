"""The registry of every kind of result. Nothing else branches on a kind."""

from collections.abc import Mapping
from typing import Any

from chaoskit.analyses.attractors import ATTRACTORS
from chaoskit.analyses.diverge import DIVERGE
from chaoskit.analyses.energy import ENERGY
from chaoskit.analyses.equilibria import EQUILIBRIA
from chaoskit.analyses.fit import FIT
from chaoskit.analyses.fliptime import FLIPTIME
from chaoskit.analyses.fractal import FRACTAL
from chaoskit.analyses.ik import IK
from chaoskit.analyses.lyapunov import LYAPUNOV
from chaoskit.analyses.orbits import ORBIT
from chaoskit.analyses.sections import BIFURCATION, POINCARE
from chaoskit.analyses.simulate import SIMULATE
from chaoskit.analyses.sweep import SWEEP
from chaoskit.analyses.walkers import BASIN, GAIT
from chaoskit.errors import unknown
from chaoskit.kind import Kind, Map, Series
from chaoskit.summaries import Rows, shared_rows

KINDS: dict[str, Kind[Any]] = {
    "fliptime": FLIPTIME,
    "sweep": SWEEP,
    "attractors": ATTRACTORS,
    "diverge": DIVERGE,
    "energy": ENERGY,
    "lyapunov": LYAPUNOV,
    "simulate": SIMULATE,
    "poincare": POINCARE,
    "bifurcation": BIFURCATION,
    "equilibria": EQUILIBRIA,
    "orbit": ORBIT,
    "fit": FIT,
    "ik": IK,
    "gait": GAIT,
    "basin": BASIN,
    "fractal": FRACTAL,
}


def kind_named(name: str) -> Kind[Any]:
    """The kind that has this name. Raises if none has."""
    if name not in KINDS:
        raise unknown("kind of result", name, KINDS)
    return KINDS[name]


def form_of(attributes: Mapping[str, Any]) -> Map | Series:
    """How to show a result. Its settings tell, since a user's variable may have any name."""
    return kind_named(attributes["kind"]).form(attributes.get("settings", {}))


def describe(attributes: Mapping[str, Any]) -> Rows:
    """A result's summary in words. A row with nothing to say is left out."""
    own = form_of(attributes).summary(attributes, attributes.get("settings", {}))
    return [row for row in [*own, *shared_rows(attributes)] if row[1]]
