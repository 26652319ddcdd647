"""The HTTP transport under IBM's client: no retries, a time-out, and a record of what happened.

The record is needed because the client hides failures. It reports a failed listing as no devices,
and drops the reason for a refusal.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, RequestException, Response
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError

_CONNECT_TIMEOUT = 5.0  # Seconds. A failure to connect is safe to retry, so this can be short.


@dataclass
class Calls:
    """One thread's requests.

    Attributes:
        claim: Called just before a job is sent. If it is None, sending a job is refused.
        left: How many more requests are allowed.
        failures: An error for each request that failed or was refused.
        submitted: A job was sent, and so may exist.
        answer: IBM's response to that submission.
    """

    claim: Callable[[], None] | None = None
    left: float = math.inf
    failures: list[RequestException] = field(default_factory=list)
    submitted: bool = False
    answer: Response | None = None


_calls: ContextVar[Calls] = ContextVar("calls")


@contextmanager
def watching(claim: Callable[[], None] | None = None, *, most: float = math.inf) -> Iterator[Calls]:
    calls = Calls(claim, most)
    token = _calls.set(calls)
    try:
        yield calls
    finally:
        _calls.reset(token)


def is_watching() -> bool:
    return _calls.get(None) is not None


class Transport(HTTPAdapter):
    def __init__(self, read_timeout: float) -> None:
        super().__init__(max_retries=0)
        self._read_timeout = read_timeout

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        calls = _calls.get(Calls())
        calls.left -= 1
        if calls.left < 0:
            raise RuntimeError("the client keeps asking")
        is_job = request.method == "POST" and str(urlsplit(request.url).path).endswith("/jobs")
        if is_job:
            if calls.claim is None or calls.submitted:
                raise RuntimeError("the client tried to send a job that has no claim")
            calls.claim()
            calls.submitted = True
        options["timeout"] = (_CONNECT_TIMEOUT, self._read_timeout)
        try:
            response = super().send(request, *args, **options)
        except RequestException as error:
            calls.failures.append(error)
            # This includes a refused connection: nothing was sent.
            if is_job and any(isinstance(each, ConnectTimeoutError) for each in causes(error)):
                calls.submitted = False
            raise
        if response.status_code >= HTTPStatus.BAD_REQUEST:
            calls.failures.append(RequestException(response=response))
        if is_job:
            calls.answer = response
        return response


def causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()  # An error that is raised again can be among its own causes.
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
