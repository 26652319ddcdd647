"""How every Fourier-sampling circuit ends: a barrier, then H and a measurement on every qubit.

Variables sit on whichever qubits make the preparation of Σ|x, f(x)⟩ cheap. Classical bit i always
measures x_i, and bit n measures y.
"""

from collections.abc import Iterable

from qiskit import ClassicalRegister, QuantumCircuit

from prover_server.circuits.network import Network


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
