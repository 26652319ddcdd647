import re

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from tests.verifier.cases import regret_of, shots_of
from verifier_client.data import Counts, Examples
from verifier_client.learning.api import learn
from verifier_client.verification.api import run_protocol, verify
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.tight import TightProtocol


def test_following_a_rejection_s_advice_settles_it(rng):
    target = dense_target("ip4", 64, rng)
    shots = shots_of(target, rng)
    examples = Examples.draw(target, 64000, rng).with_flipped_labels(0.1, rng)
    verdict = verify(shots, examples[:2000])
    advised = int(verdict.reason.split("About ")[1].split()[0].replace(",", ""))
    assert not verdict
    assert verify(shots, examples[:advised])


def test_a_rejection_gives_the_best_parity_found_and_an_epsilon_that_passes(rng):
    target = dense_target("ip4", 64, rng)
    shots, examples = shots_of(target, rng), Examples.draw(target, 1500, rng)
    examples = examples.with_flipped_labels(0.1, rng)
    verdict = verify(shots, examples)
    assert (verdict.parity, verdict.predictor) == (None, None)
    assert target.regret(bits.from_set_bits(verdict.best_found)) == 0
    assert verdict.parity_error == pytest.approx(0.4, abs=0.05)
    assert "not proven best" in str(verdict)
    assert verify(
        shots, examples, epsilon=float(re.search(r"`epsilon=([\d.]+\d)", str(verdict))[1])
    )


@pytest.mark.parametrize("family", ["ip4", "parity"])
@pytest.mark.parametrize("source", ["examples", "target", "paper"])
def test_pure_noise_names_no_parity_that_a_coin_would_match(family, source, rng):
    target = dense_target(family, 64, rng)
    noise = Counts.from_rows(bits.random_rows(256, 64, rng), 64)
    examples = Examples.draw(target, 1000, rng) if source == "examples" else target
    settings = {"protocol": "paper", "tau": 1} if source == "paper" else {}
    verdict = run_protocol(noise, examples, Requirements(**settings), effort=0.1, seed=1)
    assert not verdict
    assert (verdict.best_found, verdict.parity_error) == (None, None)
    assert "best parity found" not in str(verdict)


def test_learning_from_pure_noise_names_no_parity(rng):
    noise = Counts.from_rows(bits.random_rows(256, 16, rng), 16)
    examples = Examples.draw(dense_target("ip4", 16, rng), 200, rng).with_flipped_labels(0.5, rng)
    assert "No parity was found" in str(learn(noise, examples))


def test_labels_past_the_cap_get_no_advice_to_buy_shots_and_pass_under_a_promise(rng):
    target = dense_target("parity", 64, rng)
    shots = shots_of(target, rng)
    examples = Examples.draw(target, 5000, rng).with_flipped_labels(0.4, rng)
    reason = verify(shots, examples).reason
    assert "shots" not in reason and "should settle" not in reason
    assert "`min_label_noise`" in reason
    verdict = verify(shots, examples, min_label_noise=0.4)
    assert regret_of(verdict, target) == 0
    assert "flipped independently with probability at least 0.4" in str(verdict)
    assert verdict.spectrum.coefficients == pytest.approx([0.2])


@pytest.mark.parametrize(
    ("shots", "noise", "advice"),
    [
        (4096, "readout:0.05", "try more examples."),
        (4096, "readout:0.33", "try more shots or examples."),
        (64, "readout:0.05", "try more shots or examples."),
    ],
)
def test_more_shots_are_advised_only_while_they_could_show_more(shots, noise, advice, rng):
    samples = shots_of(dense_target("ip4", 64, rng), rng, shots, noise).to_samples(64)
    coins = Examples(64, bits.random_rows(500, 64, rng), rng.integers(0, 2, 500, dtype=np.uint8))
    assert TightProtocol(coins, Requirements(), effort=0.05).judge(samples).reason.endswith(advice)


def test_a_weight_that_no_shots_could_prove_is_named_as_the_cause(rng):
    with pytest.raises(InputError, match=r"`min_weight` must be below 0\.36"):
        Requirements(min_weight=0.4, min_label_noise=0.2)
    assert Requirements(min_weight=0.35, min_label_noise=0.2)
    target = dense_target("ip14", 14, rng)  # It has 16,384 equal strings, and 4,096 are listed.
    needs = Requirements(min_weight=0.3)
    reason = run_protocol(shots_of(target, rng), target, needs, seed=1, effort=0).reason
    assert "weight of only 0.25" in reason and "shots" not in reason
