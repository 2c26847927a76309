"""What a catalogue says: as a list for the summary, as arrays, and as warnings."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.attractor import PORTRAIT_SAMPLES, Motion, Reason
from chaoskit.analyses.attractors.catalogue import Catalogue, Sightings
from chaoskit.analyses.attractors.search import MOST_ATTRACTORS
from chaoskit.cells.shares import Shares, share_variables
from chaoskit.model import System
from chaoskit.numerals import percent, spell
from chaoskit.starts.axes import Axis
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, counter


def listed(
    system: System, sightings: Sightings, shares: Shares, axis: Axis | None
) -> list[dict[str, Any]]:
    """The attractors, as the summary lists them.

    Along a parameter, each is described in the middle of the range in which it was seen.
    """
    entries = []
    for index, seen in enumerate(sightings):
        place = sorted(seen)[len(seen) // 2]
        attractor = seen[place]
        entry = {
            "kind": attractor.motion.name.lower().replace("_", " "),
            "period": attractor.period,
            "point": dict(zip(system.states, attractor.portrait[:, 0], strict=True)),
            "exponent": attractor.exponent,
            "exponent_error": attractor.exponent_error,
            **shares.summary(index),
        }
        if not math.isnan(attractor.lifetime):
            entry["tested_for"] = attractor.lifetime
        if axis:
            entry["at"] = axis.centres[place]
            entry["range"] = axis.centres[[min(seen), max(seen)]]
        entries.append(entry)
    return entries


def variables(system: System, along: tuple[str, ...], by_parameter: bool) -> dict[str, Variable]:
    """The store's variables that describe the attractors.

    Along a parameter each attractor has one point, and otherwise all of its portrait.
    """
    each = (*along, "basin") if by_parameter else ("basin",)
    dims = each if by_parameter else ("basin", "sample")
    flags = {0: "absent"} | {motion.value: motion.name.lower() for motion in Motion}
    return combined(
        counter("basin", "number of the attractor"),
        share_variables("attractor", (*along, "basin")),
        {
            "attractor_kind": Variable(each, "kind of motion", dtype="u1", flags=flags),
            "attractor_period": Variable(each, "period"),
            "attractor_exponent": Variable(each, "largest Lyapunov exponent", "1/s"),
        },
        {
            f"attractor_{name}": Variable(
                dims, f"{name} on the attractor", system.presentation.units.get(name, "1")
            )
            for name in system.states
        },
        dims=dims[len(each) :],
    )


def arrays(system: System, sightings: Sightings, shares: Shares, axis: Axis | None) -> Arrays:
    """The values of `variables`, and the shares of the cells that escaped or did not settle."""
    count = len(sightings)
    found = _descriptions(system, sightings, axis)
    found["basin"] = np.arange(1, count + 1)
    outcomes: dict[str, slice | int] = {
        "attractor": slice(count),
        "escaped": count,
        "unsettled": count + 1,
    }
    for name, which in outcomes.items():
        found[f"{name}_fraction"] = shares.fractions[..., which]
        found[f"{name}_fraction_error"] = shares.errors[..., which]
    return found


def _descriptions(system: System, sightings: Sightings, axis: Axis | None) -> dict[str, Any]:
    """Each attractor's kind, period, exponent and points."""
    lengths = [attractor.portrait.shape[1] for seen in sightings for attractor in seen.values()]
    samples = 1 if axis else min(max(lengths, default=1), PORTRAIT_SAMPLES)
    shape = axis.size if axis else 1, len(sightings)
    kinds = np.zeros(shape, "u1")
    periods = np.full(shape, np.nan)
    exponents = np.full(shape, np.nan)
    points = np.full((len(system.states), *shape, samples), np.nan)
    for index, seen in enumerate(sightings):
        for place, attractor in seen.items():
            kinds[place, index] = attractor.motion
            periods[place, index] = attractor.period
            exponents[place, index] = attractor.exponent
            portrait = attractor.portrait[:, :samples]
            points[:, place, index, : portrait.shape[1]] = portrait

    tables = {"kind": kinds, "period": periods, "exponent": exponents}
    tables |= dict(zip(system.states, points[..., 0] if axis else points, strict=True))
    return {f"attractor_{name}": table if axis else table[0] for name, table in tables.items()}


def warnings(catalogue: Catalogue, counts: NDArray[np.int64], t_max: float) -> list[str]:
    """How many cells did not settle, and what was seen to hold them. `counts` go by status."""
    unsettled = counts[Status.HORIZON]
    if not unsettled:
        return []
    share = unsettled / (counts.sum() - counts[Status.NO_SUCH_START])
    met = [other for search in catalogue.searches for other in search.met]
    words = [
        f"Cells that have not settled by t = {spell(t_max)}: {unsettled:,} ({percent(share)})."
    ]
    for reason in Reason:
        if lifetimes := [other.lifetime for other in met if other.reason is reason]:
            is_transient = reason is Reason.TRANSIENT
            lasting = f", which lasts about {max(lifetimes):.0e}" if is_transient else ""
            words.append(f"Some {reason.value}{lasting}.")
    if any(len(search.attractors) >= MOST_ATTRACTORS for search in catalogue.searches):
        words.append(f"The search ends at {MOST_ATTRACTORS} attractors: is an angle not declared?")
    elif not met or any(other.reason is Reason.TRANSIENT for other in met):
        words.append("Raise --t-max: they may lead to attractors that are not listed.")
    return [" ".join(words)]
