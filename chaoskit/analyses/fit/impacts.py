"""Keeps the nodes away from impacts. One beside an impact jumps past it at the least change."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.fit.shooting import Estimate
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import Crossing
from chaoskit.trace.expr import TRUE

_TOUCHING = 0.015  # of a guard's greatest size
_MOST_MERGED = 4.5  # segments


def with_nodes_moved_clear(estimate: Estimate) -> Estimate:
    """The same motion, with each node moved on to the row that is furthest from any impact."""
    if not estimate.flow.system.strikes:
        return estimate
    segments = estimate.segments
    clearance = _clearance(estimate)
    firsts = segments.firsts.copy()
    lengths = np.diff(firsts, append=len(clearance))
    for k in np.flatnonzero(segments.is_joined) + 1:
        choices = clearance[firsts[k] :][: math.ceil(2 * lengths[k] / 3)]
        firsts[k] += choices.argmax()
    states = estimate.rows.states[firsts]
    nodes = np.where(np.isnan(states), estimate.nodes, states)
    return replace(estimate, segments=replace(segments, firsts=firsts), nodes=nodes)


def without_touching_nodes(estimate: Estimate) -> Estimate:
    """Among many small impacts no row is clear, so there the segment before runs on."""
    if not estimate.flow.system.strikes:
        return estimate
    segments = estimate.segments
    is_clear = _clearance(estimate)[segments.firsts] > _TOUCHING
    ends = np.append(segments.times[1:], segments.record.times[-1])
    kept = [0]
    for k in range(1, len(segments)):
        merged = ends[k] - segments.times[kept[-1]]
        if is_clear[k] or merged > _MOST_MERGED * segments.duration:
            kept.append(k)
    fewer = replace(segments, firsts=segments.firsts[kept])
    return replace(estimate, segments=fewer, nodes=estimate.nodes[kept])


def _clearance(estimate: Estimate) -> Floats:
    """How far each row is from the nearest guard, as a share of that guard's greatest size."""
    flow = estimate.flow
    heights = []
    for strike in flow.system.strikes:
        if isinstance(crossing := strike.trigger, Crossing):
            sides = {"down": crossing.guard, "up": -crossing.guard, "both": abs(crossing.guard)}
            # One that has a condition may be passed, so either side of it is open.
            heights.append(sides[crossing.direction if strike.enabled is TRUE else "both"])
    times = estimate.segments.record.times
    values = flow.values(estimate.rows.states, estimate.parameters, times)
    clearances = BatchFunction(flow.system.at_the_start(heights))(values)
    clearances /= np.nanmax(np.abs(clearances), axis=1, keepdims=True)
    return np.asarray(np.nan_to_num(clearances.min(axis=0), nan=-np.inf))
