"""A job's stored description, and what a worker process does with one."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, Literal

from prover_server.backends.base import Backend, LocalBackend, Prepared, RemoteBackend, Result
from prover_server.tasks.base import Layout, Task
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES, encoded_size
from shared.targets.loading import parse_target
from shared.wire.bodies import Estimate

Kind = Literal["samples", "classifications"]

_ENVELOPE_BYTES = 10_000  # Ample for a reply's fields other than its shots.


@dataclass(frozen=True)
class Order:
    """A request as stored: its seed is chosen, and an oracle's name is replaced by its target."""

    job_id: str
    kind: Kind
    request: dict[str, Any]
    layout: Layout | None = None

    def task(self) -> Task:
        if self.kind == "samples":
            target = parse_target(self.request["target"])
            phase_oracle = self.request.get("phase_oracle", False)
            return SamplingTask(target, self.request["shots"], self.request["seed"], phase_oracle)
        from prover_server.tasks.classification import ClassificationTask
        from prover_server.tasks.features import FeatureTask
        from shared.wire.classification import ClassificationRequest

        request = ClassificationRequest.model_validate_json(json.dumps(self.request))
        kind = ClassificationTask if request.features is None else FeatureTask
        return kind.from_request(request, self.request["seed"], self.layout)

    def reply(self, task: Task, result: Result) -> bytes:
        provenance = result.provenance.model_dump() | {"job_id": self.job_id}
        return json.dumps({"format_version": 1} | provenance | task.reply(result.outcomes)).encode()


@dataclass(frozen=True)
class Admission:
    """An order that passed all limits. `width` is its function's n, or its classifier's qubits."""

    order: Order
    width: int
    shots: int
    billed_shots: int
    reply_bytes: int = _ENVELOPE_BYTES


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def admit(backend: Backend, order: Order, *, to_run: bool = True) -> Admission:
    task = order.task()
    width, shots = task.num_qubits, sum(task.shot_counts)
    billed_shots = backend.billed_shots(task) if isinstance(backend, RemoteBackend) else 0
    reply_bytes = _ENVELOPE_BYTES
    if isinstance(task, SamplingTask):
        width = task.target.n
        reply_bytes += encoded_size(shots=shots, num_bits=task.num_qubits)
        if reply_bytes > MAX_REPLY_BYTES:
            raise InputError(
                f"{shots:,} shots of {task.num_qubits} bits make a reply of more than "
                f"{MAX_REPLY_BYTES // 10**6} MB, the limit: ask for fewer shots"
            )
        # Store the parsed target, so that a worker need not parse a circuit or formula again.
        order = replace(order, request=order.request | {"target": task.target.to_json()})
    (backend.admit if to_run else backend.admit_estimate)(task)
    return Admission(replace(order, layout=task.layout), width, shots, billed_shots, reply_bytes)


def estimate(backend: Backend, order: Order) -> Estimate:
    return backend.estimate(order.task())


def simulate(backend: LocalBackend, order: Order) -> bytes:
    task = order.task()
    return order.reply(task, backend.run(task))


def prepare(backend: RemoteBackend, order: Order) -> Prepared:
    return backend.prepare(order.task())
