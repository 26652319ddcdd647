"""The linear forms that f is seen to depend on, and the test that admits or drops one.

Strengths are in nats: a strength of t arises by chance with probability about e^−t.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shared import bits, gf2
from shared.bits import Floats, Ints
from shared.limits import MAX_FORMS
from verifier_client.data import Examples

_CLEAR = 4.0
_FEWEST_PAIRS = 100


@dataclass(frozen=True, eq=False)
class Forms:
    """Independent strings, and the examples' ±1 labels tallied by the values of those forms."""

    strings: tuple[int, ...]
    sums: Floats
    counts: Ints

    @classmethod
    def tally(cls, strings: list[int], examples: Examples) -> Self:
        cells = gf2.cells(examples.inputs, bits.from_ints(strings, examples.n))
        size = 1 << len(strings)
        sums = np.bincount(cells, examples.signs, size).astype(float)
        return cls(tuple(strings), sums, np.bincount(cells, minlength=size))

    def __len__(self) -> int:
        return len(self.strings)

    def residual(self, examples: Examples) -> Floats:
        """Return what the forms leave unexplained of each label."""
        cells = gf2.cells(examples.inputs, bits.from_ints(self.strings, examples.n))
        return examples.signs - _shrunk_means(self.sums, self.counts)[cells]

    @cached_property
    def agreement(self) -> float:
        """The mean product of two labels in one cell, which estimates the forms' Fourier weight."""
        squares = int(self.counts @ self.counts)
        pairs = squares - int(self.counts.sum())
        return 1 - (squares - float(self.sums @ self.sums)) / max(1, pairs)

    @property
    def is_complete(self) -> bool:
        """Whether no cell holds both labels, although enough examples share a cell."""
        repeats = self.counts.sum() - np.count_nonzero(self.counts)
        return bool(self.agreement == 1 and 8 * repeats >= self.counts.sum())

    @property
    def errs_evenly(self) -> bool:
        """Whether every cell has about the same share of dissent, as under label noise."""
        dissent = (self.counts - abs(self.sums)) / 2
        rate = (dissent.sum() + 1) / (self.counts.sum() + 2)
        variances = rate * (1 - rate) * self.counts
        return _dense_strength(dissent - rate * self.counts, variances, self.counts > 1) < _CLEAR

    @property
    def strength(self) -> float:
        """How surely the labels are more than coin tosses."""
        return _strength(self.sums, self.counts.astype(float), self.counts > 1)

    def extended(
        self, candidates: list[int], examples: Examples, *, price: float, fee: float
    ) -> Self:
        """Add the part of the candidates' span that repays one `fee`, and `price` a dimension."""
        basis = gf2.Basis(self.strings)
        # The test needs examples that share a cell, but a lone new form can do without them.
        limit = min(MAX_FORMS, max(len(self) + 1, len(examples).bit_length()))
        for candidate in candidates:
            if len(basis) < limit:
                basis.include(candidate)
        if len(basis) == len(self):
            return self
        steps = self.tally(basis.strings, examples)._coarsenings(num_fixed=len(self))
        best, profit, best_profit = self, -fee, 0.0
        for forms, strength in reversed(list(steps)):
            profit += strength - price
            if profit > best_profit:
                best, best_profit = forms, profit
        # The new forms may show that an older one was a fluke.
        return self if best is self else best.tidied(_CLEAR)

    def tidied(self, price: float) -> Self:
        """Drop dimensions until the weakest one has this strength."""
        forms = self
        for forms, strength in self._coarsenings(num_fixed=0):
            if strength > price:
                return forms
        return forms._merged(1, sign=1) if len(forms) else forms

    def without_parity(self) -> tuple[int, Self]:
        """Write f as a parity ⊕ a function of one form fewer, if some shift always negates it."""
        products, pairs = self._pair_sums
        shift = int(np.argmin(products / (pairs + len(pairs))))
        if not shift or pairs[shift] < _FEWEST_PAIRS:
            return 0, self
        folded = self._merged(shift, sign=-1)
        if folded.agreement < self.agreement - 2 * math.sqrt(
            (1 - self.agreement**2) / pairs[shift]
        ):
            return 0, self
        return self.strings[shift.bit_length() - 1], folded

    @cached_property
    def _pair_sums(self) -> Floats:
        """Over pairs of examples whose cells differ by each shift: Σ of label products, and Σ 1."""
        spectra = gf2.walsh(np.column_stack([self.sums, self.counts]))
        sums: Floats = gf2.walsh(spectra**2).T / len(spectra)
        return sums

    def _coarsenings(self, *, num_fixed: int) -> Iterator[tuple[Self, float]]:
        """Keep dropping the dimension that matters least. Yield each span with its strength."""
        forms = self
        while len(forms) > num_fixed:
            products, pairs = forms._pair_sums[:, :: 1 << num_fixed]
            shift = (int(np.argmax(products[1:] / (pairs[1:] + 1))) + 1) << num_fixed
            coarser = forms._merged(shift, sign=1)
            yield forms, forms._strength_over(coarser, shift)
            forms = coarser

    def _merged(self, shift: int, *, sign: int) -> Self:
        """Keep the XORs of forms that the shift leaves alone, and so merge z with z ⊕ shift."""
        pivot = shift.bit_length() - 1
        strings = tuple(
            string ^ self.strings[pivot] * (shift >> position & 1)
            for position, string in enumerate(self.strings)
            if position != pivot
        )
        left, right = self._halves(shift)
        sums = self.sums[left] + sign * self.sums[right]
        return type(self)(strings, sums, self.counts[left] + self.counts[right])

    def _strength_over(self, coarser: Self, shift: int) -> float:
        """If the shift is idle, each example's half is a fair coin, whatever its residual is."""
        left, right = self._halves(shift)
        sums, counts = coarser.sums, coarser.counts
        means = _shrunk_means(sums, counts)
        leads = self.sums[left] - self.sums[right]
        leads -= means * (self.counts[left] - self.counts[right])
        return _strength(leads, counts - 2 * means * sums + counts * means**2, abs(sums) < counts)

    def _halves(self, shift: int) -> tuple[Ints, Ints]:
        left = np.flatnonzero(np.arange(len(self.sums)) >> shift.bit_length() - 1 & 1 == 0)
        return left, left ^ shift


def _shrunk_means(sums: Floats, counts: Ints) -> Floats:
    """Shrinking leaves a residual even to an example that is alone in its cell."""
    return sums / (counts + 1)


def _strength(leads: Floats, variances: Floats, informative: NDArray[np.bool]) -> float:
    """Test that the cells' leads have mean zero, against one coefficient and against many."""
    largest = float(abs(gf2.walsh(leads)).max())
    sparse = largest**2 / (2 * variances.sum()) - math.log(len(leads)) / 2
    return max(float(sparse), _dense_strength(leads, variances, informative))


def _dense_strength(leads: Floats, variances: Floats, informative: NDArray[np.bool]) -> float:
    """Chernoff's bound on the tail of χ²."""
    freedom = int(informative.sum())
    ratio = float((leads[informative] ** 2 / variances[informative]).sum()) / max(1, freedom)
    return freedom * (ratio - 1 - math.log(ratio)) / 2 if ratio > 1 else 0.0
