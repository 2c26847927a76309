"""Where a walker starts, and how long it must be given."""

from dataclasses import replace

from chaoskit.kernels.batch import BatchFunction
from chaoskit.starts.starts import Starts

_LONGEST_FLIGHT = 100.0  # between strikes, where a system sets no limit of its own


def just_after_a_strike(starts: Starts) -> Starts:
    """What the options leave open of a walker's swing leg follows from its stance leg."""
    if (walking := starts.system.walking) is None or starts.derived:
        return starts
    left = starts.fixed.keys() - starts.assigned
    tied = {name: value for name, value in walking.after_a_strike.items() if name in left}
    fixed = {name: value for name, value in starts.fixed.items() if name not in tied}
    return replace(starts, tied=tied, fixed=fixed)


def time_for(starts: Starts, steps: int) -> float:
    """Enough for so many steps."""
    if (walking := starts.system.walking) is None:
        return steps * _LONGEST_FLIGHT
    corners = {axis.name: axis.centres[[0, -1]] for axis in starts.axes}
    if len(corners) == 2:
        corners[starts.axes[0].name] = corners[starts.axes[0].name][:, None]
    values = starts.some(1) | corners if corners else starts.values()
    return float(f"{1.1 * steps * BatchFunction([walking.patience])(values).max():.2g}")
