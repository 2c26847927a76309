"""Every kind of result, and where its parts are. Nothing else branches on a kind.

A part is named as `module:name`, and imported only when it is used.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chaoskit.errors import unknown
from chaoskit.options import commands
from chaoskit.options.shared import MapOptions


@dataclass(frozen=True)
class Map:
    """How to show a result that has one value of each array for each cell."""

    summary: str = "chaoskit.summaries.rows:any_map"
    figure: str = "chaoskit.figures.maps:any_map"
    """Gives a `Colouring` for each view."""
    outcomes: str | None = None
    """The array of codes whose boundary `fractal` measures."""
    no_outcome: int | None = None
    """The code in it, if any, of a cell without an answer."""
    scene: str = "zoom"
    """For a map of two axes."""


@dataclass(frozen=True)
class Series:
    """How to show any other result."""

    summary: str
    figure: str
    """Gives a `Sheet`."""
    columns: tuple[str, ...] = ()
    """Short dimensions, which `export` spreads over columns unless they are asked for as rows."""
    presence: str | None = None
    """An array that is empty where a row is only padding."""
    samples_motion: bool = False
    """Whether its `time` samples the motion itself, so that a scene shows the same span."""


@dataclass(frozen=True)
class Kind:
    plan: str | None
    """Turns its `Given` options into an `Analysis`. None if it is made from another result."""
    options: type = MapOptions
    about: str | None = None
    """Its command's help, if its options have no group of their own to say that."""
    map: Map | None = Map()
    series: Series | None = None
    starts: str | None = "chaoskit.replay.subject:stored_starts"
    """Finds the starts that a scene sets in motion. None if there is no motion to show."""
    scene: str | None = None
    """For that motion, if the system alone is not to decide."""

    def form(self, settings: Mapping[str, Any]) -> Map | Series:
        """A kind that has both forms is a map if it has more than its one start."""
        has_cells = not settings.keys().isdisjoint(("x", "starts", "random"))
        form = (self.map if has_cells else None) or self.series or self.map
        assert form is not None
        return form


KINDS = {
    "fliptime": Kind(
        "chaoskit.analyses.fliptime:plan",
        commands.FlipTimeOptions,
        map=Map(
            "chaoskit.summaries.flows:fliptime",
            "chaoskit.figures.maps:fliptime",
            outcomes="flip_arm",
            scene="map",
        ),
    ),
    "diverge": Kind(
        "chaoskit.analyses.divergence.diverge:plan",
        commands.DivergeOptions,
        map=None,
        series=Series(
            "chaoskit.summaries.flows:diverge",
            "chaoskit.figures.diverge:sheet",
            columns=("twin", "joint", "quantile"),
            samples_motion=True,
        ),
        scene="twins",
    ),
    "energy": Kind(
        "chaoskit.analyses.energy:plan",
        commands.EnergyOptions,
        map=Map("chaoskit.summaries.flows:energy_map", "chaoskit.figures.maps:energy"),
        series=Series(
            "chaoskit.summaries.flows:energy_table",
            "chaoskit.figures.energy:sheet",
            samples_motion=True,
        ),
        scene="energy",
    ),
    "lyapunov": Kind(
        "chaoskit.analyses.indicators.lyapunov:plan",
        commands.LyapunovOptions,
        map=Map(
            "chaoskit.summaries.flows:lyapunov_map",
            "chaoskit.figures.maps:lyapunov",
            outcomes="verdict",
            no_outcome=0,
        ),
        series=Series(
            "chaoskit.summaries.flows:spectrum",
            "chaoskit.figures.lyapunov:sheet",
            columns=("index",),
        ),
    ),
    "simulate": Kind(
        "chaoskit.analyses.simulation.simulate:plan",
        commands.SimulateOptions,
        map=None,
        series=Series(
            "chaoskit.summaries.flows:simulate",
            "chaoskit.figures.simulate:sheet",
            columns=("joint",),
            presence="strike_time",
            samples_motion=True,
        ),
    ),
    "poincare": Kind(
        "chaoskit.analyses.sections.poincare:plan",
        commands.PoincareOptions,
        map=None,
        series=Series(
            "chaoskit.summaries.flows:crossings",
            "chaoskit.figures.poincare:sheet",
            presence="crossing_time",
        ),
    ),
    "bifurcation": Kind(
        "chaoskit.analyses.sections.bifurcation:plan",
        commands.BifurcationOptions,
        map=None,
        series=Series(
            "chaoskit.summaries.flows:crossings",
            "chaoskit.figures.bifurcation:sheet",
            presence="crossing_time",
        ),
        starts=None,
    ),
    "ik": Kind(
        "chaoskit.analyses.ik.solve:plan",
        commands.IkOptions,
        map=Map("chaoskit.summaries.ik:solutions", "chaoskit.figures.ik:solutions", "solution"),
        series=Series(
            "chaoskit.summaries.ik:poses",
            "chaoskit.figures.ik:sheet",
            columns=("joint", "link", "axis", "elbow"),
            presence="residual_history",
        ),
        starts=None,
    ),
    "gait": Kind(
        "chaoskit.analyses.walkers.gait:plan",
        commands.GaitOptions,
        map=None,
        series=Series(
            "chaoskit.summaries.walkers:gait",
            "chaoskit.figures.walkers:gait",
            columns=("index", "state", "by_state", "step"),
        ),
        starts="chaoskit.replay.walkers:on_the_gait",
    ),
    "basin": Kind(
        "chaoskit.analyses.walkers.basin:plan",
        commands.BasinOptions,
        map=Map("chaoskit.summaries.walkers:basin", "chaoskit.figures.walkers:basin", "status"),
        starts="chaoskit.replay.walkers:after_a_strike",
    ),
    "fractal": Kind(
        None,
        map=None,
        series=Series("chaoskit.summaries.flows:fractal", "chaoskit.figures.fractal:sheet"),
        starts=None,
    ),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("kind of result", name, KINDS)
    return KINDS[name]


def form_of(attributes: Mapping[str, Any]) -> Map | Series:
    """Of a store or a Dataset. It is told by the settings: a user's variable may have any name."""
    return kind_named(attributes["kind"]).form(attributes.get("settings", {}))
