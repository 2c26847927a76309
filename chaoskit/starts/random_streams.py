"""Random numbers that depend only on a seed and a member's number, so any subset can be drawn."""

import numpy as np
from numpy.typing import NDArray

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


class Streams:
    """One SplitMix64 generator (Steele, Lea and Flood, 2014) for each member."""

    def __init__(self, seed: int, members: NDArray[np.int64]) -> None:
        key = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._states = _scramble(key + members.astype(np.uint64) * _STRIDE)

    def uniform(self, which: NDArray[np.int64] | slice = slice(None)) -> NDArray[np.float64]:
        """The next number in (0, 1) from each of the chosen streams."""
        self._states[which] += _STRIDE
        return ((_scramble(self._states[which]) >> np.uint64(12)) + 0.5) * 2.0**-52

    def normal(self) -> NDArray[np.float64]:
        """The next standard normal deviate from every stream, by the Box-Muller method."""
        radius: NDArray[np.float64] = np.sqrt(-2 * np.log(self.uniform()))
        return radius * np.cos(2 * np.pi * self.uniform())


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
