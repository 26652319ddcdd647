"""Counts of outcomes, their exact intervals, and the test of soundness."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from verifier_client.campaigns.cells import Cell, Outcome
from verifier_client.intervals import lower_rate, upper_rate

CONFIDENCE = 0.95
_FALSE_ALARM = 0.01  # The chance that a campaign calls a sound verifier unsound.


@dataclass(frozen=True)
class Tally:
    """Runs that were rejected, accepted and right, or accepted and wrong."""

    rejected: int = 0
    right: int = 0
    wrong: int = 0

    @classmethod
    def total(cls, tallies: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*(vars(tally).values() for tally in tallies), strict=True)))

    @property
    def runs(self) -> int:
        return self.rejected + self.accepted

    @property
    def accepted(self) -> int:
        return self.right + self.wrong

    def with_one_more(self, outcome: Outcome) -> Self:
        return replace(self, **{outcome: getattr(self, outcome) + 1})


Results = dict[Cell, Tally]


def interval(count: int, runs: int) -> tuple[float, float]:
    """Return the two-sided Clopper-Pearson interval for a rate."""
    risk = (1 - CONFIDENCE) / 2
    return lower_rate(count, runs, risk=risk), upper_rate(count, runs, risk=risk)


def above_delta(results: Results) -> list[Cell]:
    """Return the cells whose rate of wrong acceptances is significantly above their δ.

    The false-alarm rate is divided among the cells (Bonferroni), so it holds for any campaign.
    """
    return [
        cell
        for cell, tally in results.items()
        if lower_rate(tally.wrong, tally.runs, risk=_FALSE_ALARM / len(results)) > cell.delta
    ]
