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
    """Along a parameter, each is described in the middle of the range in which it was seen."""
    entries = []
    for index, seen in enumerate(sightings):
        place = sorted(seen)[len(seen) // 2]
        own = seen[place]
        entry = {
            "kind": own.motion.name.lower().replace("_", " "),
            "period": own.period,
            "point": dict(zip(system.states, own.portrait[:, 0], strict=True)),
            "exponent": own.exponent,
            "exponent_error": own.exponent_error,
            **shares.summary(index),
        }
        entry |= {} if math.isnan(own.lifetime) else {"tested_for": own.lifetime}
        if axis:
            entry |= {"at": axis.centres[place], "range": axis.centres[[min(seen), max(seen)]]}
        entries.append(entry)
    return entries


def variables(system: System, along: tuple[str, ...], by_parameter: bool) -> dict[str, Variable]:
    """Along a parameter each attractor has one point, and otherwise all of its portrait."""
    own = (*along, "basin") if by_parameter else ("basin",)
    dims = own if by_parameter else ("basin", "sample")
    flags = {0: "absent"} | {motion.value: motion.name.lower() for motion in Motion}
    return combined(
        counter("basin", "number of the attractor"),
        share_variables("attractor", (*along, "basin")),
        {
            "attractor_kind": Variable(own, "kind of motion", dtype="u1", flags=flags),
            "attractor_period": Variable(own, "period"),
            "attractor_exponent": Variable(own, "largest Lyapunov exponent", "1/s"),
        },
        {
            f"attractor_{name}": Variable(
                dims, f"{name} on the attractor", system.presentation.units.get(name, "1")
            )
            for name in system.states
        },
        dims=dims[len(own) :],
    )


def arrays(system: System, sightings: Sightings, shares: Shares, axis: Axis | None) -> Arrays:
    count, places, by_parameter = len(sightings), axis.size if axis else 1, axis is not None
    lengths = [own.portrait.shape[1] for seen in sightings for own in seen.values()]
    samples = 1 if by_parameter else min(max(lengths, default=1), PORTRAIT_SAMPLES)
    kinds, (periods, exponents) = (
        np.zeros((places, count), "u1"),
        np.full((2, places, count), np.nan),
    )
    points = np.full((len(system.states), places, count, samples), np.nan)
    for index, seen in enumerate(sightings):
        for place, own in seen.items():
            kinds[place, index], periods[place, index] = own.motion, own.period
            exponents[place, index], portrait = own.exponent, own.portrait[:, :samples]
            points[:, place, index, : portrait.shape[1]] = portrait
    found = {"kind": kinds, "period": periods, "exponent": exponents}
    found |= dict(zip(system.states, points[..., 0] if by_parameter else points, strict=True))
    found = {f"attractor_{name}": own if by_parameter else own[0] for name, own in found.items()}
    for name, which in (("attractor", slice(count)), ("escaped", count), ("unsettled", count + 1)):
        found[f"{name}_fraction"] = shares.fractions[..., which]
        found[f"{name}_fraction_error"] = shares.errors[..., which]
    return found | {"basin": np.arange(1, count + 1)}


def warnings(catalogue: Catalogue, counts: NDArray[np.int64], t_max: float) -> list[str]:
    if not (unsettled := counts[Status.HORIZON]):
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
