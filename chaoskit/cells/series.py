"""An analysis whose result is computed whole, in memory."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chaoskit.cells.analysis import Analysis, Summary
from chaoskit.cells.pool import Pool


@dataclass(frozen=True)
class Result:
    arrays: Mapping[str, Any]
    summary: Summary


class SeriesAnalysis(Analysis):
    """One that follows trajectories through time, and holds its result in memory."""

    @property
    @abstractmethod
    def nbytes(self) -> float:
        """About how large the result will be."""

    @abstractmethod
    def compute(self, pool: Pool) -> Result: ...
