"""What a device's calibration says of a compiled circuit, with no simulation."""

from qiskit import QuantumCircuit
from qiskit.transpiler import Target as InstructionSet

from prover_server.circuits.placement import dephasing


def clean_share(circuit: QuantumCircuit, instructions: InstructionSet) -> float | None:
    """Return the chance that a shot meets no error in a gate, a readout or a wait.

    It is None if the device reports no errors. Gates are taken to run as late as they can.
    """
    share, is_calibrated = 1.0, False
    before_end: dict[int, float] = {}
    for each in reversed(circuit.data):
        qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
        properties = instructions.get(each.name, {}).get(qubits)
        if (error := getattr(properties, "error", None)) is not None:
            share, is_calibrated = share * (1 - error), True
        ends = max((before_end.get(qubit, 0.0) for qubit in qubits), default=0.0)
        for qubit in qubits:
            share *= 1 - dephasing(instructions, qubit, ends - before_end.get(qubit, ends))
            before_end[qubit] = ends + (getattr(properties, "duration", None) or 0.0)
    return share if is_calibrated else None
