"""The verifier's side of the HTTP API."""

import json
import os
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from shared.errors import InputError, MalformedReplyError
from shared.limits import MAX_REPLY_BYTES, MAX_REQUEST_BYTES, MAX_SHOTS, MAX_WIDTH, encoded_size
from shared.outputs import writable, write_output
from shared.targets.loading import as_target
from shared.targets.table import Target
from shared.wire import bodies
from verifier_client.remote.transport import Endpoint
from verifier_client.remote.waiting import JobEndedError, Waiter
from verifier_client.text import printable

# An oracle's name, or anything that `as_target` takes.
Function = Any
_Reply = TypeVar("_Reply", bound=bodies.Reply)
_MAX_LISTING_BYTES = 1 << 22
_MAX_TIMEOUT = 30 * 24 * 3600
_REMINDER_SECONDS = 30
_JSON = {"Content-Type": "application/json"}


def parse_reply(model: type[_Reply], body: bytes) -> _Reply:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise MalformedReplyError(printable(bodies.first_fault(error), 200)) from None


class Prover:
    """A connection to a prover, none of whose answers is trusted.

    Args:
        token: Defaults to the environment's QVERIFY_TOKEN.
        timeout: Seconds allowed for each job, waiting included.
        allow_http: Let the token travel unencrypted beyond loopback.
        ca_file: Trust these PEM certificates instead of the public authorities.
        resume: The `key` of an interrupted run. Its requests, made again in the same order, get
            the jobs that were already paid for. A key that the prover does not know is refused.
        progress: Report on stderr while waiting.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float = 600,
        allow_http: bool = False,
        ca_file: str | Path | None = None,
        resume: str | None = None,
        progress: bool = False,
    ) -> None:
        if not 0 < timeout <= _MAX_TIMEOUT:
            raise InputError(f"the time-out must be above 0 and at most {_MAX_TIMEOUT:,} seconds")
        if resume is not None and not re.fullmatch("[0-9a-f]{24}", resume):
            raise InputError("--resume takes the 24-character key that an interrupted run printed")
        token = (token or os.environ.get("QVERIFY_TOKEN", "")).strip()
        self._endpoint = Endpoint(url, token=token, allow_http=allow_http, ca_file=ca_file)
        self._timeout = timeout
        self._progress = progress
        self.key = resume or secrets.token_hex(12)
        self.num_replies = 0
        self._keys = (f"{self.key}-{number}" for number in count(1))
        self._unfinished: dict[bytes, str] = {}
        self._finished_in_series: dict[bytes, str] | None = None
        self._must_exist = resume is not None

    def oracle(
        self, function: Function, *, seed: int | None = None, save: str | Path | None = None
    ) -> Callable[..., bodies.SamplesReply]:
        """Name the samples that `verify` or `learn` will ask for, once they know how many.

        `seed` is sent to the prover, so it must have nothing to do with the examples.
        """
        return partial(self.sample, function, seed=seed, save=save)

    def sample(
        self,
        function: Function,
        *,
        shots: int,
        n: int | None = None,
        seed: int | None = None,
        save: str | Path | None = None,
    ) -> bodies.SamplesReply:
        """Run Fourier sampling on a named oracle or a target. `n` is the width to insist on."""
        function = _name_or_target(function)
        n = function.n if n is None and isinstance(function, Target) else n
        size = encoded_size(shots=shots, num_bits=(n or MAX_WIDTH) + 1)
        if n and size > MAX_REPLY_BYTES:
            raise InputError(f"{shots:,} shots pass the limit of {MAX_REPLY_BYTES:,} bytes a reply")
        body = self.run_job(
            "/v1/samples",
            _samples_request(function, shots, seed),
            max_bytes=min(size, MAX_REPLY_BYTES),
            headers={bodies.WIDTH_HEADER: str(n)} if n else {},
            save=save,
        )
        reply = parse_reply(bodies.SamplesReply, body)
        if reply.shots != shots:
            raise MalformedReplyError(f"it has {reply.shots:,} shots, not the {shots:,} asked for")
        if n and reply.num_bits != n + 1:
            raise MalformedReplyError(f"its shots have {reply.num_bits} bits, not {n + 1}")
        reply.rows()
        return reply

    def run_job(
        self,
        path: str,
        body: dict[str, Any],
        *,
        max_bytes: int,
        headers: dict[str, str] | None = None,
        save: str | Path | None = None,
    ) -> bytes:
        """Submit a job exactly once, and return its reply, unparsed and already saved.

        After a time-out or an interruption, the same call waits for the same job.
        """
        destination = None if save is None else writable(save)
        content = _encode(body)
        if content not in self._unfinished:
            self._unfinished[content] = next(self._keys)
        headers = {"Idempotency-Key": self._unfinished[content], **(headers or {})}
        if self._must_exist and headers["Idempotency-Key"] == f"{self.key}-1":
            headers["If-Match"] = "*"
        waiter = self._waiter(f" (if this is cut short: --resume {self.key})")
        try:
            reply = waiter.fetch(path, content, _JSON | headers, max_bytes=max_bytes)
            if destination:
                write_output(destination, reply)
        except JobEndedError:
            del self._unfinished[content]
            raise
        except BaseException as error:
            if waiter.may_have_job or self.num_replies:
                error.add_note(self.resume_hint)
            raise
        key = self._unfinished.pop(content)
        if self._finished_in_series is not None:
            self._finished_in_series[content] = key
        self.num_replies += 1
        return reply

    @contextmanager
    def series(self) -> Iterator[None]:
        """Group jobs, so that if one fails, repeating the group does not pay for the rest again."""
        finished: dict[bytes, str] = {}
        self._finished_in_series = finished
        try:
            yield
        except BaseException:
            self._unfinished |= finished
            raise
        finally:
            self._finished_in_series = None

    @property
    def resume_hint(self) -> str:
        return f"To get this job without paying again, repeat the command with --resume {self.key}"

    def estimate(self, function: Function, *, shots: int) -> bodies.Estimate:
        """Ask what sampling would cost, without spending anything."""
        content = _encode(_samples_request(_name_or_target(function), shots, None))
        return self._ask(bodies.Estimate, "/v1/estimate", content)

    def oracles(self) -> list[bodies.Oracle]:
        return self._ask(bodies.OracleList, "/v1/oracles").oracles

    def jobs(self) -> list[bodies.JobStatus]:
        return self._ask(bodies.JobList, "/v1/jobs").jobs

    def job(self, job_id: str) -> bodies.JobStatus:
        return self._ask(bodies.JobStatus, _job_path(job_id))

    def cancel(self, job_id: str) -> bodies.JobStatus:
        return self._ask(bodies.JobStatus, f"{_job_path(job_id)}/cancel", b"")

    def download(self, job_id: str, save: str | Path) -> None:
        """Wait for an earlier job, and save its reply."""
        destination = writable(save)
        path = f"{_job_path(job_id)}/result"
        write_output(destination, self._waiter().fetch(path, None, {}, max_bytes=MAX_REPLY_BYTES))

    def _ask(self, model: type[_Reply], path: str, content: bytes | None = None) -> _Reply:
        body = self._waiter().fetch(path, content, _JSON, max_bytes=_MAX_LISTING_BYTES)
        return parse_reply(model, body)

    def _waiter(self, first_aside: str = "") -> Waiter:
        started = time.monotonic()
        shown_news, shown_at = "", started

        def show(news: str) -> None:
            nonlocal shown_news, shown_at
            now = time.monotonic()
            pause = _REMINDER_SECONDS if news == shown_news else 1
            if self._progress and (not shown_news or now - shown_at >= pause):
                aside = "" if shown_news else first_aside
                print(f"[{now - started:4.0f} s] waiting: {news}{aside}", file=sys.stderr)
                shown_news, shown_at = news, now

        return Waiter(self._endpoint, timeout=self._timeout, on_wait=show)


def _name_or_target(function: Function) -> str | Target:
    return function if isinstance(function, str) else as_target(function)


def _samples_request(function: str | Target, shots: int, seed: int | None) -> dict[str, Any]:
    if not 1 <= shots <= MAX_SHOTS:
        raise InputError(f"a request takes from 1 to {MAX_SHOTS:,} shots, not {shots:,}")
    named = {"target": function.to_json()} if isinstance(function, Target) else {"oracle": function}
    return {**named, "shots": int(shots)} | ({} if seed is None else {"seed": int(seed)})


def _encode(body: dict[str, Any]) -> bytes:
    content = json.dumps(body, separators=(",", ":")).encode()
    if len(content) > MAX_REQUEST_BYTES:
        raise InputError(f"the request is past the limit of {MAX_REQUEST_BYTES:,} bytes")
    return content


def _job_path(job_id: str) -> str:
    if not re.fullmatch(r"[\w-]+", job_id):
        raise InputError(f"{job_id!r} is not a job id")
    return f"/v1/jobs/{quote(job_id)}"
