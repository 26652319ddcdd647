import json
import re
import tracemalloc
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from qiskit import QuantumCircuit

from shared import bits
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.targets.loading import parse_target
from shared.targets.target import Target
from tests import brute_force
from verifier_client import Predictor, Prover, check, hypothesis, text
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.verification import planning, tight
from verifier_client.verification.api import run_protocol, verify
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.tight import TightProtocol


def shots_of(target, rng, count=512, noise="depolarizing:0.05"):
    rows = Noise.parse(noise).apply(exact_shots(target, count, rng), target.n, rng, with_y=True)
    return Counts.from_rows(rows, target.n + 1)


def regret_of(verdict, target):
    return target.regret(sum(1 << index for index in verdict.parity))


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


@pytest.mark.parametrize("rank", [8, 18])
def test_a_flat_spectrum_is_checked_against_the_user_s_own_target(rank, rng):
    table = rng.integers(0, 2, 1 << rank, dtype=np.uint8)
    target = Target(60, tuple(1 << 3 * index for index in range(rank)), table)
    verdict = verify(shots_of(target, rng, 2048), target, epsilon=0.01, effort=0.05)
    assert verdict.regret_bound == pytest.approx(regret_of(verdict, target))
    assert "for certain" in verdict.reason


def test_a_wide_target_of_the_user_s_is_checked_without_its_table(rng):
    target = dense_target("sparse-carry40", 100, rng)
    verdict = verify(shots_of(target, rng), target, effort=0.2)
    assert regret_of(verdict, target) == 0
    assert verdict.parity_error == pytest.approx(0.25, abs=0.01)


def test_at_small_n_the_examples_bound_every_coefficient(rng):
    """With 35% of the labels flipped, no wider function could be checked."""
    target = dense_target("maj3", 8, rng)
    examples = Examples.draw(target, 60_000, rng).with_flipped_labels(0.35, rng)
    assert regret_of(verify(shots_of(target, rng), examples), target) == 0


def test_a_false_tau_is_refused_in_python_too(rng):
    target = dense_target("~(x0 & x1 & x2)", 8, rng)
    everything = brute_force.all_inputs(8)
    examples = Examples.draw(target, 9000, rng)
    oracle = Prover("http://127.0.0.1").oracle(target)  # It is never asked.
    for samples, source in [
        ({}, target),
        ({}, Examples(8, everything, target(everything))),
        ({}, dense_target("maj31", 40, rng)),
        (oracle, examples),
    ]:
        with pytest.raises(InputError, match="tau 1 is false"):
            verify(samples, source, protocol="paper", tau=1)


def test_a_shortened_spectrum_says_what_its_bounds_cover(rng):
    target = dense_target("ip10", 10, rng)
    everything = brute_force.all_inputs(10)
    table = Examples(10, everything, target(everything))
    result = verify(shots_of(target, rng, 20_000, "none"), table).to_json()
    assert (result["weight_bound"], result["num_terms"], len(result["spectrum"])) == (1, 1024, 256)
    assert "all 1,024 terms" in result["bounds_cover"]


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


def test_a_weight_that_no_shots_could_prove_is_named_as_the_cause(rng):
    with pytest.raises(InputError, match=r"`min_weight` must be below 0\.36"):
        Requirements(min_weight=0.4, min_label_noise=0.2)
    assert Requirements(min_weight=0.35, min_label_noise=0.2)
    target = dense_target("ip14", 14, rng)  # It has 16,384 equal strings, and 4,096 are listed.
    needs = Requirements(min_weight=0.3)
    reason = run_protocol(shots_of(target, rng), target, needs, seed=1, effort=0).reason
    assert "weight of only 0.25" in reason and "shots" not in reason


@pytest.mark.parametrize("n", [1, 3, 6])
def test_a_truth_table_gives_exact_bounds(n, rng):
    labels = rng.integers(0, 2, 1 << n, dtype=np.uint8)
    definition = {"n": n, "forms": [[i] for i in range(n)], "table": "".join(map(str, labels))}
    table = Examples(n, brute_force.all_inputs(n), labels)
    verdict = verify(shots_of(parse_target(definition), rng), table)
    parity = sum(1 << index for index in verdict.parity)
    assert verdict.regret_bound == brute_force.regret(1.0 - 2 * labels, parity) == 0
    assert "for certain" in verdict.reason


def test_a_few_random_rows_that_cover_every_input_are_no_truth_table():
    with pytest.raises(InputError, match="too few"):
        verify({"0": 9}, ([[0], [0], [1], [0]], [0, 0, 0, 0]))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6, 8])
def test_narrow_functions_are_verified_from_random_examples(n, rng):
    for _ in range(10):
        table = "".join(rng.choice(["0", "1"], 1 << min(n, 4)))
        target = parse_target({"n": n, "forms": [[i] for i in range(min(n, 4))], "table": table})
        verdict = verify(shots_of(target, rng), Examples.draw(target, 1000, rng))
        assert verdict, verdict.reason
        assert regret_of(verdict, target) == 0


def test_a_target_may_be_a_dict_a_file_or_a_circuit(job, rng):
    circuit = QuantumCircuit(4)
    circuit.cx([0, 2], 3)
    assert verify({"101": 50}, circuit).parity == [0, 2]
    assert verify({"101": 50}, {"n": 3, "expression": "x0 ^ x2"}).parity == [0, 2]
    assert verify(shots_of(job.target, rng), str(job.definition))
    inputs = rng.integers(0, 2, (500, 3))
    assert verify({"010": 50}, [inputs, inputs[:, 1]]).parity == [1]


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


def test_a_truth_table_rejects_samples_that_hide_the_best_parity():
    target = parse_target({"n": 10, "expression": "x3 ^ x4 ^ x5 ^ x6 ^ x0 & x1 & x2"})
    table = Examples(10, brute_force.all_inputs(10), target(brute_force.all_inputs(10)))
    verdict = verify({"1110000000": 100}, table)
    assert verdict.parity is None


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


@pytest.mark.parametrize(
    ("tau", "samples", "examples"),
    [(1 / 2, 33_779, 76_221), (1 / 4, 540_458, 5_178_769), (1 / 8, 8_647_322, 377_461_461)],
)
def test_the_paper_s_sizes(tau, samples, examples):
    needs = Requirements(tau=tau, protocol="paper")
    job = planning.plan(64, needs)
    assert (planning.paper_sizes(64, needs).samples, job.examples) == (samples, examples)
    assert 2 * samples < job.shots < 2.04 * samples
    assert bool(job.past_limits) == (tau == 1 / 8)


def test_the_paper_s_protocol_streams_its_examples(rng):
    target = dense_target("ip4", 64, rng)
    shots = shots_of(target, rng, 20_000, "readout:0.006")
    tracemalloc.start()
    verdict = verify(shots, target, protocol="paper", tau=1 / 4, seed=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (regret_of(verdict, target), verdict.num_examples) == (0, 5_178_769)
    assert peak < 20e6  # The examples alone would take 47 MB.


def test_the_paper_s_protocol_rejects_a_missing_string(rng):
    target = dense_target("maj3", 64, rng)
    examples = Examples.draw(target, 76_221, rng)
    strings = target.spectrum[0]
    settings = {"protocol": "paper", "tau": 1 / 2}
    whole = verify(Counts.from_rows(strings.repeat(99, axis=0), 64), examples, **settings)
    assert regret_of(whole, target) == 0
    assert not verify(Counts.from_rows(strings[1:].repeat(99, axis=0), 64), examples, **settings)


def test_raw_shots_keep_only_those_with_y():
    shots = Counts.from_rows(bits.from_ints([0b101, 0b001, 0b110, 0b101], 3), 3).to_samples(2)
    assert (bits.to_ints(shots.rows), shots.counts.tolist()) == ([1, 2], [2, 1])


def test_printed_figures_never_claim_more():
    assert text.at_most(0.045526) == "0.046"
    assert text.at_least(0.9999) == "0.999"
    assert [text.confidence(risk) for risk in (0.01, 0.001, 0.1)] == ["99%", "99.9%", "90%"]
    assert text.confidence(1e-30) != "100%"
