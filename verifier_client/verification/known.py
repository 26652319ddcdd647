"""The default protocol when f is known, as a truth table or the user's own target.

The hypothesis h is then f itself, so even a flat spectrum can be checked. The samples must still
lead to the answer: it is chosen among the strings that they show, or that are found from them.
"""

from dataclasses import replace

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from shared.errors import InputError
from shared.limits import MAX_TABLE_FORMS
from shared.targets.target import Target
from verifier_client import check, hypothesis
from verifier_client.data import Counts, Examples
from verifier_client.hypothesis import MAX_LISTED, Hypothesis
from verifier_client.intervals import upper_rate
from verifier_client.polynomial import MAX_TABULATED_RANK, Polynomial
from verifier_client.predictor import Predictor
from verifier_client.search import propose
from verifier_client.verification import hypotheses, planning, uniformity
from verifier_client.verification.conclusion import conclude
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import Verdict

# Only this many of the commonest samples are tried, since a heavy string is drawn often.
_MOST_CANDIDATES = 1 << 16
_MOST_SPANNING = 1024  # Testing these takes a few milliseconds, and the search covers the rest.
_NEARLY_ALL = 0.99  # A share of the weight. The rest would hardly change the predictor.
_LIGHTEST_OF_A_TABLE = 1 / 256  # At most 65,536 terms reach this, from which the heaviest are kept.
_PREDICTOR_EXAMPLES = 20_000  # Enough to bound its error to a percentage point.
_PRUNING_EXAMPLES = 5_000  # Enough to notice an error of one in a thousand.
_PRUNING_LEVELS = (1 / 16, 1 / 4)  # Shares of the largest coefficient. Each costs an evaluation.


class KnownProtocol:
    def __init__(
        self, source: Examples | Target, needs: Requirements, *, seed: int | None, effort: float
    ) -> None:
        if needs.min_label_noise:
            raise InputError(
                "a promise about label noise needs random examples, not a target or a truth table"
            )
        self._source, self._needs, self._effort = source, needs, effort
        if isinstance(source, Target):
            rng = np.random.default_rng(seed)
            tau = planning.sizing_tau(source, needs)
            self._examples = Examples.draw(source, planning.ample_search_examples(tau), rng)
            self.shots = planning.shots_for(tau)
        else:
            shuffled, rng = uniformity.shuffle(source)
            self._examples = shuffled[: planning.MAX_SEARCH_EXAMPLES]
            self.shots = planning.default_shots(len(source), needs)
        self._search_rng, self._check_rng = rng.spawn(2)

    def judge(self, samples: Counts) -> Verdict:
        needs, source = self._needs, self._source
        scores, h, known_spectrum = self._hypothesis(samples)
        found = check.known_bound(h, needs.terms)
        verdict = conclude(h, found, h.spectrum.coefficients, needs, is_exact=not h.risk)
        verdict = verdict.without_fluke(h.listed_error)
        advice = "" if verdict else f" {_advice(h, found, known_spectrum, needs)}"
        is_table = isinstance(source, Examples)
        return replace(
            verdict,
            reason=verdict.reason + advice,
            checked_predictor=self._predictor(scores) if verdict else None,
            known_spectrum=known_spectrum,
            num_examples=len(source if isinstance(source, Examples) else self._examples),
            num_check_examples=len(source) if isinstance(source, Examples) else 0,
            assumption="The examples are a complete truth table. The figures are exact for these "
            "labels alone, so noise in them counts as part of the function."
            if is_table
            else "The answer was checked against the target itself.",
        )

    def _shown(self, samples: Counts) -> Rows:
        """Return the frequent samples, with the bits that f does not use cleared, as mere noise."""
        rows = samples.rows[np.argsort(-samples.counts, kind="stable")[:_MOST_CANDIDATES]]
        if isinstance(self._source, Examples):
            return rows
        forms = bits.from_ints(self._source.forms, self._source.n)
        used: Rows = np.bitwise_or.reduce(forms, axis=0)
        return rows & used

    def _hypothesis(self, samples: Counts) -> tuple[Polynomial, Hypothesis, Polynomial | None]:
        """Return a predictor's scores, f as a hypothesis, and f's true heavy terms if known."""
        f, n = self._source, self._source.n
        if isinstance(f, Examples):
            forms, table = hypotheses.table_of(f)
        elif len(f.forms) <= MAX_TABULATED_RANK:
            forms, table = bits.from_ints(f.forms, n), np.where(f.table, -1.0, 1.0)
        else:
            heaviest = _heaviest(f) if f.is_tractable else None
            scores, candidates = self._find(samples, heaviest)
            h = hypotheses.of_function(
                n, lambda x: np.where(f(x), -1.0, 1.0), candidates, self._needs, self._check_rng
            )
            return scores, h, heaviest
        h = hypothesis.tabulated(n, forms, table)
        heaviest = h.spectrum.without_zeros()
        scores, candidates = self._find(samples, heaviest)
        if not np.array_equal(scores.strings, heaviest.strings):
            h = hypothesis.tabulated(n, forms, table, candidates)
        return scores, h, heaviest

    def _find(self, samples: Counts, heaviest: Polynomial | None) -> tuple[Polynomial, Rows]:
        """Return a predictor's scores, and all the strings that may be the answer."""
        f, shown = self._source, self._shown(samples)
        # With more forms, the search's rules predict better than the heaviest terms would.
        if heaviest and isinstance(f, Target) and len(f.forms) <= MAX_TABLE_FORMS:
            reached = _reached(heaviest, shown, f.forms)
            if self._needs_no_search(reached, heaviest):
                return reached.on_grid(), np.concatenate([reached.strings, shown])
        rng = self._search_rng
        scores = propose(samples, self._examples, rng=rng, effort=self._effort).on_grid()
        return scores, np.concatenate([hypotheses.heavy_strings(scores, rng), shown])

    def _needs_no_search(self, reached: Polynomial, heaviest: Polynomial) -> bool:
        """Whether the reached terms hold the best parity, negated or not, and enough weight."""
        some, every = reached.coefficients, heaviest.coefficients
        if len(some) == len(every):
            return True
        return bool(
            not self._needs.min_weight
            and some @ some >= _NEARLY_ALL * (every @ every)
            and (some.max(), abs(some).max()) == (every.max(), abs(every).max())
        )

    def _predictor(self, scores: Polynomial) -> Predictor:
        f, delta, rng = self._source, self._needs.delta, self._check_rng
        if isinstance(f, Examples):
            return Predictor(scores, _count_errors(scores, f) / len(f), 0.0)
        scores = _pruned(scores, Examples.draw(f, _PRUNING_EXAMPLES, rng))
        fresh = Examples.draw(f, _PREDICTOR_EXAMPLES, rng)
        bound = upper_rate(_count_errors(scores, fresh), len(fresh), risk=delta)
        return Predictor(scores, bound, delta)


def _count_errors(scores: Polynomial, examples: Examples) -> int:
    return int((Predictor(scores)(examples.inputs) != examples.labels).sum())


def _pruned(scores: Polynomial, examples: Examples) -> Polynomial:
    """Drop the light terms if that predicts better, as for a vote, whose heavy ones are exact."""
    largest = abs(scores.coefficients).max(initial=0)
    shorter = [scores.heaviest(smallest=level * largest) for level in _PRUNING_LEVELS]
    choices = [scores, *(each for each in shorter if len(each) < len(scores))]
    return min(choices, key=lambda each: _count_errors(each, examples))


def _heaviest(f: Target) -> Polynomial:
    threshold = _LIGHTEST_OF_A_TABLE if len(f.forms) <= MAX_TABLE_FORMS else MAX_LISTED**-0.5
    return Polynomial(f.n, *f.heavy(threshold)).heaviest(MAX_LISTED)


def _reached(p: Polynomial, samples: Rows, forms: tuple[int, ...]) -> Polynomial:
    """Keep the terms that are XORs of samples. A sample outside the forms' span is noise."""
    span = gf2.Basis(forms)
    sampled = gf2.Basis(each for each in bits.to_ints(samples[:_MOST_SPANNING]) if each in span)
    is_reached = [each in sampled for each in bits.to_ints(p.strings)]
    return Polynomial(p.n, p.strings[is_reached], p.coefficients[is_reached])


def _advice(
    h: Hypothesis, found: check.Certificate, heaviest: Polynomial | None, needs: Requirements
) -> str:
    if heaviest is not None:
        weight = float(heaviest.coefficients @ heaviest.coefficients)
        if weight < (needs.min_weight or 0):
            return (
                f"The function's heavy strings carry a weight of only {weight:.3g}, and the rest "
                "is spread too thinly to list: lower `min_weight`."
            )
    if needs.epsilon < found.regret_bound <= 2 * h.listed_error:
        return "No more shots can help: the function has too many forms for a finer `epsilon`."
    return (
        "The samples leave out heavy strings of the function: the prover may be lying or too "
        "noisy, or it may need more shots."
    )
