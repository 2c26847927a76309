"""Finds orbits from a guess, or from trajectories' close returns (Auerbach and others, 1987)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import MOST_UNKNOWNS, Shooting
from chaoskit.engine.solver import Floats
from chaoskit.model.transforms import is_reversible
from chaoskit.status import Status

_LOOKS_IN_A_BEAT, _LOOKS_AHEAD = 12, 1024
_SLOWNESSES = 1, 8, 64, 512
_RETURNS_TRIED, _PERIODS_TRIED, _PERIODS_SEEN = 8, 8, 128
_NEAR, _ON_IT = 0.05, 1e-5  # of the orbit's size: a guess that is so near means that orbit
_LINGERING = 1e-2  # of a trajectory's greatest speed
_AT_REST = 1e-9  # of the same
_LEAST_DIP = 1 + 1e-6
_SAMPLES = 1024  # of each trajectory, that a return may begin at
_GUESSES, _BINS = 128, 16  # in a round
_GROWTH, _LONGEST = 1.5, 48  # of the periods that are searched, in beats
_QUIET_ROUNDS = 2
_TRIES, _TRIES_OF_A_RETURN = 60, 24  # steps of Newton's method
_BEATS_TO_SETTLE = 1024
_ESCAPED = 1e100  # in units. From a state of rest, the regime can set no bound
_PATH_SAMPLES = 1024


@dataclass(frozen=True)
class Finder:
    shooting: Shooting
    flow: Flow

    def from_a_guess(
        self, state: Floats, period: float | None
    ) -> tuple[PeriodicOrbits | None, float]:
        """With the least relative miss that Newton's method reached."""
        found, least = self._from(state, period)

        def order(orbit: PeriodicOrbits) -> tuple[float, ...]:
            gap = self._gap(state, orbit)
            return gap > _ON_IT, gap > _NEAR, orbit.period[0]

        return min(found, key=order, default=None), least

    def attracting(self, state: Floats) -> PeriodicOrbits | None:
        """The stable orbit that the motion from there settles on, if it does."""
        fates = self.flow.advance(state[:, None], _BEATS_TO_SETTLE * self.flow.regime.base_period)
        if fates.status[0] != Status.HORIZON:
            return None
        end, period = self._past_any_saddle(fates.states[:, 0])
        for orbit in self._from(end, period)[0]:
            multipliers = Monodromy.of(self.shooting.segments, orbit).multipliers
            if self.is_near(end, orbit) and all(np.abs(multipliers) < 1):
                return orbit
        return None

    def shortest(
        self, seeds: Floats, wanted: int, period: float | None = None
    ) -> list[PeriodicOrbits]:
        """From these [state, member]. Longer returns are tried until there are enough orbits.

        With `period`, only returns of about that are tried.
        """
        regime, found, rng = self.flow.regime, list[PeriodicOrbits](), np.random.default_rng(0)
        look = 1 if regime.is_driven else regime.base_period / _LOOKS_IN_A_BEAT
        most = _LONGEST * (1 if regime.is_driven else _LOOKS_IN_A_BEAT)
        first, last = (1, 1 if regime.is_driven else 2 * _LOOKS_IN_A_BEAT)
        if period:
            shares = (1, 1) if regime.is_driven else (0.8, 1.25)
            first, last = (round(period / look * share) for share in shares)
            most = last = max(last, 2 - regime.is_driven)
        if most > 4 * _LOOKS_AHEAD:
            return []
        every = look * (regime.base_period if regime.is_driven else 1)
        table = np.moveaxis(self.flow.samples(seeds, 0, every, _SAMPLES + most + 2), 0, -1)
        table[np.abs(table) > _ESCAPED * regime.scale] = math.nan
        if not regime.is_driven:  # at rest, its errors alone would make returns without end
            strides = np.linalg.norm(self.shooting.segments.gap(np.diff(table, axis=1)), axis=-1)
            longest = np.fmax.reduce(strides, axis=1, keepdims=True)
            table[:, 1:][strides < _AT_REST * longest] = math.nan
        if not period and self.shooting.segments.system.is_discrete:
            most = min(most, MOST_UNKNOWNS // len(seeds))

        def order(orbit: PeriodicOrbits) -> tuple[float, ...]:
            """Of equal periods, one that the trajectories pass through comes first."""
            gaps = np.linalg.norm(self.shooting.segments.gap(table - orbit.nodes[0, 0]), axis=-1)
            is_apart = not (gaps[:, _SAMPLES // 8 :] < _NEAR).any()
            return float(f"{orbit.period[0]:.8g}"), is_apart, *orbit.nodes[0].mean(axis=0)

        cutoff = math.inf
        while first <= most and first * look <= cutoff:
            returns, quiet = self._returns(table, range(max(first, 1), min(last, most) + 1)), 0
            while quiet < _QUIET_ROUNDS and len(returns) and len(found) < 50 * wanted:
                chosen = _spread(returns, rng)
                members, times, lags = returns[chosen, :3].astype(int).T
                periods = (lags * look).tolist()
                orbits, _ = self._closed(table[members, times], periods, False, found)
                returns = np.delete(returns, chosen, axis=0)
                found = sorted(found + orbits, key=order) if orbits else found
                cutoff = found[wanted - 1].period[0] if len(found) >= wanted else math.inf
                quiet = 0 if any(own.period[0] <= cutoff for own in orbits) else quiet + 1
            first, last = last + 1, max(last + 1, round(_GROWTH * last))
        return found[:wanted]

    def _past_any_saddle(self, state: Floats) -> tuple[Floats, float | None]:
        """If the motion lingers here: a later state at which it does not, and when that recurs.

        By a saddle the states of many phases are alike, so their returns do not show the period.
        """
        if self.flow.regime.is_driven:
            return state, None
        look = self.flow.regime.base_period / _LOOKS_IN_A_BEAT
        ahead = self.flow.samples(state[:, None], 0, look, _BEATS_TO_SETTLE * _LOOKS_IN_A_BEAT)
        path, gap = ahead[:, 0].T, self.shooting.segments.gap
        strides = np.linalg.norm(gap(np.diff(path, axis=0)), axis=1)
        is_moving = strides > _LINGERING * strides.max()
        if is_moving[0] or not is_moving.any():
            return state, None
        first = int(is_moving.argmax())
        is_back = np.linalg.norm(gap(path[first:] - path[first]), axis=1) < strides[first]
        returns = np.flatnonzero(is_back[1:] & ~is_back[:-1]) + 1
        return path[first], look * float(returns[0]) if len(returns) else None

    def _from(self, state: Floats, period: float | None) -> tuple[list[PeriodicOrbits], float]:
        periods, least = [period] if period else self._periods_of(state), math.inf
        ways = [False, True] if is_reversible(self.shooting.segments.system) else [False]
        for both_ways in ways:
            found, miss = self._closed(np.tile(state, (len(periods), 1)), periods, both_ways)
            least = min(least, miss)
            if found:
                break
        return found, least

    def _periods_of(self, state: Floats) -> list[float]:
        """Of the start's own closest returns, and its first."""
        regime = self.flow.regime
        if regime.is_driven:
            ahead = self.flow.samples(
                state[:, None], regime.base_period, regime.base_period, _PERIODS_SEEN
            )
            gaps = np.nan_to_num(self.flow.distance(ahead[:, 0], state), nan=math.inf)
            closest = 1 + np.flatnonzero(gaps < min(2 * gaps.min() + 1e-9, _NEAR / 10))[:1]
            return list(np.union1d(np.arange(1, _PERIODS_TRIED + 1), closest))
        periods: list[float] = []
        # The regime's time is that of the fastest motion, which a slow drift may far outlast.
        for slowness in _SLOWNESSES:
            look = slowness * regime.base_period / _LOOKS_IN_A_BEAT
            ahead = self.flow.samples(state[:, None], 0, look, _LOOKS_AHEAD)[:, 0]
            gaps = self.flow.distance(ahead, state)
            dips = 1 + np.flatnonzero((gaps[1:-1] < gaps[:-2]) & (gaps[1:-1] <= gaps[2:]))
            # Beside a saddle the gap is flat, and its errors alone make dips without end.
            peaks = np.maximum.reduceat(gaps, np.append(0, dips))[:-1]
            dips = dips[peaks > _LEAST_DIP * gaps[dips]]
            records = dips[gaps[dips] <= np.minimum.accumulate(gaps[dips])]
            near = records[gaps[records] < _NEAR]
            usual = np.union1d(dips[: _RETURNS_TRIED // 2], records[:_RETURNS_TRIED])
            periods += list(look * np.union1d(near[:2], [] if periods else usual))
            if len(near) or np.isnan(gaps[-1]):
                break
        return periods

    def _returns(self, table: Floats, lags: range) -> Floats:
        """Rows of member, sample, lag and gap, where the gap is least among those around it."""
        segments, rows = self.shooting.segments, [np.empty((0, 4))]

        def gaps(lag: int) -> Floats:
            change = table[:, lag : lag + _SAMPLES] - table[:, :_SAMPLES]
            return np.asarray(np.linalg.norm(segments.gap(change), axis=-1))

        here, after = gaps(lags.start - 1), gaps(lags.start)
        for lag in lags:
            before, here, after = here, after, gaps(lag + 1)
            is_close = here < 0.5
            if not segments.regime.is_driven:
                is_close &= (here < before) & (here <= after)
                is_close[:, 1:-1] &= (here[:, 1:-1] < here[:, :-2]) & (here[:, 1:-1] <= here[:, 2:])
            own = np.full(is_close.sum(), lag)
            rows.append(np.column_stack([*np.nonzero(is_close), own, here[is_close]]))
        return np.concatenate(rows)

    def _closed(
        self,
        states: Floats,
        periods: list[float],
        both_ways: bool,
        known: list[PeriodicOrbits] | None = None,
    ) -> tuple[list[PeriodicOrbits], float]:
        """The distinct orbits that these lead to, apart from those `known`, and the least miss."""
        shooting, found, least = self.shooting, list[PeriodicOrbits](), math.inf
        counts = np.array([shooting.nodes_for(period) for period in periods])
        for count in np.unique(counts).tolist():
            own = counts == count
            seeds = PeriodicOrbits(
                states[own, None], np.array(periods, float)[own], np.zeros(own.sum())
            )
            tries = _TRIES if known is None else _TRIES_OF_A_RETURN
            orbits, closed, misses = shooting.close(self._released(seeds, count, both_ways), tries)
            least = min(least, np.fmin.reduce(misses, initial=math.inf))
            for orbit in map(orbits.__getitem__, np.flatnonzero(closed)):
                others = [*(known or ()), *found]
                if self._is_among(orbit, others):
                    continue
                if not self._is_among(finished := shooting.finished(orbit), others):
                    found.append(finished)
        return found, least

    def _released(self, seeds: PeriodicOrbits, count: int, both_ways: bool) -> PeriodicOrbits:
        segments = self.shooting.segments
        if segments.system.strikes and not segments.regime.is_driven:  # a start may be on a guard
            seeds = replace(seeds, nodes=segments.along(seeds, np.array([0.37 / count])))
        return segments.released(seeds, count, both_ways)

    def _is_among(self, orbit: PeriodicOrbits, others: list[PeriodicOrbits]) -> bool:
        """Whether it is one of them, gone round once or more often."""
        gap, is_driven = self.shooting.segments.gap, self.flow.regime.is_driven
        nodes = orbit.nodes[0, :1] if is_driven else orbit.nodes[0]
        for other in others:
            times = orbit.period[0] / other.period[0]
            if abs(times - round(times)) < 1e-6 * times and round(times):
                path = self._path(other)
                strides = np.linalg.norm(gap(np.diff(path, axis=0)), axis=1)
                gaps = np.linalg.norm(gap(nodes[:, None] - path), axis=-1).min(axis=1)
                if np.median(gaps) < (1e-6 if is_driven else 4 * np.median(strides)):
                    return True
        return False

    def is_near(self, state: Floats, orbit: PeriodicOrbits) -> bool:
        return self._gap(state, orbit) < _NEAR

    def _gap(self, state: Floats, orbit: PeriodicOrbits) -> float:
        gaps = np.linalg.norm(self.shooting.segments.gap(self._path(orbit) - state), axis=1)
        return float(gaps.min() / self.shooting.sizes(orbit)[0])

    def _path(self, orbit: PeriodicOrbits) -> Floats:
        """If it is driven, only at whole beats."""
        count = round(orbit.period[0]) if self.flow.regime.is_driven else _PATH_SAMPLES
        return np.asarray(self.shooting.segments.along(orbit, np.arange(count) / count)[0])


def _spread(returns: Floats, rng: np.random.Generator) -> np.ndarray:
    """Mostly the closest, but from every lag, and with some luck: all may be of one orbit."""
    lags = returns[:, 2]
    bins = (_BINS * (lags - lags.min()) / (np.ptp(lags) + 1)).astype(int)
    order = np.lexsort([(returns[:, 3] + 0.01) * rng.lognormal(0, 1.5, len(lags)), bins])
    ranks = np.arange(len(order)) - np.searchsorted(bins[order], bins[order])
    return np.asarray(order[np.argsort(ranks, kind="stable")[:_GUESSES]])
