"""Frees a stretch of nodes that has settled on the wrong pose, or the wrong side of an impact."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.fit.seeds import read_off
from chaoskit.analyses.fit.shooting import Estimate, Linearised, Weights
from chaoskit.analyses.fit.weighing import WILD
from chaoskit.engine.solver import Floats
from chaoskit.trace.expr import wrap_angles

_POLISHING_STEPS = 6
_HANDED_ON = 3  # segments


def searched(estimate: Estimate, weights: Weights, draws: int, seed: int) -> Estimate:
    """The estimate with the best chain of nodes among several candidates for each.

    Those are its own, what the segments before lead to, and what random `draws` lead to.
    """
    flow = estimate.flow
    known = read_off(flow.system, estimate.segments)
    middle = np.median(estimate.nodes, axis=0)
    candidates = _handed_on(estimate, weights)
    random = np.random.default_rng(seed)
    for _ in range(draws):
        drawn = middle + weights.scales * random.normal(size=known.shape)
        drawn = np.where(flow.is_angle, random.uniform(-math.pi, math.pi, known.shape), drawn)
        nodes = np.where(np.isnan(known), drawn, known)
        for _ in range(_HANDED_ON):
            candidate = _polished(estimate, nodes, weights)
            nodes = candidate.arrivals
        candidates.append(candidate)
    return _best_chain(candidates, weights, math.inf)


def mended(estimate: Estimate, weights: Weights) -> Estimate:
    """As `searched`, with the data themselves in place of draws.

    A wild point costs the same however wild, so a stretch that it has led astray comes back.
    """
    known = read_off(estimate.flow.system, estimate.segments)
    read = estimate.moved(np.where(np.isnan(known), estimate.nodes, known), estimate.parameters)
    candidates = [*_handed_on(estimate, weights), read]
    for _ in range(_HANDED_ON):
        candidates.append(estimate.moved(candidates[-1].arrivals, estimate.parameters))
    rows = np.isfinite(estimate.residuals) * weights.rows.max(axis=0)
    whole = replace(weights, rows=rows, is_joined=estimate.segments.is_joined)
    return _best_chain(candidates, whole, WILD**2)


def _handed_on(estimate: Estimate, weights: Weights) -> list[Estimate]:
    """The estimate, and those whose nodes are what the last one's segments led to."""
    candidates = [estimate]
    for _ in range(_HANDED_ON):
        candidates.append(_polished(estimate, candidates[-1].arrivals, weights))
    return candidates


def _polished(estimate: Estimate, nodes: Floats, weights: Weights) -> Estimate:
    """`nodes`, each moved to fit its own segment's rows, whatever the other segments do."""
    segments = estimate.segments
    size = nodes.shape[1]
    weights = replace(weights, bounds=np.broadcast_to(segments.record.spreads, weights.rows.shape))
    damping = np.full(len(nodes), 0.1)
    best = estimate.moved(nodes, estimate.parameters)
    costs = np.full(len(nodes), np.inf)
    normal = np.zeros((len(nodes), size + 1, size + 1))
    for _ in range(_POLISHING_STEPS):
        new_costs = segments.sums(weights.row_costs(best))
        is_better = new_costs < costs
        linear = Linearised(best, weights)
        equations = segments.stacked(np.dstack([linear.by_node, linear.residuals]))
        normal[is_better] = (equations.mT @ equations)[is_better]
        nodes = np.where(is_better[:, None], best.nodes, nodes)
        costs = np.minimum(costs, new_costs)
        damping *= np.where(is_better, 1 / 3, 5)
        restraint = (damping * weights.precision)[:, None, None] ** 2 * np.eye(size)
        moves = -np.linalg.solve(normal[:, :size, :size] + restraint, normal[:, :size, size:])
        best = estimate.moved(nodes + moves[..., 0] * weights.scales, estimate.parameters)
    return estimate.moved(nodes, estimate.parameters)


def _best_chain(candidates: list[Estimate], weights: Weights, most: float) -> Estimate:
    """One candidate's node for each segment, so that the whole cost is least: Viterbi's path.

    `most` is the most that one measurement can cost.
    """
    first = candidates[0]
    segments = first.segments
    is_angle = first.flow.is_angle
    nodes = np.stack([each.nodes for each in candidates], axis=1)
    ends = np.stack([each.ends.states for each in candidates], axis=1)
    costs = (np.minimum(weights.row_costs(each), most) for each in candidates)
    own = np.stack(list(map(segments.sums, costs)), axis=1)
    totals = own[0]
    came_from = np.zeros(own.shape, dtype=int)
    for k in range(1, len(segments)):
        defects = wrap_angles(ends[k - 1, :, None] - nodes[k], is_angle)
        ways = totals[:, None] + weights.is_joined[k - 1] * weights.join_costs(defects)
        came_from[k] = ways.argmin(axis=0)
        totals = ways.min(axis=0) + own[k]
    chosen = np.empty(len(segments), dtype=int)
    chosen[-1] = totals.argmin()
    for k in range(len(segments) - 1, 0, -1):
        chosen[k - 1] = came_from[k, chosen[k]]
    return first.moved(nodes[np.arange(len(segments)), chosen], first.parameters)
