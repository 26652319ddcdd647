"""The default protocol when f is known, as a truth table or the user's own target.

The hypothesis h is then f itself, so even a flat spectrum can be checked. The samples must still
lead to the answer: it is chosen among the strings that they show, or that are found from them.
"""

from dataclasses import replace

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from shared.errors import InputError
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
_PREDICTOR_EXAMPLES = 20_000  # Enough to bound its error to a percentage point.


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
        f, n, shown = self._source, self._source.n, self._shown(samples)
        if isinstance(f, Examples):
            forms, table = hypotheses.table_of(f)
        elif len(f.forms) <= MAX_TABULATED_RANK:
            forms, table = bits.from_ints(f.forms, n), np.where(f.table, -1.0, 1.0)
        else:
            scores, candidates = self._search(samples, shown)
            h = hypotheses.of_function(
                n, lambda x: np.where(f(x), -1.0, 1.0), candidates, self._needs, self._check_rng
            )
            return scores, h, Polynomial(n, *f.heavy(MAX_LISTED**-0.5)) if f.is_tractable else None
        h = hypothesis.tabulated(n, forms, table)
        heaviest = h.spectrum.without_zeros()
        # The search would only be looking for forms that the samples already give.
        if isinstance(f, Target) and _spans(shown, f.forms):
            return heaviest.on_grid(), h, heaviest
        scores, candidates = self._search(samples, shown)
        return scores, hypothesis.tabulated(n, forms, table, candidates), heaviest

    def _search(self, samples: Counts, shown: Rows) -> tuple[Polynomial, Rows]:
        """Return the search's scores, and all the strings that may be the answer."""
        rng = self._search_rng
        scores = propose(samples, self._examples, rng=rng, effort=self._effort).on_grid()
        return scores, np.concatenate([hypotheses.heavy_strings(scores, rng), shown])

    def _predictor(self, scores: Polynomial) -> Predictor:
        f, delta, predictor = self._source, self._needs.delta, Predictor(scores)
        if isinstance(f, Examples):
            return Predictor(scores, float((predictor(f.inputs) != f.labels).mean()), 0.0)
        fresh = Examples.draw(f, _PREDICTOR_EXAMPLES, self._check_rng)
        errors = int((predictor(fresh.inputs) != fresh.labels).sum())
        return Predictor(scores, upper_rate(errors, len(fresh), risk=delta), delta)


def _spans(samples: Rows, forms: tuple[int, ...]) -> bool:
    """Whether each form is a XOR of those samples that are themselves XORs of forms."""
    span = gf2.Basis(forms)
    inside = (string for string in bits.to_ints(samples[:_MOST_SPANNING]) if string in span)
    return len(gf2.Basis(inside)) == len(forms)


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
