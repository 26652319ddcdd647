"""A quantum classifier, its amplitude-encoded inputs, and the limits on running it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shared.bits import Ints
from shared.classifiers.rotation import Rotation
from shared.errors import InputError
from shared.limits import MAX_SHOTS
from shared.qasm.gates import Instruction
from shared.qasm.parser import Program, parse_program

States = NDArray[np.complex128]

MAX_QUBITS = 12
MAX_CLASS_BITS = 10
MAX_MODEL_GATES = 20_000
# For one request:
MAX_CIRCUITS = 5_000
MAX_TOTAL_GATES = 2_000_000
MAX_COUNTS = 500_000


@dataclass(frozen=True)
class Classifier:
    """Gates, then a measurement: bit i of the class is read from qubit `readout[i]`.

    An input of 2^n amplitudes fills qubits 0 to n − 1. Any others are ancillas, and start in |0⟩.
    """

    num_qubits: int
    gates: tuple[Instruction, ...]
    readout: dict[int, int]
    num_class_bits: int

    @classmethod
    def parse(cls, qasm: str) -> Self:
        program = parse_program(qasm, max_qubits=MAX_QUBITS)
        gates, sources = _split_off_measurements(program)
        if not sources:
            raise InputError("the model has no measurement: the measured register is the class")
        registers = program.classical_registers.values()
        clbits = [bit for each in registers if not sources.keys().isdisjoint(each) for bit in each]
        readout = {place: sources[bit] for place, bit in enumerate(clbits) if bit in sources}
        classifier = cls(program.num_qubits, gates, readout, len(clbits))
        if len(clbits) > MAX_CLASS_BITS:
            raise InputError(
                f"the model's class has {len(clbits)} bits, past the limit of {MAX_CLASS_BITS}"
            )
        if classifier.size > MAX_MODEL_GATES:
            raise InputError(
                f"the model has {classifier.size:,} gates, past the limit of {MAX_MODEL_GATES:,}"
            )
        return classifier

    @property
    def num_classes(self) -> int:
        return 1 << self.num_class_bits

    @property
    def size(self) -> int:
        """Its gates, with a multi-controlled X counted as roughly what it decomposes into."""
        return sum(2 * len(each.qubits) ** 2 if each.name == "mcx" else 1 for each in self.gates)

    def classes(self) -> Ints:
        """Return the class that each basis state is measured as."""
        states = np.arange(1 << self.num_qubits)
        classes = np.zeros_like(states)
        for bit, qubit in self.readout.items():
            classes |= (states >> qubit & 1) << bit
        return classes

    def encode(self, inputs: NDArray[Any]) -> States:
        """Normalise each row. Qubit 0 is the lowest bit of an amplitude's index."""
        if inputs.ndim != 2 or not inputs.size:
            raise InputError(f"the inputs must be a table, one a row, not of shape {inputs.shape}")
        width, most = inputs.shape[1], 1 << self.num_qubits
        if not 2 <= width <= most or width.bit_count() != 1:
            raise InputError(
                f"wrong dimension: row 1 of the inputs has {width:,} amplitudes, but the model's "
                f"{self.num_qubits} qubits take {most:,}, or a lower power of two that leaves "
                "ancillas (pad with zeros if need be)"
            )
        parts = np.ascontiguousarray(inputs, np.complex128).view(np.float64)
        _refuse_rows(~np.isfinite(parts).all(axis=1), "holds NaN or infinity")
        scales = np.abs(parts).max(axis=1, keepdims=True)  # So that no square overflows.
        _refuse_rows(scales[:, 0] == 0, "is a zero vector, which encodes no state")
        parts = parts / scales
        states: States = (parts / np.linalg.norm(parts, axis=1, keepdims=True)).view(np.complex128)
        return states

    def max_inputs(self, *, num_input_qubits: int, rotation: Rotation, shots: int) -> int:
        """Return how many inputs one request may carry, or refuse if that is none."""
        circuits = rotation.expected_settings(num_qubits=num_input_qubits, shots=shots)
        gates = circuits * (self.size + (2 << num_input_qubits))
        costs = {
            "shots": (shots, MAX_SHOTS),
            "circuits": (circuits, MAX_CIRCUITS),
            "gates in all of its circuits": (gates, MAX_TOTAL_GATES),
            "counts": (self.num_classes, MAX_COUNTS),
        }
        for noun, (cost, limit) in costs.items():
            if cost > limit:
                raise InputError(
                    f"one input needs {cost:,.0f} {noun}, past the limit of {limit:,}: "
                    "use fewer shots or less noise"
                )
        return min(int(limit / cost) for cost, limit in costs.values())


def input_qubits(states: States) -> int:
    return int(states.shape[-1]).bit_length() - 1


def _split_off_measurements(program: Program) -> tuple[tuple[Instruction, ...], dict[int, int]]:
    """Return the gates, and the qubit that each classical bit ends up reading."""
    gates, sources = [], {}
    measured: set[int] = set()
    for each in program.instructions:
        if each.name == "measure":
            if each.qubits[0] in measured:
                raise InputError(f"the model measures qubit {each.qubits[0]} twice")
            sources[each.clbits[0]] = each.qubits[0]
            measured.update(each.qubits)
        elif each.name == "reset":
            raise InputError(f"the model resets qubit {each.qubits[0]}: use a fresh ancilla")
        elif each.name not in ("barrier", "global_phase"):
            if late := measured.intersection(each.qubits):
                raise InputError(
                    f"the model applies {each.name} to qubit {min(late)} after measuring it: "
                    "defer the measurement to the end"
                )
            gates.append(each)
    return tuple(gates), sources


def _refuse_rows(bad: NDArray[np.bool_] | np.bool_, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise InputError(f"row {row + 1} of the inputs (index {row}) {problem}")
