"""Fourier sampling of any target in standard gates, for any compiler to take.

The netlist is computed into ancillas, copied to y and uncomputed. It reads each form from one
qubit, and a CNOT network then spreads those over the variables. The network is never undone,
because CNOTs leave |+⟩ⁿ as it is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import count

from qiskit import QuantumCircuit

from prover_server.circuits.fourier import measure_in_fourier_basis
from shared import bits
from shared.targets.netlist import Builder, LogicGate, Netlist
from shared.targets.target import Target


def standard_circuit(target: Target, *, phase_oracle: bool = False) -> QuantumCircuit:
    """x_i is qubit i and y is qubit n. Ancillas come last, and are not measured."""
    y = [] if phase_oracle else [target.n]
    measured = [*range(target.n), *y]
    pivots, cnots = gather_forms(target.forms)
    netlist = _simplified(target.netlist)
    computed, products, summands = _split(netlist)
    qubits = dict(enumerate(pivots, start=1))
    _allocate(qubits, computed, kept=summands | _operands(products), first_ancilla=len(measured))
    compute = QuantumCircuit(max([*measured, *qubits.values()]) + 1)
    for node, gate in computed.items():
        _compute(compute, gate, qubits, qubits[node])

    circuit = compute.copy_empty_like()
    circuit.h(range(target.n))
    circuit.compose(compute, inplace=True)
    add_product, add_bit = (circuit.cz, circuit.z) if phase_oracle else (circuit.ccx, circuit.cx)
    for gate in products:
        _flip_negated(circuit, gate, qubits)
        add_product(qubits[gate.left >> 1], qubits[gate.right >> 1], *y)
        _flip_negated(circuit, gate, qubits)
    for node in sorted(summands - {0}):
        add_bit(qubits[node], *y)
    if netlist.output & 1 and y:
        circuit.x(y)
    circuit.compose(compute.inverse(), inplace=True)
    for control, pivot in reversed(cnots):
        circuit.cx(control, pivot)
    measure_in_fourier_basis(circuit, measured)
    return circuit


def gather_forms(forms: Sequence[int]) -> tuple[list[int], list[tuple[int, int]]]:
    """Return a qubit for each form, and the CNOTs (control, target) that would put it there."""
    pivots, cnots, taken, remaining = [], [], 0, list(forms)
    while remaining:
        form = remaining.pop(0)
        pivot = (form & ~taken).bit_length() - 1
        others = form ^ 1 << pivot
        cnots += [(control, pivot) for control in bits.set_bits(others)]
        remaining = [each ^ others if each >> pivot & 1 else each for each in remaining]
        pivots.append(pivot)
        taken |= 1 << pivot
    return pivots, cnots


def _simplified(netlist: Netlist) -> Netlist:
    """Rebuild it so that no gate reads a constant or one node twice, and no XOR negates."""
    builder = Builder()
    inputs = [builder.new_input() for _ in range(netlist.num_inputs)]
    return builder.netlist(builder.include(netlist, inputs), inputs)


def _split(netlist: Netlist) -> tuple[dict[int, LogicGate], list[LogicGate], set[int]]:
    """Return the gates to compute, by node, and the ANDs and nodes that are added straight to y."""
    computed, products = {}, []
    summands, needed = {netlist.output >> 1}, set[int]()
    for node, gate in reversed(list(enumerate(netlist.gates, start=1 + netlist.num_inputs))):
        if node in needed:
            computed[node] = gate
            needed |= _operands([gate])
        elif node in summands:
            summands.remove(node)
            if gate.kind == "xor":
                summands ^= _operands([gate])
            else:
                products.append(gate)
                needed |= _operands([gate])
    return dict(reversed(computed.items())), products, summands


def _operands(gates: Sequence[LogicGate]) -> set[int]:
    return {literal >> 1 for gate in gates for literal in (gate.left, gate.right)}


def _allocate(
    qubits: dict[int, int], gates: dict[int, LogicGate], *, kept: set[int], first_ancilla: int
) -> None:
    """Give each gate's node a qubit. A XOR overwrites an operand that nothing else will read."""
    readers = Counter([*kept, *(node for gate in gates.values() for node in _operands([gate]))])
    ancillas = count(first_ancilla)
    for node, gate in gates.items():
        readers.subtract(_operands([gate]))
        spent = [each for each in _operands([gate]) if not readers[each]]
        qubits[node] = qubits[max(spent)] if gate.kind == "xor" and spent else next(ancillas)


def _compute(circuit: QuantumCircuit, gate: LogicGate, qubits: dict[int, int], result: int) -> None:
    first, second = qubits[gate.left >> 1], qubits[gate.right >> 1]
    if gate.kind == "xor":
        circuit.cx([each for each in (first, second) if each != result], result)
    else:
        _flip_negated(circuit, gate, qubits)
        _and_onto_zero(circuit, first, second, result)
        _flip_negated(circuit, gate, qubits)


def _flip_negated(circuit: QuantumCircuit, gate: LogicGate, qubits: dict[int, int]) -> None:
    for literal in (gate.left, gate.right):
        if literal & 1:
            circuit.x(qubits[literal >> 1])


def _and_onto_zero(circuit: QuantumCircuit, first: int, second: int, ancilla: int) -> None:
    """Margolus's gate, which acts on an ancilla in |0⟩ as a Toffoli does, with half the CNOTs."""
    for control, sign in ((second, 1), (first, 1), (second, -1)):
        circuit.ry(sign * math.pi / 4, ancilla)
        circuit.cx(control, ancilla)
    circuit.ry(-math.pi / 4, ancilla)
