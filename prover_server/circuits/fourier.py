"""How every Fourier-sampling circuit ends: a barrier, then H and a measurement on every qubit.

Variables sit on whichever qubits make the preparation of Σ|x, f(x)⟩ cheap. Classical bit i always
measures x_i, and bit n measures y. A *phase oracle* prepares Σ(−1)^f(x)|x⟩ instead, and has no y.
"""

from collections.abc import Iterable

from qiskit import ClassicalRegister, QuantumCircuit

from prover_server.circuits.network import Network
from prover_server.circuits.walk import Operation


def place(network: Network, num_qubits: int, preferred: Iterable[int]) -> list[int]:
    """Return each variable's qubit. Those that f ignores take the first ones that are free."""
    taken = set(network.qubits.values())
    free = (qubit for qubit in preferred if qubit not in taken)
    return [network.qubits[i] if i in network.qubits else next(free) for i in range(num_qubits)]


def add_gates(circuit: QuantumCircuit, gates: Iterable[Operation]) -> None:
    for name, qubits, angles in gates:
        getattr(circuit, name)(*angles, *qubits)


def measure_in_fourier_basis(circuit: QuantumCircuit, qubits: list[int]) -> None:
    register = ClassicalRegister(len(qubits), "meas")
    circuit.add_register(register)
    circuit.barrier(qubits)
    circuit.h(qubits)
    circuit.measure(qubits, register)
