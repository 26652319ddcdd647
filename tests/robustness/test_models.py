"""Models and inputs, through `qverify certify --exact`."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile

from shared.errors import InputError
from tests.robustness.references import MEASURE_Z, density, trace_distance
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
    assert "ancillas: 3" in certify(model, np.eye(2)).out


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


def test_a_model_whose_qubits_were_moved_is_refused():
    model = QuantumCircuit(2, 1)
    model.measure(0, 0)
    moved = transpile(model, coupling_map=[[0, 1]], initial_layout=[1, 0])
    with pytest.raises(InputError, match="moved by transpile"):
        certify_exact(moved, [0, 1, 0, 0])
