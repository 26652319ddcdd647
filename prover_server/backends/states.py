"""Outcome distributions, read from the final states that Aer computes.

Aer would measure a wide state once for every shot. Reading the distribution once and drawing from
it gives the same statistics, at a cost that hardly depends on the shots.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveMatrixProductState, SaveProbabilities

from prover_server.backends.base import BackendError
from shared import bits
from shared.bits import Floats, Rows

# Far above rounding error, and far below 2^-31, the rarest outcome of a target with 16 forms.
_NEGLIGIBLE = 1e-13
_AMPLITUDES_PER_BATCH = 1 << 18


@dataclass(frozen=True)
class Distribution:
    """Bit i of an outcome is classical bit i."""

    outcomes: Rows
    probabilities: Floats

    def draw(self, shots: int, rng: np.random.Generator) -> Rows:
        weights = self.probabilities / self.probabilities.sum()
        return self.outcomes[rng.choice(len(weights), shots, p=weights)]


def by_statevector(circuits: Sequence[QuantumCircuit]) -> Iterator[Distribution]:
    step = max(1, _AMPLITUDES_PER_BATCH >> max(circuit.num_qubits for circuit in circuits))
    for start in range(0, len(circuits), step):
        batch = [split_measurements(circuit) for circuit in circuits[start : start + step]]
        for gates, measured in batch:
            gates.append(SaveProbabilities(len(measured)), list(measured.values()))
        result = _run([gates for gates, _ in batch], method="statevector")
        for index, (gates, measured) in enumerate(batch):
            probabilities = result.data(index)["probabilities"]
            possible = np.flatnonzero(probabilities > _NEGLIGIBLE)
            values = bits.unpack(possible.astype(np.uint64)[:, None], len(measured))
            outcomes = np.zeros((len(possible), gates.num_clbits), np.uint8)
            outcomes[:, list(measured)] = values
            yield Distribution(bits.pack(outcomes), probabilities[possible])


def by_matrix_product_state(circuit: QuantumCircuit) -> Distribution:
    """Measure the qubits in turn, following every branch. This needs the outcomes to be few."""
    gates, measured = split_measurements(circuit)
    gates.append(SaveMatrixProductState(gates.num_qubits), gates.qubits)
    result = _run([gates], method="matrix_product_state")
    tensors, bonds = result.data(0)["matrix_product_state"]

    clbits = {qubit: clbit for clbit, qubit in measured.items()}
    outcomes = bits.from_ints([0], gates.num_clbits)
    branches = np.ones((1, 1), complex)
    for qubit, ((zero, one), bond) in enumerate(zip(tensors, [*bonds, 1.0], strict=True)):
        branches = np.concatenate([branches @ zero, branches @ one]) * bond
        flag = bits.from_ints([1 << clbits[qubit] if qubit in clbits else 0], gates.num_clbits)
        outcomes = np.concatenate([outcomes, outcomes | flag])
        # Aer keeps the state in canonical form, so a branch's squared norm is its probability.
        probabilities = np.linalg.norm(branches, axis=1) ** 2
        possible = probabilities > _NEGLIGIBLE
        branches, outcomes = branches[possible], outcomes[possible]
    return Distribution(outcomes, probabilities[possible])


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]]:
    """Return the gates, and the qubit that each classical bit measures after them."""
    gates = circuit.copy_empty_like()
    measured = {}
    for instruction in circuit.data:
        if instruction.name == "measure":
            clbit = circuit.find_bit(instruction.clbits[0]).index
            measured[clbit] = circuit.find_bit(instruction.qubits[0]).index
        else:
            gates._append(instruction)
    return gates, measured


def _run(circuits: list[QuantumCircuit], *, method: str) -> Any:
    simulator = AerSimulator(method=method, max_parallel_threads=1)
    result = simulator.run(circuits, shots=1).result()
    if not result.success:
        raise BackendError("Aer could not simulate the circuit")
    return result
