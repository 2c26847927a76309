"""From a rough guess to the fit: the joins begin slack, and are stiffened while the model keeps up.

This is the precision annealing of Ye and others, "Systematic variational method for statistical
nonlinear state and parameter estimation" (2015). A true model ends as one motion, which gives the
smallest errors. Any other is left with joins that forgive its small faults.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from chaoskit.analyses.fit.descent import Bounds, descend
from chaoskit.analyses.fit.drive import in_step_with_the_drive
from chaoskit.analyses.fit.flow import Flow
from chaoskit.analyses.fit.impacts import with_nodes_moved_clear, without_touching_nodes
from chaoskit.analyses.fit.search import mended, searched
from chaoskit.analyses.fit.seeds import first_estimate, read_off
from chaoskit.analyses.fit.segments import Segments
from chaoskit.analyses.fit.shooting import Estimate, Weights
from chaoskit.analyses.fit.stages import Stage
from chaoskit.analyses.fit.weighing import mostly_wild, weigh
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError

Verdict = Literal["fits", "approximate", "wrong"]

_SLACK = 0.1
_SETTLING = 0.3, 1.0
_STIFFENING = 3.0, 10.0, 30.0, 100.0
_JUDGED_AT = 10.0

# Residuals, in times the noise.
_KEEPS_UP, _EXCESSIVE, _GROSS = 1.5, 3.0, 100.0
# And as shares of the spread.
_NIL, _SMALL, _LARGE, _HOPELESS = 1e-5, 0.005, 0.035, 0.6
_MOST_GROWTH = 1.15  # of the residual, from one stage to the next
_CHANCE = 3.0  # over the root of the rows: how much a short record's may grow by chance

_SEARCHES, _DRAWS = 4, 4
_OTHER_GUESSES = 1 / 3, 3.0  # times the given one
_USUAL_TRIES, _RANDOM_GUESSES = 3, 8  # the second only while nothing has converged
_OPENING = 200  # segments
_ROUGH_GAIN, _FINE_GAIN = 1e-2, 1e-4
_MOST_STEPS = 30

_ADVICE = (
    "Check the columns and their units, skip any time before the release with --transient, "
    "give closer guesses with --set, or free less."
)


@dataclass(frozen=True)
class Fitted:
    stage: Stage
    verdict: Verdict
    excesses: Floats
    """How many times the noise each residual was, where the verdict was reached."""


def fitted(flow: Flow, segments: Segments, guess: Floats, bounds: Bounds) -> Fitted:
    """The fit, and the verdict on its model. Raises if it does not converge."""
    stage = _best_settled(flow, segments, guess, bounds)
    sound = stage if stage.has_converged else None
    keeps_up = True
    for stiffness in _STIFFENING:
        slacker, stage = stage, _stiffened(stage, stiffness)
        keeps_up &= _keeps_up(stage, slacker)
        if stiffness <= _JUDGED_AT:
            verdict, excesses = _verdict(stage), stage.excesses
        is_wanted = keeps_up or verdict == "wrong" or (not sound and stiffness <= _JUDGED_AT)
        if is_wanted and stage.has_converged:
            sound = stage
        if stiffness >= _JUDGED_AT and not keeps_up:
            break
    if not sound:
        raise RunError(f"The fit did not converge: its parameters do not settle. {_ADVICE}")
    if (stage.misfits > _HOPELESS).all():
        raise RunError(f"The fit did not converge: the model cannot follow the data. {_ADVICE}")
    return Fitted(sound, verdict, excesses)


def _keeps_up(stage: Stage, slacker: Stage) -> bool:
    """Whether the residual is still noise, and has hardly grown since a slacker stage."""
    is_noise = stage.excesses.max() <= _KEEPS_UP
    growth = stage.misfits / stage.uncertainty.kept / (slacker.misfits / slacker.uncertainty.kept)
    by_chance = 1 + _CHANCE / math.sqrt(len(stage.residuals))
    allowed = max(_MOST_GROWTH, by_chance)
    return bool(is_noise and ((growth < allowed) | (stage.misfits < _NIL)).all())


def _verdict(stage: Stage) -> Verdict:
    is_excessive = stage.excesses > _EXCESSIVE
    if (is_excessive & (stage.misfits > _LARGE)).any() or stage.excesses.max() > _GROSS:
        return "wrong"
    return "approximate" if is_excessive.any() else "fits"


def _best_settled(flow: Flow, segments: Segments, guess: Floats, bounds: Bounds) -> Stage:
    """The fit from `guess` if that is plainly good, or else the best of some other tries."""
    is_hidden = np.isnan(read_off(flow.system, segments)[0])
    best = _settled(flow, segments, guess, bounds, (is_hidden & flow.is_angle).any())
    if best and _is_good(best) and not flow.is_driven:  # a wrong frequency can look good
        return best
    others = _other_guesses(flow, segments.part(slice(_OPENING)), guess, bounds, is_hidden.any())
    for tries, other in enumerate(others):
        if tries >= _USUAL_TRIES and best and best.has_converged:
            break
        stage = _settled(flow, segments, other, bounds, is_hidden.any() and tries < _USUAL_TRIES)
        best = min(best, stage, key=_badness)
        if best and _is_good(best):
            break
    if not best:
        raise RunError(
            "The fit did not converge: from these guesses the model blows up, or takes too many "
            f"steps. {_ADVICE} A stiff system may need a higher --max-steps."
        )
    return best


def _other_guesses(
    flow: Flow, opening: Segments, guess: Floats, bounds: Bounds, has_hidden: bool
) -> Iterator[Floats]:
    if flow.is_driven:
        yield from in_step_with_the_drive(flow, opening, guess, bounds)
    if has_hidden and not flow.is_angle.any():
        yield guess
    for factor in _OTHER_GUESSES:
        yield np.clip(guess * factor, bounds.low, bounds.high)
    random = np.random.default_rng(0)
    for _ in range(_RANDOM_GUESSES):
        yield np.clip(guess * 10 ** random.uniform(-1, 1, len(guess)), bounds.low, bounds.high)


def _is_good(stage: Stage) -> bool:
    is_close = (stage.excesses <= _KEEPS_UP) | (stage.misfits < _SMALL)
    has_few_jumps = stage.jumps <= len(stage.estimate.nodes) / 100
    return bool(is_close.all()) and has_few_jumps and stage.has_converged


def _badness(stage: Stage | None) -> float:
    if not stage:
        return np.inf
    return float(stage.misfits.mean() + stage.weights.sizes_of(stage.estimate.defects).mean())


def _settled(
    flow: Flow, segments: Segments, guess: Floats, bounds: Bounds, searches: bool
) -> Stage | None:
    """The fit with slack joins, or None if most of the segments cannot even be solved."""
    estimate, scales = first_estimate(flow, segments, guess)
    if np.isnan(estimate.ends.states).mean() > 0.5:
        return None
    if searches:
        estimate = _searched(estimate, scales, bounds)
    for free in (None, bounds):
        weights = weigh(estimate, scales, _SLACK, is_settled=False)
        estimate = descend(estimate, weights, free, _ROUGH_GAIN, _MOST_STEPS)
        estimate = with_nodes_moved_clear(estimate)
    stage = Stage(estimate, weights, bounds)
    for stiffness in _SETTLING:
        stage = _stiffened(stage, stiffness)
    return stage


def _searched(estimate: Estimate, scales: Floats, bounds: Bounds) -> Estimate:
    """By turns, a search for the nodes and a descent. Joins give way easily meanwhile."""
    for turn in range(_SEARCHES):
        weights = weigh(estimate, scales, _SLACK, is_settled=False, gives_way=1)
        estimate = searched(estimate, weights, _DRAWS, seed=turn)
        weights = weigh(estimate, scales, _SLACK, is_settled=False, gives_way=1)
        estimate = descend(estimate, weights, bounds, _ROUGH_GAIN, _MOST_STEPS // 3)
    return estimate


def _stiffened(stage: Stage, stiffness: float) -> Stage:
    estimate = without_touching_nodes(stage.estimate)
    weights = weigh(estimate, stage.weights.scales, stiffness, is_settled=True)
    if stiffness < _JUDGED_AT and _may_be_astray(estimate, weights):
        estimate = mended(estimate, weights)
        weights = weigh(estimate, weights.scales, stiffness, is_settled=True)
    gain = _FINE_GAIN if stiffness >= 1 else _ROUGH_GAIN
    estimate = descend(estimate, weights, stage.bounds, gain, _MOST_STEPS)
    return replace(stage, estimate=estimate, weights=weights)


def _may_be_astray(estimate: Estimate, weights: Weights) -> bool:
    """Whether there are impacts, or a join has given way, or most of a segment looks wild."""
    is_suspect = weights.jumps_in(estimate) | mostly_wild(estimate, weights.rows > 0)
    return bool(estimate.flow.system.strikes or is_suspect.any())
