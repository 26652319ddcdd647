"""Simulation of a wide circuit whose non-Clifford rotations come early, on a few qubits.

Measuring after Clifford gates is the same as measuring certain Pauli operators before them. So only
the *head* needs a statevector: the rotations, and the gates that they depend on.
"""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, PauliList
from qiskit.synthesis import synth_circuit_from_stabilizers

from prover_server.backends.base import BackendError
from prover_server.backends.limits import MAX_STEPS, cannot_simulate, noisy_steps
from prover_server.backends.simulation.rotations import (
    ROTATION,
    measure_after_rotations,
    rotation_axes,
)
from prover_server.backends.simulation.states import final_state
from prover_server.circuits.costs import DeviceCost
from prover_server.circuits.walk import Operation
from shared import bits, gf2
from shared.bits import Bits, Ints

# The limit is looser here than at admission, which only estimated the compiled circuit.
_FORECAST_MARGIN = 4


def noiseless_outcomes(
    gates: Sequence[Operation],
    measured: Sequence[int],
    reversals: Bits,
    counts: Ints,
    rng: np.random.Generator,
) -> Bits:
    """Return `counts[p]` shots for each row p of `reversals`. Bit i is read from `measured[i]`.

    `reversals[p, j]` says whether the angle of rotation j changes its sign.
    """
    head, tail = _split(gates)
    qubits = sorted({*measured, *(qubit for _, wires, _ in gates for qubit in wires)})
    reads = np.array(measured)[:, None] == qubits
    paulis = PauliList.from_symplectic(reads, np.zeros_like(reads))
    paulis = paulis.evolve(Clifford(_cliffords(tail, qubits)), frame="h")

    # Leave out the qubits that are still |0⟩ and are measured only by Z, which always gives 0.
    kept = paulis.x.any(axis=0) | np.isin(qubits, [q for _, wires, _ in head for q in wires])
    kept[0] |= not kept.any()
    cost = DeviceCost(int(kept.sum()), reversals.shape[1], len(head))
    if noisy_steps(cost, patterns=len(counts)) > _FORECAST_MARGIN * MAX_STEPS:
        raise BackendError(cannot_simulate("the fake device"))
    paulis = PauliList.from_symplectic(paulis.z[:, kept], paulis.x[:, kept], paulis.phase)
    change = _diagonalise(paulis)
    clifford = Clifford(change)
    paulis = paulis.evolve(clifford, frame="s")

    qubits = np.array(qubits)[kept].tolist()
    state = final_state(_cliffords(head, qubits).compose(change))
    axes = rotation_axes(head, qubits).evolve(clifford, frame="s")
    angles = [angles[0] for name, _, angles in head if name == ROTATION]
    drawn = measure_after_rotations(state, axes, angles, reversals, counts, rng)
    signs = (paulis.phase // 2).astype(np.uint8)
    outcomes: Bits = bits.parities(drawn.astype(np.uint64)[:, None], bits.pack(paulis.z)) ^ signs
    return outcomes


def _split(gates: Sequence[Operation]) -> tuple[list[Operation], list[Operation]]:
    """Return the head, and the tail: the Clifford gates that no later rotation depends on."""
    head, tail = [], []
    awaited: set[int] = set()
    for gate in reversed(gates):
        name, qubits, _ = gate
        if name == ROTATION or not awaited.isdisjoint(qubits):
            head.append(gate)
            awaited.update(qubits)
        else:
            tail.append(gate)
    return head[::-1], tail[::-1]


def _cliffords(gates: Sequence[Operation], qubits: Sequence[int]) -> QuantumCircuit:
    circuit = QuantumCircuit(len(qubits))
    wires = dict(zip(qubits, circuit.qubits, strict=True))
    for name, operands, _ in gates:
        if name != ROTATION:
            getattr(circuit, name)(*(wires[qubit] for qubit in operands))
    return circuit


def _diagonalise(paulis: PauliList) -> QuantumCircuit:
    """Return Clifford gates that turn these commuting operators into products of Z."""
    if not paulis.x.any():
        return QuantumCircuit(paulis.num_qubits)
    basis, generators = gf2.Basis(), []
    vectors = bits.to_ints(bits.pack(np.hstack([paulis.x, paulis.z])))
    for vector, label in zip(vectors, paulis.to_labels(), strict=True):
        if vector not in basis:
            basis.include(vector)
            generators.append(label)
    return synth_circuit_from_stabilizers(generators, allow_underconstrained=True).inverse()
