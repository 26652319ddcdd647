"""The Fourier-sampling circuit on a device's own couplers, so that nothing needs routing."""

from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2

from prover_server.circuits.fourier import measure_in_fourier_basis, place
from prover_server.circuits.network import Network, build_network, columns_of
from prover_server.circuits.phases import Gate, Phase, shortest_phase, visit_parities
from prover_server.circuits.placement import Calibration
from prover_server.circuits.tree import Tree
from shared import gf2
from shared.errors import InputError
from shared.targets import Target

_TREES_TRIED = 24
_WALKS_PER_NETWORK = 3
_MAX_ATTEMPTS = 400
# Attempts are counted and not timed, so that an estimate describes the circuit that will run.
_SEARCH_WORK = 600_000


class _Attempt(NamedTuple):
    expected_errors: float
    network: Network
    gates: list[Gate]


def device_circuit(target: Target, device: BackendV2) -> QuantumCircuit:
    """Return the ISA circuit with the fewest expected errors among many that are tried."""
    phase, calibration = shortest_phase(target), Calibration(device)
    best = _search(phase, calibration, target.n)
    circuit = QuantumCircuit(device.num_qubits)
    qubits = place(best.network, target.n, calibration.best_first())
    circuit.h(qubits)
    for name, wires, angles in best.gates:
        getattr(circuit, name)(*angles, *wires)
    circuit.h(qubits[-1])
    circuit.rz(phase.correction, qubits[-1])
    measure_in_fourier_basis(circuit, qubits)
    return transpile(
        circuit,
        target=device.target,
        initial_layout=list(range(device.num_qubits)),
        routing_method="none",
        optimization_level=1,
    )


def _search(phase: Phase, calibration: Calibration, n: int) -> _Attempt:
    # This basis leaves out any form that the target lists and does not depend on.
    basis = gf2.Basis([1 << n])
    parities = [basis.include(string) for string in phase.strings()]
    rotations = dict(zip(parities, phase.angles, strict=True))
    columns = columns_of(basis.strings)
    rng = np.random.default_rng(0)
    trees = calibration.trees(len(columns), rng)[:_TREES_TRIED]
    if not trees or n + 1 > len(calibration.readout):
        raise InputError(
            f"the circuit needs {n + 1} qubits, {len(columns)} of them joined by working couplers, "
            "and the device does not have them"
        )
    work = len(columns) * (len(set(columns.values())) + 20) + 2 * len(rotations) ** 2
    attempts = (
        _attempt(trees[index % len(trees)], columns, rotations, n, calibration, rng)
        for index in range(min(_MAX_ATTEMPTS, 1 + _SEARCH_WORK // work))
    )
    return min(attempts, key=lambda attempt: attempt.expected_errors)


def _attempt(
    tree: Tree,
    columns: dict[int, int],
    rotations: dict[int, float],
    n: int,
    calibration: Calibration,
    rng: np.random.Generator,
) -> _Attempt:
    def errors(gates: list[Gate]) -> float:
        return sum(calibration.couplers[q[0]][q[1]] for name, q, _ in gates if name == "cx")

    network = build_network(columns, tree, at_root=n, rng=rng)
    on_core = {network.holders(parity): angle for parity, angle in rotations.items()}
    walks = (visit_parities(on_core, tree, rng) for _ in range(_WALKS_PER_NETWORK))
    gates = min(walks, key=errors) + [("cx", pair, ()) for pair in network.cnots]
    readout = sum(calibration.readout[qubit] for qubit in network.qubits.values())
    return _Attempt(errors(gates) + readout, network, gates)
