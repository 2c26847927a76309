"""Multiple shooting: least squares over the parameters and every segment's node.

The cost has two parts: how far the segments miss the data, and how far each one's end misses the
next node. The weight of those joins is the stiffness. Slack joins let any guess follow the data,
and stiff ones make the segments one motion.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.fit import chain
from chaoskit.analyses.fit.flow import Flow, Reached
from chaoskit.analyses.fit.record import Mask
from chaoskit.analyses.fit.segments import Segments
from chaoskit.engine.solver import Floats
from chaoskit.trace.expr import wrap_angles

_FAILED = 3.0  # spreads: how far a run that fails counts as missing
_LEAST_DAMPING = 1e-9
_MORE_STEPS = 20  # a trial that needs so many times as many steps is given up


@dataclass(frozen=True)
class Estimate:
    """Nodes and parameters, and the motion that follows from them."""

    flow: Flow
    segments: Segments
    nodes: Floats  # [segment, state]
    parameters: Floats

    @functools.cached_property
    def rows(self) -> Reached:
        """The motion at each row of the record."""
        owners = self.segments.owners
        since = self.segments.times[owners]
        spans = self.segments.record.times - since
        return self.flow.run(self.nodes[owners], self.parameters, since, spans, measured=True)

    @functools.cached_property
    def ends(self) -> Reached:
        """The motion at each segment's end."""
        since, spans = self.segments.times, self.segments.spans
        return self.flow.run(self.nodes, self.parameters, since, spans, measured=False)

    @functools.cached_property
    def residuals(self) -> Floats:
        """[row, quantity]: the model less the data, or NaN where there are none."""
        record = self.segments.record
        missed = record.missed_by(self.rows.values)
        has_failed = np.isnan(self.rows.values) & np.isfinite(record.values)
        return np.where(has_failed, _FAILED * record.spreads, missed)

    @functools.cached_property
    def defects(self) -> Floats:
        """[segment, state]: each end less the next node. It is NaN if the run failed."""
        jumps = wrap_angles(self.ends.states - np.roll(self.nodes, -1, axis=0), self.flow.is_angle)
        return np.where(self.segments.is_joined[:, None], jumps, 0)

    @property
    def arrivals(self) -> Floats:
        """The state that each node's predecessor leads to, or failing that the node itself."""
        return np.asarray(self.nodes + np.roll(np.nan_to_num(self.defects), 1, axis=0))

    def moved(self, nodes: Floats, parameters: Floats) -> "Estimate":
        """The estimate with other values. A wild trial must not take for ever."""
        flow = self.flow.with_most_steps(_MORE_STEPS * (self.ends.most_steps + 10))
        return Estimate(flow, self.segments, nodes, parameters)

    def part(self, some: slice) -> "Estimate":
        """The estimate of some segments in a row."""
        return replace(self, segments=self.segments.part(some), nodes=self.nodes[some])


@dataclass(frozen=True)
class Weights:
    """What makes one cost of residuals and defects that each have their own units."""

    rows: Floats
    """[row, quantity]: one over the noise, or 0 for what is missing or wild."""
    bounds: Floats
    """[row, quantity]: a residual past this counts only linearly, as in Huber's loss."""
    is_joined: Mask
    scales: Floats
    """How widely each state varies."""
    precision: float
    """One over the share of those scales to which a segment's own rows fix it."""
    stiffness: float
    jump: float
    """A defect past this many scales counts for less and less, as in Cauchy's loss."""

    def part(self, segments: Segments, some: slice) -> "Weights":
        """The weights of some segments in a row."""
        rows = segments.rows_of(some)
        is_joined = self.is_joined[some] & segments.part(some).is_joined
        return replace(self, rows=self.rows[rows], bounds=self.bounds[rows], is_joined=is_joined)

    def row_costs(self, estimate: Estimate) -> Floats:
        """[row, quantity]."""
        sizes = np.abs(np.nan_to_num(estimate.residuals))
        within = np.minimum(sizes, self.bounds)
        return np.asarray(self.rows**2 * within * (2 * sizes - within))

    def sizes_of(self, defects: Floats) -> Floats:
        """The length of each defect, in scales."""
        return np.asarray(
            np.nan_to_num(np.linalg.norm(defects / self.scales, axis=-1), nan=_FAILED)
        )

    def join_costs(self, defects: Floats) -> Floats:
        """The cost of each defect, were it a join's."""
        unit = self.stiffness * self.precision * self.jump
        return np.asarray(unit**2 * np.log1p((self.sizes_of(defects) / self.jump) ** 2))

    def jumps_in(self, estimate: Estimate) -> Mask:
        """For each segment, whether its join has given way."""
        return self.is_joined & (self.sizes_of(estimate.defects) > self.jump)

    def cost(self, estimate: Estimate) -> float:
        joins = self.join_costs(estimate.defects)[self.is_joined]
        return float(self.row_costs(estimate).sum() + joins.sum())


class Linearised:
    """The cost near an estimate, as a sum of squares. Steps of the nodes are in scales."""

    def __init__(self, estimate: Estimate, weights: Weights) -> None:
        self._segments = estimate.segments
        self._weights = weights
        self._size = size = len(weights.scales)
        residuals = np.nan_to_num(estimate.residuals)
        softened = weights.rows * np.sqrt(
            weights.bounds / np.maximum(abs(residuals), weights.bounds)
        )
        rows = softened[..., None] * np.nan_to_num(estimate.rows.jacobian)
        self.by_node = rows[..., :size] * weights.scales
        self.by_parameter = rows[..., size:]
        self.residuals = softened * residuals

        slack = np.hypot(1, weights.sizes_of(estimate.defects) / weights.jump)
        holds = weights.is_joined & np.isfinite(estimate.defects).all(axis=1)
        self._tension = holds * weights.stiffness * weights.precision / slack
        pull = self._tension[:, None] / weights.scales
        joins = pull[..., None] * np.nan_to_num(estimate.ends.jacobian)
        self._join_by_node = joins[..., :size] * weights.scales
        self.join_by_parameter = joins[..., size:]
        self.defects = pull * np.nan_to_num(estimate.defects)

    def reduced(
        self, damping: float = 0.0, rows: Floats | None = None, joins: Floats | None = None
    ) -> chain.Reduced:
        """The problem in the parameters, then the residual, and then any further columns.

        Those are given for the `rows` or for the `joins`, and are zero in the others.
        """
        size = self._size
        own = [self.by_node, self.by_parameter, self.residuals[..., None]]
        own += [] if rows is None else [rows]
        data = chain.triangle(self._segments.stacked(np.concatenate(own, axis=-1)))
        count, height, width = data.shape
        shared = [self.join_by_parameter, self.defects[..., None]]
        shared += [] if joins is None else [joins]
        of_joins = np.concatenate(shared, axis=-1)

        identity = np.eye(size)
        links = np.zeros((count, height + 2 * size, size + max(width, size + of_joins.shape[-1])))
        links[:, :size, :size] = self._join_by_node
        links[:, :size, size : 2 * size] = -self._tension[:, None, None] * identity
        links[:, :size, 2 * size : 2 * size + of_joins.shape[-1]] = of_joins
        links[:, size : 2 * size, :size] = self.restraint(damping) * identity
        links[:, 2 * size :, :size] = data[..., :size]
        links[:, 2 * size :, 2 * size : size + width] = data[..., size:]
        links[-1, :size, size : 2 * size] = identity  # the last link leads to no real node
        matrix, response = chain.reduced(chain.triangle(links), size)
        return chain.Reduced(matrix, response[:-1])

    def restraint(self, damping: float) -> float:
        """The weight that Levenberg's damping gives to the step of one node."""
        return max(damping, _LEAST_DAMPING) * self._weights.precision

    def through_nodes(self, response: Floats) -> Floats:
        """[row, quantity, column]: how the weighted residuals change with those of the nodes."""
        return self.by_node @ response[self._segments.owners]
