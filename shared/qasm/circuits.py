"""Parsed programs as Qiskit circuits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import MCXGate, get_standard_gate_name_mapping

from shared.qasm.angles import Angles
from shared.qasm.gates import Call, Gate, Instruction, expand, multi_controlled_x

_LIBRARY = get_standard_gate_name_mapping()
_MAX_RECOGNISED_QUBITS = 256


def append_gates(circuit: QuantumCircuit, gates: Iterable[Instruction]) -> None:
    qubits = list(circuit.qubits)
    for gate in gates:
        circuit.append(to_operation(gate), [qubits[index] for index in gate.qubits], copy=False)


def to_operation(instruction: Instruction) -> Any:
    if instruction.name == "mcx":
        return MCXGate(len(instruction.qubits) - 1)
    operation = _LIBRARY[instruction.name]
    if instruction.angles:
        operation = operation.base_class(*instruction.angles)
    return operation.inverse() if instruction.inverted else operation


def keep_mcx_whole(gate: Gate) -> Gate:
    """Qiskit exports a multi-controlled X as a long definition. Believe its body, not its name."""
    wires = tuple(range(gate.num_qubits))
    if gate.num_angles or not 4 <= gate.num_qubits <= min(gate.cost // 4, _MAX_RECOGNISED_QUBITS):
        return gate
    body = list(expand(Call(gate, Angles(), wires), wires))
    expected = _decompose(MCXGate(gate.num_qubits - 1), wires, {each.name for each in body})
    if all(_same(*pair) for pair in zip_longest(body, expected)):
        return multi_controlled_x(gate.num_qubits)
    return gate


def _decompose(operation: Any, wires: Sequence[int], basis: set[str]) -> Iterator[Instruction]:
    definition = operation.definition
    for each in definition.data:
        qubits = tuple(wires[definition.find_bit(qubit).index] for qubit in each.qubits)
        if each.name in basis or each.operation.definition is None:
            yield Instruction(each.name, qubits, tuple(map(float, each.params)))
        else:
            yield from _decompose(each.operation, qubits, basis)


def _same(left: Instruction | None, right: Instruction | None) -> bool:
    if left is None or right is None or left._replace(angles=right.angles) != right:
        return False
    return math.dist(left.angles, right.angles) < 1e-8  # type: ignore[arg-type]  # Exporters round.
