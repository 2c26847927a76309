"""A map whose cells share what it has learnt, such as where the attractors are."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.pool import Pool
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.starts.starts import Cells
from chaoskit.store.schema import Arrays
from chaoskit.store.tiles import Tile


class LearningMap(MapAnalysis):
    """Cells that it cannot answer yet stay open. It learns from those, and solves them again."""

    whole: Callable[[], MapAnalysis] | None = None
    """The map that this one is a window on, if it is, and whose knowledge it shares."""

    @abstractmethod
    def prepare(self, pool: Pool) -> None:
        """Learns on many threads what the first tile would otherwise have to learn alone."""

    @abstractmethod
    def is_open(self, cells: Cells, arrays: Arrays) -> NDArray[np.bool_]:
        """Which of these cells may yet get another answer."""

    @abstractmethod
    def to_learn_from(self, cells: Cells) -> Cells:
        """A sample of these open cells. A sample of each tile's sample is that of all tiles."""

    @abstractmethod
    def learn(self, cells: Cells, pool: Pool) -> bool:
        """Learns from that sample. Returns whether the open cells are worth solving again."""

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        is_open = self.is_open(self.tiling.cells(tile), arrays)
        statistics.counts["open"] = np.asarray(is_open.sum())
        return statistics
