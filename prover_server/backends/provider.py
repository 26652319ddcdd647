"""Any `BackendV2`, through its own `run`: free if it is a known simulator, and otherwise paid."""

import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2

from prover_server.backends.base import (
    Backend,
    BackendError,
    BackendUnavailableError,
    LocalBackend,
    Prepared,
    RemoteBackend,
    RemoteStatus,
    Result,
    UncertainSubmissionError,
    compile_task,
    estimate_from,
    require_complete,
)
from prover_server.backends.devices import Device, describe_safely
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.limits import admit_to_device
from prover_server.tasks.base import Task
from shared import bits
from shared.bits import Rows
from shared.errors import InputError, QverifyError
from shared.noise import Noise
from shared.sampling import derive_rng, derive_seed
from shared.wire.bodies import Estimate, Provenance

_MAX_DETAIL = 300  # Characters of a local simulator's error message: a few lines.
# A simulator returns each shot as Python objects, which take about a kilobyte.
_MAX_SIMULATED_SHOTS = 1_000_000

# Qiskit's job objects, by backend name and job id. They are global so that they survive a notebook
# cell that makes its `LocalProver` again.
_HANDLES: dict[tuple[str, str], Any] = {}
# Each backend's latest exception. It stays in memory, since its text could hold credentials.
LAST_ERRORS: dict[str, Exception] = {}


class _ProviderBackend(Backend):
    def __init__(self, device: Device) -> None:
        self.name = device.name
        self._device = device
        # Read once, since Aer rebuilds its `target` on every access.
        self._num_qubits: int | None = device.backend.num_qubits

    def device(self, task: Task) -> BackendV2:
        return self._device.backend

    def admit(self, task: Task) -> None:
        admit_to_device(task, name=self.name, num_qubits=self._num_qubits or task.num_qubits)

    def estimate(self, task: Task) -> Estimate:
        device, shots = self._device.backend, self._packing(task).billed_shots
        return estimate_from(
            task.circuits(device), backend=str(device.name), shots=shots, device=device
        )

    def _packing(self, task: Task) -> Packing:
        """`run` takes one number of shots for all circuits, within the range that it declares."""
        device, size = self._device.backend, Packing.cheapest(task.shot_counts).shots_per_pub
        if sum(Packing(task.shot_counts, size).repeats) > (device.max_circuits or np.inf):
            size = max(task.shot_counts)
        if isinstance(allowed := getattr(device.options, "validator", {}).get("shots"), tuple):
            size = int(np.clip(size, *allowed))
        return Packing(task.shot_counts, size)


class SimulatorBackend(_ProviderBackend, LocalBackend):
    def __init__(self, device: Device, noise: Noise) -> None:
        super().__init__(device)
        self._noise = noise

    def admit(self, task: Task) -> None:
        super().admit(task)
        if (shots := sum(task.shot_counts)) > _MAX_SIMULATED_SHOTS:
            raise InputError(
                f"{shots:,} shots are past the limit of {_MAX_SIMULATED_SHOTS:,} on {self.name}"
            )

    def run(self, task: Task) -> Result:
        device, packing = self._device.backend, self._packing(task)
        circuits = compile_task(task, device)
        options = {"shots": packing.shots_per_pub}
        if "seed_simulator" in device.options:
            options["seed_simulator"] = derive_seed(task.seed, "simulator") >> 31  # To 31 bits.
        try:
            result = device.run(packing.pubs(circuits), **options).result()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:_MAX_DETAIL]
            raise BackendError(f"{self.name} failed: {cause}") from error
        if not result.success:
            raise BackendError(f"{self.name} failed: {str(result.status)[:_MAX_DETAIL]}")
        provenance = Provenance(
            backend=device.name,
            noise=f"device+{self._noise}" if self._noise.channels else "device",
            simulated=True,
            note=f"{type(device).__name__} ran the compiled circuit, with any noise of its own",
        )
        outcomes = _outcomes(result, task, packing)
        require_complete(Result(outcomes, provenance), task)
        return Result(task.add_noise(outcomes, self._noise), provenance)


class PaidBackend(_ProviderBackend, RemoteBackend):
    """Qiskit cannot tag a job, so the only way to find one again is a provider's `retrieve_job`."""

    @property
    def can_retrieve(self) -> bool:
        """Whether another process can find a job from its id."""
        return hasattr(self._device.backend, "retrieve_job")

    @property
    def payer(self) -> str:
        return str(self._device.backend.name)

    @property
    def has_tags(self) -> bool:
        return False

    def admit(self, task: Task) -> None:
        super().admit(task)
        needed, limit = sum(self._packing(task).repeats), self._device.backend.max_circuits
        if limit and needed > limit:
            raise InputError(
                f"the request needs {needed:,} circuits in one job, past the limit of {limit:,} "
                f"on {self.name}: ask for fewer shots or inputs"
            )

    def billed_shots(self, task: Task) -> int:
        return self._packing(task).billed_shots

    def prepare(self, task: Task) -> Prepared:
        packing = self._packing(task)
        circuits = packing.pubs(compile_task(task, self._device.backend))
        # Pickle is safe here: the bytes only pass between this prover's processes. QPY would lose a
        # provider's own gate classes.
        return Prepared(pickle.dumps((circuits, packing.shots_per_pub)))

    def submit(self, prepared: Prepared, tag: str, claim: Callable[[], None] = lambda: None) -> str:
        circuits: list[QuantumCircuit]
        circuits, shots = pickle.loads(prepared.content)
        claim()
        with self._failing_as(UncertainSubmissionError, "submitting"):
            job = self._device.backend.run(circuits, shots=shots)
            remote_id = str(job.job_id())
        _HANDLES[self.name, remote_id] = job
        return remote_id

    def find(self, tag: str) -> None:
        return None

    def status(self, remote_id: str) -> RemoteStatus:
        if (self.name, remote_id) not in _HANDLES and not self.can_retrieve:
            return RemoteStatus(
                "failed",
                "the prover restarted, and this provider has no retrieve_job. The job was not "
                "sent again: fetch its counts from the provider by this id",
            )
        with self._failing_as(BackendUnavailableError, "polling the job"):
            status = self._job(remote_id).status()
        # Only the first word: a provider may return a whole message in place of a `JobStatus`.
        name = re.split(r"[^a-z_]", str(getattr(status, "name", status)).lower())[0]
        detail = f"{self.name} reports the job as {name}"
        if name in ("error", "cancelled"):
            return RemoteStatus("failed", detail, may_have_shots=True)
        return RemoteStatus("done" if name == "done" else "waiting", detail)

    def collect(self, remote_id: str, task: Task) -> Result:
        if self.status(remote_id).state == "waiting":  # `result` would block until the job ends.
            raise BackendUnavailableError(f"{self.name} has no result yet")
        with self._failing_as(BackendUnavailableError, "fetching the result"):
            result = self._job(remote_id).result()
        if self.can_retrieve:
            del _HANDLES[self.name, remote_id]
        provenance = Provenance(
            backend=self._device.backend.name, noise="device", remote_job_id=remote_id
        )
        outcomes = _outcomes(result, task, self._packing(task))
        return require_complete(Result(outcomes, provenance), task)

    def cancel(self, remote_id: str) -> None:
        if self.status(remote_id).state == "waiting":
            with self._failing_as(BackendUnavailableError, "cancelling the job"):
                self._job(remote_id).cancel()

    def _job(self, remote_id: str) -> Any:
        if (self.name, remote_id) not in _HANDLES:
            _HANDLES[self.name, remote_id] = self._device.backend.retrieve_job(remote_id)
        return _HANDLES[self.name, remote_id]

    @contextmanager
    def _failing_as(self, kind: type[QverifyError], action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            LAST_ERRORS[self.name] = error
            raise kind(f"{self.name} failed while {action} ({describe_safely(error)})") from None


def _outcomes(result: Any, task: Task, packing: Packing) -> list[Rows]:
    """Turn counts into shots, shuffled so that any slice of them is a fair sample.

    A circuit whose counts are missing or unreadable gives no shots, and the others keep theirs.
    """
    rng, pubs = derive_rng(task.seed, "order"), []
    for index in range(sum(packing.repeats)):
        try:
            pubs.append(rng.permutation(_rows(result.get_counts(index), task.measured_bits)))
        except Exception:
            pubs.append(bits.from_ints([], task.measured_bits[-1] + 1))
    return packing.outcomes(pubs)


def _rows(counts: dict[str, int], measured: list[int]) -> Rows:
    """Braket leaves out the bits that nothing measures, where Qiskit writes zeros."""
    width = measured[-1] + 1
    strings = [int(key, 16 if key.startswith("0x") else 2) for key in counts]
    if all(len(key) == len(measured) and not key.startswith("0x") for key in counts):
        spread = np.zeros((len(strings), width), np.uint8)
        spread[:, measured] = bits.unpack(bits.from_ints(strings, len(measured)), len(measured))
        rows = bits.pack(spread)
    elif any(string & ~bits.from_set_bits(measured) for string in strings):
        raise ValueError("a bit that was not measured is 1")
    else:
        rows = bits.from_ints(strings, width)
    return np.repeat(rows, list(counts.values()), axis=0)
