"""Repeats gaits under a tighter tolerance, to see that they close and how stable they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.orbits.floquet import MARGINAL, moduli, shifts
from chaoskit.analyses.orbits.newton import Flags, damped_step
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.shooting import SectionShooting
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import Integration
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError

# Both are shares of the orbit's size.
_ROUGH = 1e-6  # an error that is worth a warning
_OPEN = 1e-3  # a residual at which there is no orbit


@dataclass(frozen=True)
class Verdicts:
    stable: Flags
    neutral: Flags
    unstable: Flags
    error: Floats
    """How far the tighter run moves each fixed point."""
    time_error: Floats
    """Of the time of a step."""
    multiplier_errors: Floats
    margin: Floats
    """How near 1 a growth counts as neutral."""
    warnings: list[str]

    @property
    def words(self) -> list[str | None]:
        """The stability of each gait, by name."""
        flags = zip(self.stable, self.neutral, self.unstable, strict=True)
        return [
            "stable" if stable else "neutral" if neutral else "unstable" if unstable else None
            for stable, neutral, unstable in flags
        ]


def verify(
    shooting: SectionShooting, integration: Integration, parameters: Mapping[str, Any], gaits: Gaits
) -> tuple[Gaits, Verdicts]:
    """Blanks the gaits that do not close, and raises `RunError` if that leaves none."""
    if not gaits.exists.any():
        raise RunError("There is no gait at any of those values, only at an end of their range.")
    tol = integration.integrator.tol
    tighter = adaptive(integration, max(min(tol or 1, 1e-9) / 100, 1e-16))
    again = shooting.walked(parameters, gaits, tighter)
    residual = np.maximum(again.relative_residual, gaits.relative_residual)
    remedy = f" Lower {'--tol' if tol else '--dt'}." if (tol or 1) > 1e-14 else ""
    if not (closes := residual < _OPEN).any():
        least = np.nan_to_num(residual, nan=np.inf).min()
        miss = f"misses its start by {least:.1e} of its size" if least < np.inf else "never returns"
        raise RunError(f"Found no gait that closes: in a tighter run, it {miss}.{remedy}")
    kept = gaits.blank(len(closes))
    kept[closes] = gaits[closes]

    moves, warnings = np.full_like(kept.start, np.nan), []
    moves[closes] = _newton_step(again[closes])
    error = np.abs(moves).max(axis=1)
    if (share := np.nanmax(np.maximum(kept.relative(moves), residual))) > _ROUGH:
        warnings.append(
            f"A tighter run moves the fixed point by {np.nanmax(error):.1e}, and the orbit by "
            f"{share:.1e} of its size.{remedy}"
        )
    values, tighter_values = kept.spectrum[0], again.spectrum[0]
    is_critical = np.abs(np.abs(values) - 1) < 0.1
    moved = shifts(values, tighter_values)
    errors = moved.max(axis=1, keepdims=True, initial=0, where=is_critical)
    growth, tighter_growth = (moduli(own, errors).max(axis=1) for own in (values, tighter_values))
    excess = growth - 1
    margin = MARGINAL + 2 * np.abs(growth - tighter_growth)
    if (neutral := np.abs(excess) <= margin).any():
        warnings.append("A multiplier lies on the unit circle, so the gait is only neutral.")
    relative = kept.relative(moves)
    time_error = np.abs(again.times - kept.times).max(axis=1) + relative * kept.times.max(axis=1)
    # The tighter run starts from the same point, so that point's error counts as well.
    multiplier_errors = 2 * moved + (relative * np.maximum(kept.radius, 1))[:, None]
    flags = excess < -margin, neutral, excess > margin
    return kept, Verdicts(*flags, error, time_error, multiplier_errors, margin, warnings)


def _newton_step(gaits: Gaits) -> Floats:
    """It leaves alone the directions of a multiplier that is 1."""
    matrix = np.eye(gaits.start.shape[1]) - gaits.jacobian_in(gaits.sizes)
    step = damped_step(matrix, gaits.gap / gaits.sizes, np.zeros(len(matrix)), 1e-6)
    return np.asarray(step * gaits.sizes)
