"""Theorem 3 of Ma, Su and Deng as written. It is sound only if the promise about τ is true."""

from dataclasses import replace

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.errors import InputError
from shared.progress import working
from shared.targets.target import Target
from shared.text import parity_name
from verifier_client import text
from verifier_client.data import Counts, Examples
from verifier_client.intervals import chance_level
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.rectification.algorithm_s1 import algorithm_s1
from verifier_client.verification import hypotheses, planning, uniformity
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import FLUKE_RISK, Verdict

# By Parseval, a spectrum of more than 256² terms has a coefficient smaller than this.
_LONG_SPECTRUM_TAU = 1 / 256


def tau_at_most(target: Target) -> float:
    """Return τ, or an upper bound on it if the spectrum is too long to list."""
    return target.tau if target.has_short_spectrum else _LONG_SPECTRUM_TAU


@working("computing the spectrum")
def require_true_promise(needs: Requirements, function: Examples | Target | str) -> None:
    """Refuse a τ that a target or a truth table disproves. An oracle's name can disprove none."""
    if isinstance(function, Examples) and function.is_truth_table:
        sizes = abs(gf2.walsh(hypotheses.table_of(function)[1])) / len(function)
        true_tau = float(sizes[sizes > 0].min())
    elif isinstance(function, Target) and function.is_tractable:
        true_tau = tau_at_most(function)
    else:
        return
    if needs.promised_tau > true_tau:
        raise InputError(
            f"tau {needs.tau:g} is false, since the function has a coefficient of size at most "
            f"{true_tau:g}, and the paper's protocol could then accept a wrong answer"
        )


class PaperProtocol:
    """The constructor refuses unusable examples, before any shot is paid for."""

    def __init__(self, source: Examples | Target, needs: Requirements, *, seed: int | None) -> None:
        self._needs = needs
        self._sizes = planning.paper_sizes(source.n, needs)
        job = planning.plan(source.n, needs)
        self.shots = job.shots
        available = planning.MAX_EXAMPLES if isinstance(source, Target) else len(source)
        if available < job.examples:
            have = "the limit is" if isinstance(source, Target) else "there are"
            raise InputError(
                f"the paper's protocol needs {job.examples:,} examples here, and {have} "
                f"{available:,}; the default protocol needs far fewer"
            )
        if (needs.min_weight or 0) > 1 - needs.promised_tau**2:
            raise InputError("the paper's protocol proves a weight of 1 − τ²: lower `min_weight`")
        self._rng = np.random.default_rng(seed)
        if isinstance(source, Examples):
            source, self._rng = uniformity.shuffle(source)
            uniformity.require_uniform_inputs(source)
        self._source = source

    def judge(self, samples: Counts) -> Verdict:
        tau, sizes = self._needs.promised_tau, self._sizes
        # A separate generator breaks ties, so that the samples cannot shift the examples drawn.
        strings, _ = algorithm_s1(samples, theta=tau**2, rng=self._rng.spawn(1)[0])
        estimates = self._estimate(strings, 0, sizes.weight_examples)
        listed = Polynomial(samples.num_bits, strings, estimates)
        if isinstance(self._source, Examples):
            uniformity.require_unbiased_parities(self._source, listed, samples)
        weight, threshold = float((estimates**2).sum()), 1 - tau**2 / 2
        rejection = Verdict(
            requirements=self._needs,
            n=samples.num_bits,
            reason=f"the rectified strings carry a Fourier weight of {weight:.4f}, below "
            f"{threshold:.4f}. The prover is lying or too noisy, τ is too large, or it sent too "
            f"few samples (the theorem asks for {sizes.samples:,}). Try the default protocol.",
            weight_bound=max(0.0, weight - tau**2 / 2),
            spectrum=listed,
            num_examples=sizes.weight_examples + sizes.selection_examples,
            num_check_examples=sizes.weight_examples,
            assumption="The guarantee assumes that the examples' inputs are independent and "
            f"uniform, and that no Fourier coefficient's magnitude lies in (0, {tau:g}).",
        )
        if not len(strings):
            return rejection
        if weight < threshold:
            luck = chance_level(len(strings), sizes.weight_examples, variance=1, risk=FLUKE_RISK)
            return self._with_best(rejection, strings, estimates).without_fluke(luck)
        final = self._estimate(strings, sizes.weight_examples, sizes.selection_examples)
        found = self._with_best(rejection, strings, final)
        name = parity_name(found.best_found or [], negated=found.negated)
        return replace(
            found,
            reason=f"{name} is within {self._needs.epsilon:g} of the best parity, with "
            f"{text.confidence(self._needs.delta)} confidence, if τ is true. "
            f"It errs on about {found.parity_error:.1%} of inputs.",
            parity=found.best_found,
            regret_bound=self._needs.epsilon,
            coefficient_error=tau**3 / 8,
            spectrum=listed.heaviest(smallest=tau / 2),  # By the promise, the others are zero.
        )

    def _with_best(self, verdict: Verdict, strings: Rows, estimates: Floats) -> Verdict:
        scores = abs(estimates) if self._needs.allow_negation else estimates
        best = scores.argmax()
        return replace(
            verdict,
            negated=bool(scores[best] > estimates[best]),
            best_found=bits.set_bits(bits.to_ints(strings)[best]),
            parity_error=float(1 - scores[best]) / 2,
        )

    def _estimate(self, strings: Rows, start: int, count: int) -> Floats:
        """Estimate ĝ on unused examples, a block at a time."""
        sums = np.zeros(len(strings))
        for block in bits.blocks(count, 4 * strings.shape[1]):
            first, last = start + block.start, start + min(block.stop, count)
            if isinstance(self._source, Target):
                examples = Examples.draw(self._source, last - first, self._rng)
            else:
                examples = self._source[first:last]
            sums += len(examples) * correlations(strings, examples.inputs, examples.signs)
        return sums / count
