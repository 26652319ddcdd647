"""A paid job carried out in the calling thread, with a server's safeguards and no server."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from prover_server.backends.base import BackendError, RemoteBackend
from prover_server.jobs.database import DATABASE_ERRORS, open_database
from prover_server.jobs.ledger import Allowance
from prover_server.jobs.orders import Admission, Order, digest
from prover_server.jobs.paid import PaidRunner
from prover_server.jobs.store import Job, OwnersStore
from prover_server.settings import Settings
from shared.outputs import write_output
from shared.workers import Pool

T = TypeVar("T")


def run_inline(
    settings: Settings, backend: RemoteBackend, admission: Admission, *, key: str, owner: str
) -> bytes:
    """Return the job's reply, which is in `settings.state` by then. One key is one job.

    After an interruption, the same call carries on. A job that failed raises `BackendError`.
    The budgets are for this owner's jobs. No two calls may use one key at once.
    """
    database = open_database(settings)
    store = OwnersStore(database, Allowance.of(settings, backend), owner)
    key, queue = digest("inline", key), digest("inline", backend.name)[:16]
    new = Job.admitted(
        admission, owner=owner, key=key, request_hash="", queue=queue, backend=backend.name
    )
    try:
        # An earlier call's unsent job must be admitted again, under this call's budget.
        store.discard_unsent(key)
        job = store.with_key(key)
        if job is None:
            database.require_room(admission.reply_bytes)
            job = store.add(new, admission.order, lambda _: None)
        _InlineRunner(settings, store, Pool(0), backend).run(job.id)
        job = store.get(job.id) or job
        if job.state != "done":
            why = f"job {job.id} gave no result: {job.detail or job.state}"
            if job.reply_size:
                path = settings.state / f"{job.id}-incomplete.json"
                write_output(path, b"".join(store.reply(job)))
                why += f", in {path}"
            raise BackendError(why)
        return b"".join(store.reply(job))
    finally:
        with suppress(*DATABASE_ERRORS):
            store.discard_unsent(key)
            database.tidy()
        database.engine.dispose()


class _InlineRunner(PaidRunner):
    def run(self, job_id: str) -> None:
        """Let errors reach the caller, where a server would log them and try again."""
        self._run_to_end(job_id)

    def _report(self, job: Job, detail: str) -> None:
        """Print the job's status, since the caller may wait for hours in a device's queue."""
        if detail != job.detail:
            print(f"waiting: {detail}", file=sys.stderr)
        super()._report(job, detail)

    def _await_seconds(self, job: Job) -> None:
        """Fail instead of waiting: nothing would release an interrupted call's seconds."""
        raise BackendError(
            "unfinished jobs have reserved the `seconds_budget`: repeat their calls to collect them"
        )

    def _compute(self, function: Callable[[Any, Order], T], job: Job, order: Order) -> T:
        return function(self._backend, order)
