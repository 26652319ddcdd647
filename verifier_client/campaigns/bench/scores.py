"""What a cell's trials add up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from shared.flags import with_flags
from verifier_client.campaigns.bench.trials import Cell, Trial
from verifier_client.campaigns.tallies import interval

Unrun = Literal["too narrow", "refused", "skipped", "over budget"]


def passes_needed(runs: int) -> int:
    """Two runs in three, the usual success rate asked of a randomised algorithm."""
    return math.ceil(2 * runs / 3)


@dataclass(frozen=True)
class Score:
    """A cell's trials out of `runs` that were planned, or why it was not run."""

    cell: Cell
    runs: int
    shots_per_run: int
    trials: list[Trial]
    unrun: Unrun | None = None
    why_unrun: str = ""

    def count(self, outcome: str) -> int:
        return sum(trial.outcome == outcome for trial in self.trials)

    @property
    def num_judged(self) -> int:
        return len(self.trials) - self.count("error")

    @property
    def status(self) -> str:
        """The status is `error` if the cell might have passed, but for jobs that gave no shots."""
        if self.unrun:
            return self.unrun
        shortfall = passes_needed(self.runs) - self.count("passed")
        if self.count("wrong") or shortfall > self.count("error"):
            return "failed"
        return "error" if shortfall > 0 else "passed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def reason(self) -> str:
        if self.passed or self.unrun:
            return self.why_unrun
        causes = ["error"] if self.status == "error" else ["wrong", "rejected"]
        worst = next(t for cause in causes for t in self.trials if t.outcome == cause)
        return with_flags(worst.reason)

    @property
    def fewest_shots(self) -> int | None:
        """The fewest shots per run with which the cell would still have passed."""
        sufficed = sorted(trial.fewest_shots for trial in self.trials if trial.fewest_shots)
        return sufficed[passes_needed(self.runs) - 1] if self.passed else None

    @property
    def clean_share(self) -> float | None:
        return _mean(trial.clean_share for trial in self.trials)

    @property
    def two_qubit_gates(self) -> int | None:
        return next((t.two_qubit_gates for t in self.trials if t.two_qubit_gates is not None), None)

    @property
    def shots(self) -> int:
        return sum(
            t.num_jobs * (t.quote.shots if t.quote else self.shots_per_run) for t in self.trials
        )

    @property
    def device_seconds(self) -> float | None:
        """What was billed for all of its jobs, or else estimated."""
        estimate = next((t.estimated_seconds for t in self.trials if t.estimated_seconds), None)
        each = [
            (t.billed_seconds or estimate or (t.quote.seconds if t.quote else None), t.num_jobs)
            for t in self.trials
        ]
        known = [max(0.0, seconds) * num_jobs for seconds, num_jobs in each if seconds is not None]
        return sum(known) if known else None

    def to_json(self) -> dict[str, Any]:
        judged, passes = self.num_judged, self.count("passed")
        low, high = interval(passes, judged) if judged else (None, None)
        answered = next((trial for trial in self.trials if trial.device), None)
        return vars(self.cell) | {
            "passed": self.passed,
            "status": self.status,
            "runs": judged,
            "passes": passes,
            "wrong": self.count("wrong"),
            "errors": self.count("error"),
            "rate": _rounded(passes / judged if judged else None),
            "rate_low": _rounded(low),
            "rate_high": _rounded(high),
            "fewest_shots": self.fewest_shots,
            "clean_share": _rounded(self.clean_share),
            "fit": _rounded(_mean(trial.fit for trial in self.trials)),
            "two_qubit_gates": self.two_qubit_gates,
            "shots": self.shots,
            "device_seconds": _rounded(self.device_seconds),
            "device": answered.device if answered else None,
            "simulated": answered.simulated if answered else None,
            "reason": self.reason,
        }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
