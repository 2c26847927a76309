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
    """Counts, extremes and a sample of some tiles' cells. Two of these add up."""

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
                counts[name] = _counted(values, max(flags) + 1)
            elif values.dtype.kind == "f":
                extremes[name] = _finite_extremes(values)
        status = flat["status"]
        integrated = (status != Status.CANNOT_FLIP.value) & (status != Status.NO_SUCH_START.value)
        kept, lots = _drawn(np.flatnonzero(integrated), np.random.default_rng([_SEED, *tile]))
        columns = {"cell": cells.reshape(-1), **flat}
        sample = {"lot": lots} | {name: column[kept] for name, column in columns.items()}
        failed = (each for each in FAILURES if counts["status"][each])
        firsts = {each: int(columns["cell"][(status == each).argmax()]) for each in failed}
        return cls(counts, extremes, sample, firsts)

    def __add__(self, other: "TileStatistics") -> "TileStatistics":
        if not self.counts:
            return other
        pairs = {name: (ours, other.extremes[name]) for name, ours in self.extremes.items()}
        firsts = [*self.first_failures.items(), *other.first_failures.items()]
        both = {
            name: np.concatenate([ours, other.sample[name]]) for name, ours in self.sample.items()
        }
        return TileStatistics(
            {name: ours + other.counts[name] for name, ours in self.counts.items()},
            {name: (min(a[0], b[0]), max(a[1], b[1])) for name, (a, b) in pairs.items()},
            _lowest_lots(both),
            dict(sorted(firsts, key=lambda pair: -pair[1])),
        )


def _drawn(
    places: NDArray[np.int64], random: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The places that draw the lowest lots, and those lots. The others' need not be drawn.

    The gaps between sorted uniform numbers are exponential ones, as shares of their sum.
    """
    count = min(len(places), _SAMPLE_SIZE)
    gaps = random.standard_exponential(count)
    rest = random.standard_gamma(len(places) + 1 - count)
    return random.choice(places, count, replace=False), np.cumsum(gaps) / (gaps.sum() + rest)


def _counted(codes: NDArray[np.uint8], length: int) -> NDArray[np.int64]:
    """As bincount, which is slower and holds the GIL."""
    counts = np.zeros(length, dtype=np.int64)
    for code in range(codes.min(), int(codes.max()) + 1):
        counts[code] = np.count_nonzero(codes == code)
    return counts


def _finite_extremes(values: NDArray[np.float64]) -> tuple[float, float]:
    with np.errstate(invalid="ignore"):
        finite = values + 0 * values  # infinities become NaN
    return np.fmin.reduce(finite, initial=math.inf), np.fmax.reduce(finite, initial=-math.inf)


def _lowest_lots(columns: Arrays) -> Arrays:
    lots = columns["lot"]
    kept = np.flatnonzero(lots < math.inf)
    if len(kept) > _SAMPLE_SIZE:
        kept = kept[np.argpartition(lots[kept], _SAMPLE_SIZE)[:_SAMPLE_SIZE]]
    return {name: values[kept] for name, values in columns.items()}
