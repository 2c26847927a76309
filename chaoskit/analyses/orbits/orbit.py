"""The command `orbit`: one periodic orbit, the shortest few, or a branch of them."""

import functools
import logging
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.attractors.solvers import Solvers
from chaoskit.analyses.orbits import report
from chaoskit.analyses.orbits.branch import Branch
from chaoskit.analyses.orbits.cascade import Cascade, undoubled
from chaoskit.analyses.orbits.checked import Checked
from chaoskit.analyses.orbits.family import Family, Follower, path_samples
from chaoskit.analyses.orbits.guesses import Finder
from chaoskit.analyses.orbits.hopf import HopfPoints
from chaoskit.analyses.orbits.manifolds import manifolds
from chaoskit.analyses.orbits.modes import Mode, normal_mode
from chaoskit.analyses.orbits.options import DEFAULTS, STEPS_IN_A_SEGMENT, GivenOrbit
from chaoskit.analyses.orbits.rest import regime_from
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments, Tracing
from chaoskit.analyses.orbits.shooting import MOST_UNKNOWNS, Shooting
from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.roots.newton import MOST_STATES
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.errors import InputError, RunError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.numerals import spell
from chaoskit.options.defaults import DEFAULT_TOL
from chaoskit.options.given import GivenStarts
from chaoskit.starts.axes import Axis
from chaoskit.starts.choice import choose_starts, value_on_the_axis
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.random_starts import SurfaceStarts
from chaoskit.starts.starts import Values
from chaoskit.store.schema import Variable

log = logging.getLogger(__name__)

_MOST_POINTS = 1000  # that --grid can ask for
_SEEDS, _SCATTER = 32, 0.05
_SMALL_SWING = 1e-4  # of the energy above the least


class _Found(NamedTuple):
    shooting: Shooting
    orbits: list[PeriodicOrbits]
    note: str = ""
    """How the first differs from what was asked for, if it does."""


class Orbit(SeriesAnalysis):
    def __init__(self, given: GivenOrbit) -> None:
        system = given.system
        if (states := len(system.states)) > MOST_STATES:
            raise InputError(
                f"{system.name} has {states} states, and an orbit can have {MOST_STATES}."
            )
        self._period, self._mode, self._find = given.period, given.mode, given.find
        if given.find:
            given.refuse_with("--find", "x", "grid", "mode", "period")
        if given.mode:
            given.refuse_with("--mode", "period", "solve")
        if given.x is None:
            given.refuse_without("--x", "doublings")
        self._doublings = given.doublings or 0
        assigned, self._at = value_on_the_axis(given.part(GivenStarts))
        given = replace(given, set=assigned)
        self.starts = starts = just_after_a_strike(choose_starts(system, given, DEFAULTS))
        self._axis = axis = starts.axes[0] if starts.axes else None
        if axis and (axis.name not in (*system.parameters, ENERGY) or axis.spacing == "list"):
            raise InputError(
                "An orbit is followed over a range of a parameter, or of the energy: give "
                "--x NAME=LOW:HIGH."
            )
        if axis and axis.size > _MOST_POINTS:
            raise InputError(f"--grid can be at most {_MOST_POINTS:,}.")
        if axis and self._at is not None and not axis.numbers[0] <= self._at <= axis.numbers[1]:
            raise InputError(
                f"The guess holds at {axis.name}={spell(self._at)}, which is outside --x {axis}: "
                "widen the range."
            )
        if given.mode and not starts.solved:
            raise InputError("--mode follows a swing up to an energy: give --set energy=E.")
        if not (system.is_discrete or given.dt or given.integrator or given.max_steps):
            given = replace(given, max_steps=STEPS_IN_A_SEGMENT)
        defaults = replace(DEFAULTS, t_max=given.period or DEFAULTS.t_max)
        self.integration = choose_integration(given, defaults)
        if system.is_discrete and (given.period or 0) * len(system.states) > MOST_UNKNOWNS:
            raise InputError(
                f"--period can be at most {MOST_UNKNOWNS // len(system.states):,} here."
            )
        method = {key: value for key, value in self.integration.settings.items() if key != "t_max"}
        self.settings = starts.settings | method
        if axis and self._at is not None:
            self.settings["set"][axis.name] = self._at
        if given.mode:
            del self.settings["solve"]
        self._asked = starts
        if starts.solved and (given.mode or given.find):  # then the start need not have the energy
            usual = {starts.solved: system.defaults[starts.solved]}
            self.starts = replace(starts, solved=None, fixed={**starts.fixed, **usual})

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return report.variables(self.starts, self._axis)

    @property
    def nbytes(self) -> float:
        count = self._find or (4 * self._axis.size if self._axis else 1)
        samples = path_samples(2**self._doublings)
        return 8 * samples * len(self.starts.system.states) * count * (1 + self._doublings)

    def compute(self, pool: Pool) -> Result:
        def search(_: int, progress: ProgressCallback) -> Result:
            def tick(_: float) -> None:
                progress(0)

            return self._along(self._axis, tick) if self._axis else self._at_one_value(tick)

        return pool.map(search, {0: 1}, "searches")[0]

    def _at_one_value(self, progress: ProgressCallback) -> Result:
        shooting, orbits, note = self._orbits_at({}, progress)
        warnings = []
        if self._find and len(orbits) < self._find:
            warnings.append(
                f"Only {len(orbits)} of the {self._find} orbits were found: try another start."
            )
        checked = [self._checked(shooting, orbit) for orbit in orbits]
        summary = _summary(shooting, checked[0], note)
        if self._find:
            summary["orbits"] = [own.summary(shooting.segments) for own in checked]
        sheets = manifolds(shooting, orbits[0], checked[0].path, self.integration)
        summary |= report.of_manifolds(sheets)
        warnings += report.breaks(checked) + report.roughness(checked, self.integration.integrator)
        arrays = report.arrays(self.starts, None, checked, sheets)
        return Result(arrays, summary | {"warnings": warnings})

    def _along(self, axis: Axis, progress: ProgressCallback) -> Result:
        """The branch of the first orbit, those from Hopf points, and those from their doublings."""
        hopfs = HopfPoints(self.starts, self.integration, progress)
        if not self._is_guided:
            hopfs.find()
        found = self._first_orbit(axis, bool(hopfs.points), progress)
        families = hopfs.families(known=[]) if found is None else []
        if not families:
            found = found or self._first_orbit(axis, False, progress)
            assert found is not None
            families = [self._through(found, axis)]
            families += hopfs.families(known=families)
        summary, at = self._of_one_orbit(families[0], found)
        warnings = list(hopfs.warnings)
        if self._doublings:
            cascade = Cascade.of(families, self._doublings)
            families += cascade.families
            warnings += cascade.warnings
            summary |= report.of_a_cascade(cascade)
        summary |= report.of_branches(families, at)
        checked = [own for family in families for own in family.samples]
        warnings += report.breaks(checked) + report.roughness(checked, self.integration.integrator)
        arrays = report.arrays(self.starts, axis, checked, None) | report.branch_numbers(families)
        return Result(arrays, summary | {"warnings": summary["warnings"] + warnings})

    def _of_one_orbit(self, family: Family, found: _Found | None) -> tuple[dict[str, Any], float]:
        """The summary of the orbit that was found, or else of the middle one, and its value."""
        if found is None:
            return _summary(family.follower.shooting, family.middle, ""), family.middle.value
        orbit = self._checked(found.shooting, found.orbits[0])
        at = found.shooting.segments.fixed[family.follower.axis.name]
        return _summary(found.shooting, orbit, found.note), at

    @property
    def _is_guided(self) -> bool:
        """Whether the options say which orbit is meant."""
        system, fixed = self.starts.system, self.starts.fixed
        is_a_guess = any(fixed.get(name) != system.defaults[name] for name in system.states)
        return bool(is_a_guess or self._period or self._mode)

    def _checked(self, shooting: Shooting, orbit: PeriodicOrbits) -> Checked:
        return Checked.of(shooting, shooting.tightened(self.integration), orbit)

    def _on_the_axis(self, found: _Found, axis: Axis) -> tuple[Follower, PeriodicOrbits]:
        """What follows the orbit that was found, and that orbit with its value."""
        segments = found.shooting.segments
        first = replace(found.orbits[0], value=np.array([segments.fixed[axis.name]]))
        return Follower.of(segments, self.integration, axis), first

    def _through(self, found: _Found, axis: Axis) -> Family:
        follower, first = self._on_the_axis(found, axis)
        family = follower.through(first)
        return undoubled(family) if self._doublings and not self._is_guided else family

    def _first_orbit(
        self, axis: Axis, has_hopf_points: bool, progress: ProgressCallback
    ) -> _Found | None:
        """At the value that is set, or else at the system's own if it is inside, an end, or midway.

        Where Hopf points will give orbits, an unstable one is taken only at the first of those.
        """
        low, high = axis.numbers
        usual = self.starts.system.defaults.get(axis.name, math.nan)
        own = [usual] if low <= usual <= high else []
        values = list(dict.fromkeys([*own, low, high, (low + high) / 2]))
        if self._at is not None:
            own = values = [self._at]
        tries = [(value, has_hopf_points and value not in own) for value in values]
        if self._doublings and not self._is_guided:  # a cascade begins with a stable orbit
            tries = [(value, True) for value in values] + ([] if has_hopf_points else tries)

        failures = []
        centre = None
        for value, must_attract in tries:
            try:
                found = self._orbits_at({axis.name: value}, progress, must_attract)
            except (RunError, InputError) as error:
                if not must_attract:
                    failures.append(error)
                continue
            follower, first = self._on_the_axis(found, axis)
            if not follower.stays_at_one_value(first):
                return found
            centre = f"{axis.name}={spell(value)}"
        if has_hopf_points:
            return None
        if centre:
            raise RunError(
                f"There is no orbit to follow. Those at {centre} form a family, as round a centre, "
                f"which stays at that value. For one of them, give --set {centre} and no --x."
            )
        raise type(failures[0])(
            f"There is no orbit to follow. At {axis.name}={spell(values[0])}: {failures[0]}"
        )

    def _orbits_at(
        self, place: dict[str, float], progress: ProgressCallback, must_attract: bool = False
    ) -> _Found:
        system = self.starts.system
        here = replace(self.starts, fixed={**self.starts.fixed, **place}, axes=())
        here.check_reachable()
        values = here.values()
        flat = {name: float(np.ravel(x)[0]) for name, x in values.items()}
        fixed = {name: flat[name] for name in system.parameters}
        if self._asked.solved and not conserves_energy(system, values):
            if self._mode or ENERGY in place:
                raise InputError(
                    f"{system.name} does not conserve energy here, so its orbits have none."
                )
        elif conserves_energy(system, values):
            assert system.mechanics.energy is not None
            own = float(BatchFunction([system.mechanics.energy])(flat)[0])
            fixed[ENERGY] = flat[ENERGY] if self._asked.solved else own

        mode = normal_mode(system, flat, self._mode) if self._mode else None
        if mode and not fixed[ENERGY] > mode.least_energy:
            raise InputError(
                f"The energy must be above that of the rest state, {mode.least_energy:.6g}."
            )
        seeds = mode.swing(fixed[ENERGY], 4).T if mode else self._seeds(values, fixed)
        regime = regime_from(system, fixed, seeds[:, :16], self.integration.device)
        if regime.is_driven:
            fixed.pop(ENERGY, None)
        tracing = Tracing(system, self.integration, regime)
        segments = Segments(tracing, regime, self.integration.integrator, fixed, None, progress)
        shooting = Shooting(segments)
        if mode:
            return _Found(shooting, [self._grown(mode, shooting)])
        integrator = adaptive(self.integration, DEFAULT_TOL)
        flow = Flow(Solvers(system, self.integration), regime, integrator, progress)
        is_a_guess = any(flat[name] != system.defaults[name] for name in system.states)
        seeds = flow.from_the_start(seeds).states
        finder = Finder(shooting, flow)
        if must_attract:
            if (settled := finder.attracting(seeds[:, 0])) is None:
                raise RunError("The start settles on no periodic orbit.")
            return _Found(shooting, [settled])
        orbits = self._searched(finder, seeds, is_a_guess)
        if self._find:
            return _Found(shooting, orbits)
        is_distant = is_a_guess and not finder.is_near(seeds[:, 0], orbits[0])
        return _Found(
            shooting,
            orbits,
            report.note(orbits[0].period[0], self._period, is_distant, regime.is_driven),
        )

    def _seeds(self, values: Values, fixed: dict[str, float]) -> Floats:
        """[state, member]. To find many orbits of one energy, they are spread over its surface."""
        system = self.starts.system
        if self._find and ENERGY in fixed and system.mechanics.from_canonical:
            try:
                values = SurfaceStarts(system, fixed, count=_SEEDS).values()
            except InputError:  # it has no bound
                self._asked.check_reachable()
                values = self._asked.values()
        return np.array([values[name] for name in system.states])

    def _searched(self, finder: Finder, seeds: Floats, is_a_guess: bool) -> list[PeriodicOrbits]:
        regime, period, start = finder.flow.regime, self._period, seeds[:, 0]
        if regime.is_driven and period and period != round(period):
            raise InputError(
                f"--period counts driving periods here, so it cannot be {spell(period)}."
            )
        if seeds.shape[1] == 1:
            directions = np.random.default_rng(0).normal(size=(_SEEDS, len(start)))
            offsets = directions * np.arange(_SEEDS)[:, None] / _SEEDS
            seeds = (start + _SCATTER * regime.scale * finder.flow.solvers.moves * offsets).T
        is_unguided = not (
            is_a_guess or period or self._find or finder.shooting.segments.holds_energy
        )
        if is_unguided:
            settled = finder.attracting(start)
            if usual := finder.shortest(seeds, 1) if settled is None else [settled]:
                return usual
        found, miss = (None, math.inf) if self._find else finder.from_a_guess(start, period)
        is_shorter = found is not None and period and found.period[0] < 0.6 * period
        if found is not None and (not is_shorter or finder.is_near(start, found)):
            return [found]
        wanted = self._find or (8 if period else 1)
        others = [] if is_unguided else finder.shortest(seeds, wanted, period)
        if period:
            others += [] if found is None else [found]
            others = sorted(others, key=lambda own: abs(math.log(own.period[0] / period)))[:1]
        if not (others or period or is_unguided or self._find):
            settled = finder.attracting(start)  # it may be too long for the close returns
            others = [] if settled is None else [settled]
        if not others:
            raise RunError(report.failure(finder.flow, start, period, miss))
        return others

    def _grown(self, mode: Mode, shooting: Shooting) -> PeriodicOrbits:
        energy = shooting.segments.fixed[ENERGY]
        spare = energy - mode.least_energy
        small = mode.least_energy + _SMALL_SWING * spare
        growing = Shooting(replace(shooting.segments, varied=ENERGY), spare)
        nodes = mode.swing(small, growing.nodes_for(mode.period))
        guess = PeriodicOrbits(nodes[None], np.array([mode.period]), np.array([small]))
        first, closed, _ = growing.close(guess)
        if not closed[0]:
            raise RunError(
                f"Found no orbit beside mode {self._mode}. Try another mode, or --find 3."
            )
        ends = mode.least_energy, energy
        branch = Branch(growing, growing.tightened(self.integration), ends, spare).follow(first, 1)
        if branch.orbits[-1].value[0] != energy:
            highest = max(orbit.value[0] for orbit in branch.orbits)
            raise RunError(
                f"Mode {self._mode} reaches only the energy {highest:.6g}, and "
                f"{branch.ending.reason if branch.ending else 'turns back'}. Try a lower one."
            )
        return shooting.from_a_turn(shooting.finished(branch.orbits[-1]), mode.leading)


def _summary(shooting: Shooting, orbit: Checked, note: str) -> dict[str, Any]:
    segments = shooting.segments
    summary = orbit.summary(segments)
    summary["is_driven"] = segments.regime.is_driven and not segments.system.is_discrete
    if note:
        log.info(note)
        summary["note"] = note
    return summary
