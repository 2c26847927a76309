"""The Lyapunov spectrum of one start, with the evidence that it has converged."""

import math
from typing import Any

import numpy as np

from chaoskit.analyses.base import (
    Pool,
    Result,
    SeriesAnalysis,
)
from chaoskit.analyses.drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.following import Samples, follow
from chaoskit.analyses.stretching import Stretching, Verdict, judge, kaplan_yorke
from chaoskit.engine.solver import Solver
from chaoskit.events import Event
from chaoskit.results.integration import (
    Integration,
    Sampling,
)
from chaoskit.results.schema import Variable
from chaoskit.results.settings import Run
from chaoskit.results.starts import Starts
from chaoskit.results.status import (
    count_codes,
    describe_failures,
    status_variable,
)
from chaoskit.trace.expr import symbol

_BLOCKS = 20


class Spectrum(SeriesAnalysis):
    def __init__(
        self, starts: Starts, integration: Integration, sampling: Sampling, count: int
    ) -> None:
        self.starts, self.integration, self.sampling, self.count = (
            starts,
            integration,
            sampling,
            count,
        )
        options = {"count": count, **integration.settings, "sample_dt": sampling.every}
        self.run = Run("lyapunov", starts.settings | options)

    @property
    def nbytes(self) -> float:
        return 8 * (2 * self.count + 8) * self.sampling.count

    def compute(self, pool: Pool) -> Result:
        system, integration, values = self.starts.system, self.integration, self.starts.values()
        identity = np.eye(len(system.states))[: max(self.count, 2)]  # SALI takes two vectors
        stretching = Stretching(system, identity.tolist(), integration.transient, integration.t_max)
        record = (*stretching.growths[: self.count], *stretching.evidence, symbol(LARGEST_ERROR))
        blocks = Sampling(integration.transient, integration.t_max / _BLOCKS, _BLOCKS + 1)
        samples = [
            Samples.empty(list(map(str, record)), 1, s.count) for s in (self.sampling, blocks)
        ]
        recorders = [
            Event(sampling.schedule, record=record) for sampling in (self.sampling, blocks)
        ]
        # The resets come first, so that a sample at the transient's end sees the fresh start.
        events = [*stretching.events, *recorders]
        solver = Solver(watching_energy(stretching.system), events, integration.integrator)
        (status,) = follow(
            pool,
            solver,
            self.starts,
            values,
            integration.end,
            lambda r: samples[r.event - len(events)].keep(r),
        )

        history, by_block = (kept.table[:, 0] for kept in samples)
        growths, (*evidence, energy_error) = by_block[: self.count], by_block[self.count :, -1:]
        order = np.argsort(-growths[:, -1], kind="stable")
        exponents = growths[order, -1] / integration.t_max
        errors = np.diff(growths[order]).std(axis=1, ddof=1) / blocks.every / math.sqrt(_BLOCKS)
        (sali,), (verdict,) = judge(*evidence)
        drift, doubts = report_drift(system, values, energy_error, integration.integrator)

        times = self.sampling.times[1:]
        estimates = history[order, 1:].T / (times - integration.transient)[:, None]
        arrays: dict[str, tuple[Variable, Any]] = {
            "time": (Sampling.VARIABLE, times),
            "index": (
                Variable(("index",), "rank, from the largest", dtype="int64"),
                np.arange(self.count),
            ),
            "exponents": (Variable(("index",), "Lyapunov exponent", "1/s"), exponents),
            "exponents_error": (Variable(("index",), "standard error", "1/s"), errors),
            "history": (Variable(("time", "index"), "estimate of the exponent", "1/s"), estimates),
            "sali": (
                Variable(("time",), "smaller alignment index"),
                judge(*history[self.count : -1, 1:])[0],
            ),
            "status": (status_variable(()), status),
        }
        summary = {
            "exponents": exponents,
            "exponents_error": errors,
            "kaplan_yorke_dimension": kaplan_yorke(exponents, len(system.states)),
            "sali": sali,
            "verdict": Verdict(verdict).name.lower().replace("_", " "),
            "max_energy_drift": drift,
            "warnings": describe_failures(count_codes(status)) + doubts,
        }
        return Result(arrays, summary)
