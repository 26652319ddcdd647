"""The steps of a job on IBM Runtime."""

import base64
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus

from qiskit import qpy
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import RuntimeJobV2
from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError
from requests import Response

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    JobMissingError,
    Prepared,
    RateLimitedError,
    RemoteStatus,
    Result,
    UncertainSubmissionError,
    require_complete,
)
from prover_server.backends.ibm.choice import on_best_device
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.ibm.sampler import (
    LOADING_SECONDS,
    compile_for,
    device_seconds,
    estimate_on,
    read_outcomes,
    start_job,
)
from prover_server.backends.ibm.service import Service, is_not_found, logged_in
from prover_server.backends.ibm.transport import watching
from prover_server.tasks.base import Task
from shared.errors import QverifyError
from shared.wire.bodies import Estimate, Provenance

# A 5% margin on IBM's approximate formula, since a job that passes its time limit is charged but
# returns nothing.
_HEADROOM = 1.05
_LONGEST_PAUSE = 3600  # Seconds. A longer Retry-After is cut to this.
_CALLS_TO_FIND = 3  # One search needs fewer requests than this.
# The client's names for states, where they are not IBM's.
_STATE_NAMES = {"done": "completed", "error": "failed"}


@dataclass(frozen=True)
class Jobs:
    read_timeout: float

    def device(self, name: str, task: Task) -> BackendV2:
        with logged_in("choosing a device", self.read_timeout) as service:
            return on_best_device(service, name, task, lambda device: device)

    def estimate(self, name: str, task: Task) -> Estimate:
        return estimate_on(self.device(name, task), task)

    def prepare(self, name: str, task: Task, *, max_seconds: int) -> Prepared:
        with logged_in("choosing a device", self.read_timeout) as service:
            return on_best_device(
                service, name, task, lambda each: _prepare(each, task, max_seconds)
            )

    def submit(
        self, prepared: Prepared, tag: str, claim: Callable[[], None], *, max_seconds: int
    ) -> str:
        job = json.loads(prepared.content)
        circuits = qpy.load(io.BytesIO(base64.b64decode(job["circuits"])))
        with logged_in("submitting", self.read_timeout) as service, watching(claim) as calls:
            _require_time_left(service, prepared.seconds or 0)
            try:
                started = start_job(
                    service.backend(job["device"]),
                    circuits,
                    Packing.cheapest(job["shot_counts"]),
                    max_execution_time=max_seconds,
                    environment={"job_tags": [tag]},
                )
            except Exception:
                if calls.submitted:
                    raise _submission_error(service, calls.answer) from None
                if calls.failures:  # The client may have hidden the cause.
                    raise calls.failures[-1] from None
                raise
        return str(started.job_id())

    def find(self, tag: str) -> str | None:
        # Limit the requests: if IBM's total counts a job that it does not list yet, the client
        # pages for ever.
        with self._following("looking for the job") as service, watching(most=_CALLS_TO_FIND):
            listed = service.jobs(job_tags=[tag], descending=False, limit=1)
            return next((job.job_id() for job in listed if tag in job.tags), None)

    def status(self, remote_id: str) -> RemoteStatus:
        with self._job("polling the job", remote_id) as (service, job):
            try:
                state = job.status()
            except Exception:
                # For a failed job the client also fetches the result, and raises if there is none.
                # It has cached the status by then, so a second call returns it.
                state = job.status()
            name = _STATE_NAMES.get(state.lower(), state.lower())
            reason = f": {job.error_message()}" if name == "failed" and job.error_message() else ""
            detail = service.quote(f"IBM reports the job as {name}{reason}")
        if name == "completed":
            return RemoteStatus("done", detail)
        # Match by prefix, since the client does not know that "Cancelled - Ran too long" is final.
        return RemoteStatus(
            "failed" if name.startswith(("failed", "cancelled")) else "waiting", detail
        )

    def collect(self, remote_id: str, task: Task) -> Result:
        with self._job("fetching the result", remote_id) as (_, job):
            # Fetch the result whatever the status. The client would wait for a final one.
            job.wait_for_final_state = lambda **_: None
            if (result := job.result()) is None:
                raise JobMissingError("IBM has no result for the job")
            provenance = Provenance(
                backend=job.backend().name,
                noise="device",
                simulated=False,
                remote_job_id=remote_id,
                usage_seconds=_usage_seconds(job),
            )
            # Read the shots per PUB from the result, since an older prover may have sent the job.
            packing = Packing(task.shot_counts, result[0].join_data().num_shots)
            if sum(packing.repeats) != len(result):  # Its first circuit was cut short.
                packing = Packing.cheapest(task.shot_counts)
        return require_complete(Result(read_outcomes(result, packing), provenance), task)

    def usage_seconds(self, remote_id: str) -> float | None:
        with suppress(QverifyError), self._job("asking for the bill", remote_id) as (_, job):
            return _usage_seconds(job)
        return None

    def cancel(self, remote_id: str) -> None:
        with (
            self._job("cancelling the job", remote_id) as (_, job),
            suppress(RuntimeInvalidStateError),
        ):
            job.cancel()

    @contextmanager
    def _job(self, action: str, remote_id: str) -> Iterator[tuple[Service, RuntimeJobV2]]:
        with self._following(action) as service:
            try:
                yield service, service.job(remote_id)
            except Exception as error:
                if is_not_found(error):
                    raise JobMissingError(
                        f"IBM answered 404 while {action}: it may have been deleted there"
                    ) from None
                raise

    @contextmanager
    def _following(self, action: str) -> Iterator[Service]:
        """Make every error retryable, even a failed login, since the job may be paid for."""
        try:
            with logged_in(action, self.read_timeout) as service:
                yield service
        except BackendError as error:
            raise BackendUnavailableError(str(error)) from None


def _prepare(device: BackendV2, task: Task, max_seconds: int) -> Prepared:
    circuits, packing = compile_for(device, task), Packing.cheapest(task.shot_counts)
    if (seconds := device_seconds(device, circuits, packing)) is None:
        raise BackendError(
            f"IBM does not give the times of {device.name}, so a job's cost is unknown"
        )
    if _HEADROOM * seconds > max_seconds:
        share = max(0, max_seconds / _HEADROOM - LOADING_SECONDS) / (seconds - LOADING_SECONDS)
        raise BackendError(
            f"the job needs about {seconds:,.0f} s on {device.name}, too much for the time cap of "
            f"{max_seconds:,} s, which holds about {int(share * packing.billed_shots):,} of its "
            f"{packing.billed_shots:,} shots: ask for fewer, or raise the prover's "
            "QPROVER_MAX_DEVICE_SECONDS"
        )
    packed = io.BytesIO()
    qpy.dump(circuits, packed)
    content = {
        "device": device.name,
        "shot_counts": task.shot_counts,
        "circuits": base64.b64encode(packed.getvalue()).decode(),
    }
    return Prepared(json.dumps(content).encode(), _HEADROOM * seconds)


def _require_time_left(service: Service, seconds: float) -> None:
    """Refuse a job that the instance has no time left for. The client would only warn."""
    usage = service.usage()
    if usage.get("usage_limit_reached"):
        raise BackendError("the prover's IBM instance has used up its time")
    if (left := usage.get("usage_remaining_seconds", seconds)) < seconds:
        raise BackendError(
            f"the job needs about {seconds:,.0f} s, and the IBM instance has {left:,.0f} left"
        )


def _submission_error(service: Service, answer: Response | None) -> QverifyError:
    if (
        answer is None
        or answer.status_code == HTTPStatus.REQUEST_TIMEOUT
        or answer.status_code // 100 != 4
    ):
        return UncertainSubmissionError("IBM did not confirm the submission")
    reason = service.reason(answer)
    if answer.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        asked = answer.headers.get("Retry-After", "")
        pause = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else 0
        return RateLimitedError(f"IBM is limiting the rate of submissions ({reason})", pause)
    if answer.status_code == HTTPStatus.CONFLICT:
        return BackendError(
            f"IBM refused the job: the instance's usage limit is exceeded ({reason})"
        )
    return BackendError(f"IBM refused the job ({reason})")


def _usage_seconds(job: RuntimeJobV2) -> float | None:
    """Return None while IBM's bill is pending, so that the shots need not wait for it."""
    try:
        usage = job.metrics()["usage"]
        return None if usage["status"] == "pending" else float(usage["qpu_charge_time_seconds"])
    except Exception:
        return None
