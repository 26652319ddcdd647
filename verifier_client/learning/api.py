"""Learning from a trusted prover: Corollary 1's spectrum, Theorem 2's parity, and a predictor."""

import math
from typing import Any

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from shared.errors import InputError
from shared.targets.table import Target
from verifier_client.check import contenders
from verifier_client.data import Counts, Examples
from verifier_client.intervals import upper_rate
from verifier_client.learning.predictor import Predictor
from verifier_client.learning.result import Learned
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.readers.sources import examples_or_target, obtain_samples
from verifier_client.rectification.algorithm_s1 import algorithm_s1, list_size
from verifier_client.rectification.mixture import thin
from verifier_client.search import propose
from verifier_client.verification import planning, uniformity
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements

_LOWEST_EPSILON = 0.01
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 40, 250_000
_EXAMPLES_PER_CELL = 16
_MOST_S1_UPDATES = 1 << 30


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

    The other arguments are as in `verify`. The estimate has at most
    2/ε² terms. A quarter of the examples is held out from the predictor, to measure its error.
    """
    Requirements(epsilon=epsilon, delta=delta)
    if epsilon < _LOWEST_EPSILON:
        raise InputError(f"epsilon must be at least {_LOWEST_EPSILON} to learn, not {epsilon:g}")
    known, rng = _shuffled_examples(
        examples_or_target(examples), epsilon=epsilon, delta=delta, seed=seed
    )
    counts, _ = obtain_samples(
        samples,
        n=known.n,
        shots=planning.shots_for(epsilon) if shots is None else shots,
        bit_order=bit_order,
    )
    is_exact = known.is_truth_table
    cut = len(known) * 3 // 4
    training, held_out = (known, known) if is_exact else (known[:cut], known[cut:])
    p, strings = _fit(counts, training[: planning.MAX_SEARCH_EXAMPLES], epsilon=epsilon, rng=rng)
    if len(p) and not is_exact:
        uniformity.require_unbiased_parities(known, p, counts)
    predictor = Predictor(p)
    misses = int((predictor(held_out.inputs) != held_out.labels).sum())
    estimates = _estimate(strings, p, known)
    variance = float(np.mean((held_out.signs - p(held_out.inputs)) ** 2))
    noise = 0 if is_exact else _chance_level(len(estimates), variance / len(known))
    resolution = max(epsilon / 2, noise)
    parities, coefficients = contenders(estimates)
    error = misses / len(held_out)
    return Learned(
        spectrum=estimates.heaviest(list_size(epsilon**2), smallest=resolution),
        resolution=resolution,
        parity=bits.set_bits(parities[int(coefficients.argmax())]),
        parity_error=max(0.0, float(1 - coefficients.max()) / 2),
        predictor=predictor,
        held_out_error=error,
        error_bound=error if is_exact else upper_rate(misses, len(held_out), risk=delta),
        num_held_out=len(held_out),
        delta=delta,
    )


def _shuffled_examples(
    source: Examples | Target, *, epsilon: float, delta: float, seed: int | None
) -> tuple[Examples, np.random.Generator]:
    if isinstance(source, Target):
        # By Hoeffding, this many put all of 2/ε² estimates within ε/2.
        count = math.ceil(8 * math.log(4 / epsilon**2 / delta) / epsilon**2)
        count = min(max(count, 4096), _MOST_EXAMPLES)
        source = Examples.draw(source, count, np.random.default_rng(seed))
    examples, rng = uniformity.shuffle(source)
    if not examples.is_truth_table:
        if len(source) < _FEWEST_EXAMPLES:
            raise InputError(f"{len(source)} examples are too few: give {_FEWEST_EXAMPLES} or more")
        uniformity.require_uniform_inputs(examples)
    return examples[:_MOST_EXAMPLES], rng


def _fit(
    samples: Counts, examples: Examples, *, epsilon: float, rng: np.random.Generator
) -> tuple[Polynomial, Rows]:
    """Return a polynomial that is close to g, and the strings worth estimating.

    It is the search's Boolean one, unless Algorithm S1 lists strings outside its span, as when f
    has more forms than a table can hold. Then it is the sum of the significant terms.
    """
    p = propose(samples, examples, rng=rng)
    proposed = p.heaviest(smallest=epsilon / 4).strings
    span = gf2.Basis(bits.to_ints(p.strings))
    # A table that fits many examples a cell this well leaves no coefficient to be found.
    is_filled = len(examples) >= _EXAMPLES_PER_CELL << len(span)
    fits = is_filled and np.mean(p(examples.inputs) != examples.signs) <= epsilon / 8
    if fits or not samples.total:
        return p, proposed
    affordable = _MOST_S1_UPDATES // (list_size(epsilon**2) * examples.n)
    listed, _ = algorithm_s1(thin(samples, affordable, rng), theta=epsilon**2, rng=rng)
    strings = np.unique(np.concatenate([proposed, listed]), axis=0)
    measured = Polynomial(p.n, strings, correlations(strings, examples.inputs, examples.signs))
    significant = _chance_level(100 * len(strings), 1 / len(examples))
    sparse = measured.heaviest(smallest=significant)
    if len(p) and all(string in span for string in bits.to_ints(sparse.strings)):
        return p, np.unique(np.concatenate([proposed, sparse.strings]), axis=0)
    return sparse, sparse.strings


def _estimate(strings: Rows, p: Polynomial, examples: Examples) -> Polynomial:
    """Estimate ĝ(s) as c_s plus the residual's coefficient: the better p fits, the less noise."""
    terms = dict(p.terms())
    own = np.array([terms.get(string, 0.0) for string in bits.to_ints(strings)])
    residual = examples.signs - p(examples.inputs)
    return Polynomial(p.n, strings, own + correlations(strings, examples.inputs, residual))


def _chance_level(count: int, variance: float) -> float:
    """Return about the largest of this many estimates of zero."""
    return math.sqrt(2 * variance * math.log(2 * count + 2))
