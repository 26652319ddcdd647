"""A benchmark's trials so far."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from verifier_client.campaigns.bench.trials import Cell, Terms, Trial
from verifier_client.campaigns.checkpoint import Checkpoint

Run = tuple[Cell, int]


class Trials(Checkpoint[Run, Trial]):
    """Only `Terms` must match, so a resumed run can add devices, functions, widths and runs."""

    format = "qverify-bench-checkpoint"
    described_as = "a benchmark's checkpoint"

    def __init__(self, terms: Terms, *, seed: int | None, path: Path | None) -> None:
        self.terms = terms
        self.by_run: dict[Run, Trial] = {}
        super().__init__(asdict(terms), seed=seed, path=path)

    def of(self, cell: Cell, runs: int) -> list[Trial]:
        return [self.by_run[cell, run] for run in range(runs) if (cell, run) in self.by_run]

    def missing(self, cell: Cell, runs: int) -> list[int]:
        """A run whose job failed is tried again whenever the benchmark is resumed."""
        found = (self.by_run.get((cell, run)) for run in range(runs))
        return [run for run, trial in enumerate(found) if trial is None or trial.outcome == "error"]

    def next_key(self, run: Run) -> str:
        """An interrupted run gets its job back, and a failed one gets a new job."""
        return self.job_key(*run, self._num_jobs(run))

    def record(self, run: Run, outcome: Trial) -> None:
        self.by_run[run] = replace(outcome, num_jobs=self._num_jobs(run) + outcome.num_jobs)

    def so_far(self) -> str:
        outcomes = Counter(trial.outcome for trial in self.by_run.values())
        return f"{outcomes['passed']:,} of {outcomes.total():,} runs passed"

    def _num_jobs(self, run: Run) -> int:
        return self.by_run[run].num_jobs if run in self.by_run else 0

    def _dump(self) -> dict[str, Any]:
        entries = self.by_run.items()
        return {"trials": [[asdict(cell), run, asdict(trial)] for (cell, run), trial in entries]}

    def _load(self, saved: dict[str, Any]) -> None:
        entries = TypeAdapter(list[tuple[Cell, int, Trial]]).validate_python(saved["trials"])
        self.by_run = {(cell, run): trial for cell, run, trial in entries}
