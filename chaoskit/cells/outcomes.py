"""What can become of a map's starts, counted tile by tile."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.shares import Shares, count_outcomes, share_variables
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.starts.axes import Axis
from chaoskit.starts.random_starts import RandomStarts
from chaoskit.starts.starts import Starts
from chaoskit.status import Status, has_answer
from chaoskit.store.schema import Arrays, Variable, combined


def sampled_axis(starts: Starts) -> Axis | None:
    """The axis, if any, for each of whose values random starts are drawn."""
    return starts.axes[0] if isinstance(starts, RandomStarts) and starts.axes else None


class Outcomes:
    def __init__(
        self,
        starts: Starts,
        names: Sequence[str],
        number: Callable[[Arrays], NDArray[np.integer]],
        has_undecided: bool = False,
        axis: Axis | None = None,
    ) -> None:
        """`number` gives each cell's place among `names`, where its status is an answer.

        With `has_undecided`, the last name is for starts that may yet have any of the others.
        Shares are also found for each value along `axis`, by default the sampled one.
        """
        self.names = names
        self.axis = axis or sampled_axis(starts)
        self._starts = starts
        self._number = number
        self._has_undecided = has_undecided

    def count(self, region: Sequence[slice], arrays: Arrays) -> Arrays:
        """One tile's part of the statistics that `shares` needs."""
        starts = self._starts
        status = arrays["status"]
        failed = len(self.names)  # one more outcome, for starts that exist but have no answer
        width = failed + 1
        outcomes = np.where(has_answer(status), self._number(arrays), np.int64(failed))
        outcomes[status == Status.NO_SUCH_START.value] = width
        axis = starts.dims.index(self.axis.name) if self.axis else None
        is_range = [each.spacing != "list" for each in starts.axes]
        if isinstance(starts, RandomStarts) or not is_range:
            is_range = [False] * outcomes.ndim
        return count_outcomes(outcomes, width, region, starts.shape, is_range, axis)

    def shares(self, statistics: TileStatistics) -> Shares:
        """Of the whole map."""
        counts = statistics.counts["outcomes"]
        return self._shares(counts.sum(axis=0), len(counts), statistics.counts.get("jumps"))

    def shares_along(self, statistics: TileStatistics) -> Shares:
        """For each value along the axis."""
        return self._shares(statistics.counts["outcomes"], 1, statistics.counts.get("jumps along"))

    def _shares(
        self, counts: NDArray[np.int64], draws: int, jumps: NDArray[np.int64] | None
    ) -> Shares:
        is_random = isinstance(self._starts, RandomStarts)
        return Shares(counts, 1 + self._has_undecided, draws if is_random else None, jumps)

    @property
    def variables(self) -> dict[str, Variable]:
        """Each outcome's share and its error, along the axis if there is one."""
        if not self.axis:
            return {}
        return combined(*(share_variables(name, (self.axis.name,)) for name in self.names))

    def arrays(self, statistics: TileStatistics) -> Arrays:
        """The values of those variables."""
        if not self.axis:
            return {}
        shares = self.shares_along(statistics)
        columns = []
        for outcome in range(len(self.names)):
            columns += [shares.fractions[:, outcome], shares.errors[:, outcome]]
        return dict(zip(self.variables, columns, strict=True))
