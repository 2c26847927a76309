"""What a fit has found, as `--json` prints it."""

import math
from collections.abc import Iterator

import numpy as np

from chaoskit.analyses.fit.annealing import Fitted
from chaoskit.analyses.fit.free import Unknowns
from chaoskit.analyses.fit.prediction import Forecast, horizon_of, largest_exponent
from chaoskit.analyses.fit.stages import Stage
from chaoskit.cells.analysis import Summary
from chaoskit.numerals import spell

_MOST_LISTED = 5
_MANY_WILD = 0.1


def summary(fitted: Fitted, unknowns: Unknowns, predictions: list[Forecast]) -> Summary:
    """The summary of a fit. A parameter that is undetermined has no error."""
    stage = fitted.stage
    estimate = stage.estimate
    record = estimate.segments.record
    names = unknowns.names
    groups = stage.uncertainty.undetermined(estimate.parameters, unknowns.bounds)
    undetermined = [[names[number] for number in group] for group in groups]
    errors = stage.uncertainty.errors.copy()
    errors[[number for group in groups for number in group]] = math.nan
    exponent, exponent_error = largest_exponent(stage)
    horizon, is_beyond = horizon_of(predictions)
    rms = np.sqrt(np.nanmean(stage.residuals**2, axis=0))

    def by_quantity(values: np.ndarray) -> dict[str, float]:
        return dict(zip(record.names, values.tolist(), strict=True))

    return {
        "rows": len(record.times),
        "segments": len(estimate.segments),
        "parameters": {
            name: {"value": value, "error": error}
            for name, value, error in zip(names, estimate.parameters, errors, strict=True)
        },
        "undetermined": undetermined,
        "rms": by_quantity(rms),
        "times_the_noise": by_quantity(fitted.excesses),
        "model": fitted.verdict,
        "wild_points": int(stage.is_wild.sum()),
        "wild_times": record.times[stage.is_wild.any(axis=1)][:_MOST_LISTED],
        "exponent": exponent,
        "exponent_error": exponent_error,
        "horizon": horizon,
        "horizon_is_a_lower_bound": is_beyond,
        "forecast": _typical(predictions, horizon, stage, names),
        "warnings": [
            *_of_the_model(fitted),
            *map(_of_undetermined, undetermined),
            *_of_the_ranges(stage, unknowns),
            *_of_the_record(stage),
        ],
    }


def _typical(found: list[Forecast], horizon: float, stage: Stage, names: list[str]) -> Summary:
    """The start of the prediction that lasts most nearly for the horizon."""
    if not found:
        return {}
    typical = min(found, key=lambda forecast: abs(forecast.lasts - horizon))
    values = dict(zip(stage.estimate.flow.system.states, typical.start, strict=True))
    return {"time": typical.time, "set": values | dict(zip(names, typical.parameters, strict=True))}


def _of_the_model(fitted: Fitted) -> Iterator[str]:
    if fitted.verdict == "wrong":
        name = fitted.stage.estimate.segments.record.names[fitted.excesses.argmax()]
        yield (
            f"The model is wrong for these data: the residual of {name} is "
            f"{fitted.excesses.max():.0f} times the noise, so the values and their errors mean "
            "little. It may lack a force or a free parameter, a guess may be too far off, or a "
            "column may have another zero, sign or unit."
        )


def _of_undetermined(group: list[str]) -> str:
    if len(group) == 1:
        return f"The data do not determine {group[0]}, so its value is arbitrary."
    listing = f"{', '.join(group[:-1])} and {group[-1]}"
    return f"The data determine {listing} only in combination: fix one that you know."


def _of_the_ranges(stage: Stage, unknowns: Unknowns) -> Iterator[str]:
    for (name, ends), value in zip(unknowns.ranges.items(), stage.estimate.parameters, strict=True):
        for end in ends or ():
            if math.isclose(value, end):
                yield f"{name} is held at {spell(end)}, the end of its range: widen that."


def _of_the_record(stage: Stage) -> Iterator[str]:
    segments = stage.estimate.segments
    jumps = np.flatnonzero(stage.weights.jumps_in(stage.estimate))
    if len(jumps):
        times = ", ".join(f"{time:.6g}" for time in segments.times[jumps[:_MOST_LISTED] + 1])
        more = f" and {len(jumps) - _MOST_LISTED:,} more" if len(jumps) > _MOST_LISTED else ""
        yield f"The record jumps as the model cannot, near t = {times}{more}."
    share = stage.is_wild.sum() / np.isfinite(segments.record.values).sum()
    if share > _MANY_WILD:
        yield f"{share:.0%} of the measurements were left out as wild, which is too many to trust."
