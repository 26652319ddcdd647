"""Runs a job from its stored state to its end. Running it again is always safe."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from prover_server import metrics
from prover_server.isolation import call_in
from prover_server.jobs import orders
from prover_server.jobs.database import DATABASE_ERRORS, describe_fault
from prover_server.jobs.orders import Order
from prover_server.jobs.signals import Signals
from prover_server.jobs.store import Job, Store
from prover_server.logs import log, log_exception
from prover_server.settings import Settings
from shared.errors import QverifyError
from shared.wire.bodies import JobState
from shared.workers import AbandonedError, Pool

T = TypeVar("T")

_RETRY_SECONDS = 2  # Between attempts while the database is down or full.
_INTERRUPTED = "job interrupted; trying again"


class Runner:
    """Runs simulations. `PaidRunner` extends it to remote services.

    `stalled` says, for each job that waits for the database, what is wrong.
    """

    def __init__(self, settings: Settings, store: Store, pool: Pool) -> None:
        self.settings = settings
        self.store = store
        self.signals = Signals()
        self.stopping = threading.Event()
        self.stalled: dict[str, str] = {}
        self._pool = pool
        self._in_progress: Counter[str] = Counter()
        self._progress = threading.Condition()

    def run(self, job_id: str) -> None:
        """Return only when the job has ended: a workflow that raised would never be recovered."""
        while True:
            try:
                return self._run_to_end(job_id)
            except DATABASE_ERRORS as error:
                log(_INTERRUPTED, logging.ERROR, job_id=job_id, detail=describe_fault(error))
            except Exception:
                log_exception(_INTERRUPTED, job_id=job_id)
            time.sleep(_RETRY_SECONDS)

    def finish(self, job_id: str, state: JobState, **options: Any) -> bool:
        if ended := self.store.finish(job_id, state, **options):
            self.signals.send(job_id)
            metrics.JOBS.labels(state).inc()
            level = logging.WARNING if state == "failed" else logging.INFO
            log("job ended", level, job_id=job_id, state=state, detail=options.get("detail"))
        return ended

    def is_doing(self, activity: str) -> bool:
        with self._progress:
            return self._in_progress[activity] > 0

    def _run_to_end(self, job_id: str) -> None:
        if not ((job := self.store.get(job_id)) and (order := self.store.order(job_id))):
            return
        try:
            with suppress(AbandonedError), self._doing("simulation"):
                self.finish(job_id, "done", reply=self._compute(orders.simulate, job, order))
        except QverifyError as error:
            self._write_until_stored(
                job_id, partial(self.finish, job_id, "failed", detail=str(error))
            )

    def _compute(self, function: Callable[[Any, Order], T], job: Job, order: Order) -> T:
        def wanted() -> bool:
            now = self.store.get(job.id)
            return now is not None and now.unfinished

        with self._pool.worker(job.owner) as worker:
            if not self.store.update(job.id, state="running"):
                raise AbandonedError
            return call_in(
                worker, function, order, timeout=self.settings.job_timeout, wanted=wanted
            )

    def _write_until_stored(self, job_id: str, write: Callable[[], object]) -> None:
        """Retry a write until it succeeds. For a paid job's id or result, this is the only copy."""
        try:
            while True:
                try:
                    write()
                    return
                except DATABASE_ERRORS as error:
                    if self.stalled.get(job_id) != (fault := describe_fault(error)):
                        log(
                            "job waits for the database", logging.ERROR, job_id=job_id, detail=fault
                        )
                    self.stalled[job_id] = fault
                time.sleep(_RETRY_SECONDS)
        finally:
            self.stalled.pop(job_id, None)

    @contextmanager
    def _doing(self, activity: str) -> Iterator[None]:
        """Mark work that a shutdown waits for. During a shutdown, block instead of starting it."""
        with self._progress:
            self._progress.wait_for(lambda: not self.stopping.is_set())
            self._in_progress[activity] += 1
        try:
            yield
        finally:
            with self._progress:
                self._in_progress[activity] -= 1
