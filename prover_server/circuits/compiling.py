"""Which compiler's Fourier-sampling circuit a device gets: ours, or Qiskit's if that is better."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2
from qiskit.transpiler import Target as InstructionSet
from qiskit.transpiler import TranspilerError

from prover_server.circuits.all_to_all import phases_all_to_all, staircase_all_to_all
from prover_server.circuits.costs import short_phase
from prover_server.circuits.hardware import phases_on_device, staircase_on_device
from prover_server.circuits.staircase import staircase_of
from prover_server.circuits.standard import standard_circuit
from shared.errors import InputError
from shared.targets.target import Target

# Qiskit's router is random, but its seeds differ by less than this factor. If one result is further
# behind the best, no more seeds are tried.
_SEED_SPREAD = 1.25
_MAX_SEEDS = 8  # For the smallest circuits. Larger ones get fewer, as follows.
# The seeds tried, times the circuit's gates. A time limit would be simpler, but then an estimate
# could describe another circuit than the one that runs.
_GATES_FOR_ALL_SEEDS = 2_000
_CNOTS_PER_TOFFOLI = 6


class _Cost(NamedTuple):
    uses_broken_gate: bool
    two_qubit_gates: int
    expected_errors: float


def portable_circuit(
    target: Target, *, phase_oracle: bool = False, max_qubits: int | None = None
) -> QuantumCircuit:
    """Return the circuit in standard gates with the fewest CNOTs, preferring one that fits."""

    def size(circuit: QuantumCircuit) -> tuple[bool, int]:
        is_too_wide = circuit.num_qubits > (max_qubits or circuit.num_qubits)
        toffolis = circuit.count_ops().get("ccx", 0)
        return is_too_wide, circuit.num_nonlocal_gates() + (_CNOTS_PER_TOFFOLI - 1) * toffolis

    choices = [standard_circuit(target, phase_oracle=phase_oracle)]
    if phase := short_phase(target, phase_oracle=phase_oracle):
        choices.insert(0, phases_all_to_all(phase))
    if staircase := staircase_of(target, phase_oracle=phase_oracle):
        choices.append(staircase_all_to_all(staircase))
    return min(choices, key=size)


def sampling_circuit(
    target: Target, device: BackendV2, *, phase_oracle: bool = False
) -> QuantumCircuit:
    """Return the ISA circuit with the fewest two-qubit gates, and then the fewest errors."""
    instructions = device.target
    has_layout = not _is_all_to_all(instructions)
    ours = _on_couplers(target, device, phase_oracle) if has_layout else []
    found = sorted(((_cost(each, instructions), each) for each in ours), key=lambda each: each[0])
    portable = portable_circuit(
        target, phase_oracle=phase_oracle, max_qubits=instructions.num_qubits
    )
    with suppress(TranspilerError):
        for circuit in _transpiled(portable, instructions, routed=has_layout):
            cost = _cost(circuit, instructions)
            found.append((cost, circuit))
            if cost.two_qubit_gates > _SEED_SPREAD * found[0][0].two_qubit_gates:
                break
    if not found or (best := min(found, key=lambda each: each[0]))[0].uses_broken_gate:
        raise InputError(
            f"the circuit needs {portable.num_qubits} qubits, joined by working couplers and with "
            "a universal set of gates, and the device does not have them"
        )
    return best[1]


def _on_couplers(target: Target, device: BackendV2, phase_oracle: bool) -> list[QuantumCircuit]:
    """Return the circuits of our own methods, for those that apply to this target."""
    circuits = []
    if phase := short_phase(target, phase_oracle=phase_oracle):
        with suppress(InputError, TranspilerError):
            circuits.append(phases_on_device(phase, device))
    if staircase := staircase_of(target, phase_oracle=phase_oracle):
        with suppress(InputError, TranspilerError):
            circuits.append(staircase_on_device(staircase, device))
    return circuits


def _is_all_to_all(instructions: InstructionSet) -> bool:
    if (couplers := instructions.build_coupling_map()) is None:
        return True
    size: int = couplers.size()
    return len(set(map(frozenset, couplers.get_edges()))) == size * (size - 1) // 2


def _transpiled(
    circuit: QuantumCircuit, instructions: InstructionSet, *, routed: bool
) -> Iterator[QuantumCircuit]:
    num_seeds = min(_MAX_SEEDS, 1 + _GATES_FOR_ALL_SEEDS // circuit.size()) if routed else 1
    for seed in range(num_seeds):
        yield transpile(circuit, target=instructions, optimization_level=3, seed_transpiler=seed)


def _cost(circuit: QuantumCircuit, instructions: InstructionSet) -> _Cost:
    couplings: list[float] = []
    others: list[float] = []
    for each in circuit.data:
        if each.name in instructions:
            qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
            error = getattr(instructions[each.name].get(qubits), "error", None) or 0.0
            (couplings if len(qubits) > 1 else others).append(error)
    is_broken = max(couplings, default=0) >= 1  # How a coupler that is out of service is reported.
    return _Cost(is_broken, circuit.num_nonlocal_gates(), sum(couplings) + sum(others))
