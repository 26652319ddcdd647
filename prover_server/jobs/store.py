"""Job records. Each change is one conditional transaction, so any number of servers may race."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import sqlalchemy as sa

from prover_server.jobs import ledger
from prover_server.jobs.database import Database
from prover_server.jobs.ledger import Allowance, Balance
from prover_server.jobs.orders import Admission, Kind, Order
from prover_server.jobs.schema import jobs, replies, requests
from shared.errors import QverifyError
from shared.wire.bodies import JobState

# Replies are stored and sent in pieces of 2 MB, to bound a download's memory.
PIECE_BYTES = 1 << 21

_UNFINISHED = jobs.c.state.in_(["queued", "running"])
_UNCLAIMED = jobs.c.claimed_at.is_(None)
_BY_ID = sa.select(jobs).where(jobs.c.id == sa.bindparam("id"))


class QueueFullError(QverifyError):
    """The owner has too many unfinished jobs."""


class ExpiredError(QverifyError):
    """A result was deleted while it was being read."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """A row of `schema.jobs`. Times are seconds since the epoch.

    Attributes:
        owner: A hash of the token that asked for it.
        key: A hash of its idempotency key, and of that key's scope.
        queue: A hash of the backend settings that accepted it. Only the same settings run it.
        billed_shots: Its share of the budget.
        claimed_at: Set before a submission is sent. From then on, money may have been spent.
        held_seconds: The device time reserved for it, until its bill is known.
        spent_seconds: What it was then charged.
        seconds_budget: That of the prover which accepted it. It binds whichever prover sends it.
        quota_bytes: Its share of its owner's storage. A paid job has none.
        fetched: Its result has been sent to its owner, so it may be deleted to make room.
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
    held_seconds: int = 0
    spent_seconds: float = 0
    seconds_budget: int | None = None
    quota_bytes: int = 0
    fetched: bool = False

    @classmethod
    def admitted(cls, admission: Admission, **names: Any) -> Self:
        return cls(
            id=admission.order.job_id,
            kind=admission.order.kind,
            shots=admission.shots,
            billed_shots=admission.billed_shots,
            quota_bytes=0 if admission.billed_shots else admission.reply_bytes,
            created_at=time.time(),
            **names,
        )

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")


class Store:
    def __init__(self, database: Database, allowance: Allowance) -> None:
        self._database = database
        self.allowance = allowance

    def add(self, job: Job, order: Order, enqueue: Callable[[sa.Connection], object]) -> Job:
        """Store, charge and enqueue a job atomically. If its key is taken, return that job."""
        with self._database.transaction() as connection:
            ledger.lock(connection)
            existing = (
                job.key and connection.execute(jobs.select().where(jobs.c.key == job.key)).first()
            )
            if existing:
                return Job(**existing._mapping)
            if job.billed_shots:
                self.allowance.require_shots(self._balance(connection), job.billed_shots)
                ledger.add(connection, shots=job.billed_shots)
            ahead = _count(_UNFINISHED, jobs.c.owner == job.owner, jobs.c.queue == job.queue)
            if (unfinished := connection.execute(ahead).scalar_one()) >= self.allowance.max_queue:
                raise QueueFullError(f"you have {unfinished} unfinished jobs, the limit")
            if job.quota_bytes:
                stored_bytes = ledger.add_storage(connection, job.owner, job.quota_bytes)
                self.allowance.require_storage(stored_bytes, job.quota_bytes)
            connection.execute(
                jobs.insert(), asdict(job) | {"seconds_budget": self.allowance.seconds}
            )
            stored = {"request": json.dumps(order.request), "layout": order.layout}
            connection.execute(requests.insert(), {"job_id": job.id} | stored)
            enqueue(connection)
        return job

    def get(self, job_id: str) -> Job | None:
        return next((Job(**row._mapping) for row in self._database.read(_BY_ID, id=job_id)), None)

    def with_key(self, key: str) -> Job | None:
        return next(iter(self._jobs(jobs.select().where(jobs.c.key == key))), None)

    def newest(self, owner: str, *, limit: int, offset: int) -> list[Job]:
        query = jobs.select().where(jobs.c.owner == owner).order_by(jobs.c.created_at.desc())
        return self._jobs(query.limit(limit).offset(offset))

    def unfinished(self) -> list[Job]:
        return self._jobs(jobs.select().where(_UNFINISHED))

    def allowance_for(self, job: Job) -> Allowance:
        budgets = {self.allowance.seconds, job.seconds_budget}
        return replace(
            self.allowance, seconds=min((b for b in budgets if b is not None), default=None)
        )

    def balance(self) -> Balance:
        with self._database.engine.connect() as connection:
            return self._balance(connection)

    def order(self, job_id: str) -> Order | None:
        """Return what an unfinished job is to do."""
        query = sa.select(jobs.c.kind, requests.c.request, requests.c.layout).join(
            requests, requests.c.job_id == jobs.c.id
        )
        rows = self._database.read(query.where(jobs.c.id == job_id))
        return next((Order(job_id, r.kind, json.loads(r.request), r.layout) for r in rows), None)

    def reply(self, job: Job) -> Iterator[bytes]:
        query = sa.select(replies.c.data).where(replies.c.job_id == job.id)
        for position in range(0, job.reply_size or 0, PIECE_BYTES):
            if not (rows := self._database.read(query.where(replies.c.position == position))):
                raise ExpiredError(f"job {job.id} has expired")
            yield rows[0].data

    def update(self, job_id: str, **values: Any) -> bool:
        """Change a job, unless it has ended."""
        change = jobs.update().where(jobs.c.id == job_id, _UNFINISHED).values(values)
        with self._database.transaction() as connection:
            return connection.execute(change).rowcount == 1

    def claim(self, job_id: str, *, at: float, seconds: int) -> bool:
        """Take the exclusive right to submit a job, and reserve its seconds."""
        claiming = (
            jobs.update()
            .where(jobs.c.id == job_id, _UNFINISHED, _UNCLAIMED, ~jobs.c.cancel_requested)
            .values(claimed_at=at, held_seconds=seconds)
        )
        with self._database.transaction() as connection:
            ledger.lock(connection)
            balance = self._balance(connection)
            if (row := connection.execute(_BY_ID, {"id": job_id}).first()) is None:
                return False
            allowance = self.allowance_for(Job(**row._mapping))
            if allowance.delay(balance) or not allowance.can_hold(balance, seconds):
                return False
            if not connection.execute(claiming).rowcount:
                return False
            ledger.add(connection, held_seconds=seconds)
            ledger.note_submission(connection, at)
        return True

    def adopt(self, job_id: str, remote_id: str) -> None:
        """Store the provider's id for a job. After a restore from backup, it may be unclaimed."""
        claimed_at = sa.func.coalesce(jobs.c.claimed_at, time.time())
        found = {"remote_id": remote_id, "state": "running", "detail": "submitted"}
        change = jobs.update().where(jobs.c.id == job_id, _UNFINISHED)
        with self._database.transaction() as connection:
            ledger.lock(connection)
            connection.execute(change.values(claimed_at=claimed_at, **found))

    def withdraw_claim(self, job_id: str, *, at: float, pause: float = 0) -> None:
        """Undo the claim made at `at`, which created no job, and pause all submissions if asked."""
        own_claim = (_UNFINISHED, jobs.c.claimed_at == at, jobs.c.remote_id.is_(None))
        with self._database.transaction() as connection:
            ledger.lock(connection)
            ledger.pause(connection, pause)
            _release_seconds(connection, job_id, 0, *own_claim, claimed_at=None)

    def discard_unsent(self, key: str | None = None) -> None:
        """Cancel each job with no claim, or only this key's, and free its key for a new one."""
        for job in self.unfinished():
            if key in (None, job.key) and self.finish(job.id, "cancelled", only_unclaimed=True):
                with self._database.transaction() as connection:
                    connection.execute(jobs.update().where(jobs.c.id == job.id).values(key=None))

    def settle(self, job_id: str, seconds: float) -> None:
        """Replace a job's reserved seconds by its billed ones. A second call does nothing."""
        with self._database.transaction() as connection:
            ledger.lock(connection)
            _release_seconds(connection, job_id, seconds, jobs.c.held_seconds > 0)

    def finish(
        self,
        job_id: str,
        state: JobState,
        *,
        detail: str | None = None,
        reply: bytes = b"",
        only_unclaimed: bool = False,
    ) -> bool:
        """End a job, unless it has ended. Its shots are refunded only if it was never claimed."""
        chosen = (jobs.c.id == job_id, _UNFINISHED, _UNCLAIMED if only_unclaimed else sa.true())
        with self._database.transaction() as connection:
            ledger.lock(connection)
            if (job := connection.execute(jobs.select().where(*chosen)).first()) is None:
                return False
            if reply:
                self._database.require_room(len(reply))
            quota_bytes = 0 if job.billed_shots else len(reply)
            ending = {"state": state, "detail": detail, "finished_at": time.time()}
            sizes = {"reply_size": len(reply), "quota_bytes": quota_bytes}
            connection.execute(jobs.update().where(*chosen).values(ending | sizes))
            if not job.billed_shots:
                ledger.add_storage(connection, job.owner, quota_bytes - job.quota_bytes)
            elif job.claimed_at is None:
                ledger.add(connection, shots=-job.billed_shots)
            connection.execute(requests.delete().where(requests.c.job_id == job_id))
            for position in range(0, len(reply), PIECE_BYTES):
                data = reply[position : position + PIECE_BYTES]
                piece = {"job_id": job_id, "position": position, "data": data}
                connection.execute(replies.insert(), piece)
        return True

    def _balance(self, connection: sa.Connection) -> Balance:
        return ledger.read(connection)

    def _jobs(self, query: sa.Executable) -> list[Job]:
        return [Job(**row._mapping) for row in self._database.read(query)]


class OwnersStore(Store):
    """The budgets apply to one owner's jobs alone. The pace of submissions is still shared."""

    def __init__(self, database: Database, allowance: Allowance, owner: str) -> None:
        super().__init__(database, allowance)
        self._owner = owner

    def _balance(self, connection: sa.Connection) -> Balance:
        columns = {
            "shots": jobs.c.billed_shots,
            "spent_seconds": jobs.c.spent_seconds,
            "held_seconds": jobs.c.held_seconds,
        }
        sums = [sa.func.coalesce(sa.func.sum(c), 0).label(name) for name, c in columns.items()]
        charged = sa.select(*sums).where(jobs.c.owner == self._owner, _UNFINISHED | ~_UNCLAIMED)
        return replace(ledger.read(connection), **connection.execute(charged).one()._mapping)


def _release_seconds(
    connection: sa.Connection,
    job_id: str,
    spent: float,
    *conditions: sa.ColumnElement[bool],
    **values: Any,
) -> None:
    chosen = (jobs.c.id == job_id, *conditions)
    if job := connection.execute(jobs.select().where(*chosen)).first():
        values |= {"held_seconds": 0, "spent_seconds": spent}
        connection.execute(jobs.update().where(*chosen).values(values))
        ledger.add(connection, held_seconds=-job.held_seconds, spent_seconds=spent)


def _count(*conditions: sa.ColumnElement[bool]) -> sa.Executable:
    return sa.select(sa.func.count()).select_from(jobs).where(*conditions)
