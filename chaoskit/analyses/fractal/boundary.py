"""Measures of the boundary between a map's outcomes, gathered block by block.

- The box-counting dimension: how the number of boxes that hold some boundary grows as they shrink.
- The uncertainty exponent (Grebogi, McDonald, Ott and Yorke, 1983): how the share of cells whose
  outcome changes under a shift of ε falls with ε. In the limit it is 2 less the dimension.
- The basin entropy (Daza and others, 2016): the mean Gibbs entropy of the outcomes in a small box.
- The Wada property (Kennedy and Yorke, 1991): every point of the boundary touches every outcome.
  On a grid, that is the share of the boxes with boundary that have all outcomes in or beside them.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from chaoskit.cells.convergence import ENOUGH
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError, one_of
from chaoskit.kind import Map
from chaoskit.kinds import kind_named
from chaoskit.status import Status, has_answer
from chaoskit.store.contents import check_is_one_result, holds
from chaoskit.store.header import strict

if TYPE_CHECKING:
    import xarray as xr

Classes = NDArray[np.int32]

_UNKNOWN = np.iinfo(np.int32).min
_ENTROPY_BOX = 5
_LARGEST_SCALE = 128
_BLOCK = 2 * _ENTROPY_BOX * _LARGEST_SCALE  # so that no box straddles two blocks
_FEWEST_CELLS = 32
_MOST_OUTCOMES = 256
_RARE = 0.01  # of the cells: rarer outcomes have no say in the Wada test
_WADA = 0.95  # the share of the boundary that must be near every outcome
_BOXES_ACROSS = 32  # the fewest along a side of the map, in the Wada test
_ROUGH = 1.1  # the dimension below which a boundary counts as smooth
# Student's t for a 95% interval, by the number of scales in the fit.
_STUDENT = {3: 12.706, 4: 4.303, 5: 3.182, 6: 2.776}


@dataclass
class _Sums:
    """The counts behind each measure, at each scale, summed over the blocks so far."""

    scales: list[int]
    common: list[int]
    """The outcomes that a Wada boundary must touch."""
    wada: Floats = field(init=False)
    """The boxes that hold a boundary between those, and how many of them are near them all."""
    boxes: Floats = field(init=False)
    """The boxes that hold a cell of the boundary's lower side, and of its upper side."""
    uncertain: Floats = field(init=False)
    tested: Floats = field(init=False)
    entropy: Floats = field(default_factory=lambda: np.zeros(4))
    """The number of boxes, of mixed ones, and the sums of their entropy and its square."""

    def __post_init__(self) -> None:
        count = len(self.scales)
        self.wada = np.zeros((2, count))
        self.boxes = np.zeros((2, count))
        self.uncertain = np.zeros(count)
        self.tested = np.zeros(count)

    def add(self, framed: Classes, rows: int, columns: int) -> None:
        """Count a block of so many rows and columns.

        `framed` reaches the largest scale before the block, and twice that past its end.
        """
        first = _LARGEST_SCALE
        classes = framed[first:, first:]
        if len(self.common) > 2:
            self._add_wada(framed, rows, columns)
        self._add_boxes(framed[first - 1 : first + rows + 1, first - 1 : first + columns + 1])
        self._add_uncertain(classes, rows, columns)
        self._add_entropy(classes[:rows, :columns])

    def _add_boxes(self, framed: Classes) -> None:
        """`framed` is the block, with one more cell all round."""
        for side, cells in enumerate(_boundary_sides(framed)):
            rows, columns = cells.shape
            for i, scale in enumerate(self.scales):
                padded = np.pad(cells, ((0, -rows % scale), (0, -columns % scale)))
                self.boxes[side, i] += _any_in_boxes(padded, scale).sum()

    def _add_uncertain(self, classes: Classes, rows: int, columns: int) -> None:
        here = classes[:rows, :columns]
        for i, scale in enumerate(self.scales):
            above = classes[scale : rows + scale, :columns]
            right = classes[:rows, scale : columns + scale]
            tested = (here != _UNKNOWN) & (above != _UNKNOWN) & (right != _UNKNOWN)
            differs = (here != above) | (here != right)
            self.uncertain[i] += (tested & differs).sum()
            self.tested[i] += tested.sum()

    def _add_entropy(self, classes: Classes) -> None:
        boxes = _in_boxes(classes, _ENTROPY_BOX)
        whole = (boxes != _UNKNOWN).all(axis=(1, 3))
        entropy = np.zeros(whole.sum())
        for outcome in np.unique(boxes):
            p = (boxes == outcome).mean(axis=(1, 3))[whole]
            entropy -= p * np.log(np.where(p > 0, p, 1))
        self.entropy += whole.sum(), (entropy > 0).sum(), entropy.sum(), (entropy**2).sum()

    def _add_wada(self, framed: Classes, rows: int, columns: int) -> None:
        for i, scale in enumerate(self.scales):
            height = math.ceil(rows / scale)
            width = math.ceil(columns / scale)
            # The block's boxes, with one more box all round.
            first = _LARGEST_SCALE - scale
            cells = framed[first:, first:][: (height + 2) * scale, : (width + 2) * scale]
            inside = np.zeros((height, width), dtype=int)  # how many outcomes each box holds
            near = np.zeros((height, width), dtype=int)  # and how many are in or beside it
            for outcome in self.common:
                present = cells == outcome
                # A cell further each way, for a boundary that runs along a box's side.
                reaches = present | np.roll(present, -1, 0) | np.roll(present, -1, 1)
                inside += _any_in_boxes(reaches, scale)[1:-1, 1:-1]
                neighbours = sliding_window_view(_any_in_boxes(present, scale), (3, 3))
                near += neighbours.any(axis=(2, 3))
            on_boundary = inside > 1 if scale > 1 else (inside > 0) & (near > 1)
            near_all = near == len(self.common)
            self.wada[:, i] += on_boundary.sum(), (on_boundary & near_all).sum()

    def wada_summary(self, side: int) -> dict[str, Any]:
        """The summary's entries for the Wada test, on a map whose shorter side is `side`."""
        with np.errstate(invalid="ignore"):
            shares = self.wada[1] / self.wada[0]
        # In boxes that are large beside the map, any boundary is near every outcome.
        scale = max(s for s in self.scales if s <= max(2, side // _BOXES_ACROSS))
        i = self.scales.index(scale)
        share = shares[i]
        boxes = self.boxes.min(axis=0)
        # A thin stripe is near every outcome too. But it is smooth, which no Wada boundary is.
        is_a_stripe = share >= _WADA and any(boxes[: i + 1] < 2**_ROUGH * boxes[1 : i + 2])
        return {
            "wada": None if np.isnan(share) or is_a_stripe else bool(share >= _WADA),
            "wada_fraction": share,
            "wada_scale": scale,
            "wada_outcomes": len(self.common),
            "wada_fractions": shares,
        }


def measure(ds: "xr.Dataset", labels: str | None = None) -> dict[str, Any]:
    """Measure the boundary between a map's outcomes, or the values of the array `labels`.

    Returns the summary. Cells without an answer belong to no outcome, and make no boundary.
    """
    form = _measurable(ds, labels)
    shape = ds["status"].shape
    # The finest scales show the cells and not the boundary, and the coarsest the map's frame.
    scales = [2**k for k in range(8) if 2**k <= min(shape) / 8]
    used = slice(1, len(scales) - 1) if len(scales) > 4 else slice(0, 3)
    corners = list(itertools.product(*(range(0, side, _BLOCK) for side in shape)))
    sums = _Sums(scales, _common(ds, form, corners))
    for top, left in corners:
        corner = top - _LARGEST_SCALE, left - _LARGEST_SCALE
        framed = _read(ds, form, corner, _BLOCK + 2 * _LARGEST_SCALE)
        sums.add(framed, min(_BLOCK, shape[0] - top), min(_BLOCK, shape[1] - left))

    boxes = sums.boxes.min(axis=0)  # either side covers the boundary
    with np.errstate(invalid="ignore", divide="ignore"):
        uncertain = sums.uncertain / sums.tested
        count, mixed, total, squares = sums.entropy
        mean = total / count
        error = 1.96 * np.sqrt(max(0, squares - total**2 / count)) / count
        boundary_entropy = total / mixed
    dimension, dimension_error = _slope(1 / np.array(scales)[used], boxes[used])
    exponent, exponent_error = _slope(np.array(scales)[used], uncertain[used])
    warnings = [] if boxes[0] else ["The map has only one outcome, so it has no boundary."]
    if abs(dimension + exponent - 2) > 0.2:
        warnings.append(
            "The dimension and the exponent do not add up to 2, so the map may be too coarse."
        )
    if ds.attrs.get("converged_fraction", 1) < ENOUGH:
        warnings.append("The map is not converged, and integration error can roughen its boundary.")
    summary = {
        "kind": "fractal",
        "outcomes": form.outcomes,
        "dimension": dimension,
        "dimension_interval": [dimension - dimension_error, dimension + dimension_error],
        "uncertainty_exponent": exponent,
        "uncertainty_exponent_interval": [exponent - exponent_error, exponent + exponent_error],
        "basin_entropy": mean,
        "basin_entropy_interval": [mean - error, mean + error],
        "boundary_basin_entropy": boundary_entropy,
        "entropy_box": _ENTROPY_BOX,
        **sums.wada_summary(min(shape)),
        "scales_used": scales[used],
        "scales": scales,
        "boundary_boxes": boxes,
        "uncertain_fraction": uncertain,
        "warnings": warnings,
    }
    return dict(strict(summary))


def _measurable(ds: "xr.Dataset", labels: str | None) -> Map:
    """What says which array holds the outcomes. Refuses a map that cannot be measured."""
    form = kind_named(ds.attrs.get("kind", "fliptime")).map
    if labels is not None and "status" in ds:
        arrays = [
            str(name) for name, array in ds.data_vars.items() if array.dims == ds["status"].dims
        ]
        name = one_of(arrays, labels, "array")
        if not form or name != form.outcomes:
            form = Map(outcomes=name)
    elif not (form and form.outcomes and holds(ds, form.outcomes) and "status" in ds):
        raise InputError(
            "This result has no outcomes to tell apart. The maps of attractors, fliptime, diverge, "
            "basin and ik have, and of sweep with --until, and of lyapunov with --classify. Or "
            "name an array of whole numbers with --labels."
        )
    assert form
    check_is_one_result(ds)
    status = ds["status"]
    if status.ndim != 2 or any(ds[dim].attrs.get("spacing") == "list" for dim in status.dims):
        raise InputError("A boundary can be measured only on a map of two ranges.")
    if min(status.shape) < _FEWEST_CELLS:
        raise InputError(f"The map is too small to measure: it needs {_FEWEST_CELLS} cells a side.")
    return form


def _common(ds: "xr.Dataset", form: Map, corners: list[Any]) -> list[int]:
    """The outcomes that are not rare, over the blocks that have these corners."""
    counts = Counter[int]()
    for corner in corners:
        classes = _read(ds, form, corner, _BLOCK)
        outcomes, cells = np.unique(classes[classes != _UNKNOWN], return_counts=True)
        counts.update(dict(zip(outcomes, cells, strict=True)))
        if len(counts) > _MOST_OUTCOMES:
            raise InputError(
                f"{form.outcomes} has over {_MOST_OUTCOMES} values, too many for labels."
            )
    return [outcome for outcome, count in counts.items() if count >= _RARE * counts.total()]


def _read(ds: "xr.Dataset", form: Map, corner: tuple[int, int], side: int) -> Classes:
    """A square of outcomes, which are unknown beyond the map's edges."""
    region = tuple(slice(max(first, 0), first + side) for first in corner)
    status = ds["status"][region].to_numpy()
    codes = ds[form.outcomes].transpose(*ds["status"].dims)[region].to_numpy()
    if (status == Status.PENDING).any():
        raise InputError("This map has pending cells: finish or repair it first.")
    known = has_answer(status) & (codes != form.no_outcome) & np.isfinite(codes)
    known &= ~(form.is_open_at_horizon & (status == Status.HORIZON))
    castable = np.clip(np.nan_to_num(1.0 * codes), -1e9, 1e9)
    classes = np.where(known, castable, _UNKNOWN).astype(np.int32)
    if (classes != codes)[known].any():
        raise InputError(f"{form.outcomes} is no array of labels: those are whole numbers.")
    frame = [(max(0, -first), 2 * _LARGEST_SCALE) for first in corner]
    return np.pad(classes, frame, constant_values=_UNKNOWN)


def _boundary_sides(framed: Classes) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells that touch a higher outcome, and those that touch a lower, inside the frame.

    A boundary runs between cells. Boxes that only compared their own cells would miss one that lies
    along their sides, and boxes that counted both sides would make a thin one look thick.
    """
    here = framed[1:-1, 1:-1]
    below_another = np.zeros(here.shape, dtype=bool)
    above_another = np.zeros(here.shape, dtype=bool)
    for i, j in np.ndindex(3, 3):
        other = framed[i : i + here.shape[0], j : j + here.shape[1]]
        below_another |= (here < other) & (here != _UNKNOWN)
        above_another |= (here > other) & (other != _UNKNOWN)
    return below_another, above_another


def _in_boxes(cells: NDArray[Any], side: int) -> NDArray[Any]:
    """The cells as [row of boxes, row in it, column of boxes, column in it].

    A ragged edge is dropped.
    """
    rows, columns = (size // side for size in cells.shape)
    return cells[: rows * side, : columns * side].reshape(rows, side, columns, side)


def _any_in_boxes(cells: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
    """Whether each box holds a cell that is true."""
    return np.asarray(_in_boxes(cells, side).any(axis=(1, 3)))


def _slope(x: Floats, y: Floats) -> tuple[float, float]:
    """The slope of log y against log x, and half its 95% interval."""
    if not (y > 0).all():
        return math.nan, math.nan
    (slope, _), covariance = np.polyfit(np.log(x), np.log(y), 1, cov=True)
    return float(slope), _STUDENT[len(x)] * math.sqrt(max(covariance[0, 0], 0))
