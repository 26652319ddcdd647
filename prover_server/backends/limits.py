"""What a task would cost, judged without building its circuits."""

from typing import Literal

from prover_server.circuits.phases import shortest_phase
from prover_server.tasks.base import Task
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError

Method = Literal["statevector", "matrix_product_state"]

MAX_STATEVECTOR_QUBITS = 24
MAX_DEVICE_ROTATIONS = 2_048


def admit_to_device(task: Task, *, name: str, num_qubits: int) -> None:
    if task.num_qubits > num_qubits:
        raise InputError(
            f"the request needs {task.num_qubits} qubits, past the limit of {num_qubits} on {name}"
        )
    if isinstance(task, SamplingTask) and num_rotations(task) > MAX_DEVICE_ROTATIONS:
        raise InputError(
            f"the target needs more than {MAX_DEVICE_ROTATIONS:,} rotations, the limit on {name}: "
            "use a target with fewer forms, or the backend aer or exact"
        )


def num_rotations(task: SamplingTask) -> int:
    return len(shortest_phase(task.target).parities)
