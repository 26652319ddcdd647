"""The default protocol: search on one part of the examples, then check once on the other."""

from dataclasses import replace

import numpy as np

from shared import bits
from shared.errors import InputError
from shared.targets.table import Target
from verifier_client import check, text
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search import propose
from verifier_client.verification import planning, uniformity
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import Verdict

_MOST_DRAWN_EXAMPLES = 20_000_000


class TightProtocol:
    """Construction refuses unfit examples, so that no shot is paid for in vain."""

    def __init__(
        self, source: Examples | Target, needs: Requirements, *, seed: int | None, effort: float
    ) -> None:
        self._effort = effort
        self._needs = self._sizing = needs
        if isinstance(source, Target):
            # A negated parity has τ = 1 too, but its best answers are tied.
            self._sizing = replace(needs, tau=min(needs.tau or source.tau, 1 / 2))
            source = _draw_ample(source, self._sizing, np.random.default_rng(seed))
        self._is_exact = source.is_truth_table
        job = planning.plan(source.n, self._sizing)
        if len(source) < job.fewest_examples and not self._is_exact:
            raise InputError(
                f"{len(source):,} examples are too few: these settings need at least "
                f"{job.fewest_examples:,}, and {job.examples:,} are recommended"
            )
        self._examples, self._rng = uniformity.shuffle(source)
        if not self._is_exact:
            uniformity.require_uniform_inputs(self._examples)
        self.shots = planning.shots_for(self._sizing.tau or planning.resolvable_tau(len(source)))

    def judge(self, samples: Counts) -> Verdict:
        if self._is_exact:
            return self._judge_exactly(samples)
        share = planning.search_share(len(self._examples), self._sizing)
        seen, fresh = self._examples[:share], self._examples[share:]
        p = propose(samples, seen, rng=self._rng, effort=self._effort)
        if not len(p):
            return self._verdict(p, None, len(fresh))
        uniformity.require_unbiased_parities(self._examples, p, samples)
        forecast = check.measure(p, seen)
        bound = self._choose_bound(p, replace(forecast, num_examples=len(fresh)))
        evidence = check.measure(p, fresh)
        verdict = self._verdict(p, bound(p, evidence, self._needs.delta), len(fresh))
        if verdict.accepted:
            return verdict
        return replace(verdict, reason=f"{verdict.reason} {self._advice(p, evidence)}")

    def _judge_exactly(self, samples: Counts) -> Verdict:
        seen = self._examples[: planning.MAX_SEARCH_EXAMPLES]
        found = propose(samples, seen, rng=self._rng, effort=self._effort)
        candidates = np.unique(np.concatenate([found.strings, samples.rows]))[:, None]
        coefficients = check.exact_spectrum(self._examples)[candidates[:, 0]]
        p = Polynomial(seen.n, candidates[coefficients != 0], coefficients[coefficients != 0])
        certificate = check.exact_bound(p, self._examples) if len(p) else None
        verdict = self._verdict(p, certificate, len(self._examples))
        return replace(verdict, assumption="The examples are a complete truth table.")

    def _choose_bound(self, p: Polynomial, forecast: check.Evidence) -> check.Bound:
        """Choose before the fresh examples are seen, so that the choice keeps the whole of δ."""

        def shortfall(bound: check.Bound) -> tuple[bool, float]:
            certificate = bound(p, forecast, self._needs.delta)
            return not self._passes(certificate), certificate.regret_bound

        bounds: list[check.Bound] = [check.gap_bound, check.interval_bound]
        return min(bounds, key=shortfall)

    def _passes(self, certificate: check.Certificate) -> bool:
        return certificate.meets(epsilon=self._needs.epsilon, min_weight=self._needs.min_weight)

    def _verdict(self, p: Polynomial, found: check.Certificate | None, num_fresh: int) -> Verdict:
        blank = Verdict(
            requirements=self._needs,
            n=p.n,
            reason="no string from the samples agrees with the examples. Check that both are of "
            "the same function and in Qiskit's bit order; if so, try more shots or examples.",
            num_examples=len(self._examples),
            num_check_examples=num_fresh,
        )
        if found is None:
            return blank
        return replace(
            blank,
            reason=self._explain(found, len(p)),
            parity=bits.set_bits(found.parity) if self._passes(found) else None,
            regret_bound=found.regret_bound,
            weight_bound=found.weight_bound,
            coefficient_error=found.coefficient_error,
            spectrum=p,
        )

    def _explain(self, found: check.Certificate, num_strings: int) -> str:
        regret, weight = text.at_most(found.regret_bound), text.at_least(found.weight_bound)
        strings = "1 string carries" if num_strings == 1 else f"{num_strings:,} strings carry"
        if self._passes(found):
            rank = f"within {regret} of the best" if found.regret_bound else "a best"
            surety = f"with {text.confidence(self._needs.delta)} confidence"
            return (
                f"{text.parity_name(bits.set_bits(found.parity))} is {rank} parity, "
                f"{'for certain' if self._is_exact else surety}. "
                f"{strings} at least {weight} of the Fourier weight."
            )
        if found.regret_bound > self._needs.epsilon:
            return (
                f"the best answer found could be {regret} worse than the best parity, "
                f"and ε is {self._needs.epsilon:g}."
            )
        return f"{strings} a proven weight of {weight}, below {self._needs.min_weight:g}."

    def _advice(self, p: Polynomial, evidence: check.Evidence) -> str:
        for factor in (2, 4, 8, 16, 32, 64):
            total = factor * len(self._examples)
            fresh = total - planning.search_share(total, self._sizing)
            forecast = replace(evidence, num_examples=fresh)
            if self._passes(self._choose_bound(p, forecast)(p, forecast, self._needs.delta)):
                return f"About {total:,} examples should settle it, with these same samples."
        return (
            "The strings found leave much of the function unexplained: the prover may be lying or "
            "too noisy, or the labels may be. Try more shots or examples, or a larger --epsilon."
        )


def _draw_ample(target: Target, needs: Requirements, rng: np.random.Generator) -> Examples:
    """Drawn examples cost nothing, so take enough that they never decide the verdict."""
    count = 4 * planning.plan(target.n, needs).examples
    if count > _MOST_DRAWN_EXAMPLES:
        raise InputError(
            f"these settings need {count:,} drawn examples, past the limit of "
            f"{_MOST_DRAWN_EXAMPLES:,}: raise --epsilon or lower --min-weight"
        )
    return Examples.draw(target, count, rng)
