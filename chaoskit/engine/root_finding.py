"""Where to look for a guard's zero, given its value and rate at the two ends of a span.

Guards are oriented to fire on the way up. Rates are per span: the time derivative times its length.
"""

from typing import Any

from chaoskit.engine.numba_support import helper


@helper
def crosses(start: Any, end: Any) -> Any:
    """Whether a guard with these values at the two ends has gone up through zero."""
    return (start < 0) & (end >= 0)


@helper
def passes_an_edge(start: Any, end: Any) -> Any:
    """Whether the guard has a value at one end only, so that a crossing may lie between."""
    return abs((start <= start) * 1.0 - (end <= end) * 1.0) > 0


@helper
def may_hide_crossing(start: Any, start_rate: Any, end: Any, end_rate: Any) -> Any:
    """Whether the guard turns round, near enough to zero to have visited the other side.

    The step asks this of traced values, and the driver of numbers.
    """
    reach = abs(start_rate) + abs(end_rate)
    below, above = (start < 0) & (end < 0), (start >= 0) & (end >= 0)
    peak = below & (start_rate > 0) & (end_rate < 0)
    dip = above & (start_rate < 0) & (end_rate > 0)
    # It heads one way at both ends, yet gains so little that it may have turned twice.
    twice = (
        (below | above)
        & (start_rate * end_rate > 0)
        & (3 * (end - start) * start_rate < reach * abs(start_rate))
    )
    return (peak | dip | twice) & ((abs(start) <= reach) | (abs(end) <= reach))


@helper
def turning_fraction(start_rate: float, end_rate: float) -> float:
    """Roughly where the rate is zero, kept off the ends so that the span shrinks from both."""
    if start_rate * end_rate > 0:
        return 0.5
    return min(max(start_rate / (start_rate - end_rate), 0.1), 0.9)


@helper
def crossing_fraction(start: float, start_rate: float, end: float, end_rate: float) -> float:
    """Where the cubic that fits both ends is zero, by Newton's method inside a bracket."""
    square = 3 * (end - start) - 2 * start_rate - end_rate
    cube = 2 * (start - end) + start_rate + end_rate
    low, high = 0.0, 1.0
    x = start / (start - end) if start_rate > 0 else 0.5
    for _ in range(12):
        value = start + x * (start_rate + x * (square + x * cube))
        rate = start_rate + x * (2 * square + 3 * x * cube)
        if value < 0:
            low = x
        else:
            high = x
        correction = value / rate
        x -= correction
        if rate <= 0 or not low <= x <= high:
            x = (low + high) / 2
        elif abs(correction) < 1e-9:
            break
    return x
