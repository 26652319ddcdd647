"""A user's model, whatever its source, as a program and a map to classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from shared.classifiers.classes import ClassMap, OutcomeClasses
from shared.classifiers.model import Classifier, default_class_bits
from shared.errors import InputError
from shared.qasm.gates import Instruction
from shared.qasm.parser import Program
from shared.qasm.writer import write_program

# Room for a matrix that was saved in single precision.
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Model:
    """`class_bits` are the classical bits of the outcome, and `text` the program as it was given.

    `amplitude_qubits` says where amplitudes go, if the model itself prepares them.
    """

    program: Program
    class_bits: Sequence[int]
    classes: ClassMap
    text: str | None = None
    amplitude_qubits: Sequence[int] | None = None

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier.from_program(self.program, self.class_bits, self.classes)

    def with_inputs_on(self, qubits: Sequence[int]) -> Self:
        """Renumber the qubits so that these come first, and drop the others that are idle."""
        if list(qubits) == list(range(len(qubits))) and not self.program.has_physical_qubits:
            return self
        acting = [each for each in self.program.instructions if each.name != "barrier"]
        used = sorted({qubit for each in acting for qubit in each.qubits})
        places = {old: new for new, old in enumerate(dict.fromkeys([*qubits, *used]))}
        moved = [each._replace(qubits=tuple(places[q] for q in each.qubits)) for each in acting]
        program = replace(self.program, num_qubits=len(places), instructions=moved)
        return replace(self, program=program, text=None)

    def request_fields(self) -> dict[str, Any]:
        """Describe the model to a prover."""
        if not isinstance(self.classes, OutcomeClasses):
            raise InputError(
                "a prover's shots each need a class, which only a single Pauli string gives: "
                "certify a model with other observables exactly"
            )
        if self.classifier.has_channels:
            raise InputError(
                "a prover runs gates under its own noise: certify a model that has noise "
                "channels exactly, or send it without them"
            )
        program = self.program
        if any(each.matrices is not None for each in program.instructions):
            from verifier_client.readers.classifiers.qiskit_circuits import in_standard_gates

            program = in_standard_gates(program)
        fields: dict[str, Any] = {"model": self.text or write_program(program)}
        if self.classes.rule != "value":
            fields["classes"] = self.classes.rule
        if list(self.class_bits) != default_class_bits(program):
            fields["class_bits"] = list(self.class_bits)
        return fields


def matrix_instruction(matrices: Any, qubits: Sequence[int]) -> Instruction:
    """Take a unitary, or a channel's Kraus operators. The first qubit is their lowest bit."""
    size = 1 << len(qubits)
    stack = np.asarray(matrices, np.complex128)
    if stack.ndim not in (2, 3) or stack.shape[-2:] != (size, size) or not stack.size:
        raise InputError(f"a model's matrix must be 2ⁿ × 2ⁿ, or a stack of them, not {stack.shape}")
    columns = stack.reshape(-1, size)
    excess = columns.conj().T @ columns - np.eye(size)
    if not np.abs(excess).max() <= _TOLERANCE:
        raise InputError("a model's matrix is not unitary, or its Kraus operators lose probability")
    # One Newton step towards the nearest isometry leaves an error of about _TOLERANCE².
    mended = columns - columns @ excess / 2
    return Instruction("matrices", tuple(qubits), matrices=mended.reshape(-1, size, size))


def measure_into_new_register(program: Program, qubits: Sequence[int]) -> range:
    clbits = range(program.num_clbits, program.num_clbits + len(qubits))
    program.classical_registers[f"result {clbits.start}"] = clbits
    program.num_clbits = clbits.stop
    program.instructions += [
        Instruction("measure", (qubit,), clbits=(clbit,))
        for qubit, clbit in zip(qubits, clbits, strict=True)
    ]
    return clbits
