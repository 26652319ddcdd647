"""The one reader of OpenQASM 2 and 3. A submitted circuit is data: it reads no file, runs no
code, and is refused before it can expand past its limits."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def load_circuit(program: str, *, max_qubits: int) -> QuantumCircuit:
    """Return a circuit of standard gates, `mcx`, measurements, resets and barriers.

    The program's own definitions are expanded, whatever their names, and its quantum registers
    are joined in the order of their declarations. An `InputError` names the cause and the line.
    """
    from shared.qasm import circuits  # Parsing alone needs no Qiskit.

    return circuits.load_circuit(program, max_qubits=max_qubits)
