"""The options of `attractors`. A group's docstring is its command's `--help`."""

from typing import TYPE_CHECKING

from chaoskit.options.shared import MapOptions

if TYPE_CHECKING:
    pass

from chaoskit.options.shared import Verify


class AttractorsOptions(MapOptions, Verify, total=False):
    """Find the attractors, say what each is, and map their basins.

    A cell is followed until its fate is sure, or else to --t-max. With --random and --box it gives
    each basin's share, and with --x too, those shares along a parameter. Defaults: --grid 48,
    --tol 1e-9, and for --t-max the time of 80,000 steps, or of 500 driving periods.

    Examples:
      chaoskit attractors --system magnetic --grid 512 --plot
      chaoskit attractors --system duffing --set delta=0.1 --set gamma=0.1 --set omega=1 \\
        --x x=-2:2 --y v=-1.5:1.5 --plot
      chaoskit attractors --system lorenz --x rho=20:28 --random 200 --box x=-20:20 --box z=0:50
    """
