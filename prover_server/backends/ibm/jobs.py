"""The steps of a job on IBM Runtime."""

import base64
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus

from qiskit import qpy
from qiskit.providers import BackendV2
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.decoders.defaults import DEFAULT_DECODERS

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    RemoteStatus,
    Result,
    UncertainSubmissionError,
)
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.ibm.sampler import compile_for, estimate_on, read_outcomes, start_job
from prover_server.backends.ibm.service import Service, plain_errors
from prover_server.tasks.base import Task
from shared.wire.bodies import Estimate, Provenance

_PREPARED_VERSION = 1
_MAX_DETAIL = 300

_shared_service = cache(Service)


@dataclass(frozen=True)
class Jobs:
    """Steps that choose a device or spend log in afresh, to see current queues and calibrations."""

    read_timeout: float

    def estimate(self, name: str, task: Task) -> Estimate:
        return estimate_on(self._choose_device(name, task), task)

    def prepare(self, name: str, task: Task) -> bytes:
        device = self._choose_device(name, task)
        circuits = io.BytesIO()
        qpy.dump(compile_for(device, task), circuits)
        prepared = {
            "version": _PREPARED_VERSION,
            "device": device.name,
            "shot_counts": task.shot_counts,
            "circuits": base64.b64encode(circuits.getvalue()).decode(),
        }
        return json.dumps(prepared).encode()

    def submit(
        self, prepared: bytes, tag: str, claim: Callable[[], None], *, max_execution_seconds: int
    ) -> str:
        job = json.loads(prepared)
        if job["version"] != _PREPARED_VERSION:
            raise BackendError("another version of the prover prepared this job: send it again")
        circuits = qpy.load(io.BytesIO(base64.b64decode(job["circuits"])))
        with plain_errors("submitting"):
            service = Service(self.read_timeout)
            # The client would only warn, and leave the job queued until there is time again.
            if service.usage().get("usage_limit_reached"):
                raise BackendError("the prover's IBM instance has used up its time")
            service.transport.before_post = claim
            try:
                started = start_job(
                    service.backend(job["device"]),
                    circuits,
                    Packing.cheapest(job["shot_counts"]),
                    max_execution_time=max_execution_seconds,
                    environment={"job_tags": [tag]},
                )
            except Exception:
                if not service.transport.posted:
                    raise
                raise _submission_error(service.transport.post_status) from None
        return str(started.job_id())

    def find(self, tag: str) -> str | None:
        with self._following("looking for the job") as service:
            listed = service.api.jobs_get(job_tags=[tag], descending=False)["jobs"]
            return next((job["id"] for job in listed if tag in job["tags"]), None)

    def status(self, remote_id: str) -> RemoteStatus:
        with self._following("asking after the job") as service:
            state = service.api.job_get(remote_id)["state"]
            name = state["status"].lower()
            detail = f"IBM reports the job as {name}"
            if reason := state.get("reason"):
                detail += f": {reason}"
        detail = service.redact(detail)[:_MAX_DETAIL]
        if name == "completed":
            return RemoteStatus("done", detail)
        # By prefix, because the client would wait for ever on "Cancelled - Ran too long".
        ended = name.startswith(("failed", "cancelled", "error"))
        return RemoteStatus("failed" if ended else "waiting", detail)

    def collect(self, remote_id: str, task: Task) -> Result:
        """Ask for the result whatever the status; the client would wait for one that it knows."""
        with self._following("fetching the result") as service:
            result = service.api.job_results(remote_id)
            if not result:
                raise BackendUnavailableError("IBM has not published the result yet")
            for decoder in DEFAULT_DECODERS["executor"]:
                result = decoder.decode(result) if decoder.is_applicable(result) else result
            provenance = Provenance(
                backend=service.api.job_get(remote_id)["backend"],
                noise="device",
                simulated=False,
                remote_job_id=remote_id,
                usage_seconds=_usage_seconds(service, remote_id),
            )
        return Result(read_outcomes(result, Packing.cheapest(task.shot_counts)), provenance)

    def cancel(self, remote_id: str) -> None:
        with self._following("cancelling the job") as service:
            try:
                service.api.job_cancel(remote_id)
            except RequestsApiError as error:
                if error.status_code != HTTPStatus.CONFLICT:
                    raise

    def _choose_device(self, name: str, task: Task) -> BackendV2:
        with plain_errors("choosing a device"):
            service = Service(self.read_timeout)
            fitting = [
                device
                for device in service.api.list_backends()
                if name in ("ibm", device["name"]) and device["qubits"] >= task.num_qubits
            ]
            if not fitting:
                raise BackendError(
                    f"the prover's IBM instance has no device {name!r} of {task.num_qubits} qubits"
                )
            # IBM queues jobs for a device that is paused, so one of those is a last resort.
            best = min(fitting, key=lambda d: (d["status"]["name"] != "online", d["queue_length"]))
            device = service.backend(best["name"])
            _ = device.target  # Fetches the calibration while errors are being translated.
        return device

    @contextmanager
    def _following(self, action: str) -> Iterator[Service]:
        """A job may be paid for by now, so no failure, even of the credentials, gives it up."""
        try:
            with plain_errors(action):
                yield _shared_service(self.read_timeout)
        except (BackendError, BackendUnavailableError) as error:
            _shared_service.cache_clear()
            raise BackendUnavailableError(str(error)) from None


def _submission_error(status: int | None) -> Exception:
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return BackendUnavailableError("IBM is limiting the rate of submissions")
    if status == HTTPStatus.CONFLICT:
        return BackendError("IBM refused the job: the instance's usage limit is exceeded")
    if status is not None and 400 <= status < 500 and status != HTTPStatus.REQUEST_TIMEOUT:
        return BackendError(f"IBM refused the job with HTTP status {status}")
    return UncertainSubmissionError("IBM did not confirm the submission")


def _usage_seconds(service: Service, remote_id: str) -> float | None:
    """Return None while IBM is still counting. Paid shots do not wait for their bill."""
    try:
        usage = service.api.job_metadata(remote_id)["usage"]
        return None if usage["status"] == "pending" else float(usage["qpu_charge_time_seconds"])
    except Exception:
        return None
