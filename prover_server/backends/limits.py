"""What a task would cost, judged without building its circuits or importing Qiskit.

A *step* is roughly one update of one amplitude. The formulas follow measured times.
"""

import math
from typing import Literal

from prover_server.circuits.network import columns_of
from prover_server.circuits.phases import shortest_phase
from prover_server.tasks.base import Task
from prover_server.tasks.classification import ClassificationTask
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError
from shared.targets.table import Target

Method = Literal["statevector", "matrix_product_state"]

MAX_STEPS = 10**10
MAX_STATEVECTOR_QUBITS = 24
# Aer expands the core's diagonal gate to a full matrix, and crashes when that is too large.
MAX_MATRIX_PRODUCT_FORMS = 12
MAX_DEVICE_ROTATIONS = 2_048
MAX_FAKE_SHOTS = 1_000_000

_STEPS_PER_GATE = 1_000
_STEPS_PER_DEVICE_CIRCUIT = 5_000_000


def aer_method(task: Task) -> Method:
    """Return the cheaper way to simulate the task, or refuse it."""
    if not isinstance(task, SamplingTask):
        return "statevector"  # A classification has few qubits, and limits its own gates.
    costs: dict[Method, float] = {
        "statevector": _statevector_steps(task.target),
        "matrix_product_state": _matrix_product_steps(task.target),
    }
    method = min(costs, key=costs.__getitem__)
    if costs[method] > MAX_STEPS:
        # An oracle's own figures would tell something of its definition.
        raise InputError(
            f"the target is past aer's limit on simulation cost ({MAX_STEPS:.0e} steps, and "
            f"{MAX_MATRIX_PRODUCT_FORMS} forms beyond {MAX_STATEVECTOR_QUBITS} qubits): "
            "use fewer forms or variables, or the backend exact"
        )
    return method


def _statevector_steps(target: Target) -> float:
    if target.n + 1 > MAX_STATEVECTOR_QUBITS:
        return math.inf
    return target.n * (len(target.forms) / 2 + 4) * (2 << target.n)


def _matrix_product_steps(target: Target) -> float:
    """Each cut costs the cube of its Schmidt rank, at most the number of Fourier coefficients."""
    if len(target.forms) > MAX_MATRIX_PRODUCT_FORMS:
        return math.inf
    length, terms = len(columns_of(target.forms)) + 1, len(target.spectrum[1])
    ranks = (min(terms, 1 << cut, 1 << length - cut) for cut in range(1, length))
    return sum(4 * rank**3 + 10 * _STEPS_PER_GATE for rank in ranks) + float(4 ** len(target.forms))


def admit_to_device(task: Task, *, name: str, num_qubits: int) -> None:
    if task.num_qubits > num_qubits:
        raise InputError(
            f"the request needs {task.num_qubits} qubits, past the limit of {num_qubits} on {name}"
        )
    if isinstance(task, SamplingTask) and _num_rotations(task.target) > MAX_DEVICE_ROTATIONS:
        raise InputError(
            f"the target needs more than {MAX_DEVICE_ROTATIONS:,} rotations, the limit on {name}: "
            "use fewer forms, or the backend aer or exact"
        )


def admit_to_fake_device(task: Task, *, name: str, num_qubits: int) -> None:
    admit_to_device(task, name=name, num_qubits=num_qubits)
    if (shots := sum(task.shot_counts)) > MAX_FAKE_SHOTS:
        raise InputError(f"{shots:,} shots are past the limit of {MAX_FAKE_SHOTS:,} on {name}")
    if _noisy_steps(task) > MAX_STEPS:
        raise InputError(
            f"the request is past {name}'s limit on simulation cost ({MAX_STEPS:.0e} steps): "
            "ask for fewer shots, use a smaller circuit, or use the backend aer"
        )


def _noisy_steps(task: Task) -> float:
    """Aer runs the rotations once for each pattern of errors that some shot has among them."""
    if isinstance(task, SamplingTask):
        qubits, rotations = len(task.target.forms) + 1, _num_rotations(task.target)
        gates = 8 * rotations
    elif isinstance(task, ClassificationTask):
        qubits, rotations = task.num_qubits, task.classifier.size + task.states.shape[1]
        gates = 2 * rotations
    else:
        return 0
    # Few shots meet an error in a short circuit, and their patterns soon repeat.
    patterns = sum(
        min(shots, shots * rotations / 400, rotations * math.sqrt(shots))
        for shots in task.shot_counts
    )
    overhead = len(task.shot_counts) * _STEPS_PER_DEVICE_CIRCUIT
    return overhead + patterns * gates * (_STEPS_PER_GATE + float(1 << qubits))


def _num_rotations(target: Target) -> int:
    return len(shortest_phase(target).parities)
