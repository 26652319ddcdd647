"""Rules: a parity on an affine subspace, and zero elsewhere.

A path of a decision tree, a term of a DNF and a single parity are each one rule. A rule with k
conditions stands for 2^k Fourier terms, and the examples confirm them all at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.polynomial import Polynomial
from verifier_client.search.signs import Matrix


@dataclass(frozen=True, slots=True)
class Rule:
    """χ_string(x) where form·x = value for every (form, value) in `conditions`, and else 0."""

    string: int
    conditions: tuple[tuple[int, int], ...] = ()
    num_factors: int = field(default=1, compare=False)
    """How many candidate strings were XORed to make `string`."""

    @property
    def forms(self) -> list[int]:
        return [self.string, *(form for form, _ in self.conditions)]

    @property
    def size(self) -> int:
        """How many candidate strings it took to write this rule, which sets its penalty."""
        return self.num_factors + len(self.conditions)

    def times(self, string: int) -> "Rule":
        return Rule(self.string ^ string, self.conditions, self.num_factors + 1)

    def where(self, form: int, value: int) -> "Rule":
        """Add a condition, unless the others already decide it."""
        span = gf2.Basis(self.forms[1:])
        if form in span:
            return self
        span.include(form)
        conditions = tuple(sorted((*self.conditions, (form, value))))
        if self.string in span:
            return Rule(0, conditions, 0)
        return Rule(self.string, conditions, self.num_factors)

    def generalisations(self) -> Iterator["Rule"]:
        """Yield the rule without its parity, and without each condition in turn."""
        yield Rule(0, self.conditions, 0)
        for dropped in self.conditions:
            kept = tuple(condition for condition in self.conditions if condition != dropped)
            yield Rule(self.string, kept, self.num_factors)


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
