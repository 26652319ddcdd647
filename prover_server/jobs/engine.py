"""The job service. DBOS queues and recovers a workflow for each job, which calls the runner."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions

from prover_server.backends.base import Backend, RemoteBackend
from prover_server.jobs import recovery
from prover_server.jobs.database import DATABASE_ERRORS, describe_fault, open_database, opening
from prover_server.jobs.disk import DiskFullError
from prover_server.jobs.ledger import Allowance, QuotaError
from prover_server.jobs.orders import Admission, digest
from prover_server.jobs.paid import PaidRunner
from prover_server.jobs.retention import Retention
from prover_server.jobs.runner import Runner
from prover_server.jobs.store import Job, Store
from prover_server.logs import log, log_exception
from prover_server.settings import Settings
from shared.noise import Noise
from shared.workers import Pool

# Fixed, since DBOS would otherwise hash the source, and strand the pending jobs at each upgrade.
_WORKFLOW_VERSION = "1"
_WORKFLOW = "run_job"
_QUEUE_POLL_SECONDS = 0.1  # For jobs added by other servers. Our own wake the queue at once.
_UPKEEP_SECONDS = 2  # How soon a dead server's jobs are taken over, and old results deleted.
_STEP_PAUSE_SECONDS = 0.005  # Lets waiting writers in between the steps of a long deletion.


class Engine:
    def __init__(self, settings: Settings, backend: Backend, pool: Pool) -> None:
        self.settings = settings
        self.backend = backend
        self.pool = pool
        self.executor = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        # Each combination of settings has its own queue, so a job runs with the settings that
        # accepted it.
        noise = str(Noise.parse(settings.noise))
        self._paid = isinstance(backend, RemoteBackend)
        payer = backend.payer if isinstance(backend, RemoteBackend) else None
        self.queue = digest(backend.name, noise, settings.behaviour, payer)[:16]
        self._database = open_database(settings)
        self.store = Store(self._database, Allowance.of(settings, backend))
        with opening():
            self._client = recovery.connect(self._database)
        self._retention = Retention(self._database, self._client.delete_workflows)
        self.runner = (
            PaidRunner(settings, self.store, pool, backend)
            if isinstance(backend, RemoteBackend)
            else Runner(settings, self.store, pool)
        )

    def start(self) -> None:
        self._database.try_lock(self.executor)
        with opening():
            self._launch()
            self._recover()
        for task in (self._recover, self._clean):
            threading.Thread(target=self._repeat, args=[task], daemon=True).start()
        if others := [job for job in self.store.unfinished() if job.queue != self.queue]:
            backends = ", ".join(sorted({job.backend for job in others}))
            event = "jobs accepted with other settings are left to a server that has them"
            log(event, logging.WARNING, jobs=len(others), backends=backends)

    def scoped_key(self, owner: str, key: str) -> str:
        """Hash an idempotency key. Paid backends share keys, so a retry never pays twice."""
        return digest(owner, "paid" if self._paid else self.queue, key)

    def add(self, admission: Admission, *, owner: str, key: str | None, request_hash: str) -> Job:
        names = {"owner": owner, "key": key, "queue": self.queue, "backend": self.backend.name}
        job = Job.admitted(admission, request_hash=request_hash, **names)
        options: EnqueueOptions = {
            "queue_name": self.queue,
            "workflow_name": _WORKFLOW,
            "workflow_id": job.id,
            "app_version": _WORKFLOW_VERSION,
        }
        if not self._paid:
            options["queue_partition_key"] = owner

        def enqueue(connection: sa.Connection) -> None:
            self._database.require_room(admission.reply_bytes)
            self._client.enqueue_in_transaction(connection, options, job.id)

        while True:
            try:
                stored = self.store.add(job, admission.order, enqueue)
                break
            except QuotaError as error:
                if not self._retention.evict(owner, error.excess):
                    raise
        if stored is job:
            DBOS.wake_queue(self.queue)
            log("job accepted", job_id=job.id, owner=owner[:8], kind=job.kind, shots=job.shots)
        return stored

    def reply(self, job: Job) -> Iterator[bytes]:
        yield from self.store.reply(job)
        if not job.fetched:
            self._retention.note_fetched(job.id)

    def require_ready(self) -> None:
        """Raise one of `DATABASE_ERRORS`, unless the database answers and has room."""
        self.store.balance()
        self._database.require_room(0)
        if self._database.refused_write or self.runner.stalled:
            raise DiskFullError("the prover's disk is full, or refuses to be written to")

    def stop(self) -> None:
        """Erase deleted data from the database's files."""
        with suppress(*DATABASE_ERRORS):
            self._database.tidy()

    def cancel(self, job_id: str) -> None:
        """End a job at once if nothing was sent; otherwise its runner must stop the remote one."""
        if not self.runner.finish(job_id, "cancelled", only_unclaimed=True):
            self.store.update(job_id, cancel_requested=True)
            self.runner.signals.send(job_id)

    def _launch(self) -> None:
        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        def run_job(job_id: str) -> None:
            # It has no steps to checkpoint: the job's own record says how far it got.
            self.runner.run(job_id)
            DBOS.wake_queue(self.queue)

        DBOS(
            config={
                "name": recovery.APPLICATION,
                "system_database_url": self._database.url,
                "system_database_engine": self._database.engine,
                "application_version": _WORKFLOW_VERSION,
                "executor_id": self.executor,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        # Register before the launch, or DBOS ignores the queue for its first second.
        self._client.register_queue(
            self.queue,
            # Paid jobs all run at once: they mostly wait, and one in the queue could not be
            # cancelled at the provider. Simulations are dequeued per token, so that each token has
            # a job ready when a worker comes free.
            partition_worker_concurrency=None if self._paid else 2 * self.settings.workers,
            polling_interval_sec=_QUEUE_POLL_SECONDS,
        )
        DBOS.listen_queues([self.queue])
        DBOS.launch()

    def _repeat(self, task: Callable[[], None]) -> None:
        last_fault = None
        while not self.runner.stopping.wait(_UPKEEP_SECONDS):
            fault = None
            try:
                task()
            except DATABASE_ERRORS as error:
                if (fault := describe_fault(error)) != last_fault:
                    log("upkeep failed", logging.ERROR, detail=fault)
            except Exception:
                log_exception("upkeep failed")
            last_fault = fault

    def _recover(self) -> None:
        self._database.try_lock(self.executor)  # It is lost whenever PostgreSQL restarts.
        recovery.recover_dead_servers(self._database, self._client, self.executor)
        if not self._paid:
            recovery.partition_older_jobs(self._client, self.queue)

    def _clean(self) -> None:
        cutoff = time.time() - 3600 * self.settings.retention_hours
        while self._retention.step(cutoff) and not self.runner.stopping.is_set():
            time.sleep(_STEP_PAUSE_SECONDS)
        self._retention.probe()
        self._database.require_room(0)  # So that the log says when the disk is full.
