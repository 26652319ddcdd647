"""A paid job: claim, submit once, find it again if need be, and follow it to its result.

Each round reads the job's record and takes one step. So a restart, or a second server that takes
the job over, carries on from the same place.
"""

import logging
import threading
import time
from contextlib import suppress

from prover_server import metrics
from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    Prepared,
    RemoteBackend,
)
from prover_server.jobs import orders
from prover_server.jobs.orders import Order
from prover_server.jobs.runner import Runner
from prover_server.jobs.store import Job, Store
from prover_server.logs import log
from prover_server.settings import Settings
from prover_server.workers import AbandonedError, Pool
from shared.errors import InputError, QverifyError

_FIRST_PAUSE = 0.1


def tag_of(job_id: str) -> str:
    return f"qverify-{job_id}"


class PaidRunner(Runner):
    def __init__(
        self, settings: Settings, store: Store, pool: Pool, backend: RemoteBackend
    ) -> None:
        super().__init__(settings, store, pool)
        self._backend = backend
        self._prepared: dict[str, Prepared] = {}

    def _carry_out(self, order: Order) -> None:
        woken = threading.Event()
        pause = _FIRST_PAUSE
        with self.signals.listening(order.job_id, woken.set):
            while (job := self.store.get(order.job_id)) and job.unfinished:
                try:
                    self._step(job, order)
                except QverifyError as error:
                    metrics.REMOTE_FAULTS.inc()
                    log("remote call failed", logging.WARNING, job_id=job.id, detail=str(error))
                    self._report(job, f"trying again: {error}")
                woken.wait(pause)
                woken.clear()
                pause = min(1.5 * pause, self.settings.remote_poll)
        self._prepared.pop(order.job_id, None)

    def _step(self, job: Job, order: Order) -> None:
        if job.remote_id is not None:
            self._follow(job, job.remote_id, order)
        elif job.claimed_at is not None:
            self._search(job, job.claimed_at)
        elif job.cancel_requested:
            self.finish(job.id, "cancelled", only_unclaimed=True)
        elif self._is_overdue(job):
            self._fail_unsent(
                job, f"it was not submitted by the deadline ({job.detail or 'queued'})"
            )
        else:
            try:
                with suppress(AbandonedError):
                    self._submit(job, order)
            except (BackendError, InputError) as error:
                self._fail_unsent(job, str(error))

    def _submit(self, job: Job, order: Order) -> None:
        if job.id not in self._prepared:
            self._prepared[job.id] = self._compute(orders.prepare, order)
        claimed = False

        def claim() -> None:
            nonlocal claimed
            if not (claimed := self.store.claim(job.id)):
                raise BackendUnavailableError("it was cancelled, or another server has sent it")

        # This finds a job that a database restored from a backup has forgotten.
        remote_id = self._backend.find(tag_of(job.id))
        with self._doing("submission"):
            if remote_id:
                claim()
            try:
                remote_id = remote_id or self._backend.submit(
                    self._prepared[job.id], tag_of(job.id), claim
                )
            except (BackendError, BackendUnavailableError):  # Only these two rule out a job.
                if claimed:
                    self.store.update(job.id, claimed_at=None)
                raise
            self._record(job, remote_id)

    def _search(self, job: Job, claimed_at: float) -> None:
        """Only a listing that answers, well after the claim, shows that there is no job."""
        waited = time.time() - claimed_at
        if remote_id := self._backend.find(tag_of(job.id)):
            self._record(job, remote_id)
        elif waited < self.settings.remote_lag:
            self._report(job, "its submission got no answer: looking for it by its tag")
        else:
            self._give_up(
                job,
                f"its submission got no answer, and no job with the tag {tag_of(job.id)} has "
                "appeared. It was not sent again, and its shots stay charged to the budget",
            )

    def _follow(self, job: Job, remote_id: str, order: Order) -> None:
        """A failed call ends the round, not the job: only the service's own answers end it."""
        status = before = self._backend.status(remote_id)
        overdue = status.state == "waiting" and self._is_overdue(job)
        if overdue:
            with suppress(QverifyError):  # A status that we do not know may hide a result.
                self._collect(remote_id, order)
                return
        if status.state == "waiting" and (overdue or job.cancel_requested):
            self._backend.cancel(remote_id)
            status = self._backend.status(remote_id)
        if status.state == "done":
            try:
                self._collect(remote_id, order)
            except BackendError as error:
                self._give_up(job, f"remote job {remote_id}: {error}")
        elif overdue:
            self._give_up(job, f"remote job {remote_id} passed the deadline ({before.detail})")
        elif status.state == "failed":
            self._give_up(job, f"remote job {remote_id}: {status.detail}")
        else:
            self._report(job, f"remote job {remote_id}: {status.detail}")

    def _collect(self, remote_id: str, order: Order) -> None:
        task = order.task()
        reply = order.reply(task, self._backend.collect(remote_id, task))
        self.finish(order.job_id, "done", reply=reply)

    def _record(self, job: Job, remote_id: str) -> None:
        log("job submitted", job_id=job.id, remote_job_id=remote_id)
        self.store.update(job.id, remote_id=remote_id, detail="submitted")

    def _report(self, job: Job, detail: str) -> None:
        if detail != job.detail:
            self.store.update(job.id, detail=detail)

    def _fail_unsent(self, job: Job, why: str) -> None:
        self.finish(job.id, "failed", detail=f"{why}; nothing was spent", only_unclaimed=True)

    def _give_up(self, job: Job, why: str) -> None:
        self.finish(job.id, "cancelled" if job.cancel_requested else "failed", detail=why)

    def _is_overdue(self, job: Job) -> bool:
        return (
            time.time()
            > (job.claimed_at or job.created_at) + 3600 * self.settings.remote_deadline_hours
        )
