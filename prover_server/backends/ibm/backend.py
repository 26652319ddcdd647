"""IBM's devices. The client, which brings Qiskit with it, is imported at the first call."""

from __future__ import annotations

import importlib
import os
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
    from qiskit.providers import BackendV2

    from prover_server.backends.ibm.jobs import Jobs

_WIDEST_DEVICE = 156  # A Heron's qubits. The other three figures are IBM's documented limits.
_MAX_SHOTS_PER_JOB = 10_000_000
_MAX_EXECUTION_SECONDS = 3 * 3600
_SUBMISSIONS_PER_MINUTE = 5


@dataclass
class IbmBackend(RemoteBackend):
    """`name` is a device's, or `ibm` for the least busy of the cheapest that fit."""

    name: str
    max_execution_seconds: int
    read_timeout: float

    def __post_init__(self) -> None:
        if not 1 <= self.max_execution_seconds <= _MAX_EXECUTION_SECONDS:
            raise InputError(f"IBM's time cap must be from 1 to {_MAX_EXECUTION_SECONDS:,} seconds")

    @property
    def payer(self) -> str | None:
        return os.environ.get("QISKIT_IBM_INSTANCE")

    @property
    def secrets(self) -> list[str]:
        return [token] if (token := os.environ.get("QISKIT_IBM_TOKEN")) else []

    @property
    def submissions_per_minute(self) -> int:
        return _SUBMISSIONS_PER_MINUTE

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

    def device(self, task: Task) -> BackendV2:
        return self._jobs().device(self.name, task)

    def estimate(self, task: Task) -> Estimate:
        return self._jobs().estimate(self.name, task)

    def prepare(self, task: Task) -> Prepared:
        return self._jobs().prepare(self.name, task, max_seconds=self.max_execution_seconds)

    def submit(self, prepared: Prepared, tag: str, claim: Callable[[], None] = lambda: None) -> str:
        cap = min(prepared.max_seconds or self.max_execution_seconds, self.max_execution_seconds)
        return self._jobs().submit(prepared, tag, claim, max_seconds=cap)

    def find(self, tag: str) -> str | None:
        return self._jobs().find(tag)

    def status(self, remote_id: str) -> RemoteStatus:
        return self._jobs().status(remote_id)

    def collect(self, remote_id: str, task: Task) -> Result:
        return self._jobs().collect(remote_id, task)

    def usage_seconds(self, remote_id: str) -> float | None:
        return self._jobs().usage_seconds(remote_id)

    def cancel(self, remote_id: str) -> None:
        self._jobs().cancel(remote_id)

    def _jobs(self) -> Jobs:
        from prover_server.backends.ibm.jobs import Jobs

        return Jobs(self.read_timeout)
