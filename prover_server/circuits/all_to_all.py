"""The Fourier-sampling circuit with no ancillas, for qubits that are all coupled to each other."""

from collections.abc import Iterator

from qiskit import QuantumCircuit

from prover_server.circuits.fourier import add_gates, measure_in_fourier_basis
from prover_server.circuits.network import Network, columns_of
from prover_server.circuits.phases import Phase
from prover_server.circuits.staircase import Staircase
from prover_server.circuits.standard import gather_forms
from prover_server.circuits.tree import Tree, members
from prover_server.circuits.walk import beam_for, visit_parities
from shared import gf2


class _Clique(Tree):
    """Full connectivity, where one CNOT joins any two qubits."""

    def __init__(self) -> None:
        super().__init__(0, {})

    def _collapse_cost(self, ones: int, onto: int) -> int:
        return ones.bit_count() - 1

    def collapse(self, ones: int, onto: int) -> list[tuple[int, int]]:
        return [(qubit, onto) for qubit in members(ones) if qubit != onto]


def phases_all_to_all(phase: Phase) -> QuantumCircuit:
    """Qubit i is x_i, and qubit n is y."""
    forms, rotations = phase.in_own_basis()
    network = _network(columns_of(forms))
    on_core = {network.holders(parity): angle for parity, angle in rotations.items()}
    qubits = list(range(phase.num_qubits))
    circuit = QuantumCircuit(len(qubits))
    circuit.h(qubits)
    add_gates(circuit, visit_parities(on_core, _Clique(), beam=beam_for(len(on_core))))
    add_gates(circuit, network.gates + phase.ending(qubits[-1]))
    measure_in_fourier_basis(circuit, qubits)
    return circuit


def staircase_all_to_all(staircase: Staircase) -> QuantumCircuit:
    pivots, cnots = gather_forms(staircase.forms)
    qubits = list(range(staircase.num_qubits))
    circuit = QuantumCircuit(len(qubits))
    add_gates(circuit, staircase.preparation(pivots, qubits))
    add_gates(circuit, [("cx", pair, ()) for pair in reversed(cnots)])
    measure_in_fourier_basis(circuit, qubits)
    return circuit


def _network(columns: dict[int, int]) -> Network:
    """Cancel each column against an equal one, with one CNOT, or else against a few others."""
    holders: dict[int, list[int]] = {}
    for variable, column in columns.items():
        holders.setdefault(column, []).append(variable)
    cnots = [pair for equals in holders.values() for pair in _pairs(equals)]

    basis = gf2.Basis()
    core: list[int] = []
    known: dict[int, int] = {}
    spread: list[tuple[int, int]] = []
    # Take columns by rising weight, so that a later one is usually the sum of two earlier ones.
    for column in sorted(holders, key=int.bit_count):
        if column in basis:
            pair = next(([each, each ^ column] for each in known if each ^ column in known), None)
            addends = pair or [core[index] for index in members(basis.include(column))]
            spread += [(holders[column][0], known[addend]) for addend in addends]
        else:
            basis.include(column)
            core.append(column)
        known[column] = holders[column][0]
    places = {variable: variable for variable in columns}
    return Network(places, {known[column]: column for column in core}, spread + cnots)


def _pairs(equals: list[int]) -> Iterator[tuple[int, int]]:
    """Spread from the first variable along a binary tree, which keeps the circuit shallow."""
    return ((equals[index], equals[(index - 1) // 2]) for index in range(1, len(equals)))
