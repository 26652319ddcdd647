"""A feature task on Aer: one compiled circuit, bound to the features of each shot."""

from typing import Literal

import numpy as np

from prover_server.backends.base import BackendError
from prover_server.backends.limits import MAX_STATEVECTOR_QUBITS
from prover_server.tasks.features import FeatureTask
from shared.bits import Rows
from shared.classifiers.costs import basic_gates
from shared.classifiers.model import Classifier
from shared.errors import InputError
from shared.sampling import derive_rng

Method = Literal["statevector", "matrix_product_state"]

# A step is roughly one update of one amplitude. This many take about five minutes.
_MAX_STEPS = 3e11
_MAX_BOND_BITS = 9  # A bond of 512. Beyond it, one gate's SVD takes seconds.
_STEPS_PER_TENSOR = 20_000  # Aer's overhead for updating one tensor, however small.
_BINDINGS_PER_RUN = 500  # Enough to spread the cost of a call to Aer, and bounds its memory.
# These gates have Schmidt rank 2. Any other across a cut may multiply its rank by 4.
_RANK_TWO = {"cx", "cy", "cz", "ch", "cp", "crx", "cry", "crz", "rxx", "ryy", "rzz", "rzx", "ecr"}


def cheaper_method(task: FeatureTask) -> Method:
    """Return the cheaper way to simulate the task, or refuse it."""
    model, shots = _light_cone(task), task.shot_counts[0]
    costs: dict[Method, float] = {"matrix_product_state": _matrix_product_steps(model, shots)}
    if model.num_qubits <= MAX_STATEVECTOR_QUBITS:
        costs["statevector"] = float(basic_gates(model) + 1 << model.num_qubits)
    method = min(costs, key=costs.__getitem__)
    if costs[method] * len(task.shot_counts) > _MAX_STEPS:
        raise InputError(
            f"the request is past aer's limit on simulation cost ({_MAX_STEPS:.0e} steps): "
            "ask for fewer shots, or use fewer qubits or entangling layers"
        )
    return method


def sample_features(task: FeatureTask) -> list[Rows]:
    from qiskit_aer import AerSimulator

    from prover_server.circuits.classification import feature_template

    circuit, values = feature_template(_light_cone(task), task.points(), None)
    simulator, rng = (
        AerSimulator(method=cheaper_method(task), max_parallel_threads=1),
        derive_rng(task.seed, "aer"),
    )
    # A circuit with no parameters left has one run for each call.
    size = _BINDINGS_PER_RUN if circuit.parameters else 1
    outcomes = []
    for start in range(0, len(values), size):
        bindings = dict(
            zip(circuit.parameters, values[start : start + size].T.tolist(), strict=True)
        )
        result = simulator.run(
            circuit,
            shots=task.shot_counts[0],
            parameter_binds=[bindings] if bindings else None,
            seed_simulator=int(rng.integers(1 << 62)),
        ).result()
        if not result.success:
            raise BackendError("Aer could not simulate the circuit")
        for each in result.results:
            counts = each.data.counts
            seen = np.array([int(key, 16) for key in counts], np.uint64)
            outcomes.append(np.repeat(seen, list(counts.values()))[:, None])
    return outcomes


def _light_cone(task: FeatureTask) -> Classifier:
    return task.classifier.light_cone().without_idle_qubits()


def _matrix_product_steps(model: Classifier, shots: int) -> float:
    """A gate costs the cube of the Schmidt rank at each cut that it spans."""
    cuts = np.arange(1, model.num_qubits)
    most, bond_bits = np.minimum(cuts, model.num_qubits - cuts), np.zeros_like(cuts)
    steps = float(_STEPS_PER_TENSOR * basic_gates(model))
    for gate in model.gates:
        qubits = [*gate.qubits, *dict(gate.condition)]
        span = slice(min(qubits), max(qubits))
        growth = 1 if gate.name in _RANK_TWO and not gate.condition else 2 * (len(qubits) - 1)
        bond_bits[span] = np.minimum(bond_bits[span] + growth, most[span])
        # Swapping the qubits together and back passes every cut twice, at up to twice its rank.
        swaps = 1 if len(bond_bits[span]) == 1 else 16
        steps += swaps * float(np.sum(_STEPS_PER_TENSOR + 100 * 8.0 ** bond_bits[span]))
    if bond_bits.max(initial=0) > _MAX_BOND_BITS:
        return np.inf
    return steps + shots * float(np.sum(_STEPS_PER_TENSOR // 10 + 4.0**bond_bits))
