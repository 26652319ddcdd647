"""Classification jobs, on each kind of backend and through a real server."""

import json
import pickle
from itertools import product

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from scipy.stats import binom, chi2, chisquare

from prover_server.backends.ibm.packing import Packing
from prover_server.backends.registry import make_backend
from prover_server.tasks.classification import ClassificationTask
from shared.classifiers.costs import basic_gates
from shared.classifiers.model import Classifier
from shared.classifiers.rotation import Rotation
from shared.noise import Noise
from shared.qasm.circuits import append_gates
from shared.qasm.gates import STANDARD
from shared.wire.classification import ClassificationRequest
from tests.robustness.references import (
    MEASURE_Z,
    density,
    random_model,
    random_states,
    smoothed_probabilities,
)
from tests.scripted_server import scripted_server
from tests.servers import running_prover
from verifier_client.remote.client import Prover
from verifier_client.robustness.certification import certify, certify_counts, certify_exact

# Ten thousand gates in a few lines, each of which a compiler turns into 55.
WIDE_GATES = (
    "qubit[4] q; bit m; gate g0 a,b,c,d { c3sx a,b,c,d; }"
    + "".join(f"gate g{i + 1} a,b,c,d {{ {f'g{i} a,b,c,d;' * 10} }}" for i in range(4))
    + "g4 q[0],q[1],q[2],q[3]; m = measure q[3];"
)


@pytest.fixture(scope="module")
def prover():
    with running_prover("--backend", "aer") as running:
        yield running


@pytest.fixture
def files(tmp_path):
    (tmp_path / "model.qasm").write_text(MEASURE_Z)
    np.save(tmp_path / "inputs.npy", np.eye(2))
    return ["--model", tmp_path / "model.qasm", "--inputs", tmp_path / "inputs.npy"]


def make_task(model, states, *, shots, angle_range, seed=1):
    parts = {"inputs": states.real.tolist(), "imaginary": states.imag.tolist()}
    request = ClassificationRequest(model=model, shots=shots, angle_range=angle_range, **parts)
    return ClassificationTask.from_request(request, seed)


def counts_from(backend, task, noise="none"):
    result = make_backend(backend, noise=Noise.parse(noise)).run(task)
    return np.array(task.reply(result.outcomes)["counts"])


@pytest.mark.parametrize("backend", ["exact", "aer"])
def test_counts_follow_the_smoothed_classifier(rng, backend):
    model, states = random_model(rng, 4, 2), random_states(rng, 3, 8)
    task = make_task(qasm2.dumps(model), states, shots=50_000, angle_range=[-0.4, 1.5])
    for state, counts in zip(states, counts_from(backend, task), strict=True):
        expected = smoothed_probabilities(model, density(state), -0.4, 1.5)
        assert chisquare(counts, 50_000 * expected).pvalue > 1e-4


@pytest.mark.parametrize("backend", ["exact", "aer"])
@pytest.mark.parametrize(
    ("gates", "start", "end"),
    [
        ("ctrl(3) @ x q[0], q[1], q[2], q[3];", 0b10111, 0b11111),
        ("ctrl(3) @ x q[0], q[1], q[2], q[3];", 0b10100, 0b10100),
        ("inv @ dcx q[0], q[1];", 0b01, 0b11),
        ("inv @ csx q[0], q[1]; csx q[0], q[1]; inv @ iswap q[0], q[2];", 0b01, 0b100),
    ],
)
def test_gates_act_on_the_input_and_leave_its_idle_qubits_alone(backend, gates, start, end):
    model = f"qubit[5] q; bit[5] c; {gates} c = measure q;"
    task = make_task(model, np.eye(32)[[start]] + 0j, shots=20, angle_range=[0.0, 0.0])
    assert counts_from(backend, task)[0, end] == 20


@pytest.mark.parametrize("real", [True, False])
def test_device_circuits_prepare_the_same_states(rng, real):
    states = random_states(rng, 3, 8)
    states = states.real + 0j if real else states
    states[0, 2:6] = 0
    task = make_task(qasm3.dumps(random_model(rng, 4, 2)), states, shots=6, angle_range=[0.0, 2.0])
    device = GenericBackendV2(5, coupling_map=[[i, i + 1] for i in range(4)], seed=1)
    for pair in zip(task.circuits(device), task.circuits(None), strict=True):
        found, expected = (smoothed_probabilities(each, [1, 0], 0, 0) for each in pair)
        assert found == pytest.approx(expected, abs=1e-7)


def test_the_limits_count_no_fewer_gates_than_a_compiler_makes():
    gates = {(name, gate.num_angles, gate.num_qubits) for name, gate in STANDARD.items()}
    calls = [(f"{name}({','.join('123456'[:k])})", n) for name, k, n in sorted(gates) if n]
    calls += [(f"ctrl({n - 1}) @ x", n) for n in (4, 6, 9)]
    tests = ["", "if (m[0])", "if (m == 5)"]
    for test, (call, n) in product(tests, calls):
        if not test or call.startswith(("u(", "cx(", "cu(", "ccx", "c3sx", "ctrl(3)", "rzz")):
            operands = ",".join(f"q[{qubit}]" for qubit in range(n))
            model = f"qubit[{n}] q; qubit[3] r; bit[3] m; m = measure r; {test} {call} {operands};"
            classifier = Classifier.parse(model)
            circuit = QuantumCircuit(n + 3)
            append_gates(circuit, classifier.gates)
            settings = {"optimization_level": 0, "qubits_initially_zero": False}
            size = transpile(circuit, basis_gates=["u", "cx"], **settings).size()
            assert size <= basic_gates(classifier), model


def test_a_fake_device_runs_the_task():
    task = make_task(MEASURE_Z, np.eye(2) + 0j, shots=2000, angle_range=[0.0, 0.4])
    counts = counts_from("fake_nairobi", task)
    assert counts.sum(axis=1).tolist() == [2000, 2000]
    assert 1700 < counts[0, 0] < 2000
    assert 1700 < counts[1, 1] < 2000


def test_readout_noise_reaches_the_class():
    task = make_task(MEASURE_Z, np.eye(2) + 0j, shots=10_000, angle_range=[0.0, 0.0])
    assert counts_from("exact", task, "readout:0.2")[0, 1] == pytest.approx(2000, abs=200)


def test_a_seed_rebuilds_the_task():
    tasks = [
        make_task(MEASURE_Z, np.eye(2) + 0j, shots=9999, angle_range=[0.0, 2.0], seed=seed)
        for seed in (1, 1, 2)
    ]
    first, again, other = (counts_from("exact", pickle.loads(pickle.dumps(t))) for t in tasks)
    assert (first == again).all()
    assert (first != other).any()


def test_intervals_cover_at_their_stated_rate(prover, tmp_path):
    """Wide noise, so that shots which shared their angles would be far too dispersed."""
    repeats, shots, alpha, rotation = 1000, 400, 0.2, Rotation.symmetric(2)
    truth = certify_exact(MEASURE_Z, [1, 0], rotation=rotation).results[0]
    settings = {
        "rotation": rotation,
        "shots": shots,
        "alpha": alpha,
        "seed": 1,
        "trust_prover": True,
    }
    path = tmp_path / "reply.json"
    found = certify(MEASURE_Z, [[1, 0]] * repeats, Prover(prover.url), save=path, **settings)

    false = sum(each.top_probability > truth.top_probability for each in found.results)
    assert binom.ppf(1e-4, repeats, 0.08) < false < binom.ppf(1 - 1e-4, repeats, alpha / 2)
    p = truth.top_probability
    zeros = np.array(json.loads(path.read_text())["counts"])[:, 0]
    scores = (zeros - shots * p) / np.sqrt(shots * p * (1 - p))
    assert 1e-4 < chi2.cdf(scores @ scores, repeats) < 1 - 1e-4
    assert abs(scores[1:] @ scores[:-1]) < 4 * np.sqrt(repeats)


def test_a_saved_reply_certifies_the_same(qverify, prover, files, tmp_path):
    saved = tmp_path / "reply.json"
    flags = ["--prover", prover.url, "--tan-range", 0.5, 1, "--save", saved, "--json"]
    first = qverify("certify", *files, *flags).json
    assert json.loads(saved.read_text())["shots"] == 4096
    assert [each["label"] for each in first["results"]] == [0, 1]
    assert 0.36 < first["results"][0]["trace_radius"] < 0.405621
    assert qverify("certify", "--counts", saved, *files, "--json").json == first
    assert qverify("certify", "--counts", saved, "--json").json["basis"] == "trusted"


def test_inputs_past_one_request_are_split_and_joined(prover, rng, tmp_path):
    model = "qubit[8] q; bit[2] c; c[0] = measure q[0]; c[1] = measure q[1];"
    labels = rng.integers(4, size=130)
    states = np.eye(256)[labels] + 0.1 * random_states(rng, 130, 256)
    client = Prover(prover.url)
    found = certify(model, states, client, shots=100, save=tmp_path / "reply.json")
    assert client.num_replies == 2
    assert [path.name for path in tmp_path.iterdir()] == ["reply.json"]
    for result in (found, certify_counts(tmp_path / "reply.json")):
        assert [each.label for each in result.results] == labels.tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": [[1, 0], [0, 0]]}, "row 2"),
        ({"inputs": [[1, 0], [1, 0, 0, 0]]}, "row 2"),
        ({"imaginary": [[1, 0], [1, 0]]}, "shape"),
        ({"model": 'include "other.inc";'}, "can be included"),
        ({"angle_range": [1, 0]}, "rising order"),
        ({"features": [[1]]}, "exactly one of"),
        ({"sigma": 1}, "goes with"),
        ({"inputs": None, "features": [[1]]}, "declares 0 inputs"),
        ({"classes": [0, 1, 1]}, "table of classes"),
        ({"class_bits": [5]}, "at least one measured bit"),
        ({"model": WIDE_GATES, "inputs": [[1, 0]] * 190}, "past the limit of 3 for this model"),
        ({"inputs": [[1, 0]] * 2, "shots": 10_000_000}, "several requests"),
    ],
)
def test_the_server_refuses_bad_requests(prover, change, cause):
    body = {"model": MEASURE_Z, "inputs": [[1, 0]], "shots": 10} | change
    answer = prover.http.post("/v1/classifications", json=body)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


@pytest.mark.parametrize(
    "change",
    [
        {"counts": [[10, 0]]},
        {"counts": [[10, 0, 0], [0, 10, 0]]},
        {"counts": [[10, 0], [0, 99]]},
        {"counts": [[10, 0], [-1, 11]]},
        {"counts": [[99, 0], [0, 99]], "shots": 99},
        {"angle_range": [0, 1]},
    ],
)
def test_a_reply_that_differs_from_the_request_is_rejected(qverify, files, tmp_path, change):
    reply = {"shots": 10, "angle_range": [0, 0], "counts": [[10, 0], [0, 10]]} | change
    with scripted_server(lambda request: request.answer(200, reply)) as server:
        flags = ["--prover", server.url, "--shots", 10, "--no-noise", "--save", tmp_path / "r.json"]
        assert qverify("certify", *files, *flags).status == 1
    assert json.loads((tmp_path / "r.json").read_text()) == reply


def test_a_failed_request_loses_none_before_it(qverify, files, tmp_path):
    reply = {"shots": 10**7, "angle_range": [0, 0], "counts": [[10**7, 0]], "job_id": "paid"}

    def script(request):
        request.answer(*((200, reply) if len(request.server.requests) % 2 else (424, {})))

    with scripted_server(script) as server:
        flags = ["--prover", server.url, "--shots", 10**7, "--no-noise"]
        run = qverify("certify", *files, *flags, "--save", tmp_path / "r.json")
        unsaved = qverify("certify", *files, *flags)
    assert (run.status, unsaved.status) == (3, 3)
    assert "first 1 of the inputs" in unsaved.err
    assert "jobs paid" in unsaved.err
    assert "--resume" not in unsaved.err  # That would only find the failed job again.
    assert "r.part1.json" in run.err
    assert certify_counts(tmp_path / "r.part1.json").results[0].label == 0


def test_nothing_is_sent_until_the_input_is_right(qverify, files, tmp_path):
    (tmp_path / "labels.csv").write_text("0\n7\n")
    mistakes = [
        ["--labels", tmp_path / "labels.csv"],
        ["--alpha", 2],
        ["--shots", 0],
        ["--shots", 10**8],
        ["--report", tmp_path / "missing" / "run.html"],
    ]
    with scripted_server(lambda request: request.answer(500)) as server:
        for flags in mistakes:
            assert qverify("certify", *files, "--prover", server.url, *flags).status == 2
    assert not server.requests


def test_a_stored_request_rebuilds_the_layout_that_was_submitted():
    """A pending paid job is read back by this layout, so changing it needs a migration."""
    task = make_task(MEASURE_Z, np.eye(2) + 0j, shots=2000, angle_range=[0.0, 1.0])
    assert (task.owners.tolist(), task.shot_counts) == ([0, 0, 1, 1], [1959, 41, 1957, 43])
    assert Packing.cheapest(task.shot_counts).shots_per_pub == 490
