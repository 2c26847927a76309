"""The options as the code receives them: checked, and typed.

A group says what a caller may pass, such as "pi/2" or 1.57. Its `Given` class says what each value
is once it has been checked: a float. A test holds each such class to its group.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

from chaoskit.errors import refuse_with, refuse_without
from chaoskit.numerals import Number
from chaoskit.options import pictures, shared
from chaoskit.options.declaration import checked_values
from chaoskit.options.shared import Assignments, AxisLike, GridLike

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

    from chaoskit.engine.devices import Device
    from chaoskit.kernels.precision import Precision
    from chaoskit.model import System

Part = TypeVar("Part", bound="Given")


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Given:
    """The checked options of the `group` that a subclass names. Each subclass is a dataclass."""

    group: ClassVar[type]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, group: type) -> None:
        cls.group = group
        # To have `dataclass` generate methods and a docstring for each would slow `--help`.
        cls.__doc__ = cls.__doc__ or f"The checked values of `{group.__name__}`."
        dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    @classmethod
    def read(cls, values: Mapping[str, Any], command: str) -> Self:
        """Checks what a caller has passed to `command`."""
        return cls(**checked_values(cls.group, values, command))

    def part(self, part: type[Part]) -> Part:
        """For code that commands share. An option that this command lacks counts as left out."""
        names = [field.name for field in fields(part) if hasattr(self, field.name)]
        return part(**self._values(names))

    def refuse_with(self, reason: str, *names: str) -> None:
        """Raises if any of these options was given."""
        refuse_with(reason, **self._values(names))

    def refuse_without(self, needed: str, *names: str) -> None:
        """Raises if any of these options was given, and says that it applies only with `needed`."""
        refuse_without(needed, **self._values(names))

    def _values(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


class GivenModel(Given, group=shared.Model):
    system: System
    set: Assignments | None = None


class GivenLine(Given, group=shared.Line):
    x: AxisLike | None = None
    grid: GridLike | None = None


class GivenPlane(GivenLine, group=shared.Plane):
    y: AxisLike | None = None


class GivenSolve(Given, group=shared.Solve):
    solve: str | None = None


class GivenTable(Given, group=shared.FromTable):
    starts: Any = None


class GivenSeed(Given, group=shared.Seed):
    seed: int | None = None


class GivenStarts(
    GivenModel, GivenPlane, GivenSolve, GivenTable, GivenSeed, group=shared.AnyStarts
):
    random: int | None = None
    box: Mapping[str, Sequence[Number] | str] | Sequence[AxisLike] | None = None


class GivenTip(Given, group=shared.Tip):
    tip: tuple[float, float] | None = None
    elbow: str | None = None


class GivenNeighbours(GivenTip, group=shared.Neighbours):
    spread: float | None = None
    perturb: str | None = None


class GivenHorizon(Given, group=shared.Horizon):
    t_max: float | None = None


class GivenTransient(Given, group=shared.Transient):
    transient: float | None = None


class GivenVerify(Given, group=shared.Verify):
    verify: bool = False
    refine: bool = False


class GivenBackward(Given, group=shared.Backward):
    backward: bool = False


class GivenSampled(Given, group=shared.Sampled):
    sample_dt: float | None = None


class GivenDevice(Given, group=shared.DeviceOption):
    """All that a plan knows of where it is to run."""

    device: Device | None = None
    """None for the CPU."""


class GivenAdaptive(Given, group=shared.Adaptive):
    tol: float | None = None
    max_steps: int | None = None
    max_dt: float | None = None


class GivenMethod(GivenAdaptive, GivenDevice, group=shared.OneMethod):
    integrator: str | None = None
    dt: float | None = None


class GivenPrecision(Given, group=shared.InPrecision):
    precision: Precision | None = None


class GivenExtend(Given, group=shared.Extend):
    extend: Any = None


class GivenShortcuts(Given, group=shared.Shortcuts):
    no_shortcuts: bool = False


class GivenSection(Given, group=shared.AtSection):
    section: str | tuple[str, Number] | None = None
    direction: str | None = None
    period: float | None = None


class GivenAlongALine(
    GivenModel, GivenLine, GivenSolve, GivenHorizon, GivenMethod, group=shared.LineOptions
):
    pass


class GivenMap(GivenStarts, GivenHorizon, GivenMethod, group=shared.MapOptions):
    pass


class GivenCheckedMap(GivenMap, GivenVerify, group=shared.CheckedMapOptions):
    pass


class GivenRun(Given, group=shared.RunOptions):
    scheduler: Any = None
    client: Any = None
    patience: float | None = None
    device: str | None = None
    progress: bool = False
    workers: int | None = None
    out: str | PathLike[str] | None = None
    overwrite: bool = False
    storage_options: Mapping[str, Any] | None = None
    dry_run: bool = False


class GivenColours(Given, group=pictures.ColourOptions):
    cmap: Colormap | None = None
    colour: dict[str, str] | None = None
    color: dict[str, str] | None = None
    scale: str | None = None
    clim: tuple[float, float] | None = None


class GivenPlot(GivenColours, group=pictures.PlotOptions):
    out: str | PathLike[str] | None = None
    x: AxisLike | None = None
    y: AxisLike | None = None
    bare: bool = False
    bits: int | None = None
    levels: int | None = None
    size: tuple[float, float, str] | None = None
    dpi: float | None = None
    font_size: float | None = None
    title: str | None = None
    view: str | None = None


class GivenFilm(GivenColours, group=pictures.AnimateOptions):
    device: str | None = None
    progress: bool = False
    scene: str | None = None
    bare: bool = False
    view: str | None = None
    vary: AxisLike | None = None
    frames: int | None = None
    mark: list[tuple[float, float]] | None = None
    at: float | None = None
    speed: float | None = None
    fps: float | None = None
    size: tuple[float, float, str] | None = None
    t_max: float | None = None
    member: int | None = None
    fan: int | None = None
    to: tuple[float, float] | None = None
    factor: float | None = None
