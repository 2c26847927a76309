"""How a branch of a flow's orbits ends: at a Hopf point, on a saddle, or with an endless period."""

import math
from dataclasses import dataclass, field

import numpy as np

from chaoskit.analyses.orbits.bifurcations import HOMOCLINIC, HOPF, Bifurcation
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.cells.roots.continuation import Zeros
from chaoskit.engine.solver import Floats

_SMALL, _VANISHED = 3e-3, 1e-6  # of the greatest size on the branch
_SAMPLES = 256
_SLOWING = 10  # the value is watched for as long as it takes the slowest speed to fall so far
_SETTLED, _ROUGHLY_SETTLED = 1e-7, 1e-3  # of the span
_BESIDE = 1e-2  # of the orbit's size
_LONG, _ENDLESS = 4, 100  # times the shortest period
_NUDGE = 1e-6  # in units
_ROUNDING = 1e-12

SHRINKS = "it shrinks to an equilibrium"
ENDLESS = "its period grows without bound"


@dataclass(frozen=True)
class Ending:
    reason: str
    bifurcation: Bifurcation | None = None
    is_lost: bool = False
    """Whether the branch goes on, though it could not be followed."""


@dataclass
class Limits:
    """Watches the orbits of a flow that is not driven, as a branch leads through them."""

    shooting: Shooting
    tighter: Shooting
    ends: tuple[float, float]
    _orbits: list[PeriodicOrbits] = field(default_factory=list)
    _sizes: list[float] = field(default_factory=list)
    _slowest: list[Floats] = field(default_factory=list)
    """The state at which each orbit is slowest."""
    _speeds: list[float] = field(default_factory=list)
    """There, as a share of its greatest."""

    def add(self, orbit: PeriodicOrbits) -> None:
        segments = self.shooting.segments
        path = segments.along(orbit, np.arange(_SAMPLES) / _SAMPLES)
        speeds = np.linalg.norm(segments.rates(orbit, path)[0], axis=-1)
        self._orbits.append(orbit)
        self._sizes.append(float(self.shooting.sizes(orbit)[0]))
        self._slowest.append(path[0, speeds.argmin()])
        self._speeds.append(float(speeds.min() / speeds.max()))

    def reached(self, is_last: bool = False) -> Ending | None:
        """The limit that the orbits have come to. If the branch `is_last` here, less will do."""
        if len(self._orbits) < 3:
            return None
        is_endless = self._period_has_a_pole(_LONG if is_last else _ENDLESS)
        ending = self._shrunk(is_last) or self._homoclinic(is_last or is_endless)
        return ending or (self._endless() if is_endless else None)

    def _shrunk(self, is_last: bool) -> Ending | None:
        before, size = self._sizes[-2:]
        share = size / max(self._sizes)
        if size >= before or share > (10 * _SMALL if is_last else _SMALL):
            return None
        if hopf := self._hopf():
            return Ending(SHRINKS, hopf)
        return Ending(SHRINKS) if share < (_SMALL if is_last else _VANISHED) else None

    def _hopf(self) -> Bifurcation | None:
        """It is solved for, and must lie where a size that goes as a square root would vanish."""
        orbit = self._orbits[-1]
        if self.shooting.segments.holds_energy:  # then a centre's eigenvalues never leave the axis
            return None
        frequency = math.tau / orbit.period[0]
        found = self._critical(orbit.nodes[0].mean(axis=0), frequency)
        if found is None:
            return None
        point, eigenvalue = found
        before, value = self._values[-2:]
        larger, smaller = np.square(self._sizes[-2:])
        remaining = (value - before) * smaller / (larger - smaller)
        is_expected = abs(point[-1] - value - remaining) < 3 * abs(remaining) + self._settled
        if not (is_expected and math.isclose(eigenvalue.imag, frequency, rel_tol=0.05)):
            return None
        return self._exactly(HOPF, point, math.tau / eigenvalue.imag)

    def _homoclinic(self, is_last: bool) -> Ending | None:
        """The value must settle, while the period grows and the orbit closes in on a saddle."""
        faster = np.flatnonzero(np.array(self._speeds) > _SLOWING * self._speeds[-1])
        if not len(faster) or self._periods[faster[-1]] >= self._periods[-1]:
            return None
        since = min(faster[-1], len(self._orbits) - 3)
        spread = float(np.ptp(self._values[since:]))
        if spread > _ROUGHLY_SETTLED * self.shooting.span:
            return None
        if saddle_node := self._saddle_node(since):
            return Ending(f"{ENDLESS}, as a saddle-node appears on it", saddle_node)
        if spread > self._settled and not is_last:
            return None
        orbit = self._orbits[-1]
        again, _, _ = self.tighter.close(orbit, 6, self.shooting.free(orbit))
        return self._on_a_saddle(self._values[-1], spread + 2 * abs(again.value - orbit.value)[0])

    def _on_a_saddle(self, value: float, error: float) -> Ending | None:
        guess = np.append(self._slowest[-1], self._values[-1])
        point = Zeros(self._equilibrium_equations, self._units).corrected(guess, None)
        if point is None or not self._is_beside(point):
            return None
        growths = np.linalg.eigvals(self._linearised(point)[1]).real
        if not growths.min() < 0 < growths.max():
            return None
        bifurcation = Bifurcation(HOMOCLINIC, value, error, math.inf, point[:-1])
        return Ending(f"{ENDLESS}, as it meets a saddle", bifurcation)

    def _saddle_node(self, since: int) -> Bifurcation | None:
        """Beside one, the period goes as one over the root of the distance from it."""
        found = self._critical(self._slowest[-1], 0)
        if found is None or not self._is_beside(found[0]):
            return None
        distances = found[0][-1] - self._values[[since, -1]]
        before, now = distances * self._periods[[since, -1]] ** 2
        if not math.isclose(before, now, rel_tol=0.3):
            return None
        return self._exactly(HOMOCLINIC, found[0], math.inf)

    def _period_has_a_pole(self, times: float) -> bool:
        periods, span = self._periods, self.shooting.span
        if periods[-1] < times * periods.min() or periods[-1] < periods.max():
            return False
        value, error = self._pole()
        is_inside = self.ends[0] - error <= value <= self.ends[1] + error
        return (
            is_inside
            and error < _ROUGHLY_SETTLED * span / 10
            and (times == _LONG or abs(value - self._values[-1]) < _ROUGHLY_SETTLED * span)
        )

    def _pole(self) -> tuple[float, float]:
        """The value at which one over the period would vanish, and its error."""
        shares = self._periods / self._periods[-1]
        chosen = [np.flatnonzero(shares <= share)[-1] for share in (1, 0.8, 0.6, 0.45)]
        if len(set(chosen)) < len(chosen):
            return math.nan, math.inf
        rates, values = 1 / shares[chosen], self._values[chosen]
        coarse, fine = (np.polyfit(rates[:n], values[:n], n - 1)[-1] for n in (3, 4))
        return float(fine), 2 * abs(fine - coarse) + self._settled

    def _endless(self) -> Ending:
        """On a loop of saddles that is there at every value, the period grows as a power."""
        return self._on_a_saddle(*self._pole()) or Ending(ENDLESS)

    def _exactly(self, kind: str, point: Floats, period: float) -> Bifurcation | None:
        value = float(point[-1])
        error = _ROUNDING * (abs(value) + self.shooting.span)
        if not self.ends[0] - error <= value <= self.ends[1] + error:
            return None
        return Bifurcation(kind, value, error, period, point[:-1])

    def _critical(self, state: Floats, frequency: float) -> tuple[Floats, complex] | None:
        """An equilibrium, with its value, at which the eigenvalue nearest iω is on that axis."""

        def eigenvalue(point: Floats) -> complex:
            values = np.linalg.eigvals(np.nan_to_num(self._linearised(point)[1]))
            return complex(values[np.abs(values - 1j * frequency).argmin()])

        def equations(point: Floats) -> tuple[Floats, Floats]:
            residual, jacobian = self._equilibrium_equations(point)
            slopes = [
                (eigenvalue(point + nudge) - eigenvalue(point - nudge)).real / (2 * nudge.sum())
                for nudge in np.diag(_NUDGE * self._units)
            ]
            return np.append(residual, eigenvalue(point).real), np.vstack([jacobian, slopes])

        guess = np.append(state, self._values[-1])
        point = Zeros(equations, self._units).corrected(guess, np.zeros_like(guess))
        return None if point is None else (point, eigenvalue(point))

    def _equilibrium_equations(self, point: Floats) -> tuple[Floats, Floats]:
        rates, jacobian = self._linearised(point)
        nudge = np.append(np.zeros(len(rates)), _NUDGE * self.shooting.span)
        change = self._linearised(point + nudge)[0] - self._linearised(point - nudge)[0]
        return rates, np.column_stack([jacobian, change / (2 * nudge[-1])])

    def _linearised(self, point: Floats) -> tuple[Floats, Floats]:
        """The rates and their Jacobian, at a state that is followed by the value."""
        segments, size = self.shooting.segments, len(point) - 1
        values = dict(zip((*segments.system.states, str(segments.varied)), point, strict=True))
        table = segments.tracing.linearisation({**segments.fixed, **values})
        return table[:size], table[size:].reshape(size, size)

    def _is_beside(self, point: Floats) -> bool:
        gap = self.shooting.segments.gap(point[:-1] - self._slowest[-1])
        return bool(np.abs(gap).max() < _BESIDE * self._sizes[-1])

    @property
    def _settled(self) -> float:
        return float(_SETTLED * (self.shooting.span + abs(self._values[-1]) / 100))

    @property
    def _units(self) -> Floats:
        return np.append(self.shooting.segments.tracing.unit, self.shooting.span)

    @property
    def _values(self) -> Floats:
        return np.array([orbit.value[0] for orbit in self._orbits])

    @property
    def _periods(self) -> Floats:
        return np.array([orbit.period[0] for orbit in self._orbits])
