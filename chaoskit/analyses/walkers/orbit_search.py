"""Finds a periodic orbit of any flow with a guard, or says why it found none."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chaoskit.analyses.orbits.closing import SAME_POINT, Outcome
from chaoskit.analyses.walkers.continuation import GaitBranch, Route, parameters_of
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.returns import Follower, Returns
from chaoskit.analyses.walkers.shooting import SectionShooting, Shots
from chaoskit.analyses.walkers.sizes import Measure
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.errors import RunError
from chaoskit.model import System
from chaoskit.starts.starts import Values
from chaoskit.status import Status

_CLOSE_RETURNS = 16
_SCATTERED = 64
_DIED_OUT = 1e-8  # of the usual size. Later returns are the integrator's noise
_LONGEST_HINT = 16


class OrbitFinder:
    """Tries the start, then its trajectory's close returns, then guesses scattered round it."""

    def __init__(self, system: System, integration: Integration, values: Values) -> None:
        """`values` have the one start, with a few of the parameters that it may be given."""
        self.system = system
        self._start = np.array([values[name][0] for name in system.states])
        scales = Scales.of(system, values, device=integration.device)
        measure = Measure.of(system, values, scales)
        self.shooting = SectionShooting(system, integration, self._start, measure)
        self._follow = Follower(system, integration, measure, scales.step)

    def find(self, parameters: Mapping[str, float], period: int) -> Gaits:
        """One orbit of so many strikes. Raises `RunError` with the reason if there is none."""
        returns = self._follow(parameters, self._start, period)
        if returns.count < period:
            continued = self._continued(parameters, period)
            if continued is not None and continued.exists[0]:
                return continued
        return self._search(parameters, returns, period)

    def _search(self, parameters: Mapping[str, float], returns: Returns, period: int) -> Gaits:
        failure = "Found no periodic orbit" + (f" of period {period}" if period > 1 else "")
        if returns.count < period:
            raise RunError(f"{failure}. {_story(returns, period)}")

        guesses = returns.guesses(period)
        # The start may lie anywhere, and then its trajectory's return is the better guess.
        nearest = guesses[[0, min(period, len(guesses.start) - 1)]]
        if period == 1:  # from just before a section, the first strike ends no whole step
            nearest.times[0] = nearest.times.max()
        shots = self.shooting.close(parameters, nearest)
        order = np.argsort(shots.first_residual)
        if (found := shots.closed[order]).exists.any():
            return found[[found.exists.argmax()]]
        for others in (_close_returns(guesses, returns), _scattered(nearest)):
            if (found := self.shooting.close(parameters, others).closed).exists.any():
                return found.steadiest()
        reasons = self._verdict(shots, order[0]), _story(returns, period)
        raise RunError(f"{failure}. {' '.join(reasons).strip()}")

    def _continued(self, parameters: Mapping[str, float], period: int) -> Gaits | None:
        """From the system's own parameters, which its start was presumably chosen for."""
        usual = parameters_of(self.system, self.system.defaults)
        if usual == parameters:
            return None
        try:
            known = self._search(usual, self._follow(usual, self._start, period), period)
        except RunError:
            return None
        return GaitBranch(self.shooting, Route(usual, parameters), known).at_the_end

    def _verdict(self, shots: Shots, member: int) -> str:
        status = Status(shots.status[member])
        match shots.outcome[member]:
            case Outcome.NO_RETURN if status == Status.STEP_BUDGET:
                return "The integration ran out of steps before a return: raise --max-steps."
            case Outcome.NO_RETURN if self.shooting.integrator.dt:
                return "With this --dt, the trajectory does not return to the guard."
            case Outcome.NO_RETURN:
                return "The return map has no finite Jacobian at the start."
            case Outcome.COLLAPSED:
                return "Newton's method shrinks the orbit to a point, which is no orbit."
            case Outcome.SHORTER_PERIOD:
                return "Newton's method reaches only an orbit that repeats sooner."
            case Outcome.EMPTY_STEP:
                return "Newton's method reaches only an orbit with two strikes at one instant."
        residual = shots.reached.relative_residual[member]
        return (
            "Newton's method did not converge: the residual that it reached is "
            f"{residual:.1e} of the orbit's size."
        )


def _close_returns(guesses: Gaits, returns: Returns) -> Gaits:
    alive = (guesses.sizes > _DIED_OUT * returns.measure.units).any(axis=1)
    residuals = np.where(alive, guesses.relative_residual, np.inf)
    # The very closest may all be one orbit of a shorter period, so some are spread over the rest.
    order = np.argsort(residuals)[: max(1, alive.sum())]
    spread = np.linspace(0, len(order) - 1, _CLOSE_RETURNS).astype(int)
    return guesses[np.union1d(order[:_CLOSE_RETURNS], order[spread])]


def _scattered(guesses: Gaits) -> Gaits:
    centres = guesses[np.arange(_SCATTERED) % len(guesses.start)]
    shifts = np.random.default_rng(0).normal(size=centres.start.shape)
    widths = np.geomspace(0.03, 0.5, _SCATTERED)[:, None] * centres.sizes
    return replace(centres, start=centres.start + widths * shifts)


def _story(returns: Returns, period: int) -> str:
    """What the trajectory from the start does, as far as that explains a failure."""
    if not returns.count:
        return f"The trajectory never returns to the guard: it {returns.fate}."
    if returns.fate:
        strikes = f"{returns.count:,} strike{'s' if returns.count > 1 else ''}"
        return f"After {strikes}, the trajectory {returns.fate}."
    steps = returns.guesses(1)
    growth = (steps.sizes[-1] / steps.sizes[1]).max()
    if not 1e-3 < growth < 1e6:
        return f"The trajectory {'dies down' if growth < 1 else 'grows without bound'}."
    for other in range(1, _LONGEST_HINT + 1):
        if returns.guesses(other).relative_residual[-1] < SAME_POINT / 1000:
            hint = f"The trajectory settles on an orbit that --period {other} finds."
            return hint if other != period else ""
    triggers = (strike.trigger for strike in returns.system.strikes)
    if period % 2 and any(getattr(trigger, "direction", "") == "both" for trigger in triggers):
        return 'A section with direction "both" is crossed twice a loop, so its periods are even.'
    return ""
