"""What joins a subject's parts: its options, its computing, its summary and its figure.

A subject imports each heavy part only as it is used, so that `--help` and `info` stay quick.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from chaoskit.options.given import Given
from chaoskit.summaries import Facts, Rows, any_map

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet
    from chaoskit.starts.starts import Values
    from chaoskit.status import Status

Checked = TypeVar("Checked", bound=Given)


@dataclass(frozen=True)
class Map:
    """How to show a result that has one value of each array for each cell."""

    summary: Callable[[Facts, Facts], Rows] = any_map
    """Given the summary and the settings."""
    figure: Callable[[xr.Dataset, Look], dict[str, Colouring]] | None = None
    """Gives each view, the main one first. By default, each array is a view."""
    outcomes: str | None = None
    """The array of codes whose boundary `fractal` measures."""
    no_outcome: int | None = None
    """The code in it, if any, of a cell without an answer."""
    is_open_at_horizon: bool = False
    """Whether a cell that reaches its horizon has no outcome yet."""
    times: str | None = None
    """The array of times at which trajectories end, for a survival curve."""
    halts_at: Callable[[], Status] | None = None
    """Gives the status with which a cell's motion is over."""
    scene: str = "zoom"
    """For a map of two axes."""
    has_motion: bool = False
    """Whether each cell has a motion to show, even if the kind's series has none."""


@dataclass(frozen=True)
class Series:
    """How to show any other result."""

    summary: Callable[[Facts, Facts], Rows]
    figure: Callable[[xr.Dataset, Look], Sheet]
    columns: tuple[str, ...] = ()
    """Short dimensions, which `export` spreads over columns unless they are asked for as rows."""
    presence: str | None = None
    """An array that is empty where a row is only padding."""
    samples_motion: bool = False
    """Whether its `time` samples the motion itself, so that a scene shows the same span."""


@dataclass(frozen=True)
class Kind(Generic[Checked]):
    plan: Callable[[Checked], Analysis] | None
    """None if it is made from another result."""
    given: type[Checked]
    """Its options, as the plan receives them."""
    about: str | None = None
    """Its command's help, if its options have no group of their own to say that."""
    map: Map | None = None
    """With neither this nor `series`, it is a map that is shown in the default way."""
    series: Series | None = None
    has_motion: bool = True
    """Whether there is anything for a scene to set in motion."""
    starts: Callable[[xr.Dataset, Mapping[str, float]], Values] | None = None
    """Finds the starts of that motion at a place on a map, if they are not the stored ones."""
    scene: str | None = None
    """For that motion, if the system alone is not to decide."""
    cells: tuple[str, ...] = ("x", "starts", "random")
    """If it has both forms, any of these settings makes it a map."""

    @property
    def options(self) -> type:
        """The group that declares its options."""
        return self.given.group

    def form(self, settings: Mapping[str, Any]) -> Map | Series:
        """How to show the result that has these settings."""
        has_cells = not settings.keys().isdisjoint(self.cells)
        if self.series and not (self.map and has_cells):
            return self.series
        return self.map or Map()

    def moves(self, settings: Mapping[str, Any]) -> bool:
        """Whether the result that has these settings holds a motion to show."""
        form = self.form(settings)
        return self.has_motion or (isinstance(form, Map) and form.has_motion)
