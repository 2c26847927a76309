"""The Lyapunov spectrum of one start, with the evidence that it has converged."""

import functools
import math

import numpy as np

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.energy_drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.sampling import TIME_AXIS, Samples, Sampling
from chaoskit.analyses.core.trajectories import follow
from chaoskit.analyses.indicators.benettin import Evidence, TangentQR, Verdict, judge, kaplan_yorke
from chaoskit.analyses.indicators.deviation_vectors import generic_basis, is_coupled
from chaoskit.engine.solver import Floats, Records
from chaoskit.model import Event
from chaoskit.starts.starts import Starts
from chaoskit.status import count_codes, describe_failures
from chaoskit.store.schema import Variable, counter, status_variable
from chaoskit.trace.expr import symbol

_BLOCKS = 20


class Spectrum(SeriesAnalysis):
    def __init__(
        self, starts: Starts, integration: Integration, sampling: Sampling, count: int
    ) -> None:
        self.starts, self.integration = starts, integration
        self.sampling, self.count = sampling, count
        options = {"count": count, **integration.settings, "sample_dt": sampling.every}
        self.settings = starts.settings | options

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return {
            **TIME_AXIS,
            **counter("index", "rank, from the largest"),
            "exponents": Variable(("index",), "Lyapunov exponent", "1/s"),
            "exponents_error": Variable(("index",), "standard error", "1/s"),
            "history": Variable(("time", "index"), "estimate of the exponent", "1/s"),
            "sali": Variable(("time",), "smaller alignment index"),
            "status": status_variable(()),
        }

    @property
    def nbytes(self) -> float:
        return 8 * (2 * self.count + 8) * self.sampling.count

    def _follow(self, pool: Pool, vectors: Floats) -> tuple[int, Floats, Floats]:
        """The status, and at each sample and each block's end: growths, evidence, energy error."""
        integration = self.integration
        qr = TangentQR(self.starts.system, vectors.tolist(), integration, judged=True)
        record = (*qr.growths, *qr.evidence, symbol(LARGEST_ERROR))
        blocks = Sampling(integration.transient, integration.t_max / _BLOCKS, _BLOCKS + 1)
        samples = [
            Samples.empty(list(map(str, record)), 1, s.count) for s in (self.sampling, blocks)
        ]
        # The resets come first, so that a sample at the transient's end sees the fresh start.
        events = [*qr.events, *(Event(s.schedule, record=record) for s in (self.sampling, blocks))]
        solver = integration.solver(watching_energy(qr.system), events)

        def keep(records: Records) -> None:
            samples[records.event - len(qr.events)].keep(records)

        ends = follow(pool, solver, self.starts, self.starts.values(), integration.end, keep)
        return ends.status[0], samples[0].table[:, 0], samples[1].table[:, 0]

    def compute(self, pool: Pool) -> Result:
        system, integration, values = self.starts.system, self.integration, self.starts.values()
        size, generic = len(system.states), generic_basis(system)
        # The identity serves for all the exponents, but its first axes may miss the largest.
        coupled = is_coupled(system) and not system.strikes
        vectors = (np.eye(size) if coupled or self.count == size else generic)[: max(self.count, 2)]
        status, history, by_block = self._follow(pool, vectors)
        growths, energy_error = by_block[: self.count], by_block[-1, -1:]
        so_far, evidence = history[len(vectors) : -1, 1:], by_block[len(vectors) : -1, -1:]
        if not coupled and self.count == size > 1:
            _, other_history, other_blocks = self._follow(pool, generic[:2])
            so_far, evidence = other_history[2:-1, 1:], other_blocks[2:-1, -1:]

        order = np.argsort(-growths[:, -1], kind="stable")
        exponents = growths[order, -1] / integration.t_max
        spans = np.diff(np.where(np.isneginf(exponents)[:, None], 0, growths[order]))
        errors = spans.std(axis=1, ddof=1) * math.sqrt(_BLOCKS) / integration.t_max
        (sali,), (verdict,) = judge(Evidence(*evidence))
        drift, warnings = report_drift(system, values, energy_error, integration.integrator)

        times = self.sampling.times[1:]
        estimates = history[order, 1:].T / (times - integration.transient)[:, None]
        arrays = {
            "time": times,
            "index": np.arange(self.count),
            "exponents": exponents,
            "exponents_error": errors,
            "history": estimates,
            "sali": judge(Evidence(*so_far))[0],
            "status": status,
        }
        # The sign of a zero exponent's noise must not change the dimension.
        settled = np.where(np.abs(exponents) < 2 * errors, 0, exponents)
        failures = describe_failures(count_codes(np.array(status)))
        summary = {
            "exponents": exponents,
            "exponents_error": errors,
            **({"collapsed": np.isneginf(exponents).sum()} if system.strikes else {}),
            "kaplan_yorke_dimension": kaplan_yorke(settled, size),
            "sali": sali,
            "verdict": Verdict(verdict).name.lower().replace("_", " "),
            "max_energy_drift": drift,
            "warnings": failures + warnings,
        }
        return Result(arrays, summary)
