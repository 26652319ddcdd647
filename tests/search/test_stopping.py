"""When the search gives up, and what it returns then."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared import bits
from shared.targets.families import dense_target
from tests.search.cases import (
    noisy_samples,
    terms,
    uniform_samples,
)
from verifier_client.data import Counts, Examples
from verifier_client.search import propose
from verifier_client.search.table_search import TableSearch


@pytest.mark.parametrize("family", ["parity", "ip4"])
def test_uniform_samples_lead_to_no_string_of_the_function(family, rng):
    target = dense_target(family, 64, rng)
    p = propose(uniform_samples(256, 64, rng), Examples.draw(target, 667, rng), rng=rng)
    assert set(bits.to_ints(p.strings)) & set(bits.to_ints(target.spectrum[0])) <= {0}


def test_coin_toss_labels_confirm_nothing(rng):
    target = dense_target("ip4", 32, rng)
    samples = noisy_samples(target, 256, "readout:0.05", rng)
    for _ in range(8):
        examples = Examples.draw(target, 667, rng).with_flipped_labels(0.5, rng)
        assert not len(propose(samples, examples, rng=rng, effort=0.1))


def test_the_seed_fixes_the_result(rng):
    target = dense_target("ip6", 64, rng)
    inputs = noisy_samples(target, 12, "readout:0.05", rng), Examples.draw(target, 2667, rng)
    generators = np.random.default_rng(1), np.random.default_rng(1)
    first, second = (propose(*inputs, rng=each, effort=0.2) for each in generators)
    assert terms(first.strings, first.coefficients) == terms(second.strings, second.coefficients)
    assert generators[0].random() == generators[1].random()


@given(st.data(), st.sampled_from([1, 2, 3, 9, 64, 65, 130]), st.sampled_from([0, 1, 2, 30, 300]))
def test_any_samples_give_a_polynomial_or_none(data, n, num_examples):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    counts = data.draw(st.dictionaries(st.integers(0, (1 << n) - 1), st.integers(1, 10**12)))
    samples = Counts.from_rows(bits.from_ints(counts, n), n, np.array([*counts.values()], np.int64))
    target = dense_target("and3" if n > 2 else "parity", n, rng)
    p = propose(samples, Examples.draw(target, num_examples, rng), rng=rng, effort=0.15)
    assert not len(p) or np.isfinite(p(bits.random_rows(8, n, rng))).all()


@pytest.mark.parametrize(
    ("sent", "n", "count", "noise", "rounds"),
    [
        ("maj3", 64, 512, "readout:0.05", 3),
        ("0", 64, 512, "readout:0.05", 3),
        ("0", 128, 2048, "readout:0.5", 1),
        ("maj3", 64, 24, "readout:0.2", 4),
    ],
    ids=["another function", "idle", "uniform", "too noisy to tell"],
)
def test_rounds_are_spent_only_on_samples_that_may_hide_more(
    sent, n, count, noise, rounds, rng, monkeypatch
):
    scales = []
    monkeypatch.setattr(TableSearch, "run_round", lambda self, scale: scales.append(scale))
    samples = noisy_samples(dense_target(sent, n, rng), count, noise, rng)
    examples = Examples.draw(dense_target("parity", n, rng), 300, rng)
    assert not len(propose(samples, examples, rng=rng, effort=0.4))  # It allows four rounds.
    assert len(scales) == rounds
