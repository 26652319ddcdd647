"""The default protocol: search on one part of the examples, then check once on the other."""

from dataclasses import replace
from typing import NamedTuple

from shared.errors import InputError
from verifier_client import check
from verifier_client.data import Counts, Examples
from verifier_client.hypothesis import Hypothesis
from verifier_client.intervals import chance_level, upper_rate
from verifier_client.polynomial import Polynomial
from verifier_client.predictor import Predictor
from verifier_client.search import propose
from verifier_client.verification import forecasts, hypotheses, planning, uniformity
from verifier_client.verification.advice import advise, what_to_add
from verifier_client.verification.conclusion import conclude
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import FLUKE_RISK, Verdict

_FALSE_CONTRADICTION = 1e-3  # How often a true promise about label noise may be doubted.


class _Proposal(NamedTuple):
    """The search's scores, their sign h, and how h does on the examples that the search saw."""

    scores: Polynomial
    h: Hypothesis
    seen: check.Evidence


class TightProtocol:
    """The constructor refuses unusable examples, before any shot is paid for."""

    def __init__(self, examples: Examples, needs: Requirements, *, effort: float) -> None:
        self._needs, self._effort = needs, effort
        job = planning.plan(examples.n, needs)
        if len(examples) < job.fewest_examples:
            raise InputError(
                f"{len(examples):,} examples are too few: these settings need at least "
                f"{job.fewest_examples:,}, and {job.examples:,} are recommended"
            )
        self._examples, rng = uniformity.shuffle(examples)
        self._search_rng, self._check_rng = rng.spawn(2)
        uniformity.require_uniform_inputs(self._examples)
        self.shots = planning.default_shots(len(examples), needs)

    def judge(self, samples: Counts) -> Verdict:
        needs, total = self._needs, len(self._examples)
        first, most = planning.search_shares(total, needs)
        proposal = self._settled(samples, first) if first < most else None
        proposal = proposal or self._measured(self._search(samples, most), most)
        if proposal is None:
            reason = (
                "no string from the samples agrees with the examples. Check that both are of "
                f"the same function; if so, try {what_to_add(samples, total)}."
            )
            verdict = Verdict(requirements=needs, n=self._examples.n, reason=reason)
            return replace(verdict, num_examples=total, num_check_examples=total - most)
        scores, h, seen = proposal
        fresh = self._examples[seen.num_examples :]
        uniformity.require_unbiased_parities(self._examples, h.spectrum, samples)
        # The bound is chosen before the fresh examples are seen, so the choice costs none of δ.
        bound = forecasts.choose_bound(h, forecasts.scaled(seen, len(fresh)), needs)
        evidence = check.measure(h, fresh)
        found = bound(h, evidence, needs.terms)
        verdict = replace(
            conclude(h, found, evidence.estimates, needs, is_exact=False),
            checked_predictor=Predictor(scores, found.disagreement_bound, needs.delta),
            num_examples=total,
            num_check_examples=len(fresh),
        )
        if not verdict:
            advice = advise(h, evidence, found, samples, needs, num_examples=total)
            verdict = replace(verdict, reason=f"{verdict.reason} {advice}")
        if needs.min_label_noise:
            verdict = _with_noise_promise(verdict, evidence)
        # An estimate averages (g − h)·χ_s, which is ±2 where h errs and 0 elsewhere.
        variance = 4 * evidence.disagreements / len(fresh)
        luck = chance_level(len(h.spectrum), len(fresh), variance=variance, risk=FLUKE_RISK)
        return verdict.without_fluke(luck + h.listed_error)

    def _settled(self, samples: Counts, share: int) -> _Proposal | None:
        """Return what a search on fewer examples finds, if more could not improve it."""
        scores = self._search(samples, share)
        # Only a table is tried, since estimating any other spectrum would spend a part of δ.
        found = None if scores.table is None else self._measured(scores, share)
        return found if found and forecasts.is_settled(found.h, found.seen, self._needs) else None

    def _measured(self, scores: Polynomial, share: int) -> _Proposal | None:
        if not len(scores):
            return None
        h = hypotheses.sign_of(scores, self._needs, self._check_rng)
        return _Proposal(scores, h, check.measure(h, self._examples[:share]))

    def _search(self, samples: Counts, share: int) -> Polynomial:
        seen = self._examples[:share]
        return propose(samples, seen, rng=self._search_rng, effort=self._effort).on_grid()


def _with_noise_promise(verdict: Verdict, evidence: check.Evidence) -> Verdict:
    """State the promise about label noise, or reject if the labels are cleaner than it says."""
    promised = verdict.requirements.min_label_noise
    errors, size = evidence.disagreements, evidence.num_examples
    if upper_rate(errors, size, risk=_FALSE_CONTRADICTION) < promised:
        reason = (
            f"the promise that at least {promised:.1%} of the labels are flipped is false: "
            f"a function of the inputs predicts all but {errors / size:.1%} of them."
        )
        return replace(
            verdict, parity=None, reason=reason, regret_bound=None, coefficient_error=None
        )
    assumption = (
        f"{verdict.assumption} It also assumes, on your word, that each label was flipped "
        f"independently with probability at least {promised:g}."
    )
    return replace(verdict, assumption=assumption)
