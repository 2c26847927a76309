"""What a plan takes for an option that is left out, where that depends on the run.

Such an option reaches the plan as None, so that the plan can refuse it where it has no effect.
The plan, `--help` and the Python docstring all take its default from the same place.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from chaoskit.numerals import spell

MAP_CELLS, LINE_CELLS = 48, 16
DEFAULT_METHOD, METHOD_PAST_FLOAT64, FIXED_METHOD = "dop853", "gbs", "rk4"
SWITCHING_METHOD, STIFF_METHOD = "auto", "rodas"
"""The first takes the default's place, unless a system is known to be Hamiltonian."""
SERIES_METHOD = "taylor"
DEFAULT_DT = 0.01
DEFAULT_SAMPLE_DT = 0.01
DEFAULT_TOL = 1e-9
TRAJECTORY_TOL = 1e-12
"""The default where a result is a few trajectories, which are cheap and are read point by point."""
DOUBLE_DOUBLE_TOL = 1e-28
"""Only for the help, which cannot import `DOUBLE_DOUBLE`. A test holds the two together."""
STEPS_IN_A_SECOND = 10_000
DEFAULT_SEED = 0
DEFAULT_ELBOW = "down"
DEFAULT_DIRECTION = "up"
DEFAULT_PATIENCE = 20.0
STEPS_TO_SETTLE = 80_000
PERIODS_TO_SETTLE = 500
"""A motion is given the longer of these to reach its attractor: steps, or driving periods."""


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """Those of one form of a command, for the options that the shared planning reads."""

    form: str = ""
    """How the help names this form, as "in a map", if it is not the command's first."""
    grid: int = LINE_CELLS
    t_max: float = 10.0
    iterations: int | None = None
    """Stands for `t_max` if the system is a discrete map."""
    tol: float = DEFAULT_TOL
    method: str = DEFAULT_METHOD

    def in_words(self) -> dict[str, str]:
        """Each option's default, by its name."""
        t_max = spell(self.t_max)
        if self.iterations:
            t_max += f" ({self.iterations} iterations of a discrete map)"
        tol = spell(self.tol)
        if self.method != DEFAULT_METHOD:
            tol += f" with {self.method}"
        return {"grid": str(self.grid), "t_max": t_max, "tol": tol}


MAP_DEFAULTS = Defaults(grid=MAP_CELLS)


def describe_forms(forms: Sequence[Defaults], takes_random: bool) -> dict[str, str]:
    """Each option's default in a command's first form, and then in any form that has another."""
    first, *others = forms
    usual = first.in_words()
    texts = dict(usual)
    for other in others:
        for name, text in other.in_words().items():
            if text != usual[name]:
                texts[name] += f"; {other.form}, {text}"
    if takes_random and first.grid != LINE_CELLS:
        texts["grid"] += f"; with --random, {LINE_CELLS}"
    return texts
