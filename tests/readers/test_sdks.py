"""The table of bit orders in docs/formats.md, against each SDK that is installed.

Every circuit flips qubit 0 of three, which must be read as 001.
"""

import json

import pytest

from tests.readers.plain import histogram
from verifier_client.readers import as_counts

pytestmark = pytest.mark.filterwarnings("ignore")


def check(*results, **options):
    for result in results:
        assert histogram(as_counts(result, **options)) == {"001": 2}


def test_braket(saved):
    devices = pytest.importorskip("braket.devices")
    from braket.circuits import Circuit
    from braket.default_simulator import StateVectorSimulator

    result = devices.LocalSimulator().run(Circuit().x(0).i(1).i(2), shots=2).result()
    counts = result.measurement_counts
    check(result, result.measurements)
    check(counts, saved(str(counts)), bit_order="q0-first")
    shuffled = Circuit().x(2).i(0).i(1).measure([2, 0, 1])
    stored = StateVectorSimulator().run(shuffled.to_ir("OPENQASM"), shots=2).json()
    check(devices.LocalSimulator().run(shuffled, shots=2).result(), saved(stored))


def test_pennylane(saved):
    qml = pytest.importorskip("pennylane")

    @qml.qnode(qml.device("default.qubit", wires=3), shots=2)
    def circuit():
        qml.X(0)
        return qml.counts(), qml.sample()

    counts, samples = circuit()
    check(counts, saved(str(counts)), bit_order="q0-first")
    check(samples)


def test_cirq(saved):
    cirq = pytest.importorskip("cirq")
    qubits = cirq.LineQubit.range(3)

    def run(measurement):
        return cirq.Simulator().run(cirq.Circuit(cirq.X(qubits[0]), measurement), repetitions=2)

    joint, each = run(cirq.measure(*qubits, key="m")), run(cirq.measure_each(*qubits[::-1]))
    for result in (joint, each):
        check(result, result.measurements, saved(cirq.to_json(result)))
    check(each.data, each.multi_measurement_histogram(keys=qubits))
    counts = joint.histogram(key="m")
    check(counts, saved(str(counts)), joint.data, num_bits=3, bit_order="q0-first")


def test_iqm(saved):
    models = pytest.importorskip("iqm.station_control.interface.models")
    from iqm.qiskit_iqm import IQMJob

    shots = {"b_1_1_0": [[0], [0]], "a_2_0_1": [[0], [0]], "a_2_0_0": [[1], [1]]}
    counts = models.CircuitMeasurementCounts(measurement_keys=list(shots), counts={"001": 2})
    check(IQMJob._iqm_format_measurement_results(shots, 2), shots)
    check(counts, [counts], saved(counts.model_dump_json()))


def test_pytket(saved):
    pytket = pytest.importorskip("pytket")
    from pytket.backends.backendresult import BackendResult
    from pytket.utils import OutcomeArray

    names, shot = pytket.Circuit(3, 3).bits[::-1], [0, 0, 1]
    for outcomes in (
        {"shots": OutcomeArray.from_readouts([shot, shot])},
        {"counts": OutcomeArray.from_readouts([shot, shot]).counts()},
    ):
        result = BackendResult(c_bits=names, **outcomes)
        check(result, result.get_counts(), saved(json.dumps(result.to_dict(), default=int)))


def test_qsharp(monkeypatch):
    monkeypatch.setenv("QDK_PYTHON_TELEMETRY", "none")
    qsharp = pytest.importorskip("qsharp")
    check(qsharp.run("{ use q = Qubit[3]; X(q[0]); MResetEachZ(q) }", shots=2))
