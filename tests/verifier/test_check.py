import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from shared import bits, gf2
from tests import brute_force
from verifier_client import check
from verifier_client.check import Evidence, Terms
from verifier_client.data import Examples
from verifier_client.hypothesis import Hypothesis, estimated, tabulated
from verifier_client.polynomial import Polynomial

BOUNDS = [check.gap_bound, check.interval_bound]
AND = np.array([1.0, 1, 1, -1])


def of_table(signs, n=None, listed=None):
    rank = len(signs).bit_length() - 1
    n = n or rank
    forms = bits.from_ints([1 << index for index in range(rank)], n)
    return tabulated(n, forms, signs, None if listed is None else bits.from_ints(listed, n))


def claims_hold(found, h, mean_labels, terms):
    spectrum = brute_force.spectrum(mean_labels)
    listed = bits.to_ints(h.spectrum.strings)
    errors = spectrum.copy()
    errors[listed] -= (1 - 2 * terms.min_label_noise) * h.spectrum.coefficients
    best = abs(spectrum).max() if terms.allow_negation else spectrum.max()
    disagreement = (1 - mean_labels @ h(brute_force.all_inputs(h.spectrum.n)) / len(spectrum)) / 2
    return (
        (terms.allow_negation or not found.negated)
        and (best - (-1) ** found.negated * spectrum[found.parity]) / 2
        <= found.regret_bound + 1e-12
        and (1 - (-1) ** found.negated * spectrum[found.parity]) / 2
        <= found.parity_error_bound + 1e-12
        and (spectrum[listed] ** 2).sum() >= found.weight_bound - 1e-12
        and abs(errors).max() <= found.coefficient_error + 1e-12
        and disagreement <= found.disagreement_bound + 1e-12
    )


@st.composite
def cases(draw):
    """A function's signs, and a hypothesis near it: whole, cut short, or coarsely estimated."""
    n = draw(st.integers(1, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    character = brute_force.spectrum(np.eye(1 << n)[rng.integers(1 << n)]) * (1 << n)
    rate = draw(st.sampled_from([0, 0.1, 0.5, 1]))
    signs = character * np.where(rng.random(1 << n) < rate, -1, 1)
    near = signs * np.where(rng.random(1 << n) < 0.05, -1, 1)
    listed = np.flatnonzero(rng.random(1 << n) < draw(st.sampled_from([0.3, 0.8, 1]))).tolist()
    h = of_table(near, listed=listed)
    if draw(st.booleans()):
        exact, settings = h, {"dimension": 10, "risk": 1e-7, "rng": rng}
        h = estimated(n, exact, lambda v: exact(gf2.span(v)), h.spectrum.strings, **settings)
    return signs, h, draw(st.booleans()), rng


@pytest.mark.parametrize(
    ("table", "trials", "disagreements", "regret", "weight"),
    [
        (AND, 200, 0, 0.045526, 0.911021),
        (AND, 181, 0, 0.050244, 0.902037),
        (np.array([1.0, -1]), 200, 20, 0, 0.462182),
    ],
)
def test_known_values(table, trials, disagreements, regret, weight, rng):
    h = of_table(table, 8)
    inputs = bits.random_rows(trials, 8, rng)
    labels = ((h(inputs) < 0) ^ (np.arange(trials) < disagreements)).astype(np.uint8)
    found = check.gap_bound(h, check.measure(h, Examples(8, inputs, labels)), Terms(delta=0.01))
    assert found.regret_bound == pytest.approx(regret, abs=1e-6)
    assert found.weight_bound == pytest.approx(weight, abs=1e-6)


def by_hand(coefficients, *, listed_error=0.004, unlisted=(-0.03, 0.02), risk=0.001):
    strings = bits.from_ints(range(len(coefficients)), 40)
    spectrum = Polynomial(40, strings, np.array(coefficients))
    return Hypothesis(None, spectrum, listed_error, unlisted, weight=0.81, risk=risk)


@pytest.mark.parametrize("negation", [False, True])
@pytest.mark.parametrize(("errors", "rival"), [(1000, "listed"), (4000, "unlisted")])
def test_the_interval_bound_is_the_formula_of_the_proof(negation, errors, rival):
    """Each term matters: the thirds of δ, the union bound, Bernstein's two terms, λ and μ."""
    h, size, risk = by_hand([0.3] * 50), 20_000, (0.01 - 0.001) / 3
    estimates = np.linspace(0.29, 0.31, 50)
    d = beta.isf(risk, errors + 1, size - errors)

    def bernstein(alpha):
        logarithm = math.log(1 / alpha)
        return math.sqrt(8 * d * logarithm / size) + 2 * logarithm / (3 * size)

    floor = 0.31 - 0.004 - bernstein(risk / (100 if negation else 50))
    ceilings = {
        "listed": estimates[-2] + 0.004 + bernstein(risk),
        "unlisted": 2 * d + (0.03 if negation else 0.02),
    }
    terms = Terms(delta=0.01, allow_negation=negation)
    found = check.interval_bound(h, Evidence(size, errors, estimates), terms)
    assert ceilings[rival] == max(ceilings.values())
    assert (found.parity, found.negated) == (49, False)
    assert found.regret_bound == pytest.approx((ceilings[rival] - floor) / 2, rel=1e-6)
    assert found.parity_error_bound == pytest.approx((1 - floor) / 2, rel=1e-6)
    assert found.coefficient_error == pytest.approx(2 * d + 0.03, rel=1e-6)
    overlap = (1 - 2 * d) * 0.9 - math.sqrt((1 - (1 - 2 * d) ** 2) * (1 - 0.81))
    assert found.weight_bound == pytest.approx(overlap**2, rel=1e-6)

    measured = check.interval_bound(h, Evidence(size, errors, estimates, (-0.33, 0.32)), terms)
    highest = (0.33 if negation else 0.32) + bernstein(risk)
    ceiling = max(ceilings["listed"], min(ceilings["unlisted"], highest))
    assert measured.regret_bound == pytest.approx((ceiling - floor) / 2, rel=1e-6)


@pytest.mark.parametrize("promise", [0, 0.1])
@pytest.mark.parametrize(("second", "rival"), [(0.25, 0.254), (0.0, 0.2)])
def test_the_gap_bound_is_the_formula_of_the_proof(promise, second, rival):
    h = by_hand([second, 0.3], unlisted=(-0.25, 0.2))
    d = beta.isf(0.009, 151, 850)
    terms = Terms(delta=0.01, min_label_noise=promise)
    found = check.gap_bound(h, Evidence(1000, 150, np.zeros(2)), terms)
    regret = 2 * (d - promise) - (1 - 2 * promise) * (0.3 - 0.004 - rival) / 2
    assert (found.parity, found.regret_bound) == (1, pytest.approx(regret, rel=1e-6))
    assert found.coefficient_error == pytest.approx(2 * (d - promise) + (1 - 2 * promise) * 0.25)


def test_a_hypothesis_that_always_errs_proves_nothing():
    found = check.gap_bound(by_hand([0.3, 0]), Evidence(50, 50, np.zeros(2)), Terms(delta=0.01))
    assert (found.weight_bound, found.parity_error_bound) == (0, 1)


def test_the_interval_bound_is_never_worse_than_the_gap_at_its_risk():
    h, evidence = of_table(AND, 30), Evidence(300, 0, np.array([0.5, 0.5, 0.5, -0.5, 0]))
    gap = check.gap_bound(h, evidence, Terms(delta=0.01))
    assert check.interval_bound(h, evidence, Terms(delta=0.03)) == gap


@given(cases())
def test_measured_estimates_are_those_of_brute_force(case):
    signs, h, _, _ = case
    n, h = h.spectrum.n, replace(h, listed_error=0)
    own = h(brute_force.all_inputs(n))
    evidence = check.measure(h, Examples(n, brute_force.all_inputs(n), (signs < 0).view(np.uint8)))
    listed = bits.to_ints(h.spectrum.strings)
    rest = np.delete(brute_force.spectrum(signs), listed)
    assert evidence.disagreements == (own != signs).sum()
    corrections = brute_force.spectrum(signs - own)[listed]
    assert evidence.estimates == pytest.approx(h.spectrum.coefficients + corrections)
    assert evidence.unlisted == pytest.approx((rest.min(initial=np.inf), rest.max(initial=-np.inf)))


@pytest.mark.parametrize(("n", "unlisted"), [(16, (-0.5, 0.5)), (17, (-math.inf, math.inf))])
def test_unlisted_strings_are_measured_only_up_to_16_variables(n, unlisted):
    examples = Examples(n, brute_force.all_inputs(2), (AND < 0).view(np.uint8))
    evidence = check.measure(of_table(np.array([1.0, -1]), n), examples)
    assert (evidence.num_examples, evidence.disagreements) == (4, 1)
    assert evidence.estimates.tolist() == [0.5, 0.5]
    assert evidence.unlisted == unlisted


@given(cases())
def test_bounds_hold_when_the_evidence_is_the_whole_truth(case):
    signs, h, negation, _ = case
    n, terms = h.spectrum.n, Terms(delta=0.3, allow_negation=negation)
    truth = check.measure(h, Examples(n, brute_force.all_inputs(n), (signs < 0).view(np.uint8)))
    evidence = replace(truth, num_examples=1 << 20, disagreements=truth.disagreements << 20 - n)
    assert all(claims_hold(bound(h, evidence, terms), h, signs, terms) for bound in BOUNDS)
    own = h(brute_force.all_inputs(n))
    known = check.known_bound(h, terms)
    assert claims_hold(known, h, own, terms)
    assert known.weight_bound == h.weight
    if not (h.risk or negation):
        assert known.regret_bound == pytest.approx(brute_force.regret(own, known.parity))


@given(cases(), st.sampled_from([0, 0.1]), st.booleans(), st.sampled_from([30, 3000]))
def test_bounds_hold_on_random_examples_with_noisy_labels(case, flip_rate, is_promised, count):
    signs, h, negation, rng = case
    terms = Terms(delta=1e-6, allow_negation=negation, min_label_noise=flip_rate * is_promised)
    inputs = bits.random_rows(count, h.spectrum.n, rng)
    examples = Examples(h.spectrum.n, inputs, (signs[inputs[:, 0]] < 0).astype(np.uint8))
    evidence = check.measure(h, examples.with_flipped_labels(flip_rate, rng))
    for bound in BOUNDS:
        assert claims_hold(bound(h, evidence, terms), h, signs * (1 - 2 * flip_rate), terms)


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("table", [np.array([1.0, -1, 1, -1]), AND])
def test_the_exact_chance_of_a_false_claim_is_at_most_delta(bound, table):
    """Sum over every multiset of 8 examples, for every function of two bits."""
    h, terms, count, worst = of_table(table), Terms(delta=0.4), 8, 0
    draws = [np.array(d) for d in itertools.combinations_with_replacement(range(4), count)]
    certificates = {}  # By the inputs on which h errs, since `measure` reads no other example.
    for signs in map(np.array, itertools.product([1.0, -1], repeat=4)):
        chances = Counter()
        for x in draws:
            if (wrong := tuple(x[signs[x] != table[x]])) not in certificates:
                labels = (signs[x] < 0).astype(np.uint8)
                examples = Examples(2, x.astype(np.uint64)[:, None], labels)
                certificates[wrong] = bound(h, check.measure(h, examples), terms)
            orders = math.factorial(count) / math.prod(map(math.factorial, np.bincount(x)))
            chances[certificates[wrong]] += orders / 4**count
        failure = sum(p for found, p in chances.items() if not claims_hold(found, h, signs, terms))
        worst = max(worst, failure)
    assert 0 < worst <= terms.delta


@pytest.mark.parametrize("n", [1, 3])
def test_a_negated_parity_is_answered_by_any_other_or_by_itself_negated(n):
    h = of_table(-np.ones(2), n)
    found = check.known_bound(h, Terms(delta=0.01))
    assert (found.parity, found.negated, found.regret_bound) == (1, False, 0)
    found = check.known_bound(h, Terms(delta=0.01, allow_negation=True))
    assert (found.parity, found.negated, found.regret_bound) == (0, True, 0)
