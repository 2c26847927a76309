"""First guesses of the nodes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chaoskit.analyses.fit.flow import Flow
from chaoskit.analyses.fit.record import Record, spreads_of
from chaoskit.analyses.fit.segments import Segments
from chaoskit.analyses.fit.shooting import Estimate
from chaoskit.engine.solver import Floats
from chaoskit.model import System
from chaoskit.trace.expr import wrap_angles

_SWEEPS = 12
_ROWS_TO_SMOOTH = 5


def rates_of(system: System) -> dict[int, int]:
    """For each state whose time derivative is another state, that one. Both go by number."""
    if system.is_discrete:
        return {}
    numbers = {state: i for i, state in enumerate(system.state_symbols)}
    return {i: numbers[rate] for i, rate in enumerate(system.rhs.values()) if rate in numbers}


def read_off(system: System, segments: Segments) -> Floats:
    """The nodes as far as the data give them, directly or as a slope. The rest is NaN."""
    record = segments.record
    nodes = np.full((len(segments), len(system.states)), np.nan)
    rates = rates_of(system)
    is_dense = len(record.times) >= _ROWS_TO_SMOOTH * len(segments)
    for column, name in enumerate(record.names):
        if name not in system.states:
            continue
        state = system.states.index(name)
        times, values = _curve(record, column, is_dense)
        nodes[:, state] = np.interp(segments.times, times, values)
        if state in rates and system.states[rates[state]] not in record.names:
            before, after = (
                np.clip(segments.times + side * segments.duration / 4, times[0], times[-1])
                for side in (-1, 1)
            )
            rise = np.interp(after, times, values) - np.interp(before, times, values)
            nodes[:, rates[state]] = rise / np.maximum(after - before, segments.duration / 4)
    return nodes


def _curve(record: Record, column: int, smooths: bool) -> tuple[Floats, Floats]:
    """One quantity's times and values, unwound if it is an angle, and perhaps rid of spikes."""
    is_there = np.isfinite(record.values[:, column])
    values = record.values[is_there, column]
    turns = record.is_angle[column]
    if smooths:
        near = sliding_window_view(np.pad(values, 2, "edge"), 5)
        apart = np.abs(wrap_angles(near[:, :, None] - near[:, None, :], turns)).sum(axis=2)
        values = near[np.arange(len(near)), apart.argmin(axis=1)]  # a median, on a circle too
    return record.times[is_there], np.unwrap(values) if turns else values


def first_estimate(flow: Flow, segments: Segments, parameters: Floats) -> tuple[Estimate, Floats]:
    """The first guess of the nodes, and a rough scale of each state.

    What the data do not give is carried on from each segment's end to the next node, a few times.
    So the measured states drive the others, which often falls into step with the true motion.
    """
    system = flow.system
    known = read_off(system, segments)
    usual = np.array([flow.fixed[name] for name in system.states])
    nodes = np.where(np.isnan(known), usual, known)
    seen = [nodes]
    for _ in range(_SWEEPS if np.isnan(known).any() else 0):
        arrivals = Estimate(flow, segments, nodes, parameters).arrivals
        nodes = np.where(np.isnan(known), arrivals, known)
        seen.append(nodes)
    scales = spreads_of(np.concatenate(seen), flow.is_angle)
    scales = np.where(scales > 0, scales, np.where(usual, np.abs(usual), 1))
    is_hidden = np.isnan(known[0])
    scales[is_hidden & flow.is_angle] = 1
    for state, rate in rates_of(system).items():
        if is_hidden[rate]:
            scales[rate] = scales[state] / segments.duration
    return Estimate(flow, segments, nodes, parameters), scales
