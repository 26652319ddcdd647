"""Models and inputs, through `qverify certify --exact`."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, transpile

from prover_server import LocalProver
from shared.errors import InputError
from tests.robustness.references import (
    MEASURE_Z,
    density,
    random_model,
    random_states,
    trace_distance,
)
from verifier_client.robustness.certification import certify as certify_by
from verifier_client.robustness.certification import certify_exact

IRIS = Path(__file__).parents[2] / "examples" / "iris"
TWO_QUBITS = "qubit[2] q; bit[2] c; c = measure q;"


@pytest.fixture
def certify(qverify, tmp_path):
    def run(model, inputs, *flags):
        (tmp_path / "model.qasm").write_text(model)
        path = tmp_path / ("inputs.csv" if isinstance(inputs, str) else "inputs.npy")
        path.write_text(inputs) if isinstance(inputs, str) else np.save(path, inputs)
        files = ["--model", tmp_path / "model.qasm", "--inputs", path]
        return qverify("certify", *files, "--exact", *flags)

    return run


def labels(run):
    return [each["label"] for each in run.json["results"]]


def test_qubit_0_is_the_lowest_bit_of_the_index_and_of_the_class(certify):
    assert labels(certify(TWO_QUBITS, np.eye(4), "--json")) == [0, 1, 2, 3]
    crossed = "qubit[2] q; bit[2] c; c[1] = measure q[0]; c[0] = measure q[1];"
    assert labels(certify(crossed, np.eye(4), "--json")) == [0, 2, 1, 3]


def test_an_unused_register_is_no_part_of_the_class():
    circuit = QuantumCircuit(2, 2)
    circuit.measure_all()
    result = certify_exact(circuit, [0, 0, 1, 0])
    assert (result.num_classes, result.results[0].label) == (4, 2)


def test_ancillas_are_the_high_qubits(certify):
    model = (
        "qubit[4] q; bit c; x q[1]; x q[2]; ctrl(3) @ x q[0], q[1], q[2], q[3]; c = measure q[3];"
    )
    assert labels(certify(model, np.eye(2), "--json")) == [0, 1]
    assert "3 ancillas" in certify(model, np.eye(2)).out


@pytest.mark.parametrize(
    "inputs", [np.array([3, 4j]), np.array([[3e300, 4e300j]]), "x,y\n3e-320,4e-320j\n", "3;4i\n"]
)
def test_inputs_are_normalised_in_any_form(certify, inputs):
    [result] = certify(MEASURE_Z, inputs, "--no-noise", "--json").json["results"]
    assert (result["label"], result["trace_radius"]) == (1, pytest.approx(0.14, abs=1e-3))


@pytest.mark.parametrize(
    ("model", "inputs", "cause"),
    [
        (MEASURE_Z, np.array([[0, 1], [0, 0]]), "row 2 of the inputs (index 1) is a zero vector"),
        (MEASURE_Z, "1,0\n1,1\nnan,1\n", "row 3 of the inputs (index 2) holds NaN"),
        (MEASURE_Z, np.array([[1, np.inf]]), "row 1 of the inputs (index 0) holds NaN or inf"),
        (MEASURE_Z, np.ones((2, 4)), "wrong dimension"),
        (TWO_QUBITS, np.ones((2, 3)), "wrong dimension"),
        (MEASURE_Z, np.ones((1, 1)), "wrong dimension"),
        (TWO_QUBITS, "x0,x1,x2,y\n1,2,3,0\n", "column 4 holds labels"),
        (MEASURE_Z, "1,0\n1,0\n1,0,1\n", "line 3"),
        ("qubit q; h q;", np.eye(2), "no measurement"),
        ("qubit q;\nfoo q;", np.eye(2), "line 2: unknown gate"),
        ("qubit[2] q; bit c; reset q; c = measure q[1];", np.eye(4), "would erase the input"),
        ("qubit[13] q; bit c; c = measure q[0];", np.ones(8192), "take 4,096"),
        ("qubit[12] q; bit[2] c; c[0] = measure q[0];", np.ones(4096), "exact method's limit"),
        ("input float t; qubit q; bit c; rx(t) q; c = measure q;", np.eye(2), "--features"),
    ],
)
def test_bad_input_names_the_cause(certify, model, inputs, cause):
    run = certify(model, inputs)
    assert run.status == 2
    assert cause in run.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [("0\n", "each of 2 inputs"), ("0\n2\n", "row 2 of the labels"), ("0.5\n1\n", "row 1 of the")],
)
def test_bad_labels_name_the_cause(certify, tmp_path, content, cause):
    (tmp_path / "labels.csv").write_text(content)
    assert cause in certify(MEASURE_Z, np.eye(2), "--labels", tmp_path / "labels.csv").err


def test_an_output_never_overwrites_an_input(certify, tmp_path):
    assert certify(MEASURE_Z, np.eye(2), "--report", tmp_path / "model.qasm").status == 2


def test_the_witness_file_holds_the_states(certify, tmp_path):
    flags = ["--tan-range", 0.5, 1, "--witnesses", tmp_path / "w.npz", "--json"]
    run = certify(MEASURE_Z, np.eye(2), *flags)
    assert run.json["privacy"]["epsilon"] == pytest.approx(3.85495, abs=1e-5)
    with np.load(tmp_path / "w.npz") as saved:
        assert saved["inputs"].tolist() == [0, 1]
        distance = trace_distance(density(saved["trace"][0]), density([1, 0]))
    assert distance == pytest.approx(0.405621, abs=1e-6)


def test_one_command_certifies_the_iris_model(qverify, tmp_path):
    files = [f"--{name}={IRIS / name}.csv" for name in ("inputs", "labels")]
    report = tmp_path / "iris.html"
    run = qverify(
        "certify", "--model", IRIS / "model.qasm", *files, "--exact", "--report", report, "--json"
    )
    assert run.json["certified_accuracy"][0] == {
        "radius": 0,
        "accuracy": 1,
        "accuracy_without_noise": 1,
    }
    assert "Did the noise help?" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("layout", [[1, 0], [3, 4], [1, 2], [0, 4]])
@pytest.mark.parametrize("export", [qasm2.dumps, qasm3.dumps, QuantumCircuit.copy])
@pytest.mark.parametrize("basis", [["cx", "u"], ["cx", "rz", "sx"]])
def test_a_transpiled_model_is_refused_unless_its_input_qubits_are_named(layout, export, basis):
    model, state = QuantumCircuit(2, 1), [0.1, 0.9, 0.2, 0.1]
    model.ry(0.3, 0)
    model.cx(0, 1)
    model.measure(1, 0)
    edges = [[0, 1], [1, 2], [2, 3], [3, 4], [0, 4]]
    moved = export(transpile(model, coupling_map=edges, basis_gates=basis, initial_layout=layout))
    with pytest.raises(InputError, match=r"transpile|features or amplitudes"):
        certify_exact(moved, state)
    if (layout, export, basis) != ([1, 0], qasm2.dumps, ["cx", "u"]):  # That shows no sign.
        with pytest.raises(InputError, match="transpile"):
            certify_exact(moved, np.eye(4))
    [found], [expected] = (
        certify_exact(moved, state, input_qubits=layout).results,
        certify_exact(model, state).results,
    )
    assert (found.label, found.trace_radius) == (1, pytest.approx(expected.trace_radius))


@pytest.mark.parametrize(("num_qubits", "width"), [(4, 4), (2, 2), (5, 4), (4, 8)])
def test_rows_that_may_be_features_are_refused(certify, rng, num_qubits, width):
    model, rows = qasm3.dumps(random_model(rng, num_qubits, 1, 6)), rng.uniform(1, 3, (3, width))
    assert "could be features or amplitudes" in certify(model, rows).err
    stated = certify(model, rows, "--input-qubits", *range(width.bit_length() - 1), "--json")
    unit = certify(model, rows / np.linalg.norm(rows, axis=1, keepdims=True), "--json")
    assert labels(stated) == labels(unit)


def test_amplitudes_may_put_qubit_0_first(rng):
    model, states = random_model(rng, 4, 2), random_states(rng, 3, 8)
    mirrored = states[:, [0, 4, 2, 6, 1, 5, 3, 7]]
    expected = certify_exact(model, states)
    found = certify_exact(model, mirrored, bit_order="q0-first")
    assert found.credited_radii() == pytest.approx(expected.credited_radii())
    witness = found.results[0].trace_witness  # It is in the order of the inputs.
    distance = trace_distance(density(witness.vectors), density(mirrored[0]))
    assert distance == pytest.approx(found.results[0].trace_radius)
    prover = LocalProver("exact")
    by_prover = certify_by(model, mirrored, prover, bit_order="q0-first", shots=10**5, seed=1)
    assert [each.label for each in by_prover.results] == [each.label for each in expected.results]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ("parity", [0, 1, 1, 0]),
        ("mod 3", [0, 1, 2, 0]),
        ("2, 0,0,1", [2, 0, 0, 1]),
        ({"00": "cat", "01": "dog", "10": "cat", "11": "cat"}, ["cat", "dog", "cat", "cat"]),
        ({3: -1, 2: -1, 1: 1, 0: 1}, [1, 1, -1, -1]),
        (lambda outcome: outcome == 2, [0, 0, 1, 0]),
        ("-ZI", [-1, -1, 1, 1]),
        ("ZI + 2*IZ - 1.5 II", [1, -1, -1, -1]),
        ("IZ, 2ZI, -0.5ZZ", [1, 1, 0, 2]),
    ],
)
def test_class_maps(classes, expected):
    found = certify_exact(TWO_QUBITS, np.eye(4), classes=classes, labels=expected)
    assert [each.label for each in found.results] == expected


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ("odd", "none of: parity"),
        ("0,1,1", "each of the 4 outcomes"),
        ("1,1,1,1", "different classes"),
        ("mod 1", "at least 2"),
        ({"00": 0, "01": 1}, "each outcome of 2 bits"),
        ("ZZZ", "has 3 letters"),
        ("II", "acts on 1 to"),
        (lambda outcome: outcome[0], "class map failed"),
    ],
)
def test_bad_class_maps_name_the_cause(classes, cause):
    with pytest.raises(InputError, match=cause):
        certify_exact(TWO_QUBITS, np.eye(4), classes=classes)
