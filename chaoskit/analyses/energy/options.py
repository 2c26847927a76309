"""The options of `energy`. A group's docstring is its command's `--help`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from chaoskit.numerals import Number
from chaoskit.options import shared
from chaoskit.options.checks import duration, each
from chaoskit.options.declaration import Option
from chaoskit.options.shared import Numbers, RunOptions, Sampled

if TYPE_CHECKING:
    pass


class EnergyOptions(
    shared.AnyStarts,
    shared.Horizon,
    Sampled,
    shared.Adaptive,
    shared.Shortcuts,
    RunOptions,
    total=False,
):
    """Tabulate each method's energy drift, or map one's.

    The table has dop853, and each fixed-step method at 0.01, 0.05 and 0.1 s. With --grid, --x,
    --y, --starts or --random it maps the largest error instead. Defaults: --t-max 20,
    --sample-dt 0.01, --tol 1e-9.

    Examples:
      chaoskit energy
      chaoskit energy --integrator rk4 --integrator gauss --dt 0.05 --t-max 1000 --plot
      chaoskit energy --grid 128 --integrator rk4 --dt 0.02 --plot
    """

    integrator: Annotated[
        str | Sequence[str] | None,
        Option("NAME", f"{shared.METHOD_NAMES}.", each(shared.METHOD_CHECK), repeatable=True),
    ]
    dt: Annotated[
        Number | Numbers | None, Option("SECONDS", "A fixed step.", each(duration), repeatable=True)
    ]
