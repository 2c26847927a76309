"""Orbits as arrays, a summary and warnings, and the words for finding none."""

import math
from typing import Any

import numpy as np

from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.orbits.branch import Branch
from chaoskit.analyses.orbits.checked import Checked
from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.analyses.orbits.manifolds import Manifolds
from chaoskit.analyses.orbits.segments import Loops
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.numerals import spell
from chaoskit.starts.axes import Axis
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, counter, status_variable

_ROUGH = 1e-6  # of the orbit's size: an error that is worth a warning
_CURVES = "orbit", "unstable", "stable"
_EACH = ("orbit",)


def variables(starts: Starts, axis: Axis | None) -> dict[str, Variable]:
    system, flags = starts.system, {own.value: own.name.lower() for own in Stability}
    paths = {s: Variable(("orbit", "sample"), s, system.units.get(s, "1")) for s in system.states}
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
    along = {axis.name: starts.describe(axis.name, _EACH)} if axis else manifolds
    return combined(counter("orbit") | counter("index") | counter("sample"), paths, own, along)


def arrays(
    starts: Starts,
    axis: Axis | None,
    loops: list[Loops],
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
        found[axis.name] = np.array([loop.value[0] for loop in loops])
    else:
        found |= {
            "manifold": np.array(_CURVES),
            "manifolds": sheets.points if sheets else np.full((3, 2, 1), math.nan),
        }
    return found | {"status": np.full(len(checked), Status.EVENT, dtype=np.uint8)}


def of_manifolds(sheets: Manifolds | None) -> dict[str, Any]:
    return {"manifold_section": sheets.section, "manifold_plane": sheets.plane} if sheets else {}


def of_a_branch(branches: list[Branch], loops: list[Loops], first: Loops) -> dict[str, Any]:
    shooting, values = branches[0].shooting, [loop.value[0] for loop in loops]
    name, states = str(shooting.segments.varied), shooting.segments.system.states
    within = branches[0].locate(loops, [shooting.multipliers(loop) for loop in loops])
    before, after = (
        [own for branch in branches[1:] for own in branch.bifurcations],
        branches[0].bifurcations,
    )
    ends = [(branch.loops[-1].value[0], branch.ending) for branch in branches if branch.ending]
    return {
        "varied": name,
        "at": first.value[0],
        "range": [min(values), max(values)],
        "points": len(loops),
        "bifurcations": [
            {
                "kind": own.kind,
                "value": own.loop.value[0],
                "period": own.loop.period[0],
                "point": dict(zip(states, own.loop.nodes[0, 0], strict=True)),
            }
            for own in (*before, *within, *after)
        ],
        "endings": [{"value": value, "reason": reason} for value, reason in ends],
        "warnings": [
            f"The branch ends at {name}={value:.8g}: {reason}."
            for value, reason in ends
            if "Newton" in reason or "too many" in reason
        ],
    }


def breaks(checked: list[Checked]) -> list[str]:
    count = sum(own.is_on_a_break for own in checked)
    if not count:
        return []
    which = "The orbit lies" if len(checked) == 1 else f"Of these orbits, {count} lie"
    return [
        f"{which} on a jump or a corner of the map, where an orbit may close from one side only, "
        "or count twice. If a state wraps round, scale it to 2 pi and list it in `angles`."
    ]


def doubts(checked: list[Checked], integrator: Integrator) -> list[str]:
    worst = max(checked, key=lambda own: own.relative_error)
    if worst.relative_error <= _ROUGH:
        return []
    remedy = " Lower --dt." if integrator.dt and not integrator.iterates else ""
    remedy = " Lower --tol." if (integrator.tol or 0) > 1e-14 else remedy
    which = "the orbit" if len(checked) == 1 else f"the orbit of period {worst.period:.6g}"
    if worst.error == math.inf:
        return [f"In a tighter run {which} does not close, so it may be no true one.{remedy}"]
    return [f"A tighter run moves {which} by {worst.relative_error:.1e} of its size.{remedy}"]


def failure(flow: Flow, start: Floats, period: float | None, miss: float) -> str:
    words = [
        "Found no periodic orbit" + (f" with a period near {spell(period)}." if period else ".")
    ]
    wait, is_discrete = 256 * flow.survey.beat, flow.solvers.system.is_discrete
    every = wait / (128 if is_discrete else 137)  # out of step with any drive
    fates, samples = flow.leg(start[:, None], wait, (), (wait / 2, every, 64))
    if fates.status[0] != Status.HORIZON:
        words.append("The trajectory from the start escapes, or is stopped.")
    elif flow.distance(samples[:, 0], fates.states[:, 0]).max() < 1e-6 and not is_discrete:
        words.append("The trajectory from the start comes to rest, and an equilibrium is no orbit.")
    elif miss < math.inf:
        words.append(f"Newton's method came no closer than {miss:.1e} of the orbit's size.")
    advice = "another --period, or none" if period else "a --period"
    return " ".join([*words, f"Try a nearer guess in --set, {advice}, or other parameters."])
