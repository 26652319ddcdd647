"""Fourier sampling on Aer, which only has to simulate a few qubits.

A target is f(x) = h(Ax), where each row of A is a parity of x, called a *form*. Its circuit
prepares h's state on the *core*, which has a qubit for each form and one for y. CNOTs then spread
that over all n qubits, before the last H layer. Those CNOTs commute through the H layer into
classical XORs, which turn the core's outcome t into the string Aᵀt.
"""

from functools import lru_cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate
from qiskit_aer.library import SetMatrixProductState, SetStatevector

from prover_server.backends.simulation.states import Distribution, distributions, final_tensors
from prover_server.circuits.fourier import measure_in_fourier_basis
from prover_server.circuits.staircase import core_tensors
from shared import bits, gf2, matrix_product
from shared.bits import Bits, Rows
from shared.targets.diagram import Diagram
from shared.targets.target import SMALL_TABLE_FORMS, Target

# Past this, Qiskit takes longer to check a diagonal gate's entries than Aer to run the circuit.
_MAX_DIAGONAL_FORMS = 12
_NOTE = "Aer simulated the circuit's core by the method {}; its CNOT network was applied exactly"


def core_shots(
    target: Target, shots: int, rng: np.random.Generator, *, phase_oracle: bool = False
) -> tuple[Rows, str]:
    """Return noiseless shots of the whole circuit, and what Aer did for them."""
    y = [] if phase_oracle else [1 << target.n]
    masks = bits.from_ints([*target.forms, *y], target.n + len(y))
    if diagram := target.preferred_diagram:
        tensors = final_tensors(diagram_circuit(diagram, phase_oracle=phase_oracle))
        sites = [*diagram.order, -1][: len(masks)]
        drawn = matrix_product.draw(tensors, masks[sites], shots, rng)
        return drawn, _NOTE.format("matrix_product_state")
    if not len(masks):  # A constant has no core, and leaves |+⟩ⁿ as it is.
        return bits.from_ints([0] * shots, target.n), _NOTE.format("statevector")
    simulate = recent_distribution if len(target.forms) <= SMALL_TABLE_FORMS else _simulate
    outcomes = simulate(target.table.tobytes(), phase_oracle).draw(shots, rng)
    return gf2.combine(masks, outcomes[:, 0].astype(np.int64)), _NOTE.format("statevector")


def table_circuit(table: Bits, *, phase_oracle: bool = False) -> QuantumCircuit:
    """Qubit j holds form j, and the last one y."""
    num_forms, signs = len(table).bit_length() - 1, 1.0 - 2 * table
    num_qubits = num_forms + (not phase_oracle)
    circuit = QuantumCircuit(num_qubits)
    if num_forms <= _MAX_DIAGONAL_FORMS:
        circuit.h(circuit.qubits)
        where_y_is_0 = [] if phase_oracle else [1.0] * len(table)
        circuit.append(DiagonalGate(where_y_is_0 + signs.tolist()), circuit.qubits)
        if not phase_oracle:
            circuit.h(-1)
    else:
        state = (signs if phase_oracle else np.concatenate([1 - table, table])) / len(table) ** 0.5
        circuit.append(SetStatevector(state), circuit.qubits)
    measure_in_fourier_basis(circuit, list(range(num_qubits)))
    return circuit


def diagram_circuit(diagram: Diagram, *, phase_oracle: bool = False) -> QuantumCircuit:
    """Qubit i holds the form that layer i reads, and the last one y."""
    tensors = core_tensors(diagram, phase_oracle=phase_oracle)
    sites = [(each[:, 0].astype(complex), each[:, 1].astype(complex)) for each in tensors]
    circuit = QuantumCircuit(len(sites))
    bonds = [np.ones(len(each)) for each in tensors[1:]]
    circuit.append(SetMatrixProductState((sites, bonds)), circuit.qubits)
    measure_in_fourier_basis(circuit, list(range(len(sites))))
    return circuit


def _simulate(table: bytes, phase_oracle: bool) -> Distribution:
    circuit = table_circuit(np.frombuffer(table, np.uint8), phase_oracle=phase_oracle)
    [distribution] = distributions([circuit])
    return distribution


# A prover is asked for the same oracles again and again, and their states do not change.
recent_distribution = lru_cache(maxsize=32)(_simulate)
