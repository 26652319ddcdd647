"""The path through IBM's Sampler, which real and fake devices share."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import TranspilerError
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.base import BackendError, estimate_from
from prover_server.backends.ibm.packing import Packing
from prover_server.tasks.base import Task
from shared import bits
from shared.bits import Rows
from shared.errors import InputError
from shared.wire.bodies import Estimate

_DECOUPLING = {"sequence_type": "XpXm", "skip_reset_qubits": True}


def estimate_on(device: BackendV2, task: Task) -> Estimate:
    shots = Packing.cheapest(task.shot_counts).billed_shots
    return estimate_from(task.circuits(device), backend=device.name, shots=shots)


def compile_for(device: BackendV2, task: Task) -> list[QuantumCircuit]:
    try:
        circuits = task.circuits(device)
    except InputError as error:
        raise BackendError(f"{device.name} cannot run this job: {error}") from None
    except TranspilerError:
        raise BackendError(f"Qiskit cannot compile this job for {device.name}") from None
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
    if [array.num_shots for array in arrays] != [packing.shots_per_pub] * sum(packing.repeats):
        raise BackendError("the device's result does not hold the shots that were asked for")
    return packing.outcomes([bits.from_big_endian(array.array) for array in arrays])
