"""Prepare Σ|x, f(x)⟩, then a barrier, then H and a measurement on every qubit.

The preparation puts all qubits in |+⟩, gives the core the phase (−1)^(y·f(x)), runs the CNOT
network, and turns y's phase into its value with an H. Variables sit on whichever qubits make that
cheap; classical bit i always measures x_i, and bit n measures y.
"""

from collections.abc import Iterable

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit.library import DiagonalGate

from prover_server.circuits.network import Network, build_network, columns_of
from prover_server.circuits.tree import Tree
from shared import bits, gf2
from shared.targets.table import Target


def simulator_circuit(target: Target) -> QuantumCircuit:
    """Lay the circuit along a line, which suits a matrix product state."""
    columns = columns_of([*target.forms, 1 << target.n])
    line = Tree.line(len(columns))
    network = build_network(columns, line, at_root=target.n, rng=np.random.default_rng(0))
    core = sorted(network.core)
    cells = gf2.span(bits.from_ints([network.core[qubit] for qubit in core], 64))[:, 0]
    signs = np.concatenate([np.ones(len(target.table)), 1.0 - 2 * target.table])

    circuit = QuantumCircuit(target.n + 1)
    circuit.h(circuit.qubits)
    circuit.append(DiagonalGate(signs[cells].tolist()), core)
    for control, controlled in network.cnots:
        circuit.cx(control, controlled)
    circuit.h(line.root)
    measure_in_fourier_basis(circuit, place(network, target.n, range(target.n + 1)))
    return circuit


def place(network: Network, n: int, preferred: Iterable[int]) -> list[int]:
    """Return each variable's qubit. Those that f ignores take the first ones that are free."""
    taken = set(network.qubits.values())
    free = (qubit for qubit in preferred if qubit not in taken)
    return [network.qubits[i] if i in network.qubits else next(free) for i in range(n + 1)]


def measure_in_fourier_basis(circuit: QuantumCircuit, qubits: list[int]) -> None:
    register = ClassicalRegister(len(qubits), "meas")
    circuit.add_register(register)
    circuit.barrier(qubits)
    circuit.h(qubits)
    circuit.measure(qubits, register)
