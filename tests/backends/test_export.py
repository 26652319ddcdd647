"""The circuit leaves, runs elsewhere, and its counts come back."""

import json

import numpy as np
import pytest
from pytket.qasm import circuit_from_qasm
from qiskit import qasm2, qasm3, qpy
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from prover_server import fourier_circuit
from prover_server.backends.fake import load_device
from prover_server.cli import main as qprover
from shared.errors import InputError
from shared.targets.families import dense_target
from shared.targets.loading import load_target
from tests.backends.helpers import shot_probabilities


def ion_trap():
    return GenericBackendV2(6, basis_gates=["rx", "ry", "rxx"], noise_info=False)


def load_qpy(path):
    with path.open("rb") as file:
        return qpy.load(file)[0]


def probabilities(circuit):
    """Each outcome's probability, read off the state through the circuit's own measurements."""
    measures = [each for each in circuit.data if each.name == "measure"]
    qubits = {circuit.find_bit(m.clbits[0]).index: circuit.find_bit(m.qubits[0]) for m in measures}
    state = Statevector(circuit.remove_final_measurements(inplace=False))
    return state.probabilities([qubits[bit].index for bit in range(circuit.num_clbits)])


@pytest.fixture
def target_file(tmp_path, rng):
    path = tmp_path / "target.json"
    path.write_text(json.dumps(dense_target("ip4", 5, rng).to_json()))
    return path


def export(target_file, name, *flags):
    out = target_file.with_name(name)
    assert qprover(["circuit", "--target", str(target_file), "--out", str(out), *flags]) == 0
    return out


@pytest.mark.parametrize("family", ["parity", "~x0", "and3", "maj3", "ip4", "addr", "0"])
def test_the_standard_circuit_samples_the_spectrum(family, rng):
    target = dense_target(family, 8, rng)
    assert np.allclose(probabilities(fourier_circuit(target)), shot_probabilities(target))


@pytest.mark.parametrize("backend", [None, "fake_nairobi", f"{__name__}:ion_trap"])
@pytest.mark.parametrize(
    ("name", "flags", "load"),
    [
        ("c.qasm", [], qasm3.load),
        ("c.qasm", ["--qasm-version", "2"], qasm2.load),  # Strictly: with no legacy gates.
        ("c.qpy", [], load_qpy),
    ],
)
def test_each_format_comes_back_through_qiskit(target_file, backend, name, flags, load):
    out = export(target_file, name, *flags, *(["--backend", backend] if backend else []))
    assert np.allclose(probabilities(load(out)), shot_probabilities(load_target(target_file)))


def test_a_compiled_circuit_is_in_the_devices_instruction_set(target_file):
    circuit = qasm3.load(export(target_file, "c.qasm", "--backend", "fake_nairobi"))
    instructions = load_device("fake_nairobi").target
    for each in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
        assert each.name == "barrier" or instructions.instruction_supported(each.name, qubits)


def test_counts_from_the_file_are_verified(target_file, qverify):
    circuit = qasm3.load(export(target_file, "c.qasm"))
    counts = AerSimulator().run(circuit, shots=512, seed_simulator=1).result().get_counts()
    saved = target_file.with_name("counts.json")
    saved.write_text(json.dumps(counts))
    assert qverify("verify", "--samples", saved, "--target", target_file).status == 0


@pytest.mark.parametrize("flags", [[], ["--backend", "fake_nairobi"]])
def test_tket_reads_the_same_circuit(target_file, flags):
    circuit = circuit_from_qasm(export(target_file, "c.qasm", "--qasm-version", "2", *flags))
    measured = {bit.index[0]: qubit.index[0] for qubit, bit in circuit.qubit_to_bit_map.items()}
    unitary = type(circuit)(circuit.n_qubits)
    for command in circuit.get_commands():
        if command.op.type.name not in ("Measure", "Barrier"):
            unitary.add_gate(command.op, command.qubits)
    state = Statevector(unitary.get_statevector()).reverse_qargs()  # Its qubit 0 is leftmost.
    found = state.probabilities([measured[bit] for bit in sorted(measured)])
    assert np.allclose(found, shot_probabilities(load_target(target_file)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "c.txt"], "must end in .qasm or .qpy"),
        (["--out", "c.qpy", "--qasm-version", "2"], "goes with a .qasm"),
        (["--out", "c.qasm", "--backend", "fake_lima"], "needs 6 qubits"),
        (["--out", "c.qasm", "--backend", "lab.py:device"], "write lab:device"),
        (["--out", "c.qasm", "--backend", "no_such_lab:device"], "No module named"),
        (["--out", "c.qasm", "--backend", "math:pi"], "must be a BackendV2"),
    ],
)
def test_a_mistake_writes_nothing(target_file, flags, message, capsys, monkeypatch):
    monkeypatch.chdir(target_file.parent)
    assert qprover(["circuit", "--target", target_file.name, *flags]) == 2
    assert message in capsys.readouterr().err
    assert list(target_file.parent.iterdir()) == [target_file]


def test_a_device_with_no_universal_gates_is_refused(rng):
    with pytest.raises(InputError, match="universal"):
        fourier_circuit(dense_target("maj3", 4, rng), AerSimulator(basis_gates=["cx", "h"]))
