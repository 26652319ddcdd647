"""Models as their frameworks hold them. Each label must be the framework's own prediction."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes, z_feature_map, zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.algorithms import VQC, VQR, NeuralNetworkClassifier
from qiskit_machine_learning.circuit.library import raw_feature_vector
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from qiskit_machine_learning.optimizers import COBYLA

from prover_server import LocalProver
from verifier_client import InputError, certify, certify_exact
from verifier_client.readers.classifiers.qiskit_circuits import circuit_program

IRIS = Path(__file__).parents[2] / "examples" / "iris" / "iris.csv"
QUICK = {"effort": 0.005}


@pytest.fixture
def flowers():
    rows = np.loadtxt(IRIS, str, delimiter=",", skiprows=1)[::10]
    return rows[:, :4].astype(float) / 4, rows[:, 4]


def assert_predicts(found, predict, points):
    """The labels are the framework's, and it too sees each witness change its label."""
    assert [each.label for each in found.results] == list(predict(points))
    witnesses = [each.feature_witness for each in found.results if each.feature_witness]
    assert witnesses
    assert [w.label for w in witnesses] == list(predict(np.array([w.features for w in witnesses])))


def circuits(num_qubits):
    return {"feature_map": z_feature_map(num_qubits), "ansatz": real_amplitudes(num_qubits, reps=1)}


def trained(model, points, labels):
    model.optimizer, model.initial_point = (
        COBYLA(maxiter=12),
        np.linspace(-2, 2, model.neural_network.num_weights),
    )
    return model.fit(points, labels)


def test_a_vqc_predicts_the_names_that_it_was_fitted_on(flowers):
    points, names = flowers
    vqc = trained(VQC(**circuits(4)), *flowers)
    found = certify_exact(vqc, points, labels=names, **QUICK)
    assert_predicts(found, vqc.predict, points)
    assert found.certified_accuracy()[0]["accuracy"] == vqc.score(points, names)
    assert len(repr(found)) < 100
    clearest = points[np.argsort(vqc.predict_proba(points).max(axis=1))[-2:]]
    by_prover = certify(vqc, clearest, LocalProver("aer"), shots=20_000, seed=1, **QUICK)
    assert [each.label for each in by_prover.results] == list(vqc.predict(clearest))


def test_a_vqc_with_three_classes_and_one_hot_labels(rng):
    points, labels = rng.uniform(0, 1, (9, 2)), np.eye(3)[np.arange(9) % 3]
    vqc = trained(VQC(**circuits(2), output_shape=3), points, labels)
    found = certify_exact(vqc, points, labels=labels, **QUICK)
    assert_predicts(found, lambda rows: vqc.predict(rows).argmax(axis=1), points)
    assert found.certified_accuracy()[0]["accuracy"] == vqc.score(points, labels)


def test_a_vqc_on_raw_feature_vectors_takes_amplitudes(flowers):
    vqc = VQC(feature_map=raw_feature_vector(4), ansatz=real_amplitudes(2))
    found = certify_exact(trained(vqc, *flowers), flowers[0])
    assert [each.without_noise.label for each in found.results] == list(vqc.predict(flowers[0]))


def network(kind, layout=None, **settings):
    encoding, ansatz = zz_feature_map(3), real_amplitudes(3, reps=1)
    circuit = encoding.compose(ansatz)
    if layout:
        line = [[0, 1], [1, 2], [2, 3]]
        circuit = transpile(circuit, coupling_map=line, initial_layout=layout, seed_transpiler=1)
    # The order of the inputs is the network's, and not the circuit's.
    parameters = {"input_params": encoding.parameters[::-1], "weight_params": ansatz.parameters}
    return kind(circuit=circuit, **parameters, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"interpret": lambda outcome: outcome.bit_count() % 2, "output_shape": 2},
        {"interpret": lambda outcome: [2, 0, 0, 1][outcome >> 1], "output_shape": 3},
        {"layout": [3, 0, 1]},
    ],
)
def test_a_sampler_network(rng, settings):
    qnn, weights = network(SamplerQNN, **settings), rng.uniform(-3, 3, 6)
    points = rng.uniform(0, 3, (5, 3))
    found = certify_exact(qnn, points, weights=weights, **QUICK)
    assert_predicts(found, lambda rows: qnn.forward(rows, weights).argmax(axis=1), points)


@pytest.mark.parametrize(
    "observables",
    [
        None,
        SparsePauliOp("XIY", -2),
        SparsePauliOp(["IZZ", "YXI", "III"], [1, -0.7, 0.05]),
        [SparsePauliOp("IIZ"), SparsePauliOp("IYI"), SparsePauliOp(["XZI", "ZII"], [0.5, 2])],
    ],
)
def test_a_classifier_on_an_estimator_network(rng, observables):
    qnn = network(EstimatorQNN, observables=observables, default_precision=0)
    points, several = rng.uniform(0, 3, (6, 3)), isinstance(observables, list)
    labels = np.array(["a", "b", "c"] * 2) if several else np.array([1, -1] * 3)
    model = trained(NeuralNetworkClassifier(qnn, one_hot=several), points, labels)
    found = certify_exact(model, points, labels=labels, **QUICK)
    assert_predicts(found, lambda rows: model.predict(rows).ravel(), points)


def test_a_class_that_no_outcome_gives_still_counts_through_a_prover(rng):
    qnn = network(SamplerQNN, interpret=lambda outcome: outcome.bit_count() % 2, output_shape=3)
    points, weights = rng.uniform(0, 3, (2, 3)), rng.uniform(-3, 3, 6)
    found = certify(
        qnn, points, LocalProver("exact"), weights=weights, shots=10**5, seed=1, **QUICK
    )
    assert found.num_classes == 3
    assert [each.label for each in found.results] == list(
        qnn.forward(points, weights).argmax(axis=1)
    )


def test_qiskits_formulas_keep_their_values(rng):
    x = ParameterVector("p", 3)[::-1]
    operators = [np.add, np.subtract, np.multiply, np.divide, lambda a, b: abs(a) ** -b]

    def formula(depth):
        if not depth:
            return x[rng.integers(3)]
        other = formula(depth - 1) if rng.random() < 0.7 else float(rng.normal())
        return operators[rng.integers(5)](*[formula(depth - 1), other][:: rng.choice([1, -1])])

    for _ in range(60):
        circuit, values = QuantumCircuit(1), rng.uniform(0.5, 1.5, 3)
        with suppress(ZeroDivisionError):  # Qiskit sees that x − x is 0.
            circuit.rx(angle := formula(2).sin() + 7 * x[0], 0)
            [found] = circuit_program(circuit, x, {}).instructions[0].angles
            expected = angle.bind(dict(zip(x, values, strict=True)), allow_unknown_parameters=True)
            assert found.evaluate(values) == pytest.approx(float(expected))


def test_a_circuit_takes_its_weights_by_parameter_name_or_vector():
    x, w = ParameterVector("x", 1), ParameterVector("w", 2)
    circuit = QuantumCircuit(1)
    circuit.ry(w[0] * x[0] + w[1], 0)
    for weights in ({w: [2, 0.5]}, {w[0]: 2, "w[1]": 0.5}):
        [found] = certify_exact(circuit, [0], weights=weights, classes="Z").results
        assert found.feature_witness.distance == pytest.approx((np.pi / 2 - 0.5) / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("build", "settings", "cause"),
    [
        (lambda: VQC(**circuits(3)), {}, "has not been fitted"),
        (lambda: VQR(**circuits(3)), {}, "not a classifier"),
        (lambda: network(SamplerQNN), {}, "pass weights="),
        (lambda: network(SamplerQNN), {"weights": [1, 2]}, "6 real numbers"),
        (lambda: real_amplitudes(3), {"weights": [1, 2]}, "a dict by parameter"),
        (lambda: zz_feature_map(3), {}, "no measurement"),
        (lambda: lambda x: x, {}, "a function cannot be converted"),
    ],
)
def test_what_qiskit_cannot_convert_says_why(build, settings, cause):
    with pytest.raises(InputError, match=cause):
        certify_exact(build(), [[1, 2, 3]], **settings)


def qnode(function, device="default.qubit", wires=3):
    return qml.QNode(function, qml.device(device, wires=wires))


def test_a_trained_qnode(flowers):
    @qnode
    def circuit(weights, x):
        for layer in weights:
            qml.AngleEmbedding(x[:3], wires=range(3), rotation="Y")
            qml.RZ(np.pi * x[3], 1)
            qml.StronglyEntanglingLayers(layer[None], wires=range(3))
        return qml.expval(qml.Z(0))

    points, signs = flowers[0][3:7], np.where(flowers[1][3:7] == "setosa", 1, -1)
    weights = qml.numpy.array(np.linspace(-1, 1, 18).reshape(2, 3, 3))
    for _ in range(2):
        weights = qml.GradientDescentOptimizer(0.3).step(
            lambda w: -sum(y * circuit(w, x) for x, y in zip(points, signs, strict=True)), weights
        )
    for model, settings in ((circuit, {"weights": weights}), (partial(circuit, weights), {})):
        found = certify_exact(model, points, labels=signs, **settings, **QUICK)
        assert_predicts(found, lambda rows: [np.sign(circuit(weights, x)) for x in rows], points)


def embeddings(x):
    qml.IQPEmbedding(x, wires=[0, 1, 2], n_repeats=2)
    qml.QAOAEmbedding(x, np.linspace(0, 2, 6)[None], wires=[2, 0, 1])
    return qml.probs(wires=[2, 0])


def formulas(x):
    qml.Rot(*(np.array([[1, 2, 0], [0, -1, 1], [0.5, 0, 1]]) @ x + 0.1), wires=0)
    qml.RY(np.arccos(x[1] / 9), 1)
    qml.RX(qml.math.sin(x[2]) ** 2, 2)
    qml.adjoint(qml.CRY)(x[0] * x[1], [0, 2])
    qml.PauliRot(x[2], "XY", [1, 0])
    qml.ctrl(qml.RX, control=[0, 1], control_values=[0, 1])(x[0], 2)
    qml.QubitUnitary(qml.matrix(qml.QFT([0, 1])), [2, 1])
    return [qml.expval(qml.X(0)), qml.expval(qml.Z(1) @ qml.Y(2)), qml.expval(qml.Hadamard(2))]


def pooling(x):
    qml.AngleEmbedding(x, wires=range(3))
    qml.IsingXY(0.7, [0, 2])
    first, second = qml.measure(0, reset=True), qml.measure(1)
    qml.cond(first & ~second, qml.RY)(x[1], 2)
    qml.cond(first + second == 1, qml.Rot)(0.3, 1.0, 2.0, 0)
    qml.Hadamard(1)
    qml.CNOT([0, 2])
    return [qml.expval(qml.Z(2) + 0.3 * qml.X(1)), qml.expval(0.2 * qml.Z(0))]


def noisy(x):
    qml.AngleEmbedding(x, wires=range(3), rotation="Y")
    qml.AmplitudeDamping(0.2, 0)
    qml.CNOT([0, 1])
    qml.DepolarizingChannel(0.1, 1)
    qml.CRX(x[0], [2, 1])
    return qml.probs()


@pytest.mark.parametrize("function", [embeddings, formulas, pooling, noisy])
def test_qnodes_of_every_kind(rng, function):
    model = qnode(function, "default.mixed") if function is noisy else qnode(function, wires=None)
    points = rng.uniform(0, 3, (4, 3))
    found = certify_exact(model, points, **QUICK)
    assert_predicts(found, lambda rows: [np.argmax(model(x)) for x in rows], points)
    if function in (embeddings, noisy):
        assert found.results[0].top_probability == pytest.approx(max(model(points[0])))


def test_a_qnode_that_embeds_amplitudes_keeps_its_own_order(rng):
    def circuit(inputs):
        qml.AmplitudeEmbedding(inputs, wires=["c", "a"], pad_with=0, normalize=True)
        qml.CRY(0.8, ["a", "b"])
        qml.RY(0.4, "c")
        return qml.probs(wires=["a", "c"])

    model, rows = qnode(circuit, wires=["a", "b", "c"]), rng.normal(size=(6, 3))
    results = [each.without_noise for each in certify_exact(model, rows).results]
    assert [each.label for each in results] == [np.argmax(model(row)) for row in rows]
    assert results[0].top_probability == pytest.approx(max(model(rows[0])))


@pytest.mark.parametrize(
    ("gates", "result", "cause"),
    [
        (lambda x: qml.RX(1 if x[0] > 0 else 2, 0), qml.probs, "compares or rounds"),
        (lambda x: x[0] == 1 and qml.X(0), qml.probs, "compares or rounds"),
        (lambda x: qml.RX(np.tanh(x[0]), 0), qml.probs, "cannot be traced.*tanh"),
        (lambda x: qml.RX(x[7], 0), qml.probs, "cannot be traced with 2 features"),
        (lambda x: qml.measure(0, postselect=1), qml.probs, "postselects"),
        (lambda x: qml.RX(x[0], 0), qml.state, "must return one expval"),
        (lambda x: [qml.StatePrep(x, 0), qml.RX(x[0], 0)], qml.probs, "both as amplitudes"),
    ],
)
def test_what_pennylane_cannot_convert_says_why(gates, result, cause):
    def circuit(x):
        gates(x)
        return result()

    with pytest.raises(InputError, match=cause):
        certify_exact(qnode(circuit), [[0.6, 0.8]])
    with pytest.raises(InputError, match=r"free arguments are \(a, b\)"):
        certify_exact(qnode(lambda a, b: qml.probs()), [[1, 2]], weights=[1])
