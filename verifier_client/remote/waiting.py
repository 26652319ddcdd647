"""Gets one request's reply: it retries through outages, and polls a job that is still running."""

import time
from collections.abc import Callable
from contextlib import suppress

import httpx
from pydantic import ValidationError

from shared.errors import InputError, MalformedReplyError, NoVerdictError
from shared.text import printable
from shared.wire.bodies import JobStatus, Problem
from verifier_client.remote.transport import TRANSIENT_ERRORS, Answer, Endpoint, exchange

# How long the prover may hold a request. The first is short, so that a slow job's id is soon known.
_FIRST_WAIT_SECONDS, _WAIT_SECONDS = 1, 5
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0  # In seconds. Pauses between retries double.
# The seconds to keep retrying: if the prover was never reached, which is likely a wrong address,
# and if it was but has given no job id. Once there is a job, retries last until the time-out.
_PATIENCE_UNREACHED, _PATIENCE_REACHED = 0.5, 30.0
_USER_ERRORS = {400, 401, 403, 404, 412, 413, 422}
_DISK_FULL = 507


class JobEndedError(NoVerdictError):
    """The job failed, was cancelled or expired. Asking again cannot help."""


class JobWithdrawnError(JobEndedError):
    """The job had been cancelled, or had expired, before this request."""


class Waiter:
    def __init__(self, endpoint: Endpoint, *, timeout: float, on_wait: Callable[[str], None]):
        self._endpoint = endpoint
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._on_wait = on_wait
        # False only while it is certain that the prover has started nothing.
        self.may_have_job = False
        self._pause = _SHORTEST_PAUSE
        self._has_job = False
        self._last_status = "no answer"

    def fetch(
        self, path: str, body: bytes | None, headers: dict[str, str], *, max_bytes: int
    ) -> bytes:
        """POST the body, or GET without one, and return the body of the final 200."""
        url = self._endpoint.resolve(path)
        with self._endpoint.connect() as client:
            while True:
                longest = _WAIT_SECONDS if self._has_job else _FIRST_WAIT_SECONDS
                wait = int(min(longest, max(0, self._deadline - time.monotonic()) / 2))
                request = client.build_request(
                    "GET" if body is None else "POST",
                    url,
                    content=body,
                    headers={"Prefer": f"wait={wait}", **headers},
                )
                answer = self._send_with_retries(client, request, max_bytes)
                if answer.status == 200:
                    return answer.body
                if answer.status == 202:
                    if "Location" not in answer.headers:
                        raise MalformedReplyError("its 202 names no Location to wait on")
                    url, body = self._endpoint.resolve(answer.headers["Location"]), None
                    self._has_job = True
                    self._sleep(_progress(answer), _SHORTEST_PAUSE)
                elif answer.status == 429:
                    self._sleep(_describe(answer), _retry_after(answer))
                else:
                    raise self._refusal(answer)

    def _send_with_retries(
        self, client: httpx.Client, request: httpx.Request, max_bytes: int
    ) -> Answer:
        """Repeat a request through an outage. Its idempotency key makes that safe."""
        failing_since = None
        while True:
            had_job, self.may_have_job = self.may_have_job, True
            try:
                answer = exchange(client, request, max_bytes=max_bytes, deadline=self._deadline)
                if answer.status not in TRANSIENT_ERRORS:
                    was_refused = answer.status in _USER_ERRORS or answer.status == _DISK_FULL
                    self.may_have_job = had_job or not was_refused
                    self._pause = _SHORTEST_PAUSE
                    return answer
                trouble = _describe(answer)
            except TimeoutError:
                raise self._timed_out() from None
            except httpx.TransportError as error:
                trouble = printable(str(error) or type(error).__name__, 200)
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    self.may_have_job = had_job
                    if "CERTIFICATE_VERIFY" in trouble:
                        trouble += "; name the certificate's authority with `ca_file`"
            failing_since = failing_since or time.monotonic()
            patience = _PATIENCE_REACHED if self.may_have_job else _PATIENCE_UNREACHED
            if not self._has_job and time.monotonic() - failing_since > patience:
                raise NoVerdictError(f"cannot reach the prover at {self._endpoint.url}: {trouble}")
            self._sleep(trouble, self._pause)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _sleep(self, status: str, seconds: float) -> None:
        self._last_status = status
        if self.may_have_job:
            self._on_wait(status)
        if time.monotonic() + seconds >= self._deadline:
            raise self._timed_out()
        time.sleep(seconds)

    def _timed_out(self) -> NoVerdictError:
        return NoVerdictError(
            f"no result from {self._endpoint.url} within the time-out of {self._timeout:g} s "
            f"({self._last_status})"
        )

    def _refusal(self, answer: Answer) -> Exception:
        if answer.status < 400:
            return MalformedReplyError(f"its status is {answer.status}; only 200 and 202 are taken")
        if answer.status in (409, 410, 424):
            was_withdrawn = answer.status != 424 and not self._has_job
            kind = JobWithdrawnError if was_withdrawn else JobEndedError
            return kind(f"the job gave no result: {_describe(answer)}")
        if answer.status in _USER_ERRORS and not self._has_job:
            hint = " (the token comes from QVERIFY_TOKEN)" if answer.status == 401 else ""
            return InputError(f"the prover refused the request: {_describe(answer)}{hint}")
        return NoVerdictError(f"the prover failed: {_describe(answer)}")


def _describe(answer: Answer) -> str:
    with suppress(ValidationError):
        problem = Problem.model_validate_json(answer.body)
        if text := problem.detail or problem.title:
            return f"{printable(text, 500)} [HTTP {answer.status}]"
    return f"HTTP {answer.status}"


def _progress(answer: Answer) -> str:
    with suppress(ValidationError):
        job = JobStatus.model_validate_json(answer.body)
        detail = f": {job.detail}" if job.detail else ""
        return printable(f"job {job.job_id} is {job.state}{detail}", 200)
    return "the job is pending"


def _retry_after(answer: Answer) -> float:
    with suppress(ValueError):
        return max(1, min(int(answer.headers.get("Retry-After", "")), 60))
    return 1
