"""The examples counted by cell, and the statistical tests that add a form or drop one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import bits, gf2
from shared.bits import Floats, Ints
from verifier_client.data import Examples

_DECISIVE = 4.0  # In nats: odds of about 50 to 1.
# A table of 2^16 cells is transformed in milliseconds.
_MAX_RANK = 16
# With fewer pairs of examples, their mean product has a standard error above 0.1.
_FEWEST_PAIRS = 100
# Cells with one example each cannot disagree. So a table is called consistent only if at least this
# share of the examples fall in a cell that already has one.
_FEWEST_REPEATS = 1 / 8


def max_rank(num_examples: int) -> int:
    """The tests compare examples that share a cell, so cells must not far outnumber examples."""
    return min(_MAX_RANK, num_examples.bit_length())


@dataclass(frozen=True, eq=False)
class Span:
    """Independent forms, and for each cell (their joint value) the count and sum of ±1 labels."""

    forms: tuple[int, ...]
    sums: Floats
    counts: Ints

    @classmethod
    def tally(cls, forms: list[int], examples: Examples) -> Self:
        cells = gf2.cells(examples.inputs, bits.from_ints(forms, examples.n))
        size = 1 << len(forms)
        sums = np.bincount(cells, examples.signs, size).astype(float)
        return cls(tuple(forms), sums, np.bincount(cells, minlength=size))

    def __len__(self) -> int:
        return len(self.forms)

    def residual(self, examples: Examples) -> Floats:
        """Return what the forms leave unexplained of each label."""
        cells = gf2.cells(examples.inputs, bits.from_ints(self.forms, examples.n))
        return examples.signs - self._means[cells]

    @cached_property
    def agreement(self) -> float:
        """The mean product of two labels in one cell, which estimates the span's Fourier weight."""
        squares = int(self.counts @ self.counts)
        pairs = squares - int(self.counts.sum())
        return 1 - (squares - float(self.sums @ self.sums)) / max(1, pairs)

    @property
    def minority(self) -> Floats:
        """For each cell, how many examples have its less common label."""
        return (self.counts - abs(self.sums)) / 2

    @property
    def is_consistent(self) -> bool:
        """Whether no cell holds both labels, although enough examples share a cell."""
        repeats = self.counts.sum() - np.count_nonzero(self.counts)
        return bool(self.agreement == 1 and repeats >= _FEWEST_REPEATS * self.counts.sum())

    @property
    def errs_evenly(self) -> bool:
        """Whether every cell has about the same share of errors, as under label noise."""
        rate = (self.minority.sum() + 1) / (self.counts.sum() + 2)
        excess, variances = self.minority - rate * self.counts, rate * (1 - rate) * self.counts
        return _chi_square_evidence(excess, variances, self.counts > 1) < _DECISIVE

    def extended(
        self, candidates: list[int], examples: Examples, *, per_form: float, overhead: float
    ) -> Self:
        """Add the part of the candidates' span whose evidence most exceeds its penalty.

        The penalty, in nats, is `per_form` for each new form, and `overhead` once.
        """
        basis = gf2.Basis(self.forms)
        for candidate in candidates:
            if len(basis) >= max_rank(len(examples)):
                break
            basis.include(candidate)
        if len(basis) == len(self):
            return self
        steps = self.tally(basis.strings, examples)._coarsenings(num_fixed=len(self))
        best, surplus, best_surplus = self, -overhead, 0.0
        for span, evidence in reversed(list(steps)):
            surplus += evidence - per_form
            if surplus > best_surplus:
                best, best_surplus = span, surplus
        # The new forms may show that an older one was a false positive.
        return self if best is self else best.pruned(_DECISIVE)

    def pruned(self, least_evidence: float) -> Self:
        """Drop dimensions until the weakest one has this evidence."""
        span = self
        for span, evidence in self._coarsenings(num_fixed=0):
            if evidence > least_evidence:
                return span
        return span._merged(1, sign=1) if len(span) else span

    def without_parity(self) -> tuple[int, Self]:
        """Write f as a parity ⊕ a function of one form fewer, if possible, which halves the table.

        It is possible if XORing some fixed shift into the cell always negates the label.
        """
        products, pairs = self._autocorrelation
        shift = int(np.argmin(products / (pairs + len(pairs))))
        if not shift or pairs[shift] < _FEWEST_PAIRS:
            return 0, self
        folded = self._merged(shift, sign=-1)
        standard_error = math.sqrt((1 - self.agreement**2) / pairs[shift])
        if folded.agreement < self.agreement - 2 * standard_error:
            return 0, self
        return self.forms[shift.bit_length() - 1], folded

    @cached_property
    def _means(self) -> Floats:
        """Shrunk towards 0, which leaves a residual even to an example alone in its cell."""
        return self.sums / (self.counts + 1)

    @cached_property
    def _autocorrelation(self) -> Floats:
        """Over pairs of examples whose cells differ by each shift: Σ of label products, and Σ 1."""
        spectra = gf2.walsh(np.column_stack([self.sums, self.counts]))
        sums: Floats = gf2.walsh(spectra**2).T / len(spectra)
        return sums

    def _coarsenings(self, *, num_fixed: int) -> Iterator[tuple[Self, float]]:
        """Keep dropping the dimension that matters least. Yield each span with its evidence."""
        span = self
        while len(span) > num_fixed:
            products, pairs = span._autocorrelation[:, :: 1 << num_fixed]
            shift = (int(np.argmax(products[1:] / (pairs[1:] + 1))) + 1) << num_fixed
            coarser = span._merged(shift, sign=1)
            yield span, span._evidence_over(coarser, shift)
            span = coarser

    def _merged(self, shift: int, *, sign: int) -> Self:
        """Keep the XORs of forms that the shift leaves alone, and so merge z with z ⊕ shift."""
        pivot = shift.bit_length() - 1
        forms = tuple(
            form ^ self.forms[pivot] * (shift >> position & 1)
            for position, form in enumerate(self.forms)
            if position != pivot
        )
        left, right = self._halves(shift)
        sums = self.sums[left] + sign * self.sums[right]
        return type(self)(forms, sums, self.counts[left] + self.counts[right])

    def _evidence_over(self, coarser: Self, shift: int) -> float:
        """Return the evidence that the labels depend on the dimension that `coarser` dropped.

        If they do not, each example is as likely to lie in either of two merged cells, whatever
        its residual. That is tested against one large coefficient, and against many small ones.
        """
        left, right = self._halves(shift)
        sums, counts, means = coarser.sums, coarser.counts, coarser._means
        contrasts = self.sums[left] - self.sums[right]
        contrasts -= means * (self.counts[left] - self.counts[right])
        variances = counts - 2 * means * sums + counts * means**2
        largest = float(abs(gf2.walsh(contrasts)).max())
        sparse = largest**2 / (2 * float(variances.sum())) - math.log(len(contrasts)) / 2
        return max(sparse, _chi_square_evidence(contrasts, variances, abs(sums) < counts))

    def _halves(self, shift: int) -> tuple[Ints, Ints]:
        left = np.flatnonzero(np.arange(len(self.sums)) >> shift.bit_length() - 1 & 1 == 0)
        return left, left ^ shift


def _chi_square_evidence(values: Floats, variances: Floats, counted: NDArray[np.bool]) -> float:
    """Chernoff's bound on the tail of χ², for values of mean zero."""
    freedom = int(counted.sum())
    ratio = float((values[counted] ** 2 / variances[counted]).sum()) / max(1, freedom)
    return freedom * (ratio - 1 - math.log(ratio)) / 2 if ratio > 1 else 0.0
