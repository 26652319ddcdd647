"""Functions of more forms than a table can hold."""

import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from tests.search.cases import disagreement, noisy_samples, short_target
from verifier_client.data import Examples
from verifier_client.search import propose
from verifier_client.search.clusters import cluster, denoise_by_differences
from verifier_client.search.logistic import Fit
from verifier_client.search.rules import Rule, evaluate, expand
from verifier_client.search.signs import to_strings


def error(target, count, examples, rng, noise="readout:0.05"):
    samples = noisy_samples(target, count, noise, rng)
    return disagreement(
        propose(samples, Examples.draw(target, examples, rng), rng=rng), target, rng
    )


@pytest.mark.parametrize(
    ("family", "count", "examples"),
    [
        ("tree5", 512, 2667),
        ("addr4", 256, 2667),
        ("dnf8x4", 256, 2667),
        ("maj31", 256, 2000),
        ("maj63", 512, 4000),
        ("carry16", 256, 2667),
        ("sparse-tree5", 64, 5333),
    ],
)
def test_few_noisy_samples_give_a_close_hypothesis(family, count, examples, rng):
    assert error(dense_target(family, 64, rng), count, examples, rng) < 0.04


def test_forms_of_a_few_variables_each(rng):
    assert error(short_target("tree5", 128, 4, rng), 1024, 4000, rng) < 0.04


def test_a_vote_that_was_never_sampled_is_solved_for(rng):
    target = dense_target("maj21", 64, rng)
    samples = noisy_samples(target, 2000, "none", rng)
    is_kept = np.isin(samples.rows[:, 0], np.array(target.forms[1:], np.uint64))
    others = type(samples)(64, samples.rows[is_kept], samples.counts[is_kept])
    p = propose(others, Examples.draw(target, 2000, rng), rng=rng)
    assert disagreement(p, target, rng) < 0.005  # Without that vote, 9%.


def test_shifts_correct_strings_that_have_too_few_copies(rng):
    target = dense_target("addr4", 64, rng)
    samples = noisy_samples(target, 256, "readout:0.05", rng)
    votes, radius = cluster(samples.rows.repeat(samples.counts, axis=0), 64)
    sharpened, _ = denoise_by_differences(votes, [], num_shifts=128, max_radius=2 * radius, rng=rng)
    spectrum = set(bits.to_ints(target.spectrum[0]))
    before, after = (np.mean([s in spectrum for s in to_strings(v)]) for v in (votes, sharpened))
    assert before < 0.3
    assert after > 0.8


def test_rules_expand_to_the_function_that_they_define(rng):
    inputs = bits.from_ints(range(64), 6)
    rules = [Rule(0), Rule(0b101).where(0b11, 1), Rule(0b110).where(0b110, 1).where(0b101000, 0)]
    expected = [
        [1] * 64,
        [(-1) ** (x & 0b101).bit_count() * ((x & 0b11).bit_count() % 2) for x in range(64)],
        [(x & 0b110).bit_count() % 2 * (1 - (x & 0b101000).bit_count() % 2) for x in range(64)],
    ]
    assert evaluate(rules, inputs).tolist() == expected
    weights = rng.normal(size=3)
    assert expand(rules, weights, 6)(inputs) == pytest.approx(weights @ expected)


def test_selection_keeps_a_separating_feature_and_drops_idle_ones(rng):
    features = rng.choice([-1, 1], (6, 400)).astype(np.float32)
    features[2] = 1  # It equals the label, so its weight is large and Wald's statistic is small.
    penalties = np.full(6, 8.0)
    assert Fit(features, np.zeros(6)).optimised().backward(penalties)[0] == [2]
    assert Fit(features[:0], np.zeros(0)).forward(features, penalties)[0] == [2]
