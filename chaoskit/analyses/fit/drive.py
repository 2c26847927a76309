"""Better guesses for a driven system, whose cost has a minimum wherever the drive slips a cycle."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from chaoskit.analyses.fit.descent import Bounds, descend
from chaoskit.analyses.fit.flow import Flow
from chaoskit.analyses.fit.seeds import first_estimate
from chaoskit.analyses.fit.segments import Segments
from chaoskit.analyses.fit.stages import Stage
from chaoskit.analyses.fit.weighing import weigh
from chaoskit.engine.solver import Floats

_FIRST_SEGMENTS = 4
_DELAYS = 0, 1, 2  # segments: from some phases the drive fades away, and does not fall into step
_STIFFENING = 1.0, 3.0, 10.0
_ROUGH_GAIN, _FINE_GAIN = 1e-2, 1e-4
_MOST_STEPS = 30


def in_step_with_the_drive(
    flow: Flow, segments: Segments, guess: Floats, bounds: Bounds
) -> Iterator[Floats]:
    """Guesses whose drive keeps its phase throughout the record.

    If that begins late, a rough frequency has lost its phase before the first row. So the record
    is also fitted on a clock that starts with it, and is free to be reset.
    """
    first = segments.times[0]
    if abs(first) <= segments.duration or flow.system.is_discrete:
        yield _on_ever_more(flow, segments, guess, bounds)
        return
    record = replace(segments.record, times=segments.record.times - first)
    from_zero = replace(segments, record=record)
    if flow.clock is None:
        yield from _with_any_phase(flow, from_zero, guess, bounds)
        yield _on_ever_more(flow, segments, guess, bounds)
    else:
        yield _on_ever_more(flow, segments, guess, bounds)
        found = _on_ever_more(flow, from_zero, guess, bounds)
        found[flow.clock] -= first
        yield np.clip(found, bounds.low, bounds.high)


def _with_any_phase(
    flow: Flow, segments: Segments, guess: Floats, bounds: Bounds
) -> Iterator[Floats]:
    """The parameters that fit if the time at the start is free too."""
    wider = Bounds(
        np.append(bounds.low, -np.inf),
        np.append(bounds.high, np.inf),
        np.append(bounds.is_positive, False),
    )
    flow = flow.with_a_free_clock()
    starts = [np.append(guess, delay * segments.duration) for delay in _DELAYS]
    stages = [_polished(flow, segments, start, wider) for start in starts]
    best = min(stages, key=lambda stage: np.nan_to_num(stage.misfits.mean(), nan=np.inf))
    found = best.estimate.parameters[:-1]
    # Half a cycle later, a drive of the other sign is the same drive.
    has_flipped = found * guess < 0
    if has_flipped.any():
        yield np.clip(np.where(has_flipped, -found, found), bounds.low, bounds.high)
    yield found


def _polished(flow: Flow, segments: Segments, guess: Floats, bounds: Bounds) -> Stage:
    """The fit with stiff joins, whose frequency is exact enough to count cycles back to t = 0."""
    rough = _on_ever_more(flow, segments, guess, bounds)
    estimate, scales = first_estimate(flow, segments, rough)
    for stiffness in _STIFFENING:
        weights = weigh(estimate, scales, stiffness, is_settled=stiffness > 1)
        estimate = descend(estimate, weights, bounds, _FINE_GAIN, _MOST_STEPS)
    return Stage(estimate, weights, bounds)


def _on_ever_more(flow: Flow, segments: Segments, guess: Floats, bounds: Bounds) -> Floats:
    """The fit to ever more of the record. A rough frequency keeps its phase only for a while."""
    count = _FIRST_SEGMENTS
    while count < len(segments):
        estimate, scales = first_estimate(flow, segments.part(slice(count)), guess)
        weights = weigh(estimate, scales, 1.0, is_settled=False)
        guess = descend(estimate, weights, bounds, _ROUGH_GAIN, _MOST_STEPS).parameters
        count += count // 2
    return guess.copy()
