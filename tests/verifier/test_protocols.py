import json
import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.targets.loading import parse_target
from tests import brute_force
from tests.verifier.cases import regret_of, shots_of
from verifier_client import Predictor, check, hypothesis, text
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.verification import tight
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.tight import TightProtocol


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
    for _ in range(3):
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
    verdict = verify(shots_of(other, rng), Examples.draw(target, 1000, rng))
    assert not verdict
    assert verdict.parity is None
    assert re.search("(another|same|this) function", verdict.reason)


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
        if verdict.best_found is None:
            continue
        accepted += verdict.accepted
        g = (1 - 2 * noise) * signs
        truth, listed = brute_force.spectrum(g), bits.to_ints(verdict.spectrum.strings)
        own = (-1) ** verdict.negated * truth[bits.from_set_bits(verdict.best_found)]
        assert ((abs(truth) if negation else truth).max() - own) / 2 <= verdict.regret_bound + 1e-12
        assert (truth[listed] ** 2).sum() >= verdict.weight_bound
        assert abs(truth - brute_force.spectrum(verdict.spectrum(everything))).max() <= (
            verdict.coefficient_error
        )
        predictor = verdict.checked_predictor
        assert np.mean(1 - g * (1 - 2.0 * predictor(everything))) / 2 <= predictor.error_bound
    assert accepted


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


def test_min_weight_can_reject_a_right_answer(rng):
    target = dense_target("parity", 64, rng)
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(0.1, rng)
    assert verify(shots_of(target, rng), examples, min_weight=0.4)
    assert "weight" in verify(shots_of(target, rng), examples, min_weight=0.8).reason
    assert not verify(shots_of(target, rng), examples, min_weight=0.8)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6, 8])
def test_narrow_functions_are_verified_from_random_examples(n, rng):
    for _ in range(10):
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
    assert "0.0% of inputs, though all that is proven is a rate of 0.16." in verdict.reason
    assert "proven" not in verify(shots_of(target, rng), Examples.draw(target, 246, rng)).reason


def test_settings_may_be_any_kind_of_number(rng):
    target = dense_target("ip4", 64, rng)
    verdict = verify(shots_of(target, rng), target, delta=np.float64(0.01), tau=Fraction(1, 4))
    assert json.loads(json.dumps(verdict.to_json()))["tau"] == 0.25


@pytest.mark.parametrize("settings", [{}, {"protocol": "paper", "tau": 0.5}])
def test_too_few_examples_are_refused_before_any_shot(settings, rng):
    examples = Examples.draw(dense_target("maj3", 64, rng), 150, rng)
    with pytest.raises(InputError, match=r"246|76,221"):
        verify(lambda **_: pytest.fail("a shot was paid for"), examples, **settings)


@pytest.mark.parametrize("name", ["epsilon", "delta", "tau", "min_weight"])
@pytest.mark.parametrize("value", [0, -1, 1.5, float("nan"), float("inf")])
def test_no_setting_can_be_vacuous(name, value):
    with pytest.raises(InputError, match=name):
        Requirements(**{name: value})


@pytest.mark.parametrize("effort", [-1, float("nan"), float("inf")])
def test_an_effort_with_no_end_is_refused(effort):
    with pytest.raises(InputError, match="effort"):
        verify({"1": 9}, {"n": 1, "expression": "x0"}, effort=effort)


def test_raw_shots_keep_only_those_with_y():
    shots = Counts.from_rows(bits.from_ints([0b101, 0b001, 0b110, 0b101], 3), 3).to_samples(2)
    assert (bits.to_ints(shots.rows), shots.counts.tolist()) == ([1, 2], [2, 1])


def test_printed_figures_never_claim_more():
    assert text.at_most(0.045526) == "0.046"
    assert text.at_least(0.9999) == "0.999"
    assert [text.confidence(risk) for risk in (0.01, 0.001, 0.1)] == ["99%", "99.9%", "90%"]
    assert text.confidence(1e-30) != "100%"
