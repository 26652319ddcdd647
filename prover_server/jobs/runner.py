"""Takes a job from wherever its record stands to its end. Running it again is always safe."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from prover_server import metrics
from prover_server.jobs import orders
from prover_server.jobs.orders import Order
from prover_server.jobs.signals import Signals
from prover_server.jobs.store import Store
from prover_server.logs import log, log_exception
from prover_server.settings import Settings
from prover_server.workers import AbandonedError, Pool
from shared.errors import QverifyError
from shared.wire.bodies import JobState

T = TypeVar("T")

_RETRY_SECONDS = 2


class Runner:
    """Runs simulations. `PaidRunner` extends it to remote services."""

    def __init__(self, settings: Settings, store: Store, pool: Pool) -> None:
        self.settings = settings
        self.store = store
        self.signals = Signals()
        self.stopping = threading.Event()
        self._pool = pool
        self._in_progress: Counter[str] = Counter()
        self._progress = threading.Condition()

    def run(self, job_id: str) -> None:
        """Return only when the job has ended: a workflow that raised would never be recovered."""
        while True:
            try:
                if order := self.store.order(job_id):
                    self._carry_out(order)
                return
            except Exception:
                log_exception("job interrupted; trying again", job_id=job_id)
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

    def _carry_out(self, order: Order) -> None:
        try:
            with suppress(AbandonedError), self._doing("simulation"):
                self.finish(order.job_id, "done", reply=self._compute(orders.simulate, order))
        except QverifyError as error:
            self.finish(order.job_id, "failed", detail=str(error))

    def _compute(self, function: Callable[[Any, Order], T], order: Order) -> T:
        def wanted() -> bool:
            job = self.store.get(order.job_id)
            return job is not None and job.unfinished

        with self._pool.worker() as worker:
            if not self.store.update(order.job_id, state="running"):
                raise AbandonedError
            return worker.call(function, order, timeout=self.settings.job_timeout, wanted=wanted)

    @contextmanager
    def _doing(self, activity: str) -> Iterator[None]:
        """Mark work that a shutdown waits for. Once one begins, the work is left to the next."""
        with self._progress:
            self._progress.wait_for(lambda: not self.stopping.is_set())
            self._in_progress[activity] += 1
        try:
            yield
        finally:
            with self._progress:
                self._in_progress[activity] -= 1
