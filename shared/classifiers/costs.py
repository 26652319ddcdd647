"""What running a classifier costs a prover, and so how many inputs one request may carry."""

from shared.classifiers.amplitudes import MAX_INPUT_QUBITS
from shared.classifiers.model import Classifier
from shared.classifiers.rotation import Rotation
from shared.errors import InputError
from shared.limits import MAX_SHOTS
from shared.qasm.expressions import Expression
from shared.qasm.gates import Instruction

# Limits on one request, which bound a worker's time and memory. A client splits larger work.
MAX_CIRCUITS = 5_000
MAX_TOTAL_GATES = 2_000_000
MAX_COUNTS = 500_000

# The one-qubit gates and CNOTs that Qiskit makes of a gate, at most.
_BY_NAME = {"cx": 1, "cz": 3, "swap": 3, "rzz": 3, "xx_plus_yy": 14, "xx_minus_yy": 14}
_BY_WIDTH = {1: 1, 2: 7, 3: 17, 4: 55}


def basic_gates(classifier: Classifier) -> int:
    """Return how many one-qubit gates and CNOTs the model becomes, at most."""
    return sum(map(_basic_gates, classifier.gates))


def _basic_gates(gate: Instruction) -> int:
    width, controls = len(gate.qubits), len(gate.condition)
    formulas = sum(each.size for each in gate.angles if isinstance(each, Expression)) // 8
    if gate.name == "mcx":
        return 10 * (width + controls) ** 2
    plain = _BY_NAME.get(gate.name, _BY_WIDTH[width])
    if controls:  # Each part of the gate is then controlled, and a CNOT has one control more.
        plain *= 20 * (controls + (width > 1)) ** 2 // (1 + (controls == 1))
    return plain + formulas


def max_amplitude_inputs(
    classifier: Classifier, *, num_input_qubits: int, rotation: Rotation, shots: int
) -> int:
    if classifier.num_qubits > MAX_INPUT_QUBITS:
        raise InputError(
            f"the model needs {classifier.num_qubits} qubits, past the limit of "
            f"{MAX_INPUT_QUBITS} for amplitudes on a prover"
        )
    circuits = rotation.expected_settings(num_qubits=num_input_qubits, shots=shots)
    return _max_inputs(classifier, shots, circuits, preparation=2 << num_input_qubits)


def max_feature_inputs(classifier: Classifier, *, sigma: float, shots: int) -> int:
    """Under Gaussian noise, each shot is a circuit of its own."""
    circuits = shots if sigma else 1
    return _max_inputs(classifier, shots, circuits, preparation=len(classifier.features))


def _max_inputs(classifier: Classifier, shots: int, circuits: float, *, preparation: int) -> int:
    """Return how many inputs one request may carry, or refuse if that is none."""
    gates = circuits * (basic_gates(classifier) + preparation)
    costs = {
        "shots": (shots, MAX_SHOTS),
        "circuits": (circuits, MAX_CIRCUITS),
        "basic gates in all of its circuits": (gates, MAX_TOTAL_GATES),
        "counts": (classifier.num_classes, MAX_COUNTS),
    }
    for noun, (cost, limit) in costs.items():
        if cost > limit:
            raise InputError(
                f"one input needs {cost:,.0f} {noun}, past the limit of {limit:,}: "
                "use fewer shots, less noise or a smaller model"
            )
    return min(int(limit / cost) for cost, limit in costs.values())
