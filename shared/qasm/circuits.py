"""Parsed programs as Qiskit circuits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.circuit.library import MCXGate, get_standard_gate_name_mapping

from shared.qasm.angles import Angles
from shared.qasm.expressions import Expression
from shared.qasm.gates import Call, Gate, Instruction, expand, multi_controlled_x

_LIBRARY = get_standard_gate_name_mapping()


def append_gates(
    circuit: QuantumCircuit, gates: Iterable[Instruction]
) -> dict[Expression, Parameter]:
    """Append gates, whose conditions name qubits. Return the `Parameter` made for each formula."""
    qubits = list(circuit.qubits)
    parameters: dict[Expression, Parameter] = {}
    for gate in gates:
        operation, controls = to_operation(gate, parameters), dict(gate.condition)
        if controls:
            state = sum(value << place for place, value in enumerate(controls.values()))
            operation = operation.control(len(controls), ctrl_state=state, annotated=True)
        circuit.append(operation, [qubits[at] for at in (*controls, *gate.qubits)], copy=False)
    return parameters


def to_operation(instruction: Instruction, parameters: dict[Expression, Parameter]) -> Any:
    """Each new formula among its angles gets a parameter, which is added to `parameters`."""
    if instruction.name == "mcx":
        return MCXGate(len(instruction.qubits) - 1)
    operation = _LIBRARY[instruction.name]
    if instruction.angles:
        angles = [
            parameters.setdefault(each, Parameter(f"angle{len(parameters)}"))
            if isinstance(each, Expression)
            else each
            for each in instruction.angles
        ]
        operation = operation.base_class(*angles)
    return operation.inverse() if instruction.inverted else operation


def keep_mcx_whole(gate: Gate) -> Gate:
    """Recognise the long definition that Qiskit exports for a multi-controlled X, by its body."""
    wires = tuple(range(gate.num_qubits))
    # A real one has about 2k² gates. Shorter bodies are skipped, so that a small program cannot
    # make us synthesise a large gate to compare with.
    if gate.num_angles or not 4 <= gate.num_qubits <= math.isqrt(gate.cost):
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
    return math.dist(left.angles, right.angles) < 1e-8  # The exporters round their angles.
