"""IBM's devices. The client, which brings Qiskit with it, is imported at the first call."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prover_server.backends.base import Prepared, RemoteBackend, RemoteStatus, Result
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.limits import admit_to_device
from prover_server.tasks.base import Task
from shared.errors import InputError
from shared.wire.bodies import Estimate

if TYPE_CHECKING:
    from prover_server.backends.ibm.jobs import Jobs

_WIDEST_DEVICE = 156
_MAX_SHOTS_PER_JOB = 10_000_000
_MAX_EXECUTION_SECONDS = 3 * 3600


@dataclass
class IbmBackend(RemoteBackend):
    """`name` is a device's, or `ibm` for the least busy one that is wide enough."""

    name: str
    max_execution_seconds: int
    read_timeout: float

    def __post_init__(self) -> None:
        if not 1 <= self.max_execution_seconds <= _MAX_EXECUTION_SECONDS:
            raise InputError(f"IBM's time cap must be from 1 to {_MAX_EXECUTION_SECONDS:,} seconds")

    def warm_up(self) -> None:
        importlib.import_module("prover_server.backends.ibm.jobs")

    def admit(self, task: Task) -> None:
        admit_to_device(task, name=self.name, num_qubits=_WIDEST_DEVICE)
        if (shots := self.billed_shots(task)) > _MAX_SHOTS_PER_JOB:
            raise InputError(
                f"IBM would run {shots:,} shots, past its limit of {_MAX_SHOTS_PER_JOB:,} for a job"
            )

    def billed_shots(self, task: Task) -> int:
        return Packing.cheapest(task.shot_counts).billed_shots

    def estimate(self, task: Task) -> Estimate:
        return self._jobs().estimate(self.name, task)

    def prepare(self, task: Task) -> Prepared:
        return Prepared(self._jobs().prepare(self.name, task))

    def submit(self, prepared: Prepared, tag: str, claim: Callable[[], None] = lambda: None) -> str:
        return self._jobs().submit(
            prepared.content, tag, claim, max_execution_seconds=self.max_execution_seconds
        )

    def find(self, tag: str) -> str | None:
        return self._jobs().find(tag)

    def status(self, remote_id: str) -> RemoteStatus:
        return self._jobs().status(remote_id)

    def collect(self, remote_id: str, task: Task) -> Result:
        return self._jobs().collect(remote_id, task)

    def cancel(self, remote_id: str) -> None:
        self._jobs().cancel(remote_id)

    def _jobs(self) -> Jobs:
        from prover_server.backends.ibm.jobs import Jobs

        return Jobs(self.read_timeout)
