"""The options of `diverge`. A group's docstring is its command's `--help`."""

from typing import TYPE_CHECKING, Annotated

from chaoskit.numerals import Number, number, positive
from chaoskit.options import shared
from chaoskit.options.checks import counting, each
from chaoskit.options.declaration import Option
from chaoskit.options.shared import LineOptions, Neighbours, Numbers, Sampled, Verify

if TYPE_CHECKING:
    pass


class DivergeOptions(
    LineOptions,
    shared.Plane,
    Neighbours,
    shared.Seed,
    Sampled,
    shared.InFullPrecision,
    Verify,
    total=False,
):
    """Follow twins that start a little apart.

    Reports when their tips split, and the exponent of their distance before it saturates.
    With --y, --grid WxH or --grid alone, it maps the split time. Defaults: --t-max 20, --sample-dt
    0.01, --spread 0.01, --grid 16 (maps: 48), --tol 1e-12 (ensembles and maps: 1e-9).

    Examples:
      chaoskit diverge --offset 1e-6 --plot
      chaoskit diverge --offset 1e-3 --offset 1e-6 --offset 1e-9 --plot
      chaoskit diverge --offset 1e-20 --precision double-double --t-max 40 --plot
      chaoskit diverge --ensemble 2000 --plot
      chaoskit diverge --grid 256x256 --plot
    """

    offset: Annotated[
        Number | Numbers | None,
        Option("SIZE", "Between the twins' starts (default 1e-6).", each(number), repeatable=True),
    ]
    threshold: Annotated[
        Number, Option("METRES", "The separation that counts as a split.", positive, 0.1)
    ]
    ensemble: Annotated[
        Number | None,
        Option("N", "Pairs around the start; gives their statistics.", counting(most=10**9)),
    ]
