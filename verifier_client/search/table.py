"""The model for low rank: a ±1 table over the span of the forms that the examples confirm."""

import math

import numpy as np

from shared import bits, gf2
from verifier_client.data import Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search.completion import complete
from verifier_client.search.elimination import solve_parities
from verifier_client.search.repair import Candidate
from verifier_client.search.signs import Matrix
from verifier_client.search.spans import Span

# In nats. A form is admitted at odds of 400 to 1, since a false positive can be dropped later.
# Keeping it at the end takes more, since repairs have by then tried up to e^17 strings.
_TO_ADMIT, _TO_KEEP = 6.0, 20.0
# Candidates within this many nats of significance are tested together, up to this many of them.
# Empirical: more would find fainter forms, but each one doubles the table that is tested.
_NEAR_MISS, _MOST_NEAR_MISSES = 4.0, 4


class Table:
    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._adopt(Span.tally([], examples))

    @property
    def error(self) -> float:
        """The share of wrong labels. An example alone in its cell counts as a guess."""
        misses = self.span.minority.sum() + np.count_nonzero(self.span.counts == 1) / 2
        return float(misses) / len(self._examples)

    @property
    def description_length(self) -> float:
        """The nats to write down the forms, each cell's label, and the examples that differ."""
        total, wrong = len(self._examples), float(self.span.minority.sum())
        exceptions = (
            math.lgamma(total + 1) - math.lgamma(wrong + 1) - math.lgamma(total - wrong + 1)
        )
        cells = int(np.count_nonzero(self.span.counts))
        return _TO_ADMIT * len(self.span) + math.log(2) * cells + exceptions

    def spectrum(self) -> Polynomial:
        """Return the span's strings, in proportion to their measured coefficients."""
        strings = gf2.span(bits.from_ints(self.span.forms, self._examples.n))
        # The sums are integers, so that adding a half leaves no weight at zero.
        return Polynomial(self._examples.n, strings, gf2.walsh(self.span.sums) + 0.5)

    def polynomial(self) -> Polynomial:
        span = self.span if self.span.is_consistent else self.span.pruned(_TO_KEEP)
        return complete(span, self._examples.n)

    def try_span(self, strings: list[int]) -> bool:
        """Test strings together, which finds coefficients that are too small to confirm singly."""
        return self._extend(strings, per_form=_TO_ADMIT, overhead=_TO_ADMIT)

    def try_candidates(self, candidates: list[Candidate], *, significant: float) -> bool:
        """Admit candidates with `significant` evidence, or near misses whose span has enough."""
        candidates = sorted(candidates, reverse=True)
        sure = [candidate.string for candidate in candidates if candidate.evidence > significant]
        if self._extend(sure, per_form=_TO_ADMIT, overhead=0):
            return True
        near = [
            candidate
            for candidate in candidates[:_MOST_NEAR_MISSES]
            if candidate.evidence > significant - _NEAR_MISS
        ]
        if len(near) < 2:
            return False
        per_form = max(_TO_ADMIT, significant + max(candidate.log_rank for candidate in near))
        return self._extend([candidate.string for candidate in near], per_form=per_form, overhead=0)

    def try_last_form(self) -> bool:
        """Solve for a form that was never sampled, supposing that it is the only one missing.

        Then, in a cell that holds both labels, two labels differ just where that form does.
        """
        examples, span = self._examples, self.span
        cells = gf2.cells(examples.inputs, bits.from_ints(span.forms, examples.n))
        mixed = np.flatnonzero(span.minority[cells] > 0)
        mixed = mixed[np.argsort(cells[mixed], kind="stable")]
        same_cell = cells[mixed[:-1]] == cells[mixed[1:]]
        left, right = examples[mixed[:-1][same_cell]], examples[mixed[1:][same_cell]]
        differences = left.inputs ^ right.inputs, left.labels ^ right.labels
        return self.try_span(solve_parities(*differences, examples.n))

    def _extend(self, strings: list[int], *, per_form: float, overhead: float) -> bool:
        span = self.span.extended(strings, self._examples, per_form=per_form, overhead=overhead)
        if set(span.forms) == set(self.span.forms):
            return False
        self._adopt(span)
        return True

    def _adopt(self, span: Span) -> None:
        self.span = span
        self.residual: Matrix = span.residual(self._examples).astype(np.float32)
