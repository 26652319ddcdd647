"""The model for any rank: the sign of a weighted sum of rules, grown from a dictionary of strings.

The dictionary is the list of candidate strings. The method is Friedman's multivariate adaptive
regression splines (MARS), with a logistic loss. A step multiplies or restricts rules by the strings
of the dictionary, adds the results that explain most, and prunes.
"""

import math

import numpy as np

from shared import bits, gf2
from shared.bits import Floats
from verifier_client.data import Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search import spans
from verifier_client.search.completion import boolean_polynomial
from verifier_client.search.logistic import Fit
from verifier_client.search.rules import Rule, evaluate, expand, forms_of
from verifier_client.search.signs import Matrix, characters, thinned

# These bound the cost of a step: the rules that it refines, and the examples that rank them.
_BEAM_WIDTH, _MAX_PARENTS, _MAX_RANKING_EXAMPLES = 64, 256, 8192
# A rule expands into 2^conditions terms, and a fit costs the square of the number of rules.
_MAX_CONDITIONS, _MAX_RULES = 8, 400
# A rule's penalty is the log of the dictionary's size (the risk inflation criterion). Each further
# string in it adds this share of that: less than the whole, since their order does not matter.
_EXTRA_SHARE = 0.8
# A new rule needs to gain only this share of its extra penalty, since it may save the rest by
# replacing other rules. Empirical: a lower share finds deeper rules, but fits more useless ones.
_ENTRY_SHARE = 0.4
# It has no penalty and is always there, so that an input which no rule covers still gets a sign.
_INTERCEPT = Rule(0)


class Threshold:
    _rules: list[Rule]
    _fit: Fit

    def __init__(self, examples: Examples, rng: np.random.Generator) -> None:
        self._examples, self._rng = examples, rng
        self._signs = examples.signs.astype(np.float32)
        self._string_cost = 0.0
        self._clear()

    @property
    def forms(self) -> list[int]:
        return forms_of(self._rules)

    @property
    def error(self) -> float:
        return float(np.mean(self._fit.margins <= 0))

    @property
    def residual(self) -> Matrix:
        return self._signs * self._fit.error_chances

    @property
    def description_length(self) -> float:
        """The nats to write down the rules, and then the labels given the rules."""
        return self._fit.loss + float(self._penalties(self._rules).sum())

    def spectrum(self) -> Polynomial:
        """Return the weighted sum as a polynomial. Its strings are heavy in its sign too."""
        return expand(self._rules, self._fit.weights, self._examples.n)

    def polynomial(self) -> Polynomial:
        """Return the scores, or the exact expansion of their sign if it has few forms."""
        scores, basis = self.spectrum(), gf2.Basis(self.forms)
        if len(basis) > spans.max_rank(len(self._examples)):
            return scores
        cells = [basis.include(string) for string in bits.to_ints(scores.strings)]
        coefficients = np.bincount(cells, scores.coefficients, 1 << len(basis)).astype(float)
        return boolean_polynomial(basis.strings, gf2.walsh(coefficients), scores.n)

    def grow(self, dictionary: list[int]) -> bool:
        """Take one step, and return whether it shortened the description by a nat or more."""
        dictionary = list(dict.fromkeys([0, *self.forms, *dictionary]))
        # The penalty follows the largest dictionary so far, since some strings came from it.
        self._string_cost = max(self._string_cost, 1 + math.log(len(dictionary) + _BEAM_WIDTH))
        candidates = self._candidates(dictionary)
        if not candidates or len(self._rules) >= _MAX_RULES:
            return False
        chosen, fit = self._fit.forward(
            self._features(candidates), self._penalties(candidates, _ENTRY_SHARE)
        )
        rules = self._rules + [candidates[index] for index in chosen]
        kept, fit = fit.backward(self._penalties(rules))
        rules = [rules[index] for index in kept]
        if fit.loss + self._penalties(rules).sum() > self.description_length - 1:
            return False
        self._rules, self._fit = rules, fit
        return True

    def regrow(self, dictionary: list[int]) -> None:
        """Start afresh from the model's own forms and these strings, and keep the better model.

        Greedy growth leaves fragments of what should be one rule. Once the right strings are
        known and few others are offered, it finds whole rules, which err far less on new inputs.
        """
        dictionary = self.forms + dictionary
        rules, fit, length = self._rules, self._fit, self.description_length
        self._clear()
        while self.error and self.grow(dictionary):
            pass
        if self.description_length > length:
            self._rules, self._fit = rules, fit

    def _clear(self) -> None:
        self._rules = [_INTERCEPT]
        self._fit = Fit(self._features(self._rules), np.zeros(1)).optimised()

    def _candidates(self, dictionary: list[int]) -> list[Rule]:
        """Return the best single strings, and what a beam search makes of them and the model."""
        drawn, residual = thinned(self.residual, _MAX_RANKING_EXAMPLES, self._rng)
        inputs = self._examples.inputs[drawn]
        columns = characters(dictionary, inputs).T
        best = np.argsort(-abs(residual @ columns), kind="stable")[:_BEAM_WIDTH]
        found = [Rule(dictionary[column]) for column in best]
        parents = list(dict.fromkeys(p for r in self._rules for p in (r, *r.generalisations())))
        parents = [parents[index] for index in self._rng.permutation(len(parents))[:_MAX_PARENTS]]
        beam = [rule for rule in dict.fromkeys(found + parents) if rule != _INTERCEPT]
        while beam:
            values = evaluate(beam, inputs) * residual
            norms = np.sqrt(2 * np.einsum("ij,ij->i", values, values) + 1e-9)
            sums = values @ columns / norms[:, None]
            beam, finished = self._refine(beam, sums, dictionary)
            found += finished
        own = set(self._rules)
        return [rule for rule in dict.fromkeys(found) if rule not in own]

    def _refine(
        self, beam: list[Rule], sums: Matrix, dictionary: list[int]
    ) -> tuple[list[Rule], list[Rule]]:
        """Return the better children of the best rules, and the good rules that have none.

        `sums[i, j]`² is the evidence, in nats, for rule i times string j. String 0 is zero.
        """
        columns = abs(sums[:, 1:]).argmax(axis=1) + 1
        alone, product = sums[:, 0], sums[np.arange(len(beam)), columns]
        # Restricting a rule to one value of the string averages the two, over half the examples.
        restricted = (abs(alone) + abs(product)) ** 2 / 2
        evidence = np.maximum(product**2, restricted)
        weights = dict(zip(self._rules, self._fit.weights, strict=True))
        children, finished = [], []
        for row in np.argsort(-evidence, kind="stable")[:_BEAM_WIDTH]:
            rule, string = beam[row], dictionary[columns[row]]
            # If the rule is already in the model, adding its product or its restriction fits
            # equally well. The restriction is taken, since it may replace the rule.
            if rule in weights or restricted[row] > product[row] ** 2:
                child = rule.where(string, int(weights.get(rule, alone[row]) * product[row] < 0))
            else:
                child = rule.times(string)
            is_better = evidence[row] > alone[row] ** 2 + _ENTRY_SHARE * self._string_cost
            if is_better and child != rule and len(child.conditions) <= _MAX_CONDITIONS:
                children.append(child)
            elif alone[row] ** 2 > self._string_cost:
                finished.append(rule)
        return list(dict.fromkeys(children)), finished

    def _features(self, rules: list[Rule]) -> Matrix:
        return evaluate(rules, self._examples.inputs) * self._signs

    def _penalties(self, rules: list[Rule], share: float = 1) -> Floats:
        extras = np.array([max(0, rule.size - 1) for rule in rules])
        penalties = self._string_cost * (1 + share * _EXTRA_SHARE * extras)
        return np.where([rule == _INTERCEPT for rule in rules], 0.0, penalties)
