"""Finds the attractors that some starts lead to, for one value of each parameter."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, NonAttractor, Reason
from chaoskit.analyses.attractors.ensembles import irregular, lasting_growth
from chaoskit.analyses.attractors.flow import Fates, Flow, Target, Trap
from chaoskit.analyses.attractors.orbits import closes_in, regular
from chaoskit.analyses.attractors.slow_rest import slowly_reached_rest
from chaoskit.analyses.attractors.survey import Survey
from chaoskit.analyses.attractors.symmetry import Symmetry
from chaoskit.analyses.attractors.underflow import rests_on_underflow
from chaoskit.engine.solver import Floats
from chaoskit.status import Status

MOST_ATTRACTORS = 100

_FIRST_BEATS, _BEATS_BEFORE_A_CLOUD = 128, 512
_MOST_MISSES, _MOST_VAIN_TRIALS = 12, 5  # in a row
_MORE_PATIENCE = 32  # for one motion that converges slowly, as beside a bifurcation
_WITH_CARE = 1 / 16  # of a trap's radius


@dataclass
class Search:
    """Its states are those of the system that `symmetry` leaves."""

    symmetry: Symmetry
    survey: Survey
    patience: float
    """How long one trajectory is examined."""
    attractors: list[Attractor] = field(default_factory=list)
    non_attractors: list[NonAttractor] = field(default_factory=list)
    met: list[NonAttractor] = field(default_factory=list)
    """Those of the last that held some of the latest starts."""
    _vain_trials: int = 0
    _has_waited_in_vain: bool = False

    def targets(self, with_care: bool) -> list[Target]:
        share = _WITH_CARE if with_care else 1
        return [_shrunk(attractor.target, share) for attractor in self.attractors]

    def explore(self, flow: Flow, starts: Floats, horizon: float) -> list[Attractor]:
        """Examines, one by one, those that nothing claims. Returns the attractors that are new."""
        flow, known, beat = flow.with_care(), len(self.attractors), self.survey.beat
        fates = flow.from_the_start(starts)
        waiting, states = np.flatnonzero(fates.status == Status.HORIZON), _waiting(fates)
        misses, elapsed, self.met = 0, 0.0, []
        while misses < _MOST_MISSES and len(self.attractors) < MOST_ATTRACTORS:
            wait = min(_FIRST_BEATS * beat * 2**misses, max(horizon - elapsed, beat))
            wait = beat * math.ceil(wait / beat)
            fates, elapsed = self._settle(flow, states, wait), elapsed + wait
            waiting, states = waiting[fates.status == Status.HORIZON], _waiting(fates)
            if not len(waiting):
                break
            count, pick = len(self.attractors), len(waiting) // 2
            self._examine(flow, starts[:, waiting[pick]], states[:, pick])
            waiting, states = np.delete(waiting, pick), np.delete(states, pick, axis=1)
            misses = 0 if len(self.attractors) > count else misses + 1
        found = sorted(self.attractors[known:], key=lambda own: own.order(self.survey.scale))
        self.attractors[known:] = [self._kept_apart(flow, attractor) for attractor in found]
        return self.attractors[known:]

    def _settle(self, flow: Flow, states: Floats, wait: float) -> Fates:
        """Until anything known claims them, whether it attracts or not."""
        targets = [*self.targets(True), *(other.target for other in self.non_attractors)]
        fates = flow.settle(states, wait, targets)
        others = np.unique(fates.target) - len(self.attractors)
        self.met += [self.non_attractors[index] for index in others[others >= 0]]
        return fates

    def _examine(
        self, flow: Flow, start: Floats, state: Floats, follows_leavers: bool = True
    ) -> None:
        """Notes what the motion from `start`, which has come to `state`, leads to."""
        self._settle(flow, state[:, None], _BEATS_BEFORE_A_CLOUD * self.survey.beat)  # for `met`
        found, state = self._follow(flow, state)
        if found is None:
            return
        if rests_on_underflow(flow, start, found):
            found = NonAttractor(Reason.UNDERFLOW, found.target)
        if isinstance(found, Attractor):
            wait, targets = _BEATS_BEFORE_A_CLOUD * self.survey.beat, self.targets(True)
            is_free = flow.settle(found.state[:, None], wait, targets).status[0] == Status.HORIZON
            if is_free and not any(map(found.fills_the_same, self.attractors)):
                self.attractors.append(found)
            return
        self.non_attractors.append(found)
        self.met.append(found)
        if follows_leavers:
            for leaver in self._leavers(flow.with_precision(), found, state).T:
                self._examine(flow, start, leaver, follows_leavers=False)

    def _follow(self, flow: Flow, state: Floats) -> tuple[Attractor | NonAttractor | None, Floats]:
        """Anything new that the motion reaches, and the state then."""
        precise, beat = flow.with_precision(), self.survey.beat
        elapsed, trials, narrow = 0.0, 0, None
        while elapsed < self.patience:
            span = max(_FIRST_BEATS * beat, elapsed)
            fates = precise.settle(state[:, None], span, self.targets(True))
            if fates.status[0] != Status.HORIZON:
                return None, state
            state, elapsed = fates.states[:, 0], elapsed + span
            found = regular(precise, state, elapsed)
            if isinstance(found, NonAttractor) and found.reason is Reason.NARROW and not narrow:
                narrow = found  # another point of a cycle may have more room round it
                continue
            is_due = not found and elapsed >= _BEATS_BEFORE_A_CLOUD * beat * 4**trials
            if is_due and self._vain_trials < _MOST_VAIN_TRIALS:
                found, trials = self._as_a_cloud(flow, state), trials + 1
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
            fates = precise.settle(state[:, None], elapsed, self.targets(True))
            if fates.status[0] != Status.HORIZON:
                return None
            state, elapsed = fates.states[:, 0], 2 * elapsed
            if isinstance(found := regular(precise, state, elapsed), Attractor):
                return found
        self._has_waited_in_vain = True
        return None

    def _leavers(self, flow: Flow, found: NonAttractor, state: Floats) -> Floats:
        """What seems neutral may repel too slowly to be seen at once."""
        if found.leavers is not None:
            return found.leavers
        beat = self.survey.beat
        later = _waiting(flow.leg(state[:, None], beat * math.ceil(self.patience / beat))[0])
        targets = [other.target for other in self.non_attractors]
        return _waiting(flow.settle(later, _BEATS_BEFORE_A_CLOUD * beat, targets))

    def _as_a_cloud(self, flow: Flow, state: Floats) -> Attractor | NonAttractor | None:
        if (growth := lasting_growth(flow, state)) is None:
            return None
        found = irregular(flow, state, growth, self.patience)
        self._vain_trials = 0 if isinstance(found, Attractor) else self._vain_trials + 1
        return found

    def _kept_apart(self, flow: Flow, attractor: Attractor) -> Attractor:
        """A neighbour's basin may be so small that no probe met it."""
        if not isinstance(trap := attractor.target, Trap):
            return attractor
        others = (own for own in self.attractors if own is not attractor)
        gaps = [trap.radius * flow.depth(own.portrait, trap).min() / 4 for own in others]
        return replace(attractor, target=replace(trap, radius=min([trap.radius, *gaps])))


def _shrunk(target: Target, share: float) -> Target:
    return replace(target, radius=share * target.radius) if isinstance(target, Trap) else target


def _waiting(fates: Fates) -> Floats:
    return fates.states[:, fates.status == Status.HORIZON]
