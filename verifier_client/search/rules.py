"""Rules: a parity on an affine subspace, and zero elsewhere.

A path of a decision tree, a term of a DNF and a single parity are each one rule. A rule with k
conditions stands for 2^k Fourier terms, and the examples confirm them all at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.polynomial import Polynomial
from verifier_client.search.signs import Matrix


class Rule(NamedTuple):
    """χ_string(x) where form·x = value for every (form, value) in `conditions`, and else 0."""

    string: int
    conditions: tuple[tuple[int, int], ...] = ()

    @property
    def forms(self) -> list[int]:
        return [self.string, *(form for form, _ in self.conditions)]

    def times(self, string: int) -> Self:
        return self._replace(string=self.string ^ string)

    def where(self, form: int, value: int) -> Self:
        """Add a condition, unless the others already decide it."""
        span = gf2.Basis(self.forms[1:])
        if form in span:
            return self
        span.include(form)
        conditions = tuple(sorted((*self.conditions, (form, value))))
        return type(self)(0 if self.string in span else self.string, conditions)

    def generalisations(self) -> Iterator[Self]:
        """Yield the rule without its parity, and without each condition in turn."""
        yield self._replace(string=0)
        for dropped in self.conditions:
            yield self._replace(conditions=tuple(c for c in self.conditions if c != dropped))


def forms_of(rules: Iterable[Rule]) -> list[int]:
    return list(dict.fromkeys(form for rule in rules for form in rule.forms))


def evaluate(rules: Sequence[Rule], inputs: Rows) -> Matrix:
    """Return each rule's value on each input, shape (len(rules), len(inputs))."""
    forms = forms_of(rules)
    parities = bits.parities(bits.from_ints(forms, 64 * inputs.shape[1]), inputs).view(np.int8)
    by_form = dict(zip(forms, parities, strict=True))
    values = np.empty((len(rules), len(inputs)), np.int8)
    for row, rule in zip(values, rules, strict=True):
        row[:] = 1 - 2 * by_form[rule.string]
        for form, value in rule.conditions:
            row *= by_form[form] == value
    return values.astype(np.float32)


def expand(rules: Sequence[Rule], weights: Iterable[float], n: int) -> Polynomial:
    """Return Σ weight·rule as a polynomial: each condition is a factor (1 ± χ_form)/2."""
    total: defaultdict[int, float] = defaultdict(float)
    for rule, weight in zip(rules, weights, strict=True):
        terms = [(rule.string, float(weight) / 2 ** len(rule.conditions))]
        for form, value in rule.conditions:
            terms += [(string ^ form, -c if value else c) for string, c in terms]
        for string, coefficient in terms:
            total[string] += coefficient
    return Polynomial(n, bits.from_ints(total, n), np.array(list(total.values())))
