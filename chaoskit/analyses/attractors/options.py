"""The options of `attractors`. A group's docstring is its command's `--help`."""

from chaoskit.options.declaration import planned_with
from chaoskit.options.defaults import MAP_CELLS, PERIODS_TO_SETTLE, STEPS_TO_SETTLE, Defaults
from chaoskit.options.given import GivenCheckedMap
from chaoskit.options.shared import MapOptions, Verify

DEFAULTS = Defaults(grid=MAP_CELLS)


@planned_with(
    DEFAULTS,
    t_max=f"the time of {STEPS_TO_SETTLE} steps, or of {PERIODS_TO_SETTLE} driving periods",
)
class AttractorsOptions(MapOptions, Verify, total=False):
    """Find the attractors, say what each is, and map their basins.

    A cell is followed until its fate is sure, or else to --t-max. With --random and --box it gives
    each basin's share, and with --x too, those shares along a parameter.

    Examples:
      chaoskit attractors --system magnetic --grid 512 --plot
      chaoskit attractors --system duffing --set delta=0.1 --set gamma=0.1 --set omega=1 \\
        --x x=-2:2 --y v=-1.5:1.5 --plot
      chaoskit attractors --system lorenz --x rho=20:28 --random 200 --box x=-20:20 --box z=0:50
    """


class GivenAttractors(GivenCheckedMap, group=AttractorsOptions):
    pass
