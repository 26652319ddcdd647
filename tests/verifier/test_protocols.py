import json
import re
from collections import Counter

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.targets.loading import parse_target
from tests.verifier.cases import regret_of, shots_of
from verifier_client import Predictor
from verifier_client.data import Examples
from verifier_client.verification.api import verify


@pytest.mark.parametrize(
    ("family", "num_examples", "tau", "label_noise"),
    [
        ("parity", 1000, None, 0),
        ("ip4", 1000, None, 0),
        ("ip4", 1000, 1 / 4, 0),
        ("addr", 1000, 1 / 4, 0),
        ("maj5", 4000, 1 / 8, 0),
        ("ip6", 4000, 1 / 8, 0),
        ("parity", 1000, None, 0.1),
        ("ip4", 15000, None, 0.1),
        ("~x0", 1000, None, 0),
        ("1", 1000, None, 0),
        ("0", 1000, None, 0),
    ],
)
def test_an_honest_prover_is_accepted(family, num_examples, tau, label_noise, rng):
    for _ in range(2):
        target = dense_target(family, 64, rng)
        examples = Examples.draw(target, num_examples, rng).with_flipped_labels(label_noise, rng)

        def prover(n, shots, target=target):
            return shots_of(target, rng, shots)

        verdict = verify(prover, examples, tau=tau)
        assert verdict.accepted, verdict.reason
        assert regret_of(verdict, target) == 0
        assert verdict.regret_bound <= 0.05


def test_samples_of_another_function_are_rejected(rng):
    target, other = dense_target("ip4", 64, rng), dense_target("ip4", 64, rng)
    verdict = verify(shots_of(other, rng), Examples.draw(target, 1000, rng), effort=0.3)
    assert not verdict
    assert verdict.parity is None
    assert re.search("(another|same|this) function", verdict.reason)


def test_a_promise_that_the_labels_disprove_is_not_used(rng):
    target = dense_target("maj3", 64, rng)
    examples = Examples.draw(target, 3000, rng).with_flipped_labels(0.1, rng)
    verdict = verify(shots_of(target, rng), examples, min_label_noise=0.2)
    assert not verdict
    assert "is false" in verdict.reason
    assert (verdict.regret_bound, verdict.coefficient_error) == (None, None)
    for source, settings in [(target, {}), (examples, {"protocol": "paper", "tau": 0.5})]:
        with pytest.raises(InputError, match="label noise"):
            verify({}, source, min_label_noise=0.1, **settings)


@pytest.mark.parametrize("source", ["examples", "target", "paper"])
def test_a_negated_parity_is_named_as_such_or_its_error_is_shown(source, rng):
    target = dense_target("~x0", 64, rng)
    shots, form = shots_of(target, rng), bits.set_bits(target.forms[0])
    known = Examples.draw(target, 1000, rng) if source == "examples" else target
    settings = {"protocol": "paper", "tau": 1} if source == "paper" else {}
    plain = verify(shots, known, seed=1, **settings)
    assert plain.parity != form
    assert re.search(r"It errs on (about )?(49|50|51)\.\d% of inputs", plain.reason)
    verdict = verify(shots, known, allow_negation=True, **settings)
    assert (verdict.parity, verdict.negated, verdict.parity_error) == (form, True, 0)
    assert verdict.reason.startswith("1 ⊕ x")


def test_at_small_n_the_examples_bound_every_coefficient(rng):
    """With 35% of the labels flipped, no wider function could be checked."""
    target = dense_target("maj3", 8, rng)
    examples = Examples.draw(target, 60_000, rng).with_flipped_labels(0.35, rng)
    assert regret_of(verify(shots_of(target, rng), examples), target) == 0


def test_the_command_saves_a_predictor_only_with_an_acceptance(qverify, tmp_path, rng):
    target, model = dense_target("ip4", 20, rng), tmp_path / "model.json"
    examples = Examples.draw(target, 15_000, rng).with_flipped_labels(0.1, rng)
    np.save(
        tmp_path / "e.npy", np.column_stack([bits.unpack(examples.inputs, 20), examples.labels])
    )
    for shots, status in [(bits.random_rows(300, 21, rng), 1), (exact_shots(target, 300, rng), 0)]:
        counts = Counter(bits.to_text(shot, 21) for shot in bits.to_ints(shots))
        (tmp_path / "s.json").write_text(json.dumps(counts))
        sources = "--samples", tmp_path / "s.json", "--examples", tmp_path / "e.npy"
        assert qverify("verify", *sources, "--out", model).status == status
        assert model.exists() == (status == 0)
    predictor = Predictor.load(model)
    assert (predictor(examples.inputs) == target(examples.inputs)).all()
    assert 0.1 < predictor.error_bound < 0.115
    assert predictor.delta == 0.01


@pytest.mark.parametrize("family", ["sparse-maj17", "sparse-maj23", "dnf7x3", "sparse-carry8"])
def test_a_known_targets_predictor_keeps_its_light_terms_only_if_they_help(family, rng):
    """Light terms that are cut short spoil a vote or a DNF, but a carry needs all of its own."""
    target = dense_target(family, 60, rng)
    predictor = verify(shots_of(target, rng, 2048, "none"), target, seed=1).predictor
    inputs = bits.random_rows(5000, 60, rng)
    assert (predictor(inputs) == target(inputs)).all()
    assert predictor.error_bound < 0.0003


def test_min_weight_can_reject_a_right_answer(rng):
    target = dense_target("parity", 64, rng)
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(0.1, rng)
    assert verify(shots_of(target, rng), examples, min_weight=0.4)
    verdict = verify(shots_of(target, rng), examples, min_weight=0.8)
    assert not verdict
    assert "weight" in verdict.reason


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6, 8])
def test_narrow_functions_are_verified_from_random_examples(n, rng):
    for _ in range(6):
        table = "".join(rng.choice(["0", "1"], 1 << min(n, 4)))
        target = parse_target({"n": n, "forms": [[i] for i in range(min(n, 4))], "table": table})
        verdict = verify(shots_of(target, rng), Examples.draw(target, 1000, rng))
        assert verdict, verdict.reason
        assert regret_of(verdict, target) == 0


def test_a_parity_needs_few_examples_once_tau_says_it_is_one(rng):
    target = dense_target("parity", 64, rng)
    verdict = verify(shots_of(target, rng), Examples.draw(target, 80, rng), tau=1, epsilon=0.005)
    assert regret_of(verdict, target) == verdict.regret_bound == 0
    # The check has 27 examples, which all agree one time in a hundred at that rate.
    assert "0.0% of inputs, though the proven bound on that rate is 0.16." in verdict.reason
    assert "proven" not in verify(shots_of(target, rng), Examples.draw(target, 246, rng)).reason
