"""Repeats gaits under a tighter tolerance, to see that they close and how stable they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.closing import ROUGH
from chaoskit.analyses.orbits.floquet import Multipliers, Stability
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.shooting import SectionShooting
from chaoskit.cells.roots.batches import Batch
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError

_OPEN = 1e-3  # a residual, as a share of the orbit's size, at which there is no orbit


@dataclass(frozen=True)
class Verdicts(Batch):
    """What a tighter run says of each gait. The errors are NaN for one that it does not close."""

    stability: NDArray[np.int_]
    """A `Stability`, or 0 for one that does not close."""
    residual: Floats
    """The larger of the two runs', as a share of the orbit's size."""
    error: Floats
    """How far the tighter run moves each fixed point."""
    relative_error: Floats
    time_error: Floats
    """Of the time of a step."""
    multipliers: Multipliers
    tighter_multipliers: Multipliers
    multiplier_errors: Floats

    @classmethod
    def of(
        cls, shooting: SectionShooting, parameters: Mapping[str, Any], gaits: Gaits
    ) -> "Verdicts":
        """The tighter run sets out from the same points, and one Newton step gives their errors."""
        again = shooting.walked(parameters, gaits, shooting.tighter)
        residual = np.maximum(again.relative_residual, gaits.relative_residual)
        closes = residual < _OPEN
        again = again.only(closes)
        moves = shooting.correction(parameters, again)
        relative = gaits.relative(moves)

        values, tighter = gaits.spectrum[0], again.spectrum[0]
        longest_time = gaits.times.max(axis=1)
        # The point's own error moves the multipliers and the times as well.
        from_the_point = relative * np.maximum(np.abs(values[:, 0]), 1)
        return cls(
            stability=np.where(closes, floquet.stability(values, tighter, False), 0),
            residual=residual,
            error=np.abs(moves).max(axis=1),
            relative_error=np.maximum(relative, residual),
            time_error=np.abs(again.times - gaits.times).max(axis=1) + relative * longest_time,
            multipliers=values,
            tighter_multipliers=tighter,
            multiplier_errors=2 * floquet.shifts(values, tighter) + from_the_point[:, None],
        )

    @property
    def words(self) -> list[str | None]:
        """The stability of each gait, by name."""
        return [Stability(own).name.lower() if own else None for own in self.stability]


def verify(gaits: Gaits, verdicts: Verdicts, integrator: Integrator) -> tuple[Gaits, list[str]]:
    """The gaits, with a blank for each that does not close, and the warnings about them.

    Raises `RunError` if none closes.
    """
    if not gaits.exists.any():
        raise RunError("There is no gait at any of those values, only at an end of their range.")
    tol = integrator.tol
    remedy = f" Lower {'--tol' if tol else '--dt'}." if (tol or 1) > 1e-14 else ""
    if not verdicts.stability.any():
        least = np.nan_to_num(verdicts.residual, nan=np.inf).min()
        miss = f"misses its start by {least:.1e} of its size" if least < np.inf else "never returns"
        raise RunError(f"Found no gait that closes: in a tighter run, it {miss}.{remedy}")

    warnings = []
    share = np.nanmax(verdicts.relative_error)
    if share > ROUGH:
        warnings.append(
            f"A tighter run moves the fixed point by {np.nanmax(verdicts.error):.1e}, and the "
            f"orbit by {share:.1e} of its size.{remedy}"
        )
    if Stability.NEUTRAL in verdicts.stability:
        warnings.append("A multiplier lies on the unit circle, so the gait is only neutral.")
    return gaits.only(verdicts.stability > 0), warnings
