"""What the job engine needs to know of a backend.

A backend is picklable and cheap to make. Only `name` and `admit` are quick: the other methods
compute or wait, so they run in a worker process or a thread.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from prover_server.tasks.base import Task
from shared.bits import Rows
from shared.errors import InputError, QverifyError
from shared.noise import Noise
from shared.wire.bodies import Estimate, Provenance

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2


class BackendError(QverifyError):
    """The job cannot succeed. The message holds no secret and is shown to the job's owner."""


class BackendUnavailableError(QverifyError):
    """The service gave no usable answer this time; asking again later may work."""


class RateLimitedError(BackendUnavailableError):
    """The provider refused a submission for its rate limit. `seconds` is its delay, or 0."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class JobMissingError(BackendUnavailableError):
    """The service answers that it has no such job, or no result. If that lasts, the job is lost."""


class UncertainSubmissionError(QverifyError):
    """A submission may or may not have made a job. Look for its tag; never submit it again."""


@dataclass(frozen=True)
class Result:
    outcomes: list[Rows]
    provenance: Provenance


class IncompleteResultError(BackendError):
    """A paid job gave only some of its shots. `result` has those, and they must be kept."""

    result: Result


def require_complete(result: Result, task: Task) -> Result:
    if list(map(len, result.outcomes)) == task.shot_counts:
        return result
    if not any(map(len, result.outcomes)):
        raise BackendError("the device's counts are missing, or cannot be read")
    returned, asked = sum(map(len, result.outcomes)), sum(task.shot_counts)
    error = IncompleteResultError(f"only {returned:,} of its {asked:,} shots came back")
    error.result = result  # Not an argument, or the error could not be pickled by a worker.
    raise error


def simulated(task: Task, outcomes: list[Rows], noise: Noise, *, backend: str, note: str) -> Result:
    """Apply the operator's noise, and say so."""
    provenance = Provenance(backend=backend, noise=str(noise), simulated=True, note=note)
    return Result(task.add_noise(outcomes, noise), provenance)


def compile_task(task: Task, device: BackendV2) -> list[QuantumCircuit]:
    from qiskit.transpiler import TranspilerError

    try:
        return task.circuits(device)
    except InputError as error:
        raise BackendError(f"{device.name} cannot run this job: {error}") from None
    except TranspilerError:
        raise BackendError(f"Qiskit cannot compile this job for {device.name}") from None


def estimate_from(
    circuits: list[QuantumCircuit],
    *,
    backend: str,
    shots: int,
    seconds: float | None = None,
    device: BackendV2 | None = None,
) -> Estimate:
    from prover_server.circuits.fidelity import clean_share

    deepest = max(circuits, key=lambda circuit: circuit.depth())
    return Estimate(
        backend=backend,
        qubits=max(map(_num_busy_qubits, circuits)),
        two_qubit_gates=max(circuit.num_nonlocal_gates() for circuit in circuits),
        depth=deepest.depth(),
        shots=shots,
        seconds=seconds,
        clean_share=None if device is None else clean_share(deepest, device.target),
    )


def _num_busy_qubits(circuit: QuantumCircuit) -> int:
    """Count the qubits that have gates. A compiled circuit declares all of its device's."""
    return len({qubit for each in circuit.data if each.name != "barrier" for qubit in each.qubits})


class Backend(ABC):
    name: str

    def warm_up(self) -> None:  # noqa: B027
        """Load what the first job would wait for. It is optional, and uses no network."""

    def device(self, task: Task) -> BackendV2 | None:
        """Return the device that the task would be compiled for, if there is one."""
        return None

    @abstractmethod
    def admit(self, task: Task) -> None:
        """Raise `InputError`, naming the limit, for a task that this backend will not take."""

    def admit_estimate(self, task: Task) -> None:
        """Like `admit`, for a task that will be compiled but not run."""
        self.admit(task)

    @abstractmethod
    def estimate(self, task: Task) -> Estimate: ...


class LocalBackend(Backend):
    """A simulator: free, and safe to run again."""

    @abstractmethod
    def run(self, task: Task) -> Result: ...


@dataclass(frozen=True)
class RemoteStatus:
    """`may_have_shots` is for a failed job, some of whose circuits may have run."""

    state: Literal["waiting", "done", "failed"]
    detail: str
    may_have_shots: bool = False


@dataclass(frozen=True)
class Prepared:
    """A job that is ready to send.

    Attributes:
        content: Whatever `submit` needs.
        seconds: The device time that it should take. Give it only if `submit` obeys `max_seconds`.
        max_seconds: A cap on its device time below the backend's own, set by a budget of seconds.
    """

    content: bytes
    seconds: float | None = None
    max_seconds: int | None = None


class RemoteBackend(Backend):
    """A paid service. Every call ends in bounded time, and any may find it unavailable."""

    @property
    def payer(self) -> str | None:
        """The account that is billed, if the name does not settle it. Each has its own queue."""
        return None

    @property
    def secrets(self) -> list[str]:
        """The credentials that must never reach a log."""
        return []

    @property
    def has_tags(self) -> bool:
        """Whether `find` works. If not, a job whose id was lost cannot be found again."""
        return True

    @property
    def submissions_per_minute(self) -> int | None:
        """The service's limit, if it has one."""
        return None

    @abstractmethod
    def billed_shots(self, task: Task) -> int:
        """Return the shots that the service will run for this task. It is quick."""

    @abstractmethod
    def prepare(self, task: Task) -> Prepared:
        """Choose a device and compile for it. This spends nothing, so it is safe to repeat."""

    @abstractmethod
    def submit(self, prepared: Prepared, tag: str, claim: Callable[[], None] = lambda: None) -> str:
        """Send at most one submission, and return the remote job's id.

        `claim` is called just before the submission is sent. If it raises, nothing is.
        `BackendError` and `BackendUnavailableError` both mean that no job was made.
        Otherwise a failure is an `UncertainSubmissionError`.
        """

    @abstractmethod
    def find(self, tag: str) -> str | None:
        """Return the id of the remote job with this tag, if the service lists one."""

    @abstractmethod
    def status(self, remote_id: str) -> RemoteStatus: ...

    @abstractmethod
    def collect(self, remote_id: str, task: Task) -> Result:
        """Fetch the shots. Raise `IncompleteResultError` if there are only some."""

    def usage_seconds(self, remote_id: str) -> float | None:
        """Return the device time that an ended job was billed, or None while that is unknown."""
        return None

    @abstractmethod
    def cancel(self, remote_id: str) -> None:
        """Stop the job. One that has already ended is left as it is."""
