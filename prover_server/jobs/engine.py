"""The job service: DBOS queues and recovers one workflow a job, and a runner carries it out."""

import logging
import os
import secrets
import socket
import threading
import time

from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions

from prover_server.backends.base import Backend, RemoteBackend
from prover_server.jobs import recovery
from prover_server.jobs.database import open_database
from prover_server.jobs.orders import Admission, digest
from prover_server.jobs.paid import PaidRunner
from prover_server.jobs.runner import Runner
from prover_server.jobs.store import Job, Store
from prover_server.logs import log, log_exception
from prover_server.settings import Settings
from prover_server.workers import Pool
from shared.noise import Noise

# Fixed, since DBOS would otherwise hash the source, and strand the pending jobs at each upgrade.
_WORKFLOW_VERSION = "1"
_WORKFLOW = "run_job"
_QUEUE_POLL_SECONDS = 0.1
_UPKEEP_SECONDS = 2


class Engine:
    def __init__(self, settings: Settings, backend: Backend, pool: Pool) -> None:
        self.settings = settings
        self.backend = backend
        self.executor = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        # A queue for each way of answering, so that a job is run only as it was accepted.
        noise = str(Noise.parse(settings.noise))
        self._paid = isinstance(backend, RemoteBackend)
        payer = os.environ.get("QISKIT_IBM_INSTANCE") if self._paid else None
        self.queue = digest(backend.name, noise, settings.behaviour, payer)[:16]
        self._database = open_database(settings)
        self.store = Store(self._database)
        self._client = recovery.connect(self._database)
        self.runner = (
            PaidRunner(settings, self.store, pool, backend)
            if isinstance(backend, RemoteBackend)
            else Runner(settings, self.store, pool)
        )

    def start(self) -> None:
        self._database.try_lock(self.executor)
        self._launch()
        self._keep_up()
        threading.Thread(target=self._keep_up_forever, daemon=True).start()
        if others := [job for job in self.store.unfinished() if job.queue != self.queue]:
            backends = ", ".join(sorted({job.backend for job in others}))
            event = "jobs accepted with other settings are left to a server that has them"
            log(event, logging.WARNING, jobs=len(others), backends=backends)

    def scoped_key(self, owner: str, key: str) -> str:
        """Paid backends share one scope, so that a retry never pays again on another device."""
        return digest(owner, "paid" if self._paid else self.queue, key)

    def add(self, admission: Admission, *, owner: str, key: str | None, request_hash: str) -> Job:
        order = admission.order
        job = Job(
            id=order.job_id,
            owner=owner,
            key=key,
            request_hash=request_hash,
            queue=self.queue,
            backend=self.backend.name,
            kind=order.kind,
            shots=admission.shots,
            billed_shots=admission.billed_shots,
            created_at=time.time(),
        )
        options: EnqueueOptions = {
            "queue_name": self.queue,
            "workflow_name": _WORKFLOW,
            "workflow_id": job.id,
            "app_version": _WORKFLOW_VERSION,
        }
        stored = self.store.add(
            job,
            order,
            lambda connection: self._client.enqueue_in_transaction(connection, options, job.id),
            max_queue=self.settings.max_queue,
            shot_budget=self.settings.shot_budget or 0,
        )
        if stored is job:
            DBOS.wake_queue(self.queue)
            log("job accepted", job_id=job.id, owner=owner[:8], kind=job.kind, shots=job.shots)
        return stored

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
        # A queue registered after the launch would lie unread for its first second.
        self._client.register_queue(
            self.queue,
            # A paid job mostly waits, and must not keep a cancellation waiting behind it.
            worker_concurrency=None if self._paid else 2 * self.settings.workers,
            polling_interval_sec=_QUEUE_POLL_SECONDS,
        )
        DBOS.listen_queues([self.queue])
        DBOS.launch()

    def _keep_up_forever(self) -> None:
        while not self.runner.stopping.wait(_UPKEEP_SECONDS):
            try:
                self._keep_up()
            except Exception:
                log_exception("upkeep failed")

    def _keep_up(self) -> None:
        self._database.try_lock(self.executor)  # It is lost whenever PostgreSQL restarts.
        recovery.recover_the_dead(self._database, self._client, self.executor)
        cutoff = time.time() - 3600 * self.settings.retention_hours
        if job_ids := self.store.overdue(cutoff):
            self._client.delete_workflows(job_ids)
            self.store.expire(job_ids, cutoff)
