"""The Fourier-sampling circuit on a device's own couplers, so that nothing needs routing."""

from functools import lru_cache
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2

from prover_server.circuits.annealing import anneal
from prover_server.circuits.fourier import add_gates, measure_in_fourier_basis, place
from prover_server.circuits.network import Network, build_network, columns_of, network_from_path
from prover_server.circuits.phases import Phase
from prover_server.circuits.placement import Calibration
from prover_server.circuits.staircase import Staircase
from prover_server.circuits.tree import Tree
from prover_server.circuits.walk import WALK_EFFORT, Operation, beam_for, visit_parities
from shared.errors import InputError

_TREES_TRIED = 24  # The best-calibrated regions of the device that are considered.
# Work is counted, not timed, so that an estimate describes the circuit that will run. Each
# `_EFFORT` is in the units of its use below, and keeps its stage under a second.
_NETWORK_EFFORT = 200_000
_MAX_NETWORKS = 200
_SWAPS_PER_PAIR = 4  # Annealing tries each pair of variables about this often.
_SWAP_EFFORT = 12_000_000
_MAX_WALKS = 8  # The shortest networks for which the rotations are ordered too.
_PATHS_TRIED = 4  # The best-calibrated lines of qubits that a staircase is tried on.


class _Plan(NamedTuple):
    tree: Tree
    network: Network
    gates: list[Operation]


def phases_on_device(phase: Phase, device: BackendV2) -> QuantumCircuit:
    """Return the ISA circuit with the fewest expected errors among many that are tried."""
    calibration = Calibration(device)
    best = _search(phase, calibration)
    qubits = _place(best.network, phase.num_qubits, calibration)
    circuit = QuantumCircuit(device.num_qubits)
    circuit.h(qubits)
    add_gates(circuit, [*best.gates, *phase.ending(qubits[-1])])
    return _finish(circuit, qubits, device, calibration)


def staircase_on_device(staircase: Staircase, device: BackendV2) -> QuantumCircuit:
    """Run the staircase along a path of good couplers, and spread it over a tree around that."""
    calibration, rng = Calibration(device), np.random.default_rng(0)
    size = len(columns_of(staircase.forms))
    plans = []
    for path in calibration.paths(len(staircase.forms))[:_PATHS_TRIED]:
        if tree := calibration.tree_around(path, size, rng):
            network = network_from_path(staircase.forms, path, tree, rng)
            plans.append((_errors(_Plan(tree, network, network.gates), calibration), path, network))
    if not plans:
        raise _too_small(staircase.num_qubits, size)
    _, path, network = min(plans, key=lambda plan: plan[0])
    qubits = _place(network, staircase.num_qubits, calibration)
    circuit = QuantumCircuit(device.num_qubits)
    add_gates(circuit, staircase.preparation(path, qubits) + network.gates)
    return _finish(circuit, qubits, device, calibration)


def _place(network: Network, num_qubits: int, calibration: Calibration) -> list[int]:
    if num_qubits > len(calibration.qubits):
        raise _too_small(num_qubits, len(network.qubits))
    return place(network, num_qubits, calibration.best_first())


def _too_small(num_qubits: int, num_joined: int) -> InputError:
    return InputError(
        f"the circuit needs {num_qubits} qubits, {num_joined} of them joined by working couplers, "
        "and the device does not have them"
    )


def _finish(
    circuit: QuantumCircuit, qubits: list[int], device: BackendV2, calibration: Calibration
) -> QuantumCircuit:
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


def _errors(plan: _Plan, calibration: Calibration) -> float:
    """Return the errors to expect in a shot."""
    gates = sum(calibration.couplers[q[0]][q[1]] for name, q, _ in plan.gates if name == "cx")
    return gates + sum(calibration.qubits[qubit] for qubit in plan.network.qubits.values())


# Cached, since a job usually follows its estimate, and the same oracles recur.
@lru_cache(maxsize=8)
def _search(phase: Phase, calibration: Calibration) -> _Plan:
    forms, rotations = phase.in_own_basis()
    columns = columns_of(forms)
    if not columns:
        return _Plan(Tree(0, {}), Network({}, {}, []), [])
    rng = np.random.default_rng(0)
    trees = calibration.trees(len(columns), rng)[:_TREES_TRIED]
    if not trees:
        raise _too_small(phase.num_qubits, len(columns))

    def expected_errors(plan: _Plan) -> float:
        return _errors(plan, calibration)

    network_work = len(columns) * (len(set(columns.values())) + 20)
    plans = []
    for tree in islice(cycle(trees), min(_MAX_NETWORKS, 1 + _NETWORK_EFFORT // network_work)):
        # y's column is independent of all others, so it stays in the core. Put it at the root.
        pinned = {} if phase.y is None else {tree.root: phase.y}
        network = build_network(columns, tree, pinned=pinned, rng=rng)
        plans.append(_Plan(tree, network, network.gates))

    tree, network, _ = min(plans, key=expected_errors)
    num_cancelled = len(columns) - len(forms)
    num_swaps = min(_SWAPS_PER_PAIR * num_cancelled**2, _SWAP_EFFORT // (network_work * len(forms)))
    pinned_qubits = [] if phase.y is None else [tree.root]
    for each in anneal(network, columns, tree, pinned=pinned_qubits, num_swaps=num_swaps, rng=rng):
        plans.append(_Plan(tree, each, each.gates))

    beam = beam_for(len(rotations))
    num_walks = min(_MAX_WALKS, 1 + WALK_EFFORT // ((1 + len(rotations) ** 2) * beam**2))
    finalists = sorted(plans, key=expected_errors)[:num_walks]
    return min((_add_walk(plan, rotations, beam) for plan in finalists), key=expected_errors)


def _add_walk(plan: _Plan, rotations: dict[int, float], beam: int) -> _Plan:
    on_core = {plan.network.holders(parity): angle for parity, angle in rotations.items()}
    return plan._replace(gates=visit_parities(on_core, plan.tree, beam=beam) + plan.gates)
