"""The Fourier-sampling circuit on a device's own couplers, so that nothing needs routing."""

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2

from prover_server.circuits.fourier import measure_in_fourier_basis, place
from prover_server.circuits.network import Network, build_network, columns_of
from prover_server.circuits.phases import Phase, shortest_phase
from prover_server.circuits.placement import Calibration
from prover_server.circuits.tree import Tree
from prover_server.circuits.walk import WALK_EFFORT, Operation, beam_for, visit_parities
from shared.errors import InputError
from shared.targets.table import Target

_TREES_TRIED = 24
# Effort is counted and not timed, so that an estimate describes the circuit that will run.
_NETWORK_EFFORT = 200_000
_MAX_NETWORKS = 200
_MAX_WALKS = 16


class _Plan(NamedTuple):
    tree: Tree
    network: Network
    gates: list[Operation]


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
        # The usual translator cannot reverse a gate on a device that mixes CX and ECR.
        translation_method="synthesis" if len(calibration.coupler_gates) > 1 else "translator",
        optimization_level=1,
    )


def _search(phase: Phase, calibration: Calibration, n: int) -> _Plan:
    forms, rotations = phase.in_own_basis()
    columns = columns_of(forms)
    rng = np.random.default_rng(0)
    trees = calibration.trees(len(columns), rng)[:_TREES_TRIED]
    if not trees or n + 1 > len(calibration.qubits):
        raise InputError(
            f"the circuit needs {n + 1} qubits, {len(columns)} of them joined by working couplers, "
            "and the device does not have them"
        )

    def expected_errors(plan: _Plan) -> float:
        gates = sum(calibration.couplers[q[0]][q[1]] for name, q, _ in plan.gates if name == "cx")
        return gates + sum(calibration.qubits[qubit] for qubit in plan.network.qubits.values())

    network_work = len(columns) * (len(set(columns.values())) + 20)
    plans = []
    for tree in islice(cycle(trees), min(_MAX_NETWORKS, 1 + _NETWORK_EFFORT // network_work)):
        network = build_network(columns, tree, at_root=n, rng=rng)
        plans.append(_Plan(tree, network, [("cx", pair, ()) for pair in network.cnots]))

    beam = beam_for(len(rotations))
    num_walks = min(_MAX_WALKS, 1 + WALK_EFFORT // ((1 + len(rotations) ** 2) * beam**2))
    finalists = sorted(plans, key=expected_errors)[:num_walks]
    return min((_add_walk(plan, rotations, beam) for plan in finalists), key=expected_errors)


def _add_walk(plan: _Plan, rotations: dict[int, float], beam: int) -> _Plan:
    on_core = {plan.network.holders(parity): angle for parity, angle in rotations.items()}
    return plan._replace(gates=visit_parities(on_core, plan.tree, beam=beam) + plan.gates)
