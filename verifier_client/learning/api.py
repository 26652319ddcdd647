"""Learning from a trusted prover: a spectrum, a best parity and a predictor.

The first two are Corollary 1 and Theorem 2 of Ma, Su and Deng.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from shared import bits, gf2
from shared.errors import InputError
from shared.progress import working
from shared.targets.target import Target
from verifier_client import check
from verifier_client.data import Counts, Examples
from verifier_client.intervals import chance_level, upper_rate
from verifier_client.learning.result import Learned
from verifier_client.polynomial import Polynomial
from verifier_client.predictor import Predictor
from verifier_client.readers.sources import examples_or_target, obtain_samples, usual_shots
from verifier_client.rectification.algorithm_s1 import list_size
from verifier_client.search import propose
from verifier_client.verification import hypotheses, planning, uniformity
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements

_LOWEST_EPSILON = 0.01  # Finer estimates would need more than the most examples that are used.
# Fewer leave under ten to measure the predictor's error, and more only cost time.
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 40, 250_000


def learn(
    samples: Any,
    examples: Any,
    *,
    epsilon: float = DEFAULT_EPSILON,
    delta: float = DEFAULT_DELTA,
    shots: int | None = None,
    seed: int | None = None,
    bit_order: str | None = None,
) -> Learned:
    """Estimate any Boolean function's spectrum to within `epsilon`, trusting the samples.

    The other arguments are as in `verify`. The estimate has at most 2/ε² terms. A quarter of the
    examples is held out from the predictor, to measure its error. A truth table is used whole,
    and the figures are then exact for its labels.
    """
    needs = Requirements(epsilon=epsilon, delta=delta)
    if epsilon < _LOWEST_EPSILON:
        raise InputError(f"`epsilon` must be at least {_LOWEST_EPSILON} to learn, not {epsilon:g}")
    known, rng = _shuffled_examples(
        examples_or_target(examples), epsilon=epsilon, delta=delta, seed=seed
    )
    counts, _ = obtain_samples(
        samples,
        n=known.n,
        shots=usual_shots(samples, planning.shots_for(epsilon)) if shots is None else shots,
        bit_order=bit_order,
    )
    return _fit(counts, known, needs, rng)


@working("learning")
def _fit(counts: Counts, known: Examples, needs: Requirements, rng: np.random.Generator) -> Learned:
    epsilon, delta = needs.epsilon, needs.delta
    is_exact = known.is_truth_table
    cut = len(known) if is_exact else len(known) * 3 // 4
    training, tested = (
        known[: min(cut, planning.MAX_SEARCH_EXAMPLES)],
        known if is_exact else known[cut:],
    )
    scores = propose(counts, training, rng=rng).on_grid()
    errors = int((Predictor(scores)(tested.inputs) != tested.labels).sum())
    error = errors / len(tested)
    if is_exact:
        estimates, resolution = _exact_spectrum(known, epsilon), epsilon / 2
        predictor = Predictor(scores, error, 0.0)
    else:
        estimates = _estimate(scores, counts, known, needs, rng)
        # A stray term in the listing does little harm, so it is allowed half of the time.
        luck = chance_level(len(estimates) + 1, len(known), variance=4 * error, risk=1 / 2)
        resolution = max(epsilon / 2, luck)
        predictor = Predictor(scores, upper_rate(errors, len(tested), risk=delta), delta)
    best = int(estimates.coefficients.argmax())
    return Learned(
        spectrum=estimates.heaviest(list_size(epsilon**2), smallest=resolution),
        resolution=resolution,
        parity=bits.set_bits(bits.to_ints(estimates.strings)[best]),
        parity_error=max(0.0, float(1 - estimates.coefficients[best]) / 2),
        predictor=predictor,
        held_out_error=error,
        error_bound=predictor.error_bound or 0.0,
        num_held_out=len(known) - cut,
        delta=delta,
    )


@working("checking the examples")
def _shuffled_examples(
    source: Examples | Target, *, epsilon: float, delta: float, seed: int | None
) -> tuple[Examples, np.random.Generator]:
    is_drawn = isinstance(source, Target)
    if isinstance(source, Target):
        # By Hoeffding, this many put all of 2/ε² estimates within ε/2.
        count = math.ceil(8 * math.log(4 / epsilon**2 / delta) / epsilon**2)
        count = min(max(count, 4096), _MOST_EXAMPLES)
        source = Examples.draw(source, count, np.random.default_rng(seed))
    examples, rng = uniformity.shuffle(source)
    if examples.is_truth_table:
        return examples, rng
    if len(source) < _FEWEST_EXAMPLES:
        raise InputError(f"{len(source)} examples are too few: give {_FEWEST_EXAMPLES} or more")
    if not is_drawn:
        uniformity.require_uniform_inputs(examples)
    return examples[:_MOST_EXAMPLES], rng


def _exact_spectrum(truth_table: Examples, epsilon: float) -> Polynomial:
    """Return the largest coefficient, and all that are worth listing."""
    spectrum = gf2.walsh(hypotheses.table_of(truth_table)[1]) / len(truth_table)
    kept = np.union1d(np.flatnonzero(abs(spectrum) >= epsilon / 2), spectrum.argmax())
    return Polynomial(truth_table.n, kept.astype(np.uint64)[:, None], spectrum[kept])


def _estimate(
    scores: Polynomial,
    samples: Counts,
    examples: Examples,
    needs: Requirements,
    rng: np.random.Generator,
) -> Polynomial:
    """Estimate ĝ(s) as ĥ(s) plus the residual's coefficient: the better h fits, the less noise."""
    if not len(scores):
        return Polynomial(
            scores.n, bits.from_ints([0], scores.n), examples.signs.mean(keepdims=True)
        )
    h = hypotheses.sign_of(scores, needs, rng)
    uniformity.require_unbiased_parities(examples, h.spectrum, samples)
    # A light string of the scores may not change their sign, and so be missing from h's spectrum.
    strings = np.unique(np.concatenate([h.spectrum.strings, scores.strings]), axis=0)
    terms = dict(h.spectrum.terms())
    own = np.array([terms.get(string, 0.0) for string in bits.to_ints(strings)])
    widened = replace(h, spectrum=Polynomial(scores.n, strings, own))
    return Polynomial(scores.n, strings, check.measure(widened, examples).estimates)
