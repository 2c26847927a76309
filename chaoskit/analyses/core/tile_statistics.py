"""What a map's summary needs from its tiles, in constant memory and in any order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from chaoskit.status import FAILURES, Status
from chaoskit.store.schema import Arrays, Variable
from chaoskit.store.tiles import Tile

_SAMPLE_SIZE = 1000
_SEED = 853


@dataclass(frozen=True)
class TileStatistics:
    counts: Arrays = field(default_factory=dict)
    """For each array of codes, how many cells hold each code."""
    extremes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For each array of floats, its least and greatest finite value; (inf, -inf) if it has none."""
    sample: Arrays = field(default_factory=dict)
    """Every array at some integrated cells, whose numbers are under `cell`.

    Each cell draws a seeded `lot`, and the lowest lots stay, so the sample is uniform.
    """
    first_failures: Mapping[Status, int] = field(default_factory=dict)
    """The first cell that failed in each way."""

    @classmethod
    def of(
        cls, tile: Tile, cells: NDArray[np.int64], arrays: Arrays, variables: Mapping[str, Variable]
    ) -> "TileStatistics":
        flat = {name: values.reshape(-1) for name, values in arrays.items()}
        counts, extremes = {}, {}
        for name, values in flat.items():
            if flags := variables[name].flags:
                counts[name] = np.bincount(values, minlength=max(flags) + 1)
            elif values.dtype.kind == "f":
                finite = values[np.isfinite(values)]
                extremes[name] = finite.min(initial=math.inf), finite.max(initial=-math.inf)
        status = flat["status"]
        integrated = (status != Status.CANNOT_FLIP) & (status != Status.NO_SUCH_START)
        lots = np.random.default_rng([_SEED, *tile]).random(status.size)
        columns = {"cell": cells.reshape(-1), "lot": np.where(integrated, lots, math.inf), **flat}
        failed = (each for each in FAILURES if counts["status"][each])
        firsts = {each: int(columns["cell"][(status == each).argmax()]) for each in failed}
        return cls(counts, extremes, _lowest_lots(columns), firsts)

    def answered(self, name: str) -> tuple[NDArray[np.int64], NDArray[np.float64], int]:
        """The sampled cells that have a value of `name`, those values, and how many have none."""
        known = ~np.isnan(self.sample[name])
        return self.sample["cell"][known], self.sample[name][known], int((~known).sum())

    def __add__(self, other: "TileStatistics") -> "TileStatistics":
        if not self.counts:
            return other
        pairs = {name: (own, other.extremes[name]) for name, own in self.extremes.items()}
        firsts = [*self.first_failures.items(), *other.first_failures.items()]
        both = {
            name: np.concatenate([own, other.sample[name]]) for name, own in self.sample.items()
        }
        return TileStatistics(
            {name: own + other.counts[name] for name, own in self.counts.items()},
            {name: (min(a[0], b[0]), max(a[1], b[1])) for name, (a, b) in pairs.items()},
            _lowest_lots(both),
            dict(sorted(firsts, key=lambda pair: -pair[1])),
        )


def _lowest_lots(columns: Arrays) -> Arrays:
    lots = columns["lot"]
    kept = np.flatnonzero(lots < math.inf)
    if len(kept) > _SAMPLE_SIZE:
        kept = kept[np.argpartition(lots[kept], _SAMPLE_SIZE)[:_SAMPLE_SIZE]]
    return {name: values[kept] for name, values in columns.items()}
