"""The path through IBM's Sampler, which real and fake devices share."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.base import BackendError, compile_task, estimate_from
from prover_server.backends.ibm.packing import Packing
from prover_server.tasks.base import Task
from shared import bits
from shared.bits import Rows
from shared.wire.bodies import Estimate

LOADING_SECONDS = 2  # What IBM's guide to run times allows for each job.
_DECOUPLING = {"sequence_type": "XpXm", "skip_reset_qubits": True}


def estimate_on(device: BackendV2, task: Task) -> Estimate:
    circuits, packing = task.circuits(device), Packing.cheapest(task.shot_counts)
    seconds = device_seconds(device, circuits, packing)
    return estimate_from(
        circuits, backend=device.name, shots=packing.billed_shots, seconds=seconds, device=device
    )


def device_seconds(
    device: BackendV2, circuits: list[QuantumCircuit], packing: Packing
) -> float | None:
    """IBM's formula for a job's usage. The oldest snapshots lack the times that it needs."""
    if (delay := repetition_delay(device)) is None:
        return None
    try:
        durations = [circuit.estimate_duration(device.target) for circuit in circuits]
    except QiskitError:
        return None
    each_shot = sum(delay + duration for duration in packing.pubs(durations))
    return round(LOADING_SECONDS + float(each_shot) * packing.shots_per_pub, 3)


def repetition_delay(device: BackendV2) -> float | None:
    """Return the seconds for which the device rests between shots."""
    return getattr(device.configuration(), "default_rep_delay", None)


def compile_for(device: BackendV2, task: Task) -> list[QuantumCircuit]:
    circuits = compile_task(task, device)
    validate_isa_circuits(circuits, device.target)  # The Sampler would submit them unchecked.
    return circuits


def start_job(
    device: BackendV2, circuits: list[QuantumCircuit], packing: Packing, **options: Any
) -> Any:
    decoupling = {"enable": "x" in device.target, **_DECOUPLING}  # The oldest fakes have no X.
    sampler = Sampler(device, {"dynamical_decoupling": decoupling, **options})
    return sampler.run(packing.pubs(circuits), shots=packing.shots_per_pub)


def read_outcomes(result: Any, packing: Packing) -> list[Rows]:
    arrays = [pub.join_data() for pub in result]
    if len(arrays) != sum(packing.repeats):
        raise BackendError("the device's result does not hold the circuits that were sent")
    return packing.outcomes([bits.from_big_endian(array.array) for array in arrays])
