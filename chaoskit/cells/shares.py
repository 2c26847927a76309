"""The share of the starts that has each outcome, with its error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.grid_error import directions, grid_variance, sketch_jumps
from chaoskit.store.schema import Arrays, Floats, Variable


@dataclass(frozen=True)
class Shares:
    """The share of the starts that has each outcome, with its error."""

    counts: NDArray[np.int64]
    """[..., outcome]."""
    unknown: int
    """So many outcomes, at the end, are for starts that might have any of the others."""
    draws: int | None
    """If the starts are random, how many of those counted share the same random numbers."""
    jumps: NDArray[np.int64] | None = None
    """If the starts are a grid over a range, the sketches that `grid_variance` takes."""

    @property
    def fractions(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.counts / self.counts.sum(axis=-1, keepdims=True))

    @property
    def errors(self) -> Floats:
        """The share that is unknown, plus the standard error of a random sample or of a grid."""
        errors = self._sampling_errors
        unknown = self.fractions[..., -self.unknown :].sum(axis=-1, keepdims=True)
        errors[..., : -self.unknown] += unknown
        return errors

    @property
    def _sampling_errors(self) -> Floats:
        p = self.fractions
        size = self.counts.sum(axis=-1, keepdims=True)
        if self.draws:
            size = size / self.draws
            errors = np.sqrt(p * (1 - p) / size)
        elif self.jumps is not None:
            errors = np.sqrt(grid_variance(self.jumps, p)) / size
        else:
            return np.zeros(p.shape)
        least = 1 / (size + 1)  # what was never seen may still be there
        return np.asarray(np.maximum(errors, least))

    def summary(self, outcome: int) -> dict[str, Any]:
        return {
            "cells": self.counts[outcome],
            "fraction": self.fractions[outcome],
            "fraction_error": self.errors[outcome],
        }


def count_outcomes(
    outcomes: NDArray[np.int64],
    width: int,
    region: Sequence[slice],
    shape: Sequence[int],
    is_range: Sequence[bool],
    axis: int | None,
) -> Arrays:
    """A tile's part of the counts and the jumps, in all and for each value along `axis`.

    `outcomes` are as `sketch_jumps` takes them. `is_range` says which axes are grids over a range.
    """
    size = 1 if axis is None else shape[axis]
    places = 0 if axis is None else np.ogrid[tuple(region)][axis]
    bins = (places * width + outcomes)[outcomes < width]
    counts = {"outcomes": np.bincount(bins, minlength=size * width).reshape(size, width)}
    if cuts := directions(is_range):
        sketches = [sketch_jumps(outcomes, width, region, shape, cut) for cut in cuts]
        counts["jumps"] = np.array(sketches)
    if axis is not None and len(shape) == 2 and is_range[1 - axis]:
        other = 1 - axis
        sketches = [
            sketch_jumps(line, width, [region[other]], [shape[other]], (1,))
            for line in np.moveaxis(outcomes, axis, 0)
        ]
        counts["jumps along"] = np.zeros((size, 1, *sketches[0].shape), dtype=np.int64)
        counts["jumps along"][region[axis], 0] = sketches
    return counts


def share_variables(name: str, dims: tuple[str, ...]) -> dict[str, Variable]:
    """The arrays of one outcome's share and its error."""
    words = name.replace("_", " ")
    return {
        f"{name}_fraction": Variable(dims, f"share of the starts: {words}", notes={"share": words}),
        f"{name}_fraction_error": Variable(dims, f"error of the share: {words}"),
    }
