"""Equilibria and their branches, as arrays and a summary."""

from typing import Any

import numpy as np

from chaoskit.analyses.equilibria.bifurcations import Bifurcation
from chaoskit.analyses.equilibria.branches import LOST, MOST_BRANCHES, Diagram
from chaoskit.analyses.equilibria.census import Census
from chaoskit.analyses.equilibria.curve import EquilibriumCurve
from chaoskit.analyses.equilibria.search import Search
from chaoskit.analyses.equilibria.stability import Spectra, Type
from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.cells.series import Result
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, counter, status_variable

_EACH = ("equilibrium",)
_STILL_FINDING = "The last guesses still found new {}, so some may be missing. Narrow the --box."


def variables(starts: Starts) -> dict[str, Variable]:
    system = starts.system
    states = {s: Variable(_EACH, s, system.presentation.units.get(s, "1")) for s in system.states}
    stabilities = {own.value: own.name.lower() for own in Stability}
    own = {
        "eigenvalues_real": Variable((*_EACH, "index"), "eigenvalue, real part"),
        "eigenvalues_imag": Variable((*_EACH, "index"), "eigenvalue, imaginary part"),
        "stability": Variable(_EACH, "stability", dtype="u1", flags={0: "none"} | stabilities),
        "kind": Variable(
            _EACH, "kind", dtype="u1", flags={0: "none"} | {own.value: own.word for own in Type}
        ),
        "residual": Variable(_EACH, "largest rate, or move in an iteration"),
        "status": status_variable(_EACH, EVENT="found", HORIZON="none_found"),
    }
    if not starts.axes:
        own["dimension"] = Variable(_EACH, "dimension of its set of equilibria", dtype="int32")
        return combined(counter("equilibrium") | counter("index"), states, own)
    name = starts.axes[0].name
    own["branch"] = Variable(_EACH, "branch", dtype="int32")
    swept = {name: starts.describe(name, _EACH)}
    return combined(counter("equilibrium") | counter("index"), swept, states, own)


def of_a_census(census: Census, parameters: Values) -> Result:
    search, roots = census.search, census.roots
    spectra = Spectra.of(search, roots.point, parameters)
    arrays = _arrays(search, roots.point, spectra, parameters)
    arrays["dimension"] = roots.dimension
    equilibria = [
        {
            "point": search.field.named(roots.point[i]),
            "eigenvalues": [[value.real, value.imag] for value in values],
            "stability": Stability(arrays["stability"][i]).name.lower(),
            "kind": Type(arrays["kind"][i]).word,
            "residual": roots.residual[i],
            "dimension": roots.dimension[i],
        }
        for i, values in enumerate(spectra.cleaned)
    ]
    warnings = [] if census.is_complete else [_STILL_FINDING.format("equilibria")]
    if spectra.is_on_a_switch.any():
        warnings.append(
            "An equilibrium lies on a kink or a jump of the equations, or where their slope is "
            "infinite. Its eigenvalues are those of one side, and may not decide its stability."
        )
    summary = {
        "equilibria": equilibria,
        "guesses": census.guesses,
        "still_finding": not census.is_complete,
        "warnings": warnings,
    }
    return Result(_numbered(arrays), summary)


def of_a_diagram(diagram: Diagram) -> Result:
    curve, branches = diagram.curve, diagram.branches
    search, name = curve.search, curve.parameter.axis.name
    points = np.vstack([np.empty((0, len(curve.units))), *(own.points for own in branches)])
    parameters = curve.parameter.at(points[:, -1])
    states = search.region.wrapped(points[:, :-1])
    arrays = _arrays(search, states, curve.spectra(points), parameters)
    arrays[name] = parameters[name]
    arrays["branch"] = np.repeat(
        np.arange(len(branches)) + 1, [len(own.points) for own in branches]
    )

    endings = [
        {"branch": number, **_place(curve, point), "reason": reason}
        for number, branch in enumerate(branches, 1)
        for point, reason in branch.endings
    ]
    region = search.region
    inside = [own for own in diagram.bifurcations if region.holds(region.wrapped(own.point[:-1]))]
    inside.sort(key=lambda own: (round(own.point[-1] / curve.span, 9), *own.point))
    summary = {
        "varied": name,
        "branches": len(branches),
        "points": len(points),
        "bifurcations": [_bifurcation(curve, own) for own in inside],
        "endings": endings,
        "guesses": diagram.guesses,
        "still_finding": not diagram.is_complete,
        "warnings": _warnings(diagram),
    }
    return Result(_numbered(arrays), summary)


def _warnings(diagram: Diagram) -> list[str]:
    warnings = []
    if len(diagram.branches) == MOST_BRANCHES and not diagram.is_complete:
        warnings.append(f"Only the first {MOST_BRANCHES} branches were followed. Narrow the --box.")
    elif not diagram.is_complete:
        warnings.append(_STILL_FINDING.format("branches"))
    if diagram.has_sets:
        warnings.append("Some equilibria form lines or surfaces, which are not followed.")
    lost = [point for own in diagram.branches for point, reason in own.endings if reason == LOST]
    if lost:
        parameter = diagram.curve.parameter
        warnings.append(
            f"A branch ends at {parameter.axis.name}={parameter.value(lost[0][-1]):.6g}, where the "
            "equations may jump, or have no value."
        )
    return warnings


def _place(curve: EquilibriumCurve, point: Floats) -> dict[str, Any]:
    point = np.where(np.abs(point) < 1e-13 * curve.units, 0, point)
    states = curve.search.region.wrapped(point[:-1])
    return {"value": curve.parameter.value(point[-1]), "point": curve.search.field.named(states)}


def _bifurcation(curve: EquilibriumCurve, own: Bifurcation) -> dict[str, Any]:
    facts = {"kind": own.kind, **_place(curve, own.point), "multiplicity": own.multiplicity}
    if own.frequency is not None:
        facts["frequency"] = own.frequency
    if own.criticality is not None:
        facts["criticality"] = own.criticality
    return facts


def _arrays(search: Search, points: Floats, spectra: Spectra, parameters: Values) -> Arrays:
    eigenvalues = spectra.cleaned
    return search.field.named(points) | {
        "eigenvalues_real": eigenvalues.real,
        "eigenvalues_imag": eigenvalues.imag,
        "stability": spectra.stabilities,
        "kind": spectra.types,
        "residual": np.abs(search.field.at(points, parameters).residual).max(axis=1),
    }


def _numbered(arrays: Arrays) -> Arrays:
    """With their coordinates and status. Where there is no equilibrium, one blank row says so."""
    count, size = arrays["eigenvalues_real"].shape
    status = np.full(max(count, 1), Status.EVENT if count else Status.HORIZON, dtype=np.uint8)
    if not count:
        arrays = {
            name: np.full((1, *array.shape[1:]), np.nan if array.dtype.kind == "f" else 0)
            for name, array in arrays.items()
        }
    return arrays | {
        "equilibrium": np.arange(len(status)),
        "index": np.arange(size),
        "status": status,
    }
