"""The options of `energy`. A group's docstring is its command's `--help`."""

from collections.abc import Sequence
from typing import Annotated

from chaoskit.numerals import Number, spell_list
from chaoskit.options import heavy_checks, shared
from chaoskit.options.checks import duration, each
from chaoskit.options.declaration import Option, planned_with
from chaoskit.options.defaults import (
    DEFAULT_DT,
    DEFAULT_METHOD,
    DEFAULT_SAMPLE_DT,
    MAP_CELLS,
    Defaults,
)
from chaoskit.options.given import (
    GivenAdaptive,
    GivenDevice,
    GivenHorizon,
    GivenSampled,
    GivenShortcuts,
    GivenStarts,
    GivenVerify,
)
from chaoskit.options.shared import Numbers, RunOptions, Sampled

DEFAULTS = Defaults(grid=MAP_CELLS, t_max=20.0)
TABLE_STEPS = (0.01, 0.05, 0.1)


@planned_with(DEFAULTS, sample_dt=DEFAULT_SAMPLE_DT)
class EnergyOptions(
    shared.AnyStarts,
    shared.Horizon,
    Sampled,
    shared.Adaptive,
    shared.Shortcuts,
    shared.Verify,
    RunOptions,
    total=False,
):
    """Tabulate each method's energy drift, or map one's.

    The table has a row for each method and step. With --grid, --x, --y, --starts or --random it
    maps the largest error instead. --verify then tells where the method follows the true motion.

    Examples:
      chaoskit energy
      chaoskit energy --integrator rk4 --integrator gauss --dt 0.05 --t-max 1000 --plot
      chaoskit energy --grid 128 --integrator rk4 --dt 0.02 --plot
    """

    integrator: Annotated[
        str | Sequence[str] | None,
        Option(
            "NAME",
            f"{shared.METHOD_NAMES}.",
            each(heavy_checks.method),
            repeatable=True,
            usual=f"{DEFAULT_METHOD} and each fixed-step method; in a map, {DEFAULT_METHOD}",
        ),
    ]
    dt: Annotated[
        Number | Numbers | None,
        Option(
            "SECONDS",
            "A fixed step.",
            each(duration),
            repeatable=True,
            usual=f"each of {spell_list(TABLE_STEPS)}; in a map, {DEFAULT_DT}",
        ),
    ]


class GivenEnergy(
    GivenStarts,
    GivenHorizon,
    GivenSampled,
    GivenAdaptive,
    GivenShortcuts,
    GivenVerify,
    GivenDevice,
    group=EnergyOptions,
):
    integrator: list[str] | None = None
    dt: list[float] | None = None
