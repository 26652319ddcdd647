"""A classifier's circuits: prepare an input, rotate each qubit by RX, and run the model."""

from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.providers import BackendV2

from shared.bits import Floats
from shared.classifiers.amplitudes import States, input_qubits
from shared.classifiers.model import Classifier
from shared.gf2 import walsh
from shared.qasm.circuits import append_gates
from shared.qasm.expressions import Expression, evaluate_all

# Gates that every method of Aer runs as they are.
_AER_GATES = ["u", "p", "rx", "ry", "rz", "cx", "cz", "cp", "rzz", "swap", "ccx"]


def simulator_circuits(
    classifier: Classifier, states: States, rotations: Floats
) -> list[QuantumCircuit]:
    """Build a circuit for each row of `states`, with that row of `rotations` as its RX angles."""
    # The input comes first, so a gate must not borrow an idle qubit as if it were |0⟩.
    model = transpile(
        _model(classifier),
        basis_gates=_AER_GATES,
        optimization_level=1,
        qubits_initially_zero=False,
    )
    circuits = []
    for state, angles in zip(states, rotations, strict=True):
        circuit = model.copy_empty_like()
        circuit.initialize(state, range(len(angles)))
        for qubit, angle in enumerate(angles):
            circuit.rx(angle, qubit)
        circuit.compose(model, inplace=True, copy=False)
        circuits.append(circuit)
    return circuits


def device_circuits(
    classifier: Classifier, states: States, rotations: Floats, device: BackendV2
) -> list[QuantumCircuit]:
    """Compile once, with the input as parameters, so that all inputs meet the same qubits."""
    num_inputs = input_qubits(states)
    with_phases = bool(states.imag.any())
    values = np.hstack([_preparation_angles(states, with_phases=with_phases), rotations])
    parameters = ParameterVector("angle", values.shape[1])
    unused = iter(parameters)
    template = QuantumCircuit(classifier.num_qubits, classifier.num_class_bits)
    for target in reversed(range(num_inputs)):
        for rotate in (template.ry, template.rz)[: 1 + with_phases]:
            for control in _gray_controls(target, num_inputs):
                rotate(next(unused), target)
                if control is not None:
                    template.cx(control, target)
    template.barrier()  # The certificate is about the state at this point.
    for qubit in range(num_inputs):
        template.rx(next(unused), qubit)
    template.compose(_model(classifier), inplace=True)
    compiled = transpile(template, device, optimization_level=2, seed_transpiler=0)
    kept = [parameter.index for parameter in compiled.parameters]
    return [compiled.assign_parameters(row) for row in values[:, kept]]


def feature_template(
    classifier: Classifier, points: Floats, device: BackendV2 | None
) -> tuple[QuantumCircuit, Floats]:
    """Compile once, for a device or Aer. Return the circuit, and its parameters for each point.

    An angle that is undefined at a point counts as 0.
    """
    circuit, parameters = _measured(classifier)
    if device is None:
        compiled = transpile(circuit, basis_gates=_AER_GATES, optimization_level=1)
    else:
        compiled = transpile(circuit, device, optimization_level=2, seed_transpiler=0)
    formulas = {parameter: formula for formula, parameter in parameters.items()}
    values = evaluate_all([formulas[each] for each in compiled.parameters], points)
    return compiled, np.nan_to_num(values.T)


def _model(classifier: Classifier) -> QuantumCircuit:
    return _measured(classifier)[0]


def _measured(classifier: Classifier) -> tuple[QuantumCircuit, dict[Expression, Parameter]]:
    circuit = QuantumCircuit(classifier.num_qubits, classifier.num_class_bits)
    parameters = append_gates(circuit, classifier.gates)
    circuit.measure(list(classifier.readout.values()), list(classifier.readout))
    return circuit, parameters


def _gray_controls(target: int, num_inputs: int) -> Iterator[int | None]:
    """Yield the control of the CNOT after each step of a uniformly controlled rotation."""
    num_controls = num_inputs - 1 - target
    for step in range(1, (1 << num_controls) + 1):
        yield target + min((step & -step).bit_length(), num_controls) if num_controls else None


def _preparation_angles(states: States, *, with_phases: bool) -> Floats:
    """Return the angles of Möttönen's state preparation, in the order of its gates."""
    sizes, phases = (np.abs(states) if with_phases else states.real), np.angle(states)
    levels = []
    while sizes.shape[1] > 1:
        if with_phases:
            levels.append(phases[:, 1::2] - phases[:, ::2])
            phases = (phases[:, 1::2] + phases[:, ::2]) / 2
        levels.append(2 * np.arctan2(sizes[:, 1::2], sizes[:, ::2]))
        sizes = np.hypot(sizes[:, 1::2], sizes[:, ::2])
    return np.hstack([_gray_steps(level) for level in reversed(levels)])


def _gray_steps(angles: Floats) -> Floats:
    """Turn an angle for each value of the controls into the steps between the CNOTs."""
    values = np.arange(angles.shape[1])
    steps: Floats = walsh(angles.T)[values ^ values >> 1].T / len(values)
    return steps
