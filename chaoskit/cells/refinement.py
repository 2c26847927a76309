"""The ever more precise runs that `--refine` tries, until one agrees with the one before."""

from dataclasses import replace

from chaoskit.cells.convergence import reference_tolerance, tighter
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import PERTURB
from chaoskit.kernels.precision import DOUBLE_DOUBLE
from chaoskit.numerals import spell

_SHORTER = 0.79  # two runs that a bound held to the same steps would round alike, and agree


def ladder(integration: Integration) -> list[Integrator]:
    """The run itself, then the one that checks it, and so on until double-double runs out."""
    runs = [integration.integrator, tighter(integration)]
    if runs[0].iterates:  # there is no tolerance to tighten
        paired = [replace(run, precision=DOUBLE_DOUBLE) for run in runs]
        return runs if runs[0].precision.is_paired else runs + paired
    while True:
        last = runs[-1]
        if reference_tolerance(last) == last.tol:
            if last.precision is DOUBLE_DOUBLE:
                return runs
            last = replace(last, precision=DOUBLE_DOUBLE)
        widened = replace(integration.integrator, precision=last.precision)
        finer = tighter(replace(integration, integrator=widened), of=last)
        runs.append(replace(finer, max_dt=last.max_dt and last.max_dt * _SHORTER))


def name_of(run: Integrator) -> str:
    """One word, as a flag's meaning must be."""
    if run.iterates:
        return run.precision.name + ("_rounded_otherwise" if run.name == PERTURB else "")
    how = f"dt_{spell(run.dt)}" if run.dt else f"tol_{spell(run.tol or 0)}"
    return f"{run.precision.name}_{how}"
