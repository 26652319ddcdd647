"""A finished benchmark, as text and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from shared.text import printable
from verifier_client.campaigns.bench.scores import Score, passes_needed
from verifier_client.campaigns.bench.trials import Terms
from verifier_client.campaigns.summary import rate
from verifier_client.campaigns.tallies import CONFIDENCE
from verifier_client.text import table

_VERSION = 1
CAVEAT = (
    "This does not show that a quantum computer was used. The prover is given each function, and "
    "could draw the same samples classically. Gates, seconds and device names are its own account."
)


@dataclass(frozen=True)
class Benchmark:
    scores: list[Score]
    terms: Terms
    runs: int
    seed: int

    def values(self, axis: str) -> list[Any]:
        """Return the backends, the functions or the widths `n`, in order."""
        return list(dict.fromkeys(getattr(score.cell, axis) for score in self.scores))

    def row(self, backend: str, function: str) -> list[Score]:
        return [s for s in self.scores if (s.cell.backend, s.cell.function) == (backend, function)]

    def on(self, backend: str) -> list[Score]:
        return [score for score in self.scores if score.cell.backend == backend]

    def widest(self, backend: str, function: str) -> Score | None:
        return next(
            (score for score in reversed(self.row(backend, function)) if score.passed), None
        )

    def limit(self, backend: str, function: str) -> str:
        """Say what kept the widest verified n from being wider."""
        widest = self.widest(backend, function)
        floor = widest.cell.n if widest else 0
        wider = [s for s in self.row(backend, function) if s.cell.n > floor]
        wider = [score for score in wider if score.status != "too narrow"] or wider
        return f"{wider[0].status} at {wider[0].cell.n}" if wider else "the widest asked for"

    def rule(self) -> str:
        of = " of its phase oracle" if self.terms.phase_oracle else ""
        return (
            f"Each run has a fresh target and {self.terms.shots:,} shots{of}. It passes if its "
            "verdict is accepted, the samples support the answer, and the answer is within "
            f"ε = {self.terms.epsilon:g} of the best. A cell needs {passes_needed(self.runs)} of "
            f"{self.runs} to pass, and no wrong answer accepted."
        )

    def rows(self, backend: str) -> list[list[str]]:
        """Return a table of the cells that were run, the header first."""
        passed = f"passed ({CONFIDENCE:.0%} interval)"
        header = [
            "function",
            "n",
            "result",
            passed,
            "fewest shots",
            "clean",
            "2q gates",
            "device s",
        ]
        return [header] + [
            [
                score.cell.function,
                str(score.cell.n),
                score.status,
                rate(score.count("passed"), score.num_judged) if score.num_judged else "–",
                figure(score.fewest_shots, ","),
                figure(score.clean_share, ".1%"),
                figure(score.two_qubit_gates, ","),
                figure(score.device_seconds, ",.1f"),
            ]
            for score in self.on(backend)
            if score.trials
        ]

    def troubles(self, backend: str) -> list[str]:
        """Give the reason for each function's first cell that was refused or did not pass."""
        lines = []
        for function in self.values("function"):
            row = self.row(backend, function)
            if bad := next((s for s in row if s.status in ("failed", "error", "refused")), None):
                lines.append(f"{function} at n = {bad.cell.n}: {printable(bad.reason, 300)}")
        return lines

    def __str__(self) -> str:
        functions, parts = self.values("function"), []
        headline = [["widest verified n", *functions]]
        for backend in self.values("backend"):
            name = printable(backend)
            parts.append("\n".join([name, table(self.rows(backend)), *self.troubles(backend)]))
            found = [(self.widest(backend, f), self.limit(backend, f)) for f in functions]
            headline.append([name, *(f"{w.cell.n if w else 'none'} ({why})" for w, why in found)])
        spent = f"{sum(score.shots for score in self.scores):,} shots were used; seed {self.seed}."
        return "\n\n".join([*parts, table(headline), f"{self.rule()} {spent}\n{CAVEAT}"])

    def to_json(self) -> dict[str, Any]:
        widest = {
            backend: {
                function: score.cell.n if (score := self.widest(backend, function)) else None
                for function in self.values("function")
            }
            for backend in self.values("backend")
        }
        return {
            "version": _VERSION,
            "seed": self.seed,
            "confidence": CONFIDENCE,
            **asdict(self.terms),
            "runs": self.runs,
            "widest": widest,
            "note": CAVEAT,
            "cells": [score.to_json() for score in self.scores],
        }


def figure(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)
