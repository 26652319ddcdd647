"""OpenQASM programs of reversible gates."""

from importlib.util import find_spec

from shared.errors import InputError
from shared.qasm.gates import Gate, Instruction
from shared.qasm.parser import parse_program
from shared.targets.reversible import MAX_QUBITS, Reversible, Step, flip, swap

_FLIPS = ("x", "cx", "ccx", "mcx")
_SWAPS = ("swap", "cswap")
_IGNORED = ("barrier", "id", "global_phase")
_EXPORTED_MCX = ". Qiskit exports mcx as rotations, which need the extra 'prover' to be read"


def read_qasm(program: str) -> Reversible:
    parsed = parse_program(program, max_qubits=MAX_QUBITS, recognise=_recognise)
    steps = [_step(each) for each in parsed.instructions if each.name not in _IGNORED]
    return Reversible(parsed.num_qubits, steps, parsed.quantum_registers)


def _recognise(gate: Gate) -> Gate:
    """Qiskit exports a multi-controlled X as rotations, which it takes Qiskit to recognise."""
    if find_spec("qiskit") is None:
        return gate
    from shared.qasm.circuits import keep_mcx_whole

    return keep_mcx_whole(gate)


def _step(gate: Instruction) -> Step:
    if gate.name in _FLIPS:
        return Step(flip, gate.qubits[:-1], gate.qubits[-1:])
    if gate.name in _SWAPS:
        return Step(swap, gate.qubits[:-2], gate.qubits[-2:])
    raise InputError(
        f"the circuit has {gate.name!r} on qubit {gate.qubits[-1]}, which is not a classical "
        f"reversible gate: a target uses only {', '.join(_FLIPS + _SWAPS)}"
        + ("" if find_spec("qiskit") else _EXPORTED_MCX)
    )
