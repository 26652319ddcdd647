"""The verifier's side of the HTTP API."""

import json
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from shared.display import Listing, Record
from shared.errors import InputError, MalformedReplyError, NoVerdictError
from shared.flags import with_flags
from shared.journal import REPEAT_HINT, add_hint
from shared.limits import MAX_REPLY_BYTES, MAX_REQUEST_BYTES, MAX_SHOTS, MAX_WIDTH, encoded_size
from shared.outputs import writable, write_output
from shared.sampling import Sampler
from shared.targets.loading import as_target
from shared.targets.target import Target
from shared.text import printable
from shared.wire import bodies
from shared.wire.faults import describe_faults
from verifier_client.remote.keys import Keys, Ticket
from verifier_client.remote.transport import Endpoint
from verifier_client.remote.waiting import JobEndedError, JobWithdrawnError, Waiter

# An oracle's name, or anything that `as_target` takes.
Function = Any
_Reply = TypeVar("_Reply", bound=bodies.Reply)
_MAX_LISTING_BYTES = 1 << 22
_MAX_TIMEOUT = 30 * 24 * 3600
_PAGE = 1000
_REMINDER_SECONDS = 30
_JSON = {"Content-Type": "application/json"}


def parse_reply(model: type[_Reply], body: bytes) -> _Reply:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise MalformedReplyError(printable(describe_faults(error), 200)) from None


class Prover(Record):
    """A connection to a prover, none of whose answers is trusted.

    A request that is cut short leaves its key on disk, and the same request, made again by any
    process of this user, collects that job without paying again.

    Args:
        token: Defaults to the environment's QVERIFY_TOKEN.
        timeout: Seconds allowed for each job, waiting included.
        allow_http: Let the token travel unencrypted beyond loopback.
        ca_file: Trust these PEM certificates instead of the public authorities.
        resume: The `key` of an interrupted run. Its requests, made again in the same order, get
            the jobs that were already paid for. A key that the prover does not know is refused.
        fresh: Start new jobs, and forget those that earlier runs left for the same requests.
        identity: Names the prover in the keys on disk, if its URL changes from run to run.
        keeps_jobs: False for a prover that ends with this process, and leaves none to collect.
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
        fresh: bool = False,
        identity: str | None = None,
        keeps_jobs: bool = True,
        progress: bool = False,
    ) -> None:
        if not 0 < timeout <= _MAX_TIMEOUT:
            raise InputError(f"the time-out must be above 0 and at most {_MAX_TIMEOUT:,} seconds")
        if resume is not None and not re.fullmatch("[0-9a-f]{24}", resume):
            raise InputError("`resume` takes the 24-character key that an interrupted run printed")
        token = (token or os.environ.get("QVERIFY_TOKEN", "")).strip()
        self._endpoint = Endpoint(url, token=token, allow_http=allow_http, ca_file=ca_file)
        self._timeout = timeout
        self._progress = progress
        identity = identity or str(self._endpoint.url).rstrip("/")
        self._keys = Keys(f"{identity}\n{token}", fresh=fresh, lasting=keeps_jobs)
        self.keeps_jobs = keeps_jobs
        self.num_replies = 0
        self._resumed = resume
        self._series: list[Ticket] | None = None
        if resume:
            self.key = resume

    def _row(self) -> dict[str, Any]:
        """Notebooks get shared, so this has no token and no key."""
        return {"url": str(self._endpoint.url), "timeout": self._timeout}

    @property
    def key(self) -> str:
        """What `resume` takes, to get this run's jobs on another machine."""
        return self._keys.name

    @key.setter
    def key(self, name: str) -> None:
        self._keys.set_name(name)

    def oracle(
        self,
        function: Function,
        *,
        seed: int | None = None,
        save: str | Path | None = None,
        phase_oracle: bool = False,
    ) -> Sampler[bodies.SamplesReply]:
        """Return a request for samples, which `verify` or `learn` sends once it knows how many.

        `seed` is sent to the prover, so it must have nothing to do with the examples. With
        `phase_oracle` every shot is a sample, so half as many are asked for.
        """
        return Sampler(self.sample, _name_or_target(function), seed, save, phase_oracle)

    def sample(
        self,
        function: Function,
        *,
        shots: int,
        n: int | None = None,
        seed: int | None = None,
        save: str | Path | None = None,
        phase_oracle: bool = False,
    ) -> bodies.SamplesReply:
        """Run Fourier sampling on a named oracle or a target. `n` is the width to insist on."""
        function = _name_or_target(function)
        n = function.n if n is None and isinstance(function, Target) else n
        num_bits = (n or MAX_WIDTH) + (not phase_oracle)
        size = encoded_size(shots=shots, num_bits=num_bits)
        if n and size > MAX_REPLY_BYTES:
            raise InputError(f"{shots:,} shots pass the limit of {MAX_REPLY_BYTES:,} bytes a reply")
        with self.series():
            body = self.run_job(
                "/v1/samples",
                _samples_request(function, shots, seed, phase_oracle),
                max_bytes=min(size, MAX_REPLY_BYTES),
                headers={bodies.WIDTH_HEADER: str(n)} if n else {},
                save=save,
            )
            reply = parse_reply(bodies.SamplesReply, body)
            if reply.shots != shots:
                raise MalformedReplyError(
                    f"it has {reply.shots:,} shots, not the {shots:,} asked for"
                )
            if n and reply.num_bits != num_bits:
                raise MalformedReplyError(f"its shots have {reply.num_bits} bits, not {num_bits}")
            if reply.phase_oracle != bool(phase_oracle):
                raise MalformedReplyError("it is not from the circuit that was asked for")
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
        with self.series():
            reply = self._fetch_once(path, content, _JSON | (headers or {}), max_bytes)
            if destination:
                write_output(destination, reply)
        self.num_replies += 1
        return reply

    @contextmanager
    def series(self) -> Iterator[None]:
        """Keep the keys of a block's jobs until it succeeds, so that repeating it pays for none."""
        outer, tickets = self._series, list[Ticket]()
        self._series = tickets
        try:
            yield
        except BaseException as error:
            for ticket in tickets:
                self._keys.keep(ticket)
            # A resume key would find a failed job again too.
            hint = REPEAT_HINT if isinstance(error, JobEndedError) else self._keys.hint
            if tickets and self.keeps_jobs:
                add_hint(error, hint)
            raise
        finally:
            self._series = outer
        if outer is not None:
            outer.extend(tickets)
        else:
            for ticket in tickets:
                self._keys.forget(ticket)

    def estimate(
        self, function: Function, *, shots: int, phase_oracle: bool = False
    ) -> bodies.Estimate:
        """Ask what sampling would cost, without spending anything."""
        content = _encode(_samples_request(_name_or_target(function), shots, None, phase_oracle))
        return self._ask(bodies.Estimate, "/v1/estimate", content)

    def oracles(self) -> Listing[bodies.Oracle]:
        """Return the names and widths of the functions that the prover holds."""
        return Listing(self._ask(bodies.OracleList, "/v1/oracles").oracles)

    def jobs(self, limit: int | None = None) -> Listing[bodies.JobStatus]:
        """Return this token's jobs, newest first: all of them, or so many."""
        deadline = time.monotonic() + self._timeout
        found: dict[str, bodies.JobStatus] = {}  # A new job moves the others to later pages.
        for offset in count(0, _PAGE):
            page = self._ask(bodies.JobList, f"/v1/jobs?limit={_PAGE}&offset={offset}").jobs
            known = len(found)
            found |= {job.job_id: job for job in page}
            if len(page) < _PAGE or len(found) == known or len(found) >= (limit or math.inf):
                break
            if time.monotonic() > deadline:
                raise NoVerdictError("the list of jobs did not end within the time-out")
        return Listing(list(found.values())[:limit])

    def job(self, job_id: str) -> bodies.JobStatus:
        """Return one job's state, without waiting for it."""
        return self._ask(bodies.JobStatus, _job_path(job_id))

    def cancel(self, job_id: str) -> bodies.JobStatus:
        """Ask the prover to stop a job, and return its state."""
        return self._ask(bodies.JobStatus, f"{_job_path(job_id)}/cancel", b"")

    def download(self, job_id: str, save: str | Path) -> None:
        """Wait for an earlier job, and save its reply, or the shots that a failed one did get."""
        destination = writable(save)
        path = f"{_job_path(job_id)}/result?partial=true"
        write_output(destination, self._waiter().fetch(path, None, {}, max_bytes=MAX_REPLY_BYTES))

    def _fetch_once(
        self, path: str, content: bytes, headers: dict[str, str], max_bytes: int
    ) -> bytes:
        """Fetch a job's reply, and add its key to the series while the job may be of use."""
        tickets = [] if self._series is None else self._series
        ticket = self._keys.take(path, content)
        tickets.append(ticket)
        if not self._keys.all_on_disk:
            self._say(f"The job's key cannot be saved. {self._keys.hint}")
        elif ticket.inherited:
            self._say("Collecting the job of an earlier run; `fresh=True` would start a new one")
        keyed = {"Idempotency-Key": ticket.key}
        if ticket.key == f"{self._resumed}-1":
            keyed["If-Match"] = "*"
        waiter = self._waiter(f". {self._keys.hint}" if self.keeps_jobs else "")
        try:
            return waiter.fetch(path, content, headers | keyed, max_bytes=max_bytes)
        except JobEndedError as error:
            self._keys.forget(tickets.pop())
            if not (ticket.inherited and isinstance(error, JobWithdrawnError)):
                raise
        except BaseException:
            if not (waiter.may_have_job or ticket.inherited):
                self._keys.put_back(tickets.pop())
            raise
        return self._fetch_once(path, content, headers, max_bytes)

    def _say(self, text: str) -> None:
        if self._progress:
            print(with_flags(text), file=sys.stderr)

    def _ask(self, model: type[_Reply], path: str, content: bytes | None = None) -> _Reply:
        body = self._waiter().fetch(path, content, _JSON, max_bytes=_MAX_LISTING_BYTES)
        return parse_reply(model, body)

    def _waiter(self, first_hint: str = "") -> Waiter:
        started = time.monotonic()
        shown_status, shown_at = "", started

        def show(status: str) -> None:
            nonlocal shown_status, shown_at
            now = time.monotonic()
            pause = _REMINDER_SECONDS if status == shown_status else 1
            if not shown_status or now - shown_at >= pause:
                hint = "" if shown_status else first_hint
                self._say(f"[{now - started:4.0f} s] waiting: {status}{hint}")
                shown_status, shown_at = status, now

        return Waiter(self._endpoint, timeout=self._timeout, on_wait=show)


def _name_or_target(function: Function) -> str | Target:
    return function if isinstance(function, str) else as_target(function)


def _samples_request(
    function: str | Target, shots: int, seed: int | None, phase_oracle: bool
) -> dict[str, Any]:
    if not 1 <= shots <= MAX_SHOTS:
        raise InputError(f"a request takes from 1 to {MAX_SHOTS:,} shots, not {shots:,}")
    named = {"target": function.to_json()} if isinstance(function, Target) else {"oracle": function}
    request = {**named, "shots": int(shots)} | ({} if seed is None else {"seed": int(seed)})
    return request | ({"phase_oracle": True} if phase_oracle else {})


def _encode(body: dict[str, Any]) -> bytes:
    content = json.dumps(body, separators=(",", ":")).encode()
    if len(content) > MAX_REQUEST_BYTES:
        raise InputError(f"the request is past the limit of {MAX_REQUEST_BYTES:,} bytes")
    return content


def _job_path(job_id: str) -> str:
    if not re.fullmatch(r"[\w-]+", job_id):
        raise InputError(f"{job_id!r} is not a job id")
    return f"/v1/jobs/{quote(job_id)}"
