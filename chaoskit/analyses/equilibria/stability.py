"""The eigenvalues of equilibria, with their errors, and what they say."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.equilibria.field import EPSILON, STEEPEST, Flags
from chaoskit.analyses.equilibria.jumps import SWITCH, jump_between
from chaoskit.analyses.equilibria.search import Search, position_errors, skew_direction
from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.cells.roots.batches import Batch
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Values

Complex = NDArray[np.complexfloating[Any, Any]]

_SURE = 4  # times its shift: a part of an eigenvalue that is so large is not 0
_NOISE = 30 * EPSILON


class Type(IntEnum):
    """What the summary calls an equilibrium's `kind`."""

    NODE = 1
    FOCUS = 2
    SADDLE = 3
    SADDLE_FOCUS = 4
    CENTRE = 5
    DEGENERATE = 6

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Spectra(Batch):
    """The eigenvalues of some equilibria as [member, index], least stable first."""

    eigenvalues: Complex
    growths: Floats
    """Each one's real part, or in a discrete map its modulus less 1."""
    errors: Floats
    is_on_a_switch: Flags
    """Or where a slope is infinite. The eigenvalues are then those of the less stable side."""

    @classmethod
    def of(cls, search: Search, points: Floats, parameters: Values) -> "Spectra":
        """An error is how far the eigenvalue moves within the errors of the point and its Jacobian.

        So it is large where it should be: at a multiple root, and for a defective eigenvalue.
        """
        field, size = search.field, points.shape[1]
        is_discrete = field.system.is_discrete
        own = field.at(points, parameters)
        scales = search.region.scales_at(points)
        doubt = np.fmin(position_errors(own, scales), 1e-4 * scales)
        nudge = (2 * doubt + EPSILON * (scales + 4 * np.abs(points))) * skew_direction(size)
        above = field.at(points + nudge, parameters)
        below = field.at(points - nudge, parameters)

        sides = np.array([above.jacobian, below.jacobian])
        is_on_an_edge = np.isnan(sides).any(axis=(0, 2, 3))
        sides = np.where(np.isnan(sides), sides[::-1], sides)
        jacobians = np.array([own.jacobian, *np.where(np.isnan(sides), own.jacobian, sides)])
        noise = _NOISE * np.cos(np.arange(size**2) ** 2).reshape(size, size)
        jacobians[1] *= 1 + noise
        jacobians[2] *= 1 - noise
        values = eigenvalues(jacobians, is_discrete)
        errors = _SURE * np.abs(values[0] - nearest(values[0], values[1:])).max(axis=0)

        is_on_a_switch = is_on_an_edge | (np.abs(own.jacobian) == STEEPEST).any(axis=(1, 2))
        if is_on_a_switch.any():
            is_on_a_switch &= _has_a_kink(own.jacobian, jacobians[1], scales)
        if field.is_piecewise:
            differs = _has_a_kink(above.jacobian, below.jacobian, scales)
            differs |= jump_between(above, below, nudge)
            is_on_a_switch |= (above.piece != below.piece) & differs
        least_stable = growths_of(values[1:], is_discrete)[..., 0].argmax(axis=0)
        one_sided = values[1 + least_stable, np.arange(len(points))]
        chosen = np.where(is_on_a_switch[:, None], one_sided, values[0])
        least_error = _NOISE * np.abs(chosen).max(axis=1, keepdims=True)
        errors = errors * ~is_on_a_switch[:, None] + least_error
        return cls(chosen, growths_of(chosen, is_discrete), errors, is_on_a_switch)

    @property
    def signs(self) -> Floats:
        """Of the growths, with 0 for one that is within its error of that."""
        return np.sign(self.growths) * (np.abs(self.growths) > self.errors)

    @property
    def turns(self) -> Flags:
        """Whether each eigenvalue is complex, beyond its error."""
        return np.abs(self.eigenvalues.imag) > self.errors

    @property
    def cleaned(self) -> Complex:
        """The eigenvalues, with each part that is within its error of 0 as exactly that."""
        real = self.eigenvalues.real
        real = np.where(np.abs(real) > self.errors, real, 0)
        return real + 1j * np.where(self.turns, self.eigenvalues.imag, 0)

    @property
    def stabilities(self) -> NDArray[np.uint8]:
        """A `Stability` for each member."""
        signs = self.signs
        cases = [(signs > 0).any(axis=1), (signs < 0).all(axis=1)]
        codes = np.select(cases, [Stability.UNSTABLE, Stability.STABLE], Stability.NEUTRAL)
        return codes.astype(np.uint8)

    @property
    def types(self) -> NDArray[np.uint8]:
        """A `Type` for each member. A saddle that also has a centre's directions is a saddle."""
        signs, turns = self.signs, self.turns
        is_neutral = signs == 0
        is_saddle = (signs > 0).any(axis=1) & (signs < 0).any(axis=1)
        spirals = (turns & ~is_neutral).any(axis=1)
        cases = [
            (Type.DEGENERATE, (is_neutral & ~turns).any(axis=1) | self.is_on_a_switch),
            (Type.CENTRE, is_neutral.all(axis=1)),
            (Type.SADDLE_FOCUS, is_saddle & spirals),
            (Type.SADDLE, is_saddle),
            (Type.DEGENERATE, is_neutral.any(axis=1)),
            (Type.FOCUS, spirals),
        ]
        types, conditions = zip(*cases, strict=True)
        return np.asarray(np.select(conditions, types, Type.NODE), dtype=np.uint8)


def eigenvalues(jacobians: Floats, is_discrete: bool) -> Complex:
    """Of the system, from the Jacobians of its residual. The least stable is first."""
    finite = np.nan_to_num(jacobians, posinf=STEEPEST, neginf=-STEEPEST)
    values: Complex = np.linalg.eigvals(finite).astype(complex) + is_discrete
    order = np.lexsort((-values.imag, -growths_of(values, is_discrete)))
    return np.take_along_axis(values, order, axis=-1)


def growths_of(values: Complex, is_discrete: bool) -> Floats:
    """For each eigenvalue, a number that is positive if it is unstable."""
    return np.asarray(np.abs(values) - 1 if is_discrete else values.real, dtype=float)


def nearest(values: Complex, others: Complex) -> Complex:
    """For each of `values`, the nearest of `others`, along their last axes."""
    index = np.abs(values[..., None] - others[..., None, :]).argmin(axis=-1)
    return np.take_along_axis(others, index, axis=-1)


def _has_a_kink(first: Floats, last: Floats, scales: Floats) -> Flags:
    """Whether each pair of Jacobians, of very near points, differs more than smoothness allows."""
    slopes = (np.abs(first) + np.abs(last)) @ scales[..., None]
    kinks = np.abs(first - last) @ scales[..., None]
    return np.asarray((kinks > SWITCH * slopes).any(axis=(1, 2)))
