"""Job records. Each change is one conditional transaction, so any number of servers may race."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from prover_server.jobs.database import Database
from prover_server.jobs.orders import Kind, Order
from prover_server.jobs.schema import jobs, ledger, replies, requests
from shared.errors import QverifyError
from shared.wire.bodies import JobState

PIECE_BYTES = 1 << 21
_EXPIRY_BATCH = 200
_FORGET_SECONDS = 30 * 86400

_UNFINISHED = jobs.c.state.in_(["queued", "running"])
_UNCLAIMED = jobs.c.claimed_at.is_(None)
_BY_ID = sa.select(jobs).where(jobs.c.id == sa.bindparam("id"))


class QueueFullError(QverifyError):
    """The owner has too many unfinished jobs."""


class BudgetError(QverifyError):
    """The job would spend more than is left."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """A row of `schema.jobs`. Times are seconds since the epoch.

    Attributes:
        owner: A hash of the token that asked for it.
        key: A hash of its idempotency key, and of that key's scope.
        queue: Names the backend settings that accepted it. No others run it.
        billed_shots: Its share of the budget.
        claimed_at: Set before a submission is sent. From then on, money may have been spent.
    """

    id: str
    owner: str
    key: str | None
    request_hash: str
    queue: str
    backend: str
    kind: Kind
    shots: int
    billed_shots: int
    created_at: float
    state: JobState = "queued"
    detail: str | None = None
    cancel_requested: bool = False
    remote_id: str | None = None
    reply_size: int | None = None
    claimed_at: float | None = None
    finished_at: float | None = None

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        job: Job,
        order: Order,
        enqueue: Callable[[sa.Connection], object],
        *,
        max_queue: int,
        shot_budget: int,
    ) -> Job:
        """Record, pay for and enqueue a job, all or nothing; or return the one that has its key."""
        with self._database.transaction() as connection:
            reserved = _charge(connection, job.billed_shots)
            twin = (
                job.key and connection.execute(jobs.select().where(jobs.c.key == job.key)).first()
            )
            if twin:
                _charge(connection, -job.billed_shots)
                return Job(**twin._mapping)
            if job.billed_shots and reserved > shot_budget:
                left = max(0, shot_budget - reserved + job.billed_shots)
                raise BudgetError(
                    f"the job needs {job.billed_shots:,} paid shots, and the prover's shot budget "
                    f"has {left:,} left"
                )
            ahead = _count(_UNFINISHED, jobs.c.owner == job.owner, jobs.c.queue == job.queue)
            if connection.execute(ahead).scalar_one() >= max_queue:
                raise QueueFullError(f"you have {max_queue} unfinished jobs, the limit")
            connection.execute(jobs.insert(), asdict(job))
            stored = {"request": json.dumps(order.request), "layout": order.layout}
            connection.execute(requests.insert(), {"job_id": job.id} | stored)
            enqueue(connection)
        return job

    def get(self, job_id: str) -> Job | None:
        return next((Job(**row._mapping) for row in self._read(_BY_ID, id=job_id)), None)

    def with_key(self, key: str) -> Job | None:
        return next(iter(self._jobs(jobs.select().where(jobs.c.key == key))), None)

    def newest(self, owner: str, *, limit: int, offset: int) -> list[Job]:
        query = jobs.select().where(jobs.c.owner == owner).order_by(jobs.c.created_at.desc())
        return self._jobs(query.limit(limit).offset(offset))

    def unfinished(self) -> list[Job]:
        return self._jobs(jobs.select().where(_UNFINISHED))

    def paid_shots(self) -> int:
        return int(self._read(ledger.select())[0].shots)

    def order(self, job_id: str) -> Order | None:
        """Return what an unfinished job is to do."""
        query = sa.select(jobs.c.kind, requests.c.request, requests.c.layout).join(
            requests, requests.c.job_id == jobs.c.id
        )
        rows = self._read(query.where(jobs.c.id == job_id))
        return next((Order(job_id, r.kind, json.loads(r.request), r.layout) for r in rows), None)

    def reply(self, job: Job) -> Iterator[bytes]:
        query = sa.select(replies.c.data).where(replies.c.job_id == job.id)
        for position in range(0, job.reply_size or 0, PIECE_BYTES):
            yield from (row.data for row in self._read(query.where(replies.c.position == position)))

    def update(self, job_id: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
        """Change a job, unless it has ended."""
        change = jobs.update().where(jobs.c.id == job_id, _UNFINISHED, *conditions).values(values)
        with self._database.transaction() as connection:
            return connection.execute(change).rowcount == 1

    def claim(self, job_id: str) -> bool:
        """Win the sole right to submit a job. It is on disk before this returns."""
        return self.update(job_id, _UNCLAIMED, ~jobs.c.cancel_requested, claimed_at=time.time())

    def finish(
        self,
        job_id: str,
        state: JobState,
        *,
        detail: str | None = None,
        reply: bytes = b"",
        only_unclaimed: bool = False,
    ) -> bool:
        """End a job, once. Its shots return to the budget only if it holds no claim."""
        ending = (
            jobs.update()
            .where(jobs.c.id == job_id, _UNFINISHED, _UNCLAIMED if only_unclaimed else sa.true())
            .values(state=state, detail=detail, reply_size=len(reply), finished_at=time.time())
            .returning(jobs.c.claimed_at, jobs.c.billed_shots)
        )
        with self._database.transaction() as connection:
            ended = connection.execute(ending).first()
            if ended is None:
                return False
            if ended.billed_shots and ended.claimed_at is None:
                _charge(connection, -ended.billed_shots)
            connection.execute(requests.delete().where(requests.c.job_id == job_id))
            for position in range(0, len(reply), PIECE_BYTES):
                data = reply[position : position + PIECE_BYTES]
                piece = {"job_id": job_id, "position": position, "data": data}
                connection.execute(replies.insert(), piece)
        return True

    def overdue(self, finished_before: float) -> list[str]:
        """Return some of the jobs that are due to expire.

        One that may have cost money never is: nothing shows that its owner has saved the result,
        and its key must never pay again. The shot budget bounds the space that they take.
        """
        ended = jobs.c.state.in_(["done", "failed", "cancelled"])
        query = sa.select(jobs.c.id).where(ended, jobs.c.finished_at < finished_before, _UNCLAIMED)
        return [row.id for row in self._read(query.limit(_EXPIRY_BATCH))]

    def expire(self, job_ids: list[str], finished_before: float) -> None:
        """Delete these jobs' results, and the records of those that expired long ago."""
        long_gone = jobs.c.finished_at < finished_before - _FORGET_SECONDS
        with self._database.transaction() as connection:
            connection.execute(jobs.update().where(jobs.c.id.in_(job_ids)).values(state="expired"))
            connection.execute(replies.delete().where(replies.c.job_id.in_(job_ids)))
            connection.execute(jobs.delete().where(jobs.c.state == "expired", long_gone))

    def _jobs(self, query: sa.Executable) -> list[Job]:
        return [Job(**row._mapping) for row in self._read(query)]

    def _read(self, query: sa.Executable, **parameters: str) -> list[Any]:
        with self._database.engine.connect() as connection:
            return list(connection.execute(query, parameters))


def _charge(connection: sa.Connection, shots: int) -> int:
    change = ledger.update().values(shots=ledger.c.shots + shots).returning(ledger.c.shots)
    return int(connection.execute(change).scalar_one())


def _count(*conditions: sa.ColumnElement[bool]) -> sa.Executable:
    return sa.select(sa.func.count()).select_from(jobs).where(*conditions)
