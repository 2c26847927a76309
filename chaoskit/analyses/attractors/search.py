"""Finds the attractors that some starts lead to, for one value of each parameter."""

from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, NonAttractor, Reason
from chaoskit.analyses.attractors.ensembles import irregular, lasting_growth
from chaoskit.analyses.attractors.flow import Fates, Flow, Target, Trap
from chaoskit.analyses.attractors.orbits import closes_in, regular
from chaoskit.analyses.attractors.slow_rest import slowly_reached_rest
from chaoskit.analyses.attractors.symmetry import Symmetry, reduced_system
from chaoskit.analyses.attractors.underflow import rests_on_underflow
from chaoskit.cells.regime import Regime
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Values

MOST_ATTRACTORS = 100

_FIRST_PERIODS = 128
_PERIODS_BEFORE_A_CLOUD = 512
_MOST_MISSES = 12  # trajectories in a row that lead to no new attractor
_MOST_VAIN_TRIALS = 5  # clouds in a row that prove to be no attractor
_MORE_PATIENCE = 32  # for one motion that converges slowly, as beside a bifurcation
_WITH_CARE = 1 / 16  # of a trap's radius


@dataclass
class Search:
    """All that has been found so far. Its states are those of the system that `symmetry` leaves."""

    symmetry: Symmetry
    regime: Regime
    patience: float
    """How long one trajectory is examined."""
    attractors: list[Attractor] = field(default_factory=list)
    non_attractors: list[NonAttractor] = field(default_factory=list)
    met: list[NonAttractor] = field(default_factory=list)
    """The non-attractors that held some of the latest starts."""
    _vain_trials: int = 0
    _has_waited_in_vain: bool = False

    def states_of(self, values: Values) -> Floats:
        """These starts as the search follows them, [state, member]."""
        reduced = self.symmetry.reduce(values)
        names = reduced_system(self.symmetry).states
        return np.array([reduced[name] for name in names], dtype=float)

    def targets(self, with_care: bool) -> list[Target]:
        """What claims a state for each attractor. With care, the traps are much smaller."""
        share = _WITH_CARE if with_care else 1
        return [_shrunk(attractor.target, share) for attractor in self.attractors]

    def explore(self, flow: Flow, starts: Floats, horizon: float) -> list[Attractor]:
        """Examines, one by one, the starts that nothing claims. Returns the new attractors."""
        flow = flow.with_care()
        known = len(self.attractors)
        self.met = []
        fates = flow.from_the_start(starts)
        starts, states = starts[:, fates.is_unsettled], fates.unsettled_states
        period = self.regime.base_period
        misses = 0
        elapsed = 0.0
        while misses < _MOST_MISSES and len(self.attractors) < MOST_ATTRACTORS:
            time_left = max(horizon - elapsed, period)
            wait = self.regime.whole_periods(min(_FIRST_PERIODS * period * 2**misses, time_left))
            fates = self._settle(flow, states, wait)
            elapsed += wait
            if not fates.is_unsettled.any():
                break
            starts, states = starts[:, fates.is_unsettled], fates.unsettled_states

            count_before = len(self.attractors)
            chosen = states.shape[1] // 2
            self._examine(flow, starts[:, chosen], states[:, chosen])
            starts = np.delete(starts, chosen, axis=1)
            states = np.delete(states, chosen, axis=1)
            misses = 0 if len(self.attractors) > count_before else misses + 1

        found = sorted(self.attractors[known:], key=lambda new: new.order(self.regime.scale))
        self.attractors[known:] = [self._kept_apart(flow, attractor) for attractor in found]
        return self.attractors[known:]

    @property
    def _time_for_a_cloud(self) -> float:
        """Long enough for any cloud to claim a state that is on it."""
        return _PERIODS_BEFORE_A_CLOUD * self.regime.base_period

    def _settle(self, flow: Flow, states: Floats, wait: float) -> Fates:
        """Follows states until anything known claims them, whether it attracts or not."""
        targets = self.targets(with_care=True) + [other.target for other in self.non_attractors]
        fates = flow.settle(states, wait, targets)
        others = np.unique(fates.target) - len(self.attractors)
        self.met += [self.non_attractors[index] for index in others[others >= 0]]
        return fates

    def _if_unclaimed(self, flow: Flow, state: Floats, wait: float) -> Floats | None:
        """The state after that long, or None if it escapes or a known attractor claims it."""
        fates = flow.settle(state[:, None], wait, self.targets(with_care=True))
        return fates.states[:, 0] if fates.is_unsettled[0] else None

    def _examine(
        self, flow: Flow, start: Floats, state: Floats, follows_leavers: bool = True
    ) -> None:
        """Notes what the motion from `start`, which has come to `state`, leads to."""
        self._settle(flow, state[:, None], self._time_for_a_cloud)  # for `met`
        found, state = self._follow(flow, state)
        if found is None:
            return
        if rests_on_underflow(flow, start, found):
            found = NonAttractor(Reason.UNDERFLOW, found.target)
        if isinstance(found, Attractor):
            is_free = self._if_unclaimed(flow, found.state, self._time_for_a_cloud) is not None
            if is_free and not any(map(found.fills_the_same, self.attractors)):
                self.attractors.append(found)
            return
        self.non_attractors.append(found)
        self.met.append(found)
        if follows_leavers:
            for leaver in self._leavers(flow.with_precision(), found, state).T:
                self._examine(flow, start, leaver, follows_leavers=False)

    def _follow(self, flow: Flow, state: Floats) -> tuple[Attractor | NonAttractor | None, Floats]:
        """Anything new that the motion reaches, and the state then. The wait doubles each time."""
        precise = flow.with_precision()
        elapsed = 0.0
        next_trial = self._time_for_a_cloud
        narrow = None
        while elapsed < self.patience:
            span = max(_FIRST_PERIODS * self.regime.base_period, elapsed)
            later = self._if_unclaimed(precise, state, span)
            if later is None:
                return None, state
            state = later
            elapsed += span
            found = regular(precise, state, elapsed)
            if isinstance(found, NonAttractor) and found.reason is Reason.NARROW and not narrow:
                narrow = found  # another point of a cycle may have more room round it
                continue
            if not found and elapsed >= next_trial and self._vain_trials < _MOST_VAIN_TRIALS:
                found = self._as_a_cloud(flow, state)
                next_trial *= 4
            if found:
                return found, state
        return narrow or self._slowly_reached(flow, state, elapsed), state

    def _slowly_reached(self, flow: Flow, state: Floats, elapsed: float) -> Attractor | None:
        """Beside a bifurcation, a motion comes near its attractor long before it arrives."""
        if self._has_waited_in_vain:
            return None
        if rest := slowly_reached_rest(flow, state, self.patience):
            return rest
        precise = flow.with_precision()
        while elapsed < _MORE_PATIENCE * self.patience and closes_in(flow, state, elapsed):
            later = self._if_unclaimed(precise, state, elapsed)
            if later is None:
                return None
            state = later
            elapsed *= 2
            found = regular(precise, state, elapsed)
            if isinstance(found, Attractor):
                return found
        self._has_waited_in_vain = True
        return None

    def _leavers(self, flow: Flow, found: NonAttractor, state: Floats) -> Floats:
        """States that have left a non-attractor. What seems neutral may only repel slowly."""
        if found.leavers is not None:
            return found.leavers
        later = flow.advance(state[:, None], self.regime.whole_periods(self.patience))
        targets = [other.target for other in self.non_attractors]
        return flow.settle(later.unsettled_states, self._time_for_a_cloud, targets).unsettled_states

    def _as_a_cloud(self, flow: Flow, state: Floats) -> Attractor | NonAttractor | None:
        growth = lasting_growth(flow, state)
        if growth is None:
            return None
        found = irregular(flow, state, growth, self.patience)
        self._vain_trials = 0 if isinstance(found, Attractor) else self._vain_trials + 1
        return found

    def _kept_apart(self, flow: Flow, attractor: Attractor) -> Attractor:
        """With its trap clear of the other attractors, whose basins the probes may miss."""
        trap = attractor.target
        if not isinstance(trap, Trap):
            return attractor
        others = (other for other in self.attractors if other is not attractor)
        gaps = [trap.radius * flow.depth(other.portrait, trap).min() / 4 for other in others]
        return replace(attractor, target=replace(trap, radius=min([trap.radius, *gaps])))


def _shrunk(target: Target, share: float) -> Target:
    return replace(target, radius=share * target.radius) if isinstance(target, Trap) else target
