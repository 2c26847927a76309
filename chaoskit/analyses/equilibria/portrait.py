"""The curves of a phase portrait, for a flow of two states. They are computed as it is drawn."""

import functools
import math
from dataclasses import replace

import numpy as np
import xarray as xr

from chaoskit.analyses.equilibria.field import EPSILON, Field, Flags
from chaoskit.analyses.equilibria.stability import Type
from chaoskit.cells.pilot import FOR_EVER
from chaoskit.drawing.paths import wrapped
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Records, Solution, Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Event, StepEnd, System
from chaoskit.numerals import number
from chaoskit.options.defaults import SWITCHING_METHOD
from chaoskit.starts.sources import stored_system
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import symbol, total

_SETTLING_STEPS, _CYCLE_STEPS, _SEPARATRIX_STEPS = 50_000, 5000, 1500
_TOL, _STIFF_TOL = 1e-11, 1e-8
_INTEGRATOR = Integrator(SWITCHING_METHOD, tol=_TOL)
_PIECES = 8  # of each step, in a smooth curve
_SCATTERED = 24
_MOST_EQUILIBRIA = 50  # that curves are drawn from
_BESIDE = 1e-5  # of the window: where a separatrix begins
_CLOSED = 2e-3  # of a cycle's size
_LEAST_ATTRACTION = 1e-4  # the logarithm of the area that a cycle loses in one turn
_PERIOD_CORRECTIONS = 4
_MARGIN = 0.35


class Portrait:
    """Of a result that lists equilibria. A path is [point, state]."""

    def __init__(self, ds: xr.Dataset) -> None:
        settings = ds.attrs["settings"]
        system = stored_system(settings)
        self._values = {**system.defaults, **{k: number(x, k) for k, x in settings["set"].items()}}
        self._field = Field(system)
        self._rates = BatchFunction([*self._field.residuals, total(system.state_symbols)])
        self._box = np.array([ds.attrs["box"][name] for name in system.states]).T
        # The tolerance is relative only above 1, so a small box is magnified.
        self._origin = np.clip(0, *self._box)
        self._units = np.minimum(np.ptp(self._box, axis=0) / 2, 1)
        self._grain = float(EPSILON * np.abs(self._origin / self._units).max())
        self._solver = _recording(system, self._origin, self._units)
        self._is_bounded = np.isin(system.states, ds.attrs["bounded"])
        self._start = np.array([self._values[name] for name in system.states])
        is_found = ds["kind"].to_numpy() > 0
        self._points = np.column_stack([ds[name] for name in system.states])[is_found]
        self._is_saddle = ds["kind"].to_numpy()[is_found] == Type.SADDLE

    @functools.cached_property
    def window(self) -> Floats:
        """[low or high, state]: any side of --box, or else room round the equilibria and cycles."""
        seen = np.vstack([self._points, self._start, *self.cycles])
        half = (self._box[1] - self._box[0]) / 2
        # A state that all these share, such as a velocity of 0, ranges as far as the motion does.
        is_open = np.ptp(seen, axis=0) <= half / 20
        if len(self._points) > 1:  # the motion may have run away, and they show the scale better
            is_open &= np.ptp(self._points, axis=0) <= 1e-6 * half
        if self.cycles and not self._field.is_angle.any():
            is_open[:] = False
        window = _around(seen, np.where(is_open, half / 2, _MARGIN * np.ptp(seen, axis=0)))
        if self._is_saddle.any():
            window = self._round_the_loops(window, is_open)
        window[:, self._field.is_angle] = [[-1.04 * math.pi], [1.04 * math.pi]]
        return np.where(self._is_bounded, self._box, window)

    def rates(self, x: Floats, y: Floats) -> Floats:
        """[state, ...]."""
        named = dict(zip(self._field.system.states, (x, y), strict=True))
        return self._rates(self._values | named)[:2]

    def without_poles(self, line: Floats, state: int, width: float, height: float) -> Floats:
        """A line on which a state's rate changes sign, with NaN where it does so without being 0.

        The line comes from a grid whose cells have that size.
        """
        grows_away = np.zeros(len(line), dtype=bool)
        for step in np.array([[width, 0], [-width, 0], [0, height], [0, -height]]):
            near, far = (np.abs(self.rates(*(line + k * step).T)[state]) for k in (2, 6))
            grows_away |= far > 1.5 * near
        return np.where(grows_away[:, None], line, math.nan)

    def separatrices(self, sense: int) -> list[Floats]:
        """The saddles' unstable manifolds if `sense` is 1, and their stable ones if it is -1."""
        return self._manifolds(sense, self.window[1] - self.window[0])

    def wrapped(self, path: Floats) -> Floats:
        """With its angles in the turn that the window shows."""
        middle = self.window.mean(axis=0) * self._field.is_angle
        return np.asarray(wrapped(path - middle, list(self._field.is_angle)) + middle)

    @functools.cached_property
    def cycles(self) -> list[Floats]:
        """The stable ones that are reached from beside each equilibrium, or from over the box."""
        low, high = self._box
        rng = np.random.default_rng(0)
        beside = self._points[:_MOST_EQUILIBRIA] + 1e-2 * (high - low) * rng.normal(size=2)
        scattered = low + (high - low) * rng.random((_SCATTERED, 2))
        starts = np.vstack([self._start, beside, scattered])
        ends = self._using(_SETTLING_STEPS).solve(self._given(starts, 1), FOR_EVER)
        cycles: list[Floats] = []
        for path, times in self._paths(self._last_points(ends), 1, _CYCLE_STEPS):
            if any(self._lies_on(path[0], own) for own in cycles):
                continue
            cycle = self._closed(path, times)
            if cycle is not None:
                cycles.append(cycle)
        return cycles

    def _closed(self, path: Floats, times: Floats) -> Floats | None:
        """One turn of the path, if it comes back to its start and attracts its neighbours."""
        if self._is_a_point(path):
            return None
        sizes = np.ptp(path, axis=0)
        sizes[self._field.is_angle] = np.minimum(sizes[self._field.is_angle], math.tau)
        sizes = np.maximum(sizes, 1e-9 * np.ptp(self._box, axis=0))
        offsets = self._field.gap(path[0], path) / sizes
        ahead = offsets @ offsets[1]
        for step in np.flatnonzero((ahead[:-1] < 0) & (ahead[1:] >= 0)):
            share = ahead[step] / (ahead[step] - ahead[step + 1])
            miss = np.linalg.norm(offsets[step] + share * (offsets[step + 1] - offsets[step]))
            if miss < 0.05 and not self._is_a_point(path[: step + 2]):
                period = times[step] + share * (times[step + 1] - times[step])
                return path[: step + 2] if self._attracts(path[0], period, sizes) else None
        return None

    def _is_a_point(self, path: Floats) -> bool:
        """Whether it moves by no more than its errors, which grow as a motion runs away."""
        scales = np.ptp(self._box, axis=0) + np.abs(self._field.gap(self._origin, path[0]))
        return not (np.ptp(path, axis=0) > max(1e-6, 1e4 * self._grain) * scales).any()

    def _attracts(self, start: Floats, period: float, sizes: Floats) -> bool:
        """Whether `start` is on a stable cycle of about this period.

        Round a centre, the divergence cancels only over exactly one turn. So that is found first.
        """
        velocity = self.rates(*start) / sizes
        for _ in range(_PERIOD_CORRECTIONS):
            ends = self._using(_CYCLE_STEPS).solve(self._given(start[None], 1), period)
            miss = self._field.gap(start, self._last_points(ends)[0]) / sizes
            lateness = float(miss @ velocity / (velocity @ velocity))
            period -= min(max(lateness, -period / 9), period / 9)
        # By Liouville's formula, this share of the distance to the cycle goes in a turn.
        loss = -math.expm1(min(ends["@contraction"][0], 0))
        return bool(loss > _LEAST_ATTRACTION and np.linalg.norm(miss) < _CLOSED * min(1, 10 * loss))

    def _lies_on(self, point: Floats, cycle: Floats) -> bool:
        sizes = np.ptp(cycle, axis=0) + 1e-9 * np.ptp(self._box, axis=0)
        distances = np.linalg.norm(self._field.gap(point, cycle) / sizes, axis=1)
        longest_piece = np.linalg.norm(np.diff(cycle, axis=0) / sizes, axis=1).max()
        return bool(distances.min() <= longest_piece)

    def _round_the_loops(self, window: Floats, is_open: Flags) -> Floats:
        """The window, widened to hold each unstable manifold that comes back into it.

        An open side is fitted to those manifolds, as far as they are within the other's range.
        """
        paths = self._manifolds(1, window[1] - window[0])
        if not paths:
            return window
        fitted = window.copy()
        if is_open.sum() == 1 and not self._field.is_angle[is_open].any():
            (other,) = np.flatnonzero(~is_open)
            reaches, end_there = [], []
            for path in paths:
                is_within = np.clip(path[:, other], *window[:, other]) == path[:, other]
                offsets = np.abs(path - window.mean(axis=0)) * is_within[:, None]
                reaches.append(1.5 * offsets.max(axis=0))
                end_there.append(offsets[:, 1 - other].argmax() == len(path) - 1)
            # One that is still going away at its end has met a pole, unless all are.
            counts = ~np.array(end_there) | all(end_there)
            reach = np.array(reaches)[counts].max(axis=0)
            is_fitted = is_open & (reach > 1e-6 * (window[1] - window[0]))
            fitted[:, is_fitted] = (window.mean(axis=0) + np.array([-reach, reach]))[:, is_fitted]
        for path in paths:
            if ((window[0] < path[-1]) & (path[-1] < window[1])).all():
                room = _around(path, 0.05 * np.ptp(path, axis=0))
                fitted = np.array([np.minimum(fitted[0], room[0]), np.maximum(fitted[1], room[1])])
        return fitted

    def _manifolds(self, sense: int, sizes: Floats) -> list[Floats]:
        saddles = self._points[self._is_saddle][:_MOST_EQUILIBRIA]
        if not len(saddles):
            return []
        jacobians = self._field.at(saddles, self._values).jacobian * sizes / sizes[:, None]
        eigenvalues, vectors = np.linalg.eig(sense * jacobians)
        leaving = vectors[np.arange(len(saddles)), :, eigenvalues.real.argmax(axis=1)].real
        offsets = _BESIDE * sizes * leaving
        starts = np.vstack([saddles + offsets, saddles - offsets])
        paths = [path for path, _ in self._paths(starts, sense, _SEPARATRIX_STEPS)]
        return [self._until_it_ends(path, saddles, sizes) for path in paths]

    def _until_it_ends(self, path: Floats, saddles: Floats, sizes: Floats) -> Floats:
        """At a saddle, after which only its errors would decide its way; or far outside."""
        gaps = self._field.gap(saddles, path[:, None]) / sizes
        distances = np.linalg.norm(gaps, axis=2).min(axis=1)
        has_left = np.maximum.accumulate(distances) > 1e-2
        ends = np.flatnonzero(has_left & ((distances < 1e-3) | (distances > 100)))
        return path[: ends[0] + 1] if len(ends) else path

    def _paths(self, starts: Floats, sense: int, steps: int) -> list[tuple[Floats, Floats]]:
        """From each start that moves: its path, and the time at each point of that."""
        rows = [np.empty((0, 6))]

        def keep(records: Records) -> None:
            if records.event == 0:
                rows.append(np.column_stack([records.member, records.time, records.values]))

        self._using(steps).solve(self._given(starts, sense), FOR_EVER, keep)
        table = np.vstack(rows)
        table = table[(np.abs(table) < 1e100).all(axis=1)]
        tables = [table[table[:, 0] == member, 1:] for member in range(len(starts))]
        return [_smoothed(own) for own in tables if len(own) > 2]

    def _given(self, starts: Floats, sense: int) -> dict[str, Floats | float]:
        magnified = (starts - self._origin) / self._units
        return self._values | self._field.named(magnified) | {"@sense": sense}

    def _last_points(self, ends: Solution) -> Floats:
        return np.asarray(self._origin + self._units * ends.state[:2].T)

    def _using(self, steps: int) -> Solver:
        tol = _TOL
        if self._solver.partner.has_taken_over:  # its order is lower, and the turns are sharp
            tol, steps = _STIFF_TOL, 4 * steps
        return self._solver.using(replace(_INTEGRATOR, tol=max(tol, self._grain), max_steps=steps))


def _around(points: Floats, margin: Floats) -> Floats:
    """[low or high, state]."""
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])


def _recording(system: System, origin: Floats, units: Floats) -> Solver:
    """Of the states and their rates after each step, either way. It integrates the divergence.

    It works in these units from this origin, but records in the system's own.
    """
    states = system.state_symbols
    points = [
        zero + unit * x
        for zero, unit, x in zip(origin.tolist(), units.tolist(), states, strict=True)
    ]
    system = system.substituted({TIME: 0} | dict(zip(states, points, strict=True)))
    rates = [symbol("@sense") * rate for rate in system.rhs.values()]
    rhs = {
        name: rate / unit
        for name, rate, unit in zip(system.states, rates, units.tolist(), strict=True)
    }
    divergence = total(partial(rate, symbol(name)) for name, rate in rhs.items())
    system = replace(system, rhs=rhs, defaults={**system.defaults, "@sense": 1.0}, events=())
    record = (*points, *rates)
    system = system.with_integrals({"@contraction": divergence})
    return Solver(system, [Event(StepEnd(), record=record)], _INTEGRATOR)


def _smoothed(table: Floats) -> tuple[Floats, Floats]:
    """Hermite's cubics through rows of time, two states and their rates; and their times."""
    times, points, rates = table[:, 0] - table[0, 0], table[:, 1:3], table[:, 3:5]
    steps = np.diff(table[:, :1], axis=0)
    chords = np.diff(points, axis=0)
    leaving, arriving = steps * rates[:-1] - chords, steps * rates[1:] - chords
    # At rest a step is so long that the rounding in the rates would bend it far out.
    sizes = np.ptp(points, axis=0) + 1e-300
    bends = np.maximum(np.abs(leaving), np.abs(arriving))
    is_wild = (bends / sizes).max(axis=1) > 10 * np.abs(chords / sizes).max(axis=1)
    leaving[is_wild] = arriving[is_wild] = 0
    s = (np.arange(_PIECES) / _PIECES)[:, None, None]
    curves = points[:-1] + s * chords + s * (1 - s) * ((1 - s) * leaving - s * arriving)
    path = curves.transpose(1, 0, 2).reshape(-1, 2)
    return path, np.interp(np.arange(len(path)) / _PIECES, np.arange(len(table)), times)
