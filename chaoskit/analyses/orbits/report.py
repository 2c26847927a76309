"""Orbits as arrays, a summary and warnings, and the words for finding none."""

import math
from typing import Any

import numpy as np

from chaoskit.analyses.attractors.flow import Flow, Sampling
from chaoskit.analyses.orbits.cascade import Cascade, feigenbaum_ratios
from chaoskit.analyses.orbits.checked import Checked
from chaoskit.analyses.orbits.closing import ROUGH
from chaoskit.analyses.orbits.family import Family
from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.analyses.orbits.manifolds import Manifolds
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.numerals import known_digits, spell
from chaoskit.starts.axes import Axis
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, counter, status_variable

_NEAR_PERIOD = 0.25
_CURVES = "orbit", "unstable", "stable"
_EACH = ("orbit",)


def variables(starts: Starts, axis: Axis | None) -> dict[str, Variable]:
    system, flags = starts.system, {own.value: own.name.lower() for own in Stability}
    paths = {
        s: Variable(("orbit", "sample"), s, system.presentation.units.get(s, "1"))
        for s in system.states
    }
    own = {
        "period": Variable(_EACH, "period"),
        "multipliers_real": Variable(("orbit", "index"), "Floquet multiplier, real part"),
        "multipliers_imag": Variable(("orbit", "index"), "Floquet multiplier, imaginary part"),
        "stability": Variable(_EACH, "stability", dtype="u1", flags=flags),
        "residual": Variable(_EACH, "largest miss between two segments"),
        "error": Variable(_EACH, "how far a tighter run moves it"),
        "status": status_variable(_EACH, EVENT="closed"),
    }
    manifolds = {
        "manifold": Variable(("manifold",), "which curve", dtype="str"),
        "manifolds": Variable(("manifold", "coordinate", "dot"), "points in the section"),
    }
    along = {}
    if axis:
        along[axis.name] = starts.describe(axis.name, _EACH)
        own["branch"] = Variable(_EACH, "the branch that it is on", dtype="int64")
    counters = counter("orbit") | counter("index") | counter("sample")
    return combined(counters, paths, own, along or manifolds)


def arrays(
    starts: Starts,
    axis: Axis | None,
    checked: list[Checked],
    sheets: Manifolds | None,
) -> Arrays:
    names = starts.system.states
    paths = np.full((len(checked), max(len(own.path) for own in checked), len(names)), math.nan)
    for row, own in zip(paths, checked, strict=True):
        row[: len(own.path)] = own.path
    multipliers = np.array([own.multipliers for own in checked])
    found = {
        name: np.array([getattr(own, name) for own in checked])
        for name in ("period", "stability", "residual", "error")
    }
    found |= {
        name: np.arange(size)
        for name, size in zip(("orbit", "sample", "index"), paths.shape, strict=True)
    }
    found |= dict(zip(names, np.moveaxis(paths, -1, 0), strict=True))
    found |= {"multipliers_real": multipliers.real, "multipliers_imag": multipliers.imag}
    if axis:
        found[axis.name] = np.array([own.value for own in checked])
    else:
        found |= {
            "manifold": np.array(_CURVES),
            "manifolds": sheets.points if sheets else np.full((3, 2, 1), math.nan),
        }
    return found | {"status": np.full(len(checked), Status.EVENT, dtype=np.uint8)}


def of_manifolds(sheets: Manifolds | None) -> dict[str, Any]:
    return {"manifold_section": sheets.section, "manifold_plane": sheets.plane} if sheets else {}


def branch_numbers(families: list[Family]) -> Arrays:
    counts = [len(family.samples) for family in families]
    return {"branch": np.repeat(np.arange(len(families)), counts)}


def of_branches(families: list[Family], at: float) -> dict[str, Any]:
    """The summary of all these. The orbit that the rest of the summary tells of is `at` a value."""
    segments = families[0].follower.shooting.segments
    bifurcations, endings, warnings = [], [], []
    for number, family in enumerate(families):
        for own in family.bifurcations:
            point = dict(zip(segments.system.states, own.point, strict=True))
            facts = {"kind": own.kind, "value": own.value, "error": own.error}
            bifurcations.append(facts | {"period": own.period, "point": point, "branch": number})
        outermost = family.samples[-1], family.samples[0]
        for ending, last in zip(reversed(family.endings), outermost, strict=True):
            if not ending:
                continue
            value, error = last.value, last.value_error
            if ending.bifurcation:
                value, error = ending.bifurcation.value, ending.bifurcation.error
            reason = ending.reason
            endings.append({"value": value, "error": error, "reason": reason, "branch": number})
            if ending.is_lost:
                place = known_digits(value, error, 8)
                warnings.append(f"The branch ends at {segments.varied}={place}: {reason}.")
    branches = [
        _extent([own]) | {"born": own.birth and own.birth.kind, "laps": own.laps}
        for own in families
    ]
    return _extent(families) | {
        "varied": segments.varied,
        "at": at,
        "branches": branches,
        "bifurcations": bifurcations,
        "endings": endings,
        "warnings": warnings,
    }


def _extent(families: list[Family]) -> dict[str, Any]:
    """How many orbits these have, and the values that they reach."""
    samples = [own for family in families for own in family.samples]
    reached = [(own.value, own.value_error) for own in samples]
    for family in families:
        reached += [(own.value, own.error) for own in (family.birth, *family.within) if own]
    extremes = min(reached), max(reached)
    return {
        "range": [value for value, _ in extremes],
        "range_error": [error for _, error in extremes],
        "points": len(samples),
    }


def of_a_cascade(cascade: Cascade) -> dict[str, Any]:
    ratios, errors = feigenbaum_ratios(cascade.doublings)
    return {
        "cascade": [own.value for own in cascade.doublings],
        "feigenbaum_ratios": ratios,
        "feigenbaum_errors": errors,
    }


def note(period: float, wanted: float | None, is_distant: bool, is_whole: bool) -> str:
    """What sets an orbit apart from the one that was asked for, if anything does."""
    if wanted and not math.isclose(period, wanted, rel_tol=0 if is_whole else _NEAR_PERIOD):
        place = " It does not pass near the guess." if is_distant else ""
        return f"No orbit of least period {spell(wanted)} was found: this has {period:.4g}.{place}"
    if not is_distant:
        return ""
    source = "is only one of that period" if wanted else "comes from its close returns"
    return f"The guess is on no such orbit, so this one {source}."


def breaks(checked: list[Checked]) -> list[str]:
    count = sum(own.is_on_a_break for own in checked)
    if not count:
        return []
    which = "The orbit lies" if len(checked) == 1 else f"Of these orbits, {count} lie"
    return [
        f"{which} on a jump or a corner of the map, where an orbit may close from one side only, "
        "or count twice. If a state wraps round, scale it to 2 pi and list it in `angles`."
    ]


def roughness(checked: list[Checked], integrator: Integrator) -> list[str]:
    worst = max(checked, key=lambda own: own.relative_error)
    if worst.relative_error <= ROUGH:
        return []
    remedy = " Lower --dt." if integrator.dt and not integrator.iterates else ""
    remedy = " Lower --tol." if (integrator.tol or 0) > 1e-14 else remedy
    which = "the orbit" if len(checked) == 1 else f"the orbit of period {worst.period:.6g}"
    if worst.is_rounding:
        return [f"Rounding leaves {which} uncertain by {worst.relative_error:.1e} of its size."]
    if worst.error == math.inf:
        return [f"In a tighter run {which} does not close, so it may be no true one.{remedy}"]
    return [f"A tighter run moves {which} by {worst.relative_error:.1e} of its size.{remedy}"]


def failure(flow: Flow, start: Floats, period: float | None, miss: float) -> str:
    words = [
        "Found no periodic orbit" + (f" with a period near {spell(period)}." if period else ".")
    ]
    wait, is_discrete = 256 * flow.regime.base_period, flow.solvers.system.is_discrete
    every = wait / (128 if is_discrete else 137)  # out of step with any drive
    fates, samples = flow.segment(start[:, None], wait, (), Sampling(wait / 2, every, 64))
    if fates.status[0] != Status.HORIZON:
        words.append("The trajectory from the start escapes, or is stopped.")
    elif (
        flow.distance(samples[:, 0], fates.states[:, 0]).max() < 1e-6 and not flow.regime.is_driven
    ):
        words.append("The trajectory from the start comes to rest, and an equilibrium is no orbit.")
    elif miss < math.inf:
        words.append(f"Newton's method came no closer than {miss:.1e} of the orbit's size.")
    advice = "another --period, or none" if period else "a --period"
    return " ".join([*words, f"Try a nearer guess in --set, {advice}, or other parameters."])
