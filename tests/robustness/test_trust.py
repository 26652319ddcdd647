"""Counts are held against the model, and wide models are certified under Gaussian noise."""

import json
import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, reset_error
from scipy.stats import binom, chi2, norm

from prover_server import LocalProver
from tests.robustness.references import (
    MEASURE_Z,
    density,
    random_model,
    random_states,
    smoothed_probabilities,
)
from tests.scripted_server import scripted_server
from verifier_client import InputError, Rotation, certify, certify_counts, certify_exact

ANGLE = "input float x; input float unused; qubit q; bit c; ry(x) q; c = measure q;"


@pytest.fixture
def ask(qverify, tmp_path):
    """Certify through a prover that answers with these counts, whatever it is asked."""

    def run(model, flag, rows, counts, *flags):
        (tmp_path / "model.qasm").write_text(model)
        np.save(tmp_path / "rows.npy", rows)
        reply = {"shots": 1000, "angle_range": [0, 0], "counts": counts}
        reply |= {"format_version": 2, "sigma": 0} if flag == "--features" else {}
        with scripted_server(lambda request: request.answer(200, reply)) as server:
            files = ["--model", tmp_path / "model.qasm", flag, tmp_path / "rows.npy"]
            return qverify(
                "certify", *files, "--prover", server.url, "--shots", 1000, "--no-noise", *flags
            )

    return run


def test_a_liar_gets_neither_another_label_nor_a_wider_radius(ask):
    states = np.sqrt([[0.6, 0.4], [0.9, 0.1], [0.5, 0.5], [1, 0], [1, 0]])
    counts = [[1000, 0], [0, 1000], [1000, 0], [900, 100], [510, 490]]
    found = ask(MEASURE_Z, "--inputs", states, counts, "--json").json
    assert [each["label"] for each in found["results"]] == [0, None, None, 0, None]
    names = ("trace_radius", "fidelity_radius", "top_probability", "rival_probability")
    cut, honest = ([found["results"][at][name] for name in names] for at in (0, 3))
    assert cut == pytest.approx([0.1, 0.5 - 0.24**0.5, 0.6, 0.4])
    assert honest == pytest.approx([0.365225, 0.158517, 0.865225, 0.134775], abs=1e-6)
    assert (found["disagreements"], found["basis"]) == ([1], "checked")
    assert found["results"][1]["disagreement"] == {"counts": 1, "model": 0}
    assert (
        "disagree with the model on 1"
        in ask(MEASURE_Z, "--inputs", states, counts).out.split("\n")[0]
    )

    trusted = ask(MEASURE_Z, "--inputs", states, counts, "--trust-prover")
    assert trusted.out.startswith("Certified 4 of 5 inputs")
    assert "counts are trusted" in trusted.out.split("\n")[0]


def test_features_keep_their_proven_radius_where_the_counts_agree(ask):
    rows, counts = [[0.5, 0], [0.5, 0]], [[950, 50], [50, 950]]
    agreed, denied = ask(ANGLE, "--features", rows, counts, "--json").json["results"]
    assert agreed["feature_radius"] == pytest.approx(np.pi / 2 - 0.5, rel=0.02)
    assert (denied["label"], denied["feature_radius"]) == (None, None)
    assert (
        "only under noise: give --sigma"
        in ask(ANGLE, "--features", rows, counts, "--trust-prover").err
    )


def test_an_honest_but_noisy_device_does_not_certify_the_opposite_label():
    """Its gates lose the qubits that should flip the class."""
    errors = NoiseModel()
    errors.add_all_qubit_quantum_error(reset_error(0.9).expand(reset_error(0.9)), "cx")
    prover = LocalProver(AerSimulator(noise_model=errors, basis_gates=["cx", "u"]))
    model = "qubit[2] q; bit c; cx q[0], q[1]; c = measure q[1];"
    assert certify(model, [[0, 1]], prover, shots=200).results[0].disagreement == (0, 1)
    assert certify(model, [[0, 1]], prover, shots=200, trust_prover=True).results[0].label == 0


def test_the_model_is_simulated_under_the_same_noise(rng):
    model, states = random_model(rng, 4, 2), random_states(rng, 4, 8)
    for low, high in ((0, 0.0245), (-0.4, 1.5)):
        rates = np.array([smoothed_probabilities(model, density(s), low, high) for s in states])
        boasts = (10**6 * np.eye(4, dtype=int)[rates.argmax(axis=1)]).tolist()
        found = certify_counts(boasts, model=model, inputs=states, rotation=Rotation(low, high))
        radii = np.diff(np.sort(rates)[:, -2:])[:, 0] / 2
        shortfalls = radii - [each.trace_radius for each in found.results]
        assert ((shortfalls > 0) & (shortfalls < 2e-5)).all()


def test_a_model_with_channels_and_named_classes_checks_counts_too():
    flip = np.sqrt([0.8, 0.2])[:, None, None] * [np.eye(2), np.eye(2)[::-1]]
    found = certify_counts([{"0": 999}] * 2, model=flip, inputs=np.eye(2), classes="Z").results
    assert (found[0].label, found[0].trace_radius) == (1, pytest.approx(0.3))
    assert found[1].disagreement == (1, -1)


def test_counts_of_your_own_are_checked_when_the_model_is_given():
    model = "qubit[2] q; bit[2] c; c = measure q;"
    counts = [{"01": 900, "11": 100}, {"01": 900, "00": 100}]
    found = certify_counts(counts, model=model, inputs=np.eye(4)[[2, 3]], classes="parity")
    assert ([each.label for each in found.results], found.disagreements) == ([1, None], [1])
    assert "counts are trusted" in str(certify_counts(counts)).split("\n")[0]
    with pytest.raises(InputError, match="of 2 inputs"):
        certify_counts(counts, model=model, inputs=np.eye(4))


def test_counts_are_checked_without_qiskit(tmp_path):
    (tmp_path / "counts.json").write_text('[{"0": 900, "1": 100}, {"0": 900, "1": 100}]')
    (tmp_path / "model.qasm").write_text(ANGLE)
    (tmp_path / "rows.csv").write_text("0.5,0\n3,0\n")
    script = (
        "import sys; sys.modules['qiskit'] = sys.modules['scipy'] = None\n"
        "import verifier_client.robustness.remote\n"
        "from verifier_client.cli.main import main\n"
        "main('certify --counts counts.json --model model.qasm --features rows.csv'.split())"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.stdout.startswith(b"Certified 1 of 2 inputs")


def test_the_radius_under_gaussian_noise_is_cohens():
    [two] = certify_counts([900, 100], sigma=0.5).results
    assert two.feature_radius == pytest.approx(0.5 * norm.ppf(0.865225), abs=1e-5)
    [three] = certify_counts([700, 200, 100], sigma=2).results
    assert three.feature_radius == pytest.approx(norm.ppf(0.645874) - norm.ppf(0.248469), abs=1e-5)
    settings = {"model": ANGLE, "inputs": [0, 0], "sigma": 0.5, "trust_prover": True}
    [by_inf] = certify_counts([900, 100], norm="inf", **settings).results
    assert by_inf.feature_radius == pytest.approx(two.feature_radius / 2**0.5)


@pytest.mark.parametrize("backend", [None, "exact", "aer"])
def test_every_shot_has_noise_of_its_own(backend):
    """Shots that shared a draw, or a simulator's seed, would be far too dispersed."""
    repeats, shots, sigma = 40, 50, 1.5
    settings = {"sigma": sigma, "shots": shots, "seed": 1, "alpha": 1 - 1e-12}
    if backend:
        settings |= {"prover": LocalProver(backend), "trust_prover": True}
    found = certify(ANGLE, [[0.3, 0]] * repeats, **settings).results
    medians = [
        each.top_probability if each.label == 0 else each.rival_probability for each in found
    ]
    zeros = binom.median(shots, medians)
    p = (1 + np.cos(0.3) * np.exp(-(sigma**2) / 2)) / 2
    scores = (zeros - shots * p) / np.sqrt(shots * p * (1 - p))
    assert abs(scores.mean()) < 0.6
    assert 1e-4 < chi2.cdf(scores @ scores, repeats) < 1 - 1e-4


def test_a_liar_gains_nothing_under_gaussian_noise():
    settings = {"model": ANGLE, "inputs": [[1.2, 0], [3, 0]], "sigma": 0.5, "seed": 1}
    cut, denied = certify_counts([[4000, 0], [4000, 0]], **settings).results
    truth = 0.5 * norm.ppf((1 + np.cos(1.2) * np.exp(-1 / 8)) / 2)
    assert 0.7 * truth < cut.feature_radius < truth
    assert denied.disagreement == (0, 1)


def chain(width):
    """The parity of all qubits, after a ladder of CNOTs that turns it into Z on every other one."""
    x, circuit = ParameterVector("x", width), QuantumCircuit(width)
    for qubit in range(width):
        circuit.ry(x[qubit], qubit)
    for qubit in range(width - 1):
        circuit.cx(qubit, qubit + 1)
    return circuit


def test_a_model_too_wide_to_check_needs_trust_and_runs_on_aer(tmp_path):
    rows, prover = np.zeros((2, 24)), LocalProver("aer")
    rows[1, 23] = np.pi
    settings = {"classes": "parity", "sigma": 0.1, "shots": 100, "seed": 1}
    with pytest.raises(InputError, match="24 qubits affect"):
        certify_exact(chain(24), rows, classes="parity")
    with pytest.raises(InputError, match=r"cannot be checked.*`trust_prover`"):
        certify(chain(24), rows, prover, **settings)
    saved = tmp_path / "reply.json"
    found = certify(chain(24), rows, prover, trust_prover=True, save=saved, **settings)
    truth = 0.1 * norm.ppf((1 + np.exp(-12 * 0.1**2 / 2)) / 2)
    assert [each.label for each in found.results] == [0, 1]
    assert all(truth / 3 < each.feature_radius < truth for each in found.results)
    assert json.loads(saved.read_text())["format_version"] == 2
    assert certify_counts(saved).credited_radii() == found.credited_radii()
    with pytest.raises(InputError, match="was run on features"):
        certify_counts(saved, model=MEASURE_Z, inputs=np.eye(2))


def test_a_wide_model_whose_class_needs_few_qubits_is_proven():
    [found] = certify_exact(chain(40), np.zeros(40), classes="I" * 39 + "Z").results
    assert found.feature_radius == pytest.approx(np.pi / 2, rel=0.02)


def test_features_run_on_a_device():
    found = certify(
        ANGLE, [[0, 0], [3, 0]], LocalProver("fake_nairobi"), sigma=0.2, shots=30, seed=1
    )
    assert [each.label for each in found.results] == [0, 1]
