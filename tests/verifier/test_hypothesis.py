import math
import tracemalloc

import numpy as np
import pytest
from scipy.linalg import hadamard

from shared import bits, gf2
from shared.targets.families import dense_target
from tests import brute_force
from verifier_client import hypothesis
from verifier_client.polynomial import Polynomial
from verifier_client.verification import hypotheses
from verifier_client.verification.requirements import Requirements


def majority_coefficient(size, degree):
    half, low = (size - 1) // 2, (degree - 1) // 2
    share = math.comb(half, low) / math.comb(size - 1, degree - 1)
    return (-1) ** low * share * math.comb(size - 1, half) / 2 ** (size - 1)


def test_a_wide_majority_is_bounded_as_its_closed_form_says(rng):
    forms = bits.random_rows(31, 70, rng)
    h = hypotheses.sign_of(Polynomial(70, forms, np.ones(31)), Requirements(), rng)
    found, first = dict(h.spectrum.terms()), majority_coefficient(31, 1)
    assert all(abs(found[s] - first) <= h.listed_error < 0.015 for s in bits.to_ints(forms))
    assert h.unlisted[0] <= majority_coefficient(31, 3) and h.error < 0.025
    assert 0.6 < h.weight <= 32 * first**2
    assert 0 < h.risk < Requirements().delta / 10


def test_heavy_strings_that_the_scores_do_not_name_are_listed(rng):
    """The sign is a majority of three forms. Thirty faint terms keep it from being tabulated."""
    strings = bits.random_rows(33, 130, rng)
    scores = Polynomial(130, strings, np.append(np.ones(3), np.full(30, 2.0**-6)))
    h = hypotheses.sign_of(scores, Requirements(), rng)
    (product,) = bits.to_ints(strings[:1] ^ strings[1] ^ strings[2])
    assert dict(h.spectrum.terms())[product] == pytest.approx(-0.5, abs=h.listed_error)
    assert h.error < 0.02


def test_ties_get_the_same_sign_on_a_subspace_as_one_by_one(rng):
    scores = Polynomial(64, bits.random_rows(24, 64, rng), np.full(24, 0.1)).on_grid()
    inputs = bits.random_rows(5000, 64, rng)
    votes = (1 - 2 * bits.parities(inputs, scores.strings).astype(int)).sum(axis=1)
    assert (np.sign(scores(inputs)) == np.sign(votes)).all()
    h = hypotheses.sign_of(scores, Requirements(), rng)
    ties = math.comb(24, 12) / 2**24  # They count as +1, which is all of h's bias.
    assert dict(h.spectrum.terms())[0] == pytest.approx(ties, abs=h.listed_error)
    assert (h(inputs) == np.where(votes < 0, -1, 1)).all()


def test_an_unlisted_string_is_bounded_however_it_is_hidden(rng):
    target = dense_target("carry16", 200, rng)
    strings, coefficients = target.heavy(0.02)
    hidden = abs(coefficients) > 0.2
    h = hypotheses.of_function(
        200, lambda x: 1.0 - 2 * target(x), strings[~hidden], Requirements(), rng
    )
    assert h.unlisted == (pytest.approx(-0.25, abs=0.02), pytest.approx(0.5, abs=0.02))
    assert h.unlisted[0] <= coefficients.min() and h.unlisted[1] >= coefficients.max()


@pytest.mark.parametrize("listed", [(), (1,), (1, 2, 4), tuple(range(64))])
def test_coarse_estimates_overclaim_at_most_at_their_risk(listed, rng):
    x = np.arange(64)
    table = np.where(np.bitwise_count(x & 31) > 2, -1.0, 1.0) * np.where(x % 7 == 3, -1, 1)
    truth, failures = brute_force.spectrum(table), 0
    for _ in range(100):
        h = hypothesis.estimated(
            6,
            None,
            lambda basis: table[gf2.span(basis)[:, 0]],
            bits.from_ints(listed, 6),
            dimension=9,
            risk=0.05,
            rng=rng,
        )
        strings = bits.to_ints(h.spectrum.strings)
        rest = np.delete(truth, strings)
        failures += not (
            abs(truth[strings] - h.spectrum.coefficients).max() <= h.listed_error
            and h.unlisted[0] <= rest.min()
            and rest.max() <= h.unlisted[1]
            and h.weight <= (truth[strings] ** 2).sum()
        )
    assert failures <= 5


def test_the_estimate_is_the_formula_of_the_proof():
    """Replay the same subspaces, and take each mean from its definition."""
    table = np.where(np.bitwise_count(np.arange(32)) > 2, -1.0, 1.0)
    drawn = []

    def on_subspace(basis):
        drawn.append(basis)
        return table[gf2.span(basis)[:, 0]]

    rng, listed = np.random.default_rng(3), bits.from_ints([1, 2, 4], 5)
    h = hypothesis.estimated(5, None, on_subspace, listed, dimension=9, risk=0.0009, rng=rng)
    draws = drawn[3:]  # The first three only estimate the coefficients.
    assert 4 * 4.0 ** -len(draws) <= 0.0009 < 4 * 4.0 ** -(len(draws) - 1)
    p, size = h.spectrum, 511
    means, listed_means, overlaps = [], [], []
    for basis in draws:
        points = gf2.span(basis)[1:]
        residual = table[points[:, 0]] - p(points)
        means += list(hadamard(512)[:, 1:] @ residual / size)
        listed_means += list((1 - 2.0 * bits.parities(p.strings, points)) @ residual / size)
        overlaps.append(np.mean(table[points[:, 0]] * p(points)))
    norm = np.linalg.norm(p.coefficients)
    overlap = min(overlaps) - 2 * norm / math.sqrt(size)
    margin = 2 * math.sqrt((1 - 2 * overlap + norm**2) / size)
    assert h.unlisted == pytest.approx((min(means) - margin, max(means) + margin))
    assert h.listed_error == pytest.approx(np.abs(listed_means).max() + margin)
    assert h.weight == pytest.approx((overlap / norm) ** 2)


def test_a_table_past_the_listing_limit_bounds_what_it_leaves_out(rng):
    table = rng.choice([-1.0, 1.0], 1 << 13)
    h = hypothesis.tabulated(13, bits.from_ints([1 << i for i in range(13)], 13), table)
    truth = gf2.walsh(table.astype(int)) / len(table)
    rest = np.delete(truth, bits.to_ints(h.spectrum.strings))
    assert len(h.spectrum) == hypothesis.MAX_LISTED + 1
    assert h.unlisted == (rest.min(), rest.max())
    assert h.weight == pytest.approx(1 - rest @ rest)
    assert abs(rest).max() <= abs(h.spectrum.coefficients[hypothesis.MAX_LISTED - 1])


@pytest.mark.parametrize(
    ("table", "n", "listed", "unlisted"),
    [
        ([1, 1, 1, -1], 2, None, (math.inf, -math.inf)),
        ([1, 1, 1, -1], 3, None, (0, 0)),
        ([1, 1, 1, -1], 2, [0, 1], (-0.5, -0.5)),
        ([1, 1, 1, -1], 3, [0, 1], (-0.5, 0)),
        ([1, -1, -1, 1], 2, None, (0, 0)),
    ],
)
def test_a_table_s_unlisted_range_has_zero_only_if_some_string_does(table, n, listed, unlisted):
    candidates = listed and bits.from_ints(listed, n)
    h = hypothesis.tabulated(n, bits.from_ints([1, 2], n), np.array(table, float), candidates)
    assert h.unlisted == unlisted


def test_an_estimate_lists_no_more_than_the_limit(rng, monkeypatch):
    monkeypatch.setattr(hypothesis, "MAX_LISTED", 2)
    table, everything = np.array([1.0, 1, 1, -1]), brute_force.all_inputs(2)
    settings = {"dimension": 9, "risk": 0.01, "rng": rng}
    h = hypothesis.estimated(2, None, lambda v: table[gf2.span(v)[:, 0]], everything, **settings)
    assert len(h.spectrum) == 3
    assert h.error >= 0.5


def test_a_table_s_memory_does_not_grow_with_the_width(rng):
    forms = bits.random_rows(17, 1024, rng)
    table = np.where(np.bitwise_count(np.arange(1 << 17)) > 8, -1.0, 1.0)
    offered = np.concatenate([forms, forms[:3], bits.random_rows(5, 1024, rng)])
    tracemalloc.start()
    h = hypothesis.tabulated(1024, forms, table, offered)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    expected = dict.fromkeys(bits.to_ints(forms), majority_coefficient(17, 1))
    assert dict(h.spectrum.terms()) == expected | {0: 0}
    assert peak < 8e6  # The forms' span alone would take 17 MB.


def test_a_string_cannot_be_listed_twice():
    with pytest.raises(ValueError, match="distinct"):
        Polynomial(3, bits.from_ints([5, 5], 3), np.array([0.5, 0.5]))


def test_a_polynomial_of_high_rank_is_evaluated_term_by_term(rng):
    p = Polynomial(70, bits.random_rows(30, 70, rng), rng.normal(size=30))
    inputs = bits.random_rows(9, 70, rng)
    expected = [
        sum(c * (-1) ** (s & x).bit_count() for s, c in p.terms()) for x in bits.to_ints(inputs)
    ]
    assert p(inputs) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(1,), (2,), (64,), (512,), (32, 3), (128, 1), (8, 2, 5)])
def test_the_transform_of_floats_is_hadamard_s(shape, rng):
    values = rng.normal(size=shape)
    assert gf2.walsh(values) == pytest.approx(np.tensordot(hadamard(len(values)), values, 1))
