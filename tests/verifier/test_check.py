import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from shared import bits
from tests import brute_force
from verifier_client import check
from verifier_client.data import Examples
from verifier_client.intervals import lower_rate, upper_rate
from verifier_client.polynomial import Polynomial

BOUNDS = [check.gap_bound, check.interval_bound]


def polynomial(n, terms):
    return Polynomial(n, bits.from_ints(terms, n), np.array(list(terms.values()), float))


def from_spectrum(coefficients):
    n = len(coefficients).bit_length() - 1
    return polynomial(n, {s: c for s, c in enumerate(coefficients) if c})


def claims_hold(certificate, p, mean_labels):
    spectrum = brute_force.spectrum(mean_labels)
    listed = bits.to_ints(p.strings)
    errors = spectrum.copy()
    errors[listed] -= p.coefficients
    return (
        brute_force.regret(mean_labels, certificate.parity) <= certificate.regret_bound + 1e-12
        and (spectrum[listed] ** 2).sum() >= certificate.weight_bound - 1e-12
        and abs(errors).max() <= certificate.coefficient_error + 1e-12
    )


@st.composite
def cases(draw):
    """A function's signs, and a polynomial near it: Boolean, or truncated and bent."""
    n = draw(st.integers(1, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    character = brute_force.spectrum(np.eye(1 << n)[rng.integers(1 << n)]) * (1 << n)
    signs = character * np.where(
        rng.random(1 << n) < draw(st.sampled_from([0, 0.1, 0.5, 1])), -1, 1
    )
    coefficients = brute_force.spectrum(signs * np.where(rng.random(1 << n) < 0.05, -1, 1))
    if draw(st.booleans()):
        coefficients = (coefficients + rng.normal(0, 0.03, 1 << n)) * (abs(coefficients) > 0.1)
    return signs, from_spectrum(coefficients), rng


@pytest.mark.parametrize(
    ("terms", "trials", "disagreements", "regret", "weight"),
    [
        ({0: 0.5, 1: 0.5, 2: 0.5, 3: -0.5}, 200, 0, 0.045526, 0.911021),
        ({0: 0.5, 1: 0.5, 2: 0.5, 3: -0.5}, 181, 0, 0.050244, 0.902037),
        ({5: 1.0}, 200, 20, 0, 0.462182),
    ],
)
def test_known_values(terms, trials, disagreements, regret, weight, rng):
    p = polynomial(8, terms)
    inputs = bits.random_rows(trials, 8, rng)
    labels = ((p(inputs) < 0) ^ (np.arange(trials) < disagreements)).astype(np.uint8)
    certificate = check.gap_bound(p, check.measure(p, Examples(8, inputs, labels)), 0.01)
    assert certificate.regret_bound == pytest.approx(regret, abs=1e-6)
    assert certificate.weight_bound == pytest.approx(weight, abs=1e-6)


@given(cases())
def test_bounds_hold_when_the_evidence_is_the_whole_truth(case):
    signs, p, _ = case
    table = Examples(p.n, brute_force.all_inputs(p.n), (signs < 0).astype(np.uint8))
    truth = check.measure(p, table)
    evidence = check.Evidence(1 << 20, truth.mean_magnitude, truth.mean_square, truth.corrections)
    assert all(claims_hold(bound(p, evidence, 0.3), p, signs) for bound in BOUNDS)
    exact = check.exact_bound(p, table)
    assert claims_hold(exact, p, signs)
    assert exact.regret_bound == pytest.approx(brute_force.regret(signs, exact.parity))


@given(cases(), st.sampled_from([0, 0.1]), st.sampled_from([30, 3000]))
def test_bounds_hold_on_random_examples_with_noisy_labels(case, flip_rate, count):
    signs, p, rng = case
    inputs = bits.random_rows(count, p.n, rng)
    examples = Examples(p.n, inputs, (signs[inputs[:, 0]] < 0).astype(np.uint8))
    evidence = check.measure(p, examples.with_flipped_labels(flip_rate, rng))
    for bound in BOUNDS:
        assert claims_hold(bound(p, evidence, 1e-6), p, signs * (1 - 2 * flip_rate))


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("terms", [{1: 1.0}, {1: 0.9}, {0: 0.5, 1: 0.5, 2: 0.5, 3: -0.5}])
def test_the_exact_chance_of_a_false_claim_is_at_most_delta(bound, terms):
    """Sum over every multiset of 12 examples, for every function of two bits."""
    p, delta, count, worst = polynomial(2, terms), 0.4, 12, 0
    draws = [np.array(d) for d in itertools.combinations_with_replacement(range(4), count)]
    for signs in map(np.array, itertools.product([1, -1], repeat=4)):
        failure = 0
        for x in draws:
            examples = Examples(2, x.astype(np.uint64)[:, None], (signs[x] < 0).astype(np.uint8))
            if not claims_hold(bound(p, check.measure(p, examples), delta), p, signs):
                orders = math.factorial(count) / math.prod(map(math.factorial, np.bincount(x)))
                failure += orders / 4**count
        worst = max(worst, failure)
    assert worst <= delta


def test_a_negated_parity_is_answered_by_any_other():
    p = polynomial(3, {0: -1.0})
    certificate = check.gap_bound(p, check.Evidence(200, 0, 0, np.zeros(3)), 0.01)
    assert certificate.parity != 0
    assert certificate.regret_bound < 0.05


def test_a_string_cannot_be_listed_twice():
    with pytest.raises(ValueError, match="distinct"):
        Polynomial(3, bits.from_ints([5, 5], 3), np.array([0.5, 0.5]))


def test_nearly_boolean_is_not_boolean():
    assert polynomial(2, {0: 0.5, 1: 0.5, 2: 0.5, 3: -0.5}).is_boolean
    assert not polynomial(2, {0: 0.5, 1: 0.5, 2: 0.5, 3: 0.5}).is_boolean
    assert not polynomial(2, {1: 1 - 1e-12}).is_boolean


def test_a_polynomial_of_high_rank_is_evaluated_term_by_term(rng):
    p = Polynomial(70, bits.random_rows(30, 70, rng), rng.normal(size=30))
    inputs = bits.random_rows(9, 70, rng)
    terms = list(zip(bits.to_ints(p.strings), p.coefficients, strict=True))
    expected = [
        sum(c * (-1) ** (s & x).bit_count() for s, c in terms) for x in bits.to_ints(inputs)
    ]
    assert p(inputs) == pytest.approx(expected)
    assert p.magnitude_bound == pytest.approx(abs(p.coefficients).sum())


@pytest.mark.parametrize("trials", [1, 7, 333, 10**5, 10**9])
@pytest.mark.parametrize("risk", [0.9, 0.3, 0.01, 1e-12])
def test_binomial_bounds_are_beta_quantiles(trials, risk):
    for k in {0, 1, trials // 10, trials // 2, trials - 1, trials}:
        upper = beta.isf(risk, k + 1, trials - k) if k < trials else 1
        lower = beta.ppf(risk, k, trials - k + 1) if k else 0
        assert upper_rate(k, trials, risk=risk) == pytest.approx(upper, rel=1e-6)
        assert lower_rate(k, trials, risk=risk) == pytest.approx(lower, rel=1e-6)
