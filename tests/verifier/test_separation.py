"""The check is independent of the search, so no result of the search can make a claim false."""

import json

import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from tests import brute_force
from tests.verifier.cases import shots_of
from verifier_client import check, hypothesis
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.verification import tight
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.tight import TightProtocol


def test_a_retry_draws_nothing_again(rng):
    target = dense_target("ip4", 64, rng)
    shots = shots_of(target, rng)
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(0.03, rng)
    first, second = verify(shots, examples, seed=1), verify(shots, examples[::-1], seed=2)
    assert first.to_json() == second.to_json()


def test_the_check_sees_only_examples_that_the_search_did_not(rng, monkeypatch):
    searched, measured = [], []
    propose, measure = tight.propose, check.measure
    monkeypatch.setattr(
        tight, "propose", lambda s, e, **k: searched.append(e) or propose(s, e, **k)
    )
    monkeypatch.setattr(check, "measure", lambda p, e: measured.append(e) or measure(p, e))
    target = dense_target("ip4", 64, rng)
    verdict = verify(shots_of(target, rng), Examples.draw(target, 1000, rng))
    assert len(searched) == 1
    assert len(measured[-1]) == verdict.num_check_examples == 1000 - len(searched[0])
    assert not np.intersect1d(searched[0].inputs, measured[-1].inputs).size


def test_the_subspaces_are_drawn_once_from_a_stream_of_their_own(rng, monkeypatch):
    scores = Polynomial(40, bits.random_rows(21, 40, rng), np.ones(21))
    inputs = bits.random_rows(6000, 40, rng)
    examples = Examples(40, inputs, (scores(inputs) < 0).astype(np.uint8))
    estimated, drawn, searched = hypothesis.estimated, [], []

    def search(samples, seen, *, rng, effort):
        searched.append(rng.random(len(searched) + 1))  # Each call draws a different amount.
        return scores

    def coarsely(*arguments, **settings):
        drawn.append(estimated(*arguments, **settings | {"dimension": 12}))
        return drawn[-1]

    monkeypatch.setattr(tight, "propose", search)
    monkeypatch.setattr(hypothesis, "estimated", coarsely)
    for _ in range(2):
        TightProtocol(examples, Requirements(), effort=1).judge(Counts.from_rows(inputs[:9], 40))
    assert (len(searched), len(drawn)) == (4, 2)
    assert drawn[0].unlisted == drawn[1].unlisted


@pytest.mark.parametrize("n", [1, 2, 5])
def test_every_claim_is_true_whatever_the_search_returns(n, rng, monkeypatch):
    everything, accepted = brute_force.all_inputs(n), 0
    for trial in range(24):
        signs = np.where(rng.random(1 << n) < rng.choice([0, 0.2, 0.5, 1]), -1.0, 1.0)
        noise, negation, spread = rng.choice([0, 0.1]), trial % 2, rng.choice([0, 0.1, 1])
        guess = brute_force.spectrum(signs) + spread * rng.normal(size=1 << n)
        kept = rng.random(1 << n) < rng.choice([0, 0.7, 1, 1])
        scores = Polynomial(n, everything[kept], guess[kept] * rng.choice([0, 1e-9, 1, 1e9]))
        monkeypatch.setattr(tight, "propose", lambda *_, scores=scores, **__: scores)
        inputs = bits.random_rows(3000, n, rng)
        examples = Examples(n, inputs, (signs[inputs[:, 0]] < 0).astype(np.uint8))
        promise = noise * (trial % 3 == 0)
        needs = Requirements(delta=1e-4, allow_negation=negation, min_label_noise=promise)
        protocol = TightProtocol(examples.with_flipped_labels(noise, rng), needs, effort=1)
        verdict = protocol.judge(Counts.from_rows(everything, n))
        json.dumps(verdict.to_json(), allow_nan=False)
        if verdict.regret_bound is None:
            continue
        accepted += verdict.accepted
        g = (1 - 2 * noise) * signs
        truth, listed = brute_force.spectrum(g), bits.to_ints(verdict.spectrum.strings)
        if verdict.best_found is not None:
            own = (-1) ** verdict.negated * truth[bits.from_set_bits(verdict.best_found)]
            best = (abs(truth) if negation else truth).max()
            assert (best - own) / 2 <= verdict.regret_bound + 1e-12
        assert (truth[listed] ** 2).sum() >= verdict.weight_bound
        assert abs(truth - brute_force.spectrum(verdict.spectrum(everything))).max() <= (
            verdict.coefficient_error
        )
        predictor = verdict.checked_predictor
        assert np.mean(1 - g * (1 - 2.0 * predictor(everything))) / 2 <= predictor.error_bound
    assert accepted
