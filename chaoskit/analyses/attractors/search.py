"""Finds the attractors that some starts lead to, for one value of each parameter."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, Decoy
from chaoskit.analyses.attractors.ensembles import irregular, lasting_growth
from chaoskit.analyses.attractors.flow import Fates, Flow, Target, Trap
from chaoskit.analyses.attractors.orbits import regular
from chaoskit.analyses.attractors.survey import Survey
from chaoskit.engine.solver import Floats
from chaoskit.status import Status

MOST_ATTRACTORS = 100

_FIRST_BEATS, _BEATS_BEFORE_A_CLOUD = 128, 512
_MOST_MISSES, _MOST_VAIN_TRIALS = 12, 5  # in a row
_PRECISE_TOL = 1e-12
_WITH_CARE = 1 / 16  # of a trap's radius


@dataclass
class Search:
    survey: Survey
    patience: float
    """How long one trajectory is examined."""
    attractors: list[Attractor] = field(default_factory=list)
    decoys: list[Decoy] = field(default_factory=list)
    _vain_trials: int = 0

    def targets(self, with_care: bool) -> list[Target]:
        share = _WITH_CARE if with_care else 1
        return [_shrunk(attractor.target, share) for attractor in self.attractors]

    def explore(self, flow: Flow, starts: Floats, horizon: float) -> list[Attractor]:
        """Examines, one by one, those that nothing claims. Returns the attractors that are new."""
        flow, known, beat = flow.with_care(), len(self.attractors), self.survey.beat
        states, misses, elapsed = _waiting(flow.from_the_start(starts)), 0, 0.0
        while misses < _MOST_MISSES and len(self.attractors) < MOST_ATTRACTORS:
            wait = min(_FIRST_BEATS * beat * 2**misses, max(horizon - elapsed, beat))
            wait = beat * math.ceil(wait / beat)
            targets = [*self.targets(True), *(decoy.target for decoy in self.decoys)]
            states, elapsed = _waiting(flow.settle(states, wait, targets)), elapsed + wait
            if not states.size:
                break
            count, pick = len(self.attractors), states.shape[1] // 2
            self._examine(flow, states[:, pick])
            states = np.delete(states, pick, axis=1)
            misses = 0 if len(self.attractors) > count else misses + 1
        found = sorted(self.attractors[known:], key=lambda own: own.order(self.survey.scale))
        self.attractors[known:] = [self._kept_apart(flow, attractor) for attractor in found]
        return self.attractors[known:]

    def _examine(self, flow: Flow, state: Floats, follows_leavers: bool = True) -> None:
        tol = min(flow.integrator.tol or 1, _PRECISE_TOL)
        precise, beat = (
            replace(flow, integrator=replace(flow.integrator, tol=tol)),
            self.survey.beat,
        )
        elapsed, trials, found = 0.0, 0, None
        while found is None and elapsed < self.patience:
            span = max(_FIRST_BEATS * beat, elapsed)
            fates = precise.settle(state[:, None], span, self.targets(True))
            if fates.status[0] != Status.HORIZON:
                return
            state, elapsed = fates.states[:, 0], elapsed + span
            found = regular(precise, state, elapsed)
            is_due = not found and elapsed >= _BEATS_BEFORE_A_CLOUD * beat * 4**trials
            if is_due and self._vain_trials < _MOST_VAIN_TRIALS:
                found, trials = self._as_a_cloud(flow, state), trials + 1
        if isinstance(found, Attractor):
            wait, targets = _BEATS_BEFORE_A_CLOUD * beat, self.targets(True)
            is_free = flow.settle(found.state[:, None], wait, targets).status[0] == Status.HORIZON
            if is_free and not any(map(found.fills_the_same, self.attractors)):
                self.attractors.append(found)
        elif found:
            self.decoys.append(found)
            for leaver in self._leavers(precise, found, state).T if follows_leavers else ():
                self._examine(flow, leaver, follows_leavers=False)

    def _leavers(self, flow: Flow, decoy: Decoy, state: Floats) -> Floats:
        """What seems neutral may repel too slowly to be seen at once."""
        if decoy.leavers is not None:
            return decoy.leavers
        beat = self.survey.beat
        later = _waiting(flow.leg(state[:, None], beat * math.ceil(self.patience / beat))[0])
        targets = [own.target for own in self.decoys]
        return _waiting(flow.settle(later, _BEATS_BEFORE_A_CLOUD * beat, targets))

    def _as_a_cloud(self, flow: Flow, state: Floats) -> Attractor | Decoy | None:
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
        gaps = [flow.distance(own.portrait, trap.centre).min() / 4 for own in others]
        return replace(attractor, target=replace(trap, radius=min([trap.radius, *gaps])))


def _shrunk(target: Target, share: float) -> Target:
    return replace(target, radius=share * target.radius) if isinstance(target, Trap) else target


def _waiting(fates: Fates) -> Floats:
    return fates.states[:, fates.status == Status.HORIZON]
