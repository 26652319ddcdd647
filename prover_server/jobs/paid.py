"""Runs a paid job: submit it once, poll it, and store its result.

Just before a job is sent, a *claim* on it is written to the database. A claimed job is never sent
again. If the provider's answer is lost, the job is looked up by its tag instead.

Each round reads the job's record and takes one step. So a restart, or a second server that takes
the job over, carries on from the same place.
"""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from prover_server import metrics
from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    IncompleteResultError,
    JobMissingError,
    Prepared,
    RateLimitedError,
    RemoteBackend,
    UncertainSubmissionError,
)
from prover_server.jobs import orders
from prover_server.jobs.disk import DiskFullError
from prover_server.jobs.orders import Order
from prover_server.jobs.runner import Runner
from prover_server.jobs.store import Job, Store
from prover_server.logs import log
from prover_server.settings import Settings
from shared.errors import InputError, QverifyError
from shared.turns import Turns
from shared.wire.bodies import JobState
from shared.workers import AbandonedError, Pool

_FIRST_PAUSE = 0.1  # Seconds between rounds. It grows to --remote-poll, so short jobs end soon.
# Seconds to wait after a rate-limit error that names no delay. It is IBM's five a minute.
_RATE_LIMIT_PAUSE = 12
# A provider may be slow to list a new job, so give it up only after this many "no such job" answers
# in a row. The smaller number is for a job that is cancelled, past its deadline, or missing for
# --remote-lag.
_MAX_MISSES, _MAX_MISSES_IF_URGENT = 30, 3
# A job's time limit is 3 × its estimate + 20 s. The margin is wide because a job that is stopped at
# its limit is still charged.
_CAP_FACTOR, _CAP_SPARE_SECONDS = 3, 20
# Most providers' `result` raises for a failed job, which cannot be told from a passing outage.
_TRIES_TO_SALVAGE = 3


def tag_of(job_id: str) -> str:
    return f"qverify-{job_id}"


@dataclass
class _Progress:
    """What this process knows of a job beyond its record. A restart may safely forget it."""

    order: Order
    woken: threading.Event = field(default_factory=threading.Event)
    prepared: Prepared | None = None
    submission_error: str = ""
    misses: list[float] = field(default_factory=list)
    salvage_tries: int = 0
    why_stopped: str = ""


class PaidRunner(Runner):
    def __init__(
        self, settings: Settings, store: Store, pool: Pool, backend: RemoteBackend
    ) -> None:
        super().__init__(settings, store, pool)
        self._backend = backend
        self._sending = Turns(1)

    def _run_to_end(self, job_id: str) -> None:
        if order := self.store.order(job_id):
            self._carry_out(_Progress(order))
        while not self._settle(job_id):
            time.sleep(self.settings.remote_poll)

    def _carry_out(self, progress: _Progress) -> None:
        job_id, pause = progress.order.job_id, _FIRST_PAUSE
        with self.signals.listening(job_id, progress.woken.set):
            while (job := self.store.get(job_id)) and job.unfinished:
                try:
                    self._step(job, progress)
                except DiskFullError:
                    raise
                except QverifyError as error:
                    metrics.REMOTE_FAULTS.inc()
                    log("remote call failed", logging.WARNING, job_id=job.id, detail=str(error))
                    self._report(job, f"trying again: {error}")
                pause = min(1.5 * pause, self.settings.remote_poll)
                # Wait a full interval after "no such job", or a brief lag would use up the misses.
                progress.woken.wait(self.settings.remote_poll if progress.misses else pause)
                progress.woken.clear()

    def _step(self, job: Job, progress: _Progress) -> None:
        if job.remote_id is not None:
            self._poll(job, job.remote_id, progress)
        elif job.claimed_at is not None:
            self._find_submission(job, job.claimed_at, progress.submission_error)
        elif job.cancel_requested:
            self.finish(job.id, "cancelled", only_unclaimed=True)
        elif self._is_overdue(job):
            self._fail_unsent(
                job, f"it was not submitted by the deadline ({job.detail or 'queued'})"
            )
        else:
            try:
                with suppress(AbandonedError):
                    self._start(job, progress)
            except (BackendError, InputError) as error:
                self._fail_unsent(job, str(error))

    def _start(self, job: Job, progress: _Progress) -> None:
        if progress.prepared is None:
            # This finds a job that a database restored from a backup has forgotten.
            if self._backend.has_tags and (remote_id := self._backend.find(tag_of(job.id))):
                self._record(job, remote_id)
                return
            progress.prepared = self._compute(orders.prepare, job, progress.order)
        allowance = self.store.allowance_for(job)
        if allowance.delay(self.store.balance()):
            self._report(job, "waiting its turn, to keep to the provider's rate of submissions")
        with self._sending.take(job.owner):
            if progress.woken.wait(allowance.delay(self.store.balance())):
                return
            seconds = self._seconds_to_hold(progress.prepared, allowance.seconds)
            if not allowance.can_hold(self.store.balance(), seconds):
                self._await_seconds(job)
                return
            if (now := self.store.get(job.id)) and now.unfinished and not self._is_overdue(now):
                with self._doing("submission"):
                    self._submit(job, progress, progress.prepared, seconds)

    def _await_seconds(self, job: Job) -> None:
        self._report(job, "waiting for earlier jobs, which have reserved the seconds")

    def _seconds_to_hold(self, prepared: Prepared, budget: int | None) -> int:
        """Return the device time to reserve. Under a budget of seconds, it also limits the job."""
        if prepared.seconds is None:
            if budget is not None:
                raise BackendError(
                    "this backend cannot estimate a job's seconds, so the prover cannot keep to "
                    "its `seconds_budget`: it needs a `shot_budget` instead"
                )
            return 0
        ample = math.ceil(_CAP_FACTOR * prepared.seconds + _CAP_SPARE_SECONDS)
        seconds = min(ample, self.settings.max_device_seconds)
        if budget is None:
            return seconds
        left = max(0, math.floor(budget - self.store.balance().spent_seconds))
        if left < prepared.seconds:
            raise BackendError(
                f"the job needs about {prepared.seconds:,.1f} s of device time, and the prover's "
                f"budget of seconds has {left:,} left"
            )
        return min(seconds, left)

    def _submit(self, job: Job, progress: _Progress, prepared: Prepared, seconds: int) -> None:
        if self.store.allowance_for(job).seconds is not None:
            prepared = replace(prepared, max_seconds=seconds)
        claim = _Claim(self.store, job.id, seconds)
        try:
            remote_id = self._backend.submit(prepared, tag_of(job.id), claim)
        except Exception as error:
            # Only these two errors prove that the provider made no job.
            if claim.won and not isinstance(error, BackendError | BackendUnavailableError):
                if isinstance(error, UncertainSubmissionError):
                    progress.submission_error = f" ({error})"
                raise
            if claim.at is None:
                progress.prepared = None  # Its device may be the trouble, so choose again.
            else:
                pause = self._pause_after(error)
                withdraw = partial(self.store.withdraw_claim, job.id, at=claim.at, pause=pause)
                self._write_until_stored(job.id, withdraw)
            if claim.failure:  # Our own failure, which the backend would report as the provider's.
                raise claim.failure from None
            raise
        self._record(job, remote_id)

    def _pause_after(self, error: Exception) -> float:
        if not isinstance(error, RateLimitedError):
            return 0
        pace = self.store.allowance.submissions_per_minute
        return error.seconds or (60 / pace if pace else _RATE_LIMIT_PAUSE)

    def _find_submission(self, job: Job, claimed_at: float, why: str) -> None:
        """Look for a job whose submission got no answer. Give up only after --remote-lag."""
        waited = time.time() - claimed_at
        outcome = "It was not sent again, and it stays charged to the budget"
        if not self._backend.has_tags:
            sent = datetime.fromtimestamp(claimed_at, UTC).isoformat(timespec="seconds")
            self._give_up(
                job,
                f"its submission got no answer{why}, and this provider cannot be searched: "
                f"look in its console for a job made at {sent}. {outcome}",
            )
        elif remote_id := self._backend.find(tag_of(job.id)):
            self._record(job, remote_id)
        elif waited < self.settings.remote_lag:
            self._report(job, "its submission got no answer: looking for it by its tag")
        else:
            self._give_up(
                job,
                f"its submission got no answer, and no job with the tag {tag_of(job.id)} has "
                f"appeared. {outcome}",
            )

    def _poll(self, job: Job, remote_id: str, progress: _Progress) -> None:
        try:
            self._act_on_status(job, remote_id, progress)
            progress.misses.clear()
        except JobMissingError as error:
            progress.misses.append(time.time())
            lagged = time.time() - progress.misses[0] > self.settings.remote_lag
            is_urgent = lagged or job.cancel_requested or self._is_overdue(job)
            if len(progress.misses) < (_MAX_MISSES_IF_URGENT if is_urgent else _MAX_MISSES):
                raise
            self._give_up(job, f"remote job {remote_id}: {error}")

    def _act_on_status(self, job: Job, remote_id: str, progress: _Progress) -> None:
        """Poll once. A call that fails is tried again: only the provider's answer ends a job."""
        status = self._backend.status(remote_id)
        overdue = status.state == "waiting" and self._is_overdue(job)
        if overdue:
            progress.why_stopped = f"remote job {remote_id} passed the deadline ({status.detail})"
            with suppress(QverifyError):  # A status that we do not recognise may hide a result.
                self._collect(job, remote_id, progress.order)
                return
        if status.state == "waiting" and (overdue or job.cancel_requested):
            self._backend.cancel(remote_id)
            status = self._backend.status(remote_id)
        news = f"remote job {remote_id}: {status.detail}"
        if status.state == "done":
            try:
                self._collect(job, remote_id, progress.order)
            except BackendError as error:
                self._give_up(job, f"remote job {remote_id}: {error}")
        elif status.state == "waiting" and not overdue:
            self._report(job, news)
        elif not (status.may_have_shots and self._salvage(job, remote_id, progress)):
            self._give_up(job, progress.why_stopped or news)

    def _salvage(self, job: Job, remote_id: str, progress: _Progress) -> bool:
        """Collect what a failed job ran before it stopped. Return whether it had any shots."""
        progress.salvage_tries += 1
        try:
            self._collect(job, remote_id, progress.order)
        except BackendError:
            return False
        except BackendUnavailableError:
            if progress.salvage_tries < _TRIES_TO_SALVAGE:
                raise
            return False
        return True

    def _collect(self, job: Job, remote_id: str, order: Order) -> None:
        task = order.task()
        try:
            result = self._backend.collect(remote_id, task)
        except IncompleteResultError as error:
            why = f"remote job {remote_id}: {error}. They are kept with job {job.id}"
            self._give_up(job, why, reply=order.reply(task, error.result))
        else:
            self._end(job.id, "done", reply=order.reply(task, result))

    def _settle(self, job_id: str) -> bool:
        """Charge an ended job's billed seconds, or all it reserved if no bill comes.

        Return False if the bill may still come.
        """
        job = self.store.get(job_id)
        if job is None or not job.held_seconds:
            return True
        used = self._backend.usage_seconds(job.remote_id) if job.remote_id else job.held_seconds
        if used is None and time.time() < (job.finished_at or 0) + self.settings.remote_lag:
            return False
        self.store.settle(job.id, job.held_seconds if used is None else used)
        return True

    def _record(self, job: Job, remote_id: str) -> None:
        log("job submitted", job_id=job.id, remote_job_id=remote_id)
        self._write_until_stored(job.id, partial(self.store.adopt, job.id, remote_id))

    def _report(self, job: Job, detail: str) -> None:
        if detail != job.detail:
            self.store.update(job.id, detail=detail)

    def _fail_unsent(self, job: Job, why: str) -> None:
        self._end(job.id, "failed", detail=f"{why}; nothing was spent", only_unclaimed=True)

    def _give_up(self, job: Job, why: str, *, reply: bytes = b"") -> None:
        self._end(
            job.id, "cancelled" if job.cancel_requested else "failed", detail=why, reply=reply
        )

    def _end(self, job_id: str, state: JobState, **options: Any) -> None:
        self._write_until_stored(job_id, partial(self.finish, job_id, state, **options))

    def _is_overdue(self, job: Job) -> bool:
        return (
            time.time()
            > (job.claimed_at or job.created_at) + 3600 * self.settings.remote_deadline_hours
        )


@dataclass
class _Claim:
    """A backend calls this just before it sends a job. Unless `won` is set, nothing was sent."""

    store: Store
    job_id: str
    seconds: int
    at: float | None = None
    won: bool = False
    failure: Exception | None = None

    def __call__(self) -> None:
        self.at = time.time()
        try:
            self.won = self.store.claim(self.job_id, at=self.at, seconds=self.seconds)
        except Exception as error:
            self.failure = error
            raise
        if not self.won:  # It was cancelled, or another server took the job or its turn.
            self.failure = AbandonedError()
            raise self.failure
