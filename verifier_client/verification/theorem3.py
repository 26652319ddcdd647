"""Theorem 3 of Ma, Su and Deng as written. It is sound only if the promise about τ is true."""

from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from shared.errors import InputError
from shared.targets.table import Target
from verifier_client import text
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.rectification.algorithm_s1 import algorithm_s1
from verifier_client.verification import planning, uniformity
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import Verdict


class PaperProtocol:
    """Construction refuses unfit examples, so that no shot is paid for in vain."""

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
            raise InputError("the paper's protocol proves a weight of 1 − τ²: lower --min-weight")
        self._rng = np.random.default_rng(seed)
        if isinstance(source, Examples):
            source, self._rng = uniformity.shuffle(source)
            uniformity.require_uniform_inputs(source)
        self._source = source

    def judge(self, samples: Counts) -> Verdict:
        tau, sizes = self._needs.promised_tau, self._sizes
        # Ties in the list must not depend on how many examples are drawn, or the reverse.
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
        if weight < threshold:
            return rejection
        best = self._estimate(strings, sizes.weight_examples, sizes.selection_examples).argmax()
        parity = bits.set_bits(bits.to_ints(strings)[best])
        return replace(
            rejection,
            reason=f"{text.parity_name(parity)} is within {self._needs.epsilon:g} of the best "
            f"parity, with {text.confidence(self._needs.delta)} confidence, if τ is true.",
            parity=parity,
            regret_bound=self._needs.epsilon,
            coefficient_error=tau**3 / 8,
            spectrum=listed.heaviest(smallest=tau / 2),  # By the promise, the others are zero.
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
