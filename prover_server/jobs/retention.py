"""Deletes simulated results: old ones, and fetched ones whose space a new job needs.

A job that may have cost money is never deleted. Its owner may not have saved the result, and a
retry with its idempotency key must find it instead of paying again. The budget bounds the space
that such jobs take.
"""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable
from itertools import accumulate

import sqlalchemy as sa

from prover_server.jobs import ledger
from prover_server.jobs.database import Database
from prover_server.jobs.schema import discards, jobs, replies
from prover_server.jobs.store import PIECE_BYTES

# Rows per transaction. It is small so that deleting still works on a nearly full disk.
_BATCH = 100
_FORGET_SECONDS = 30 * 86400  # Until then, an expired job gets 410 instead of 404.

_FREE_AND_ENDED = jobs.c.state.in_(["done", "failed", "cancelled"]) & jobs.c.claimed_at.is_(None)


class Retention:
    """`forget` is called with the ids of jobs that are about to expire."""

    def __init__(self, database: Database, forget: Callable[[list[str]], object]) -> None:
        self._database = database
        self._forget = forget
        self._fetched: deque[str] = deque()

    def note_fetched(self, job_id: str) -> None:
        """Remember a download. It is stored later, so the download waits for no commit."""
        self._fetched.append(job_id)

    def evict(self, owner: str, num_bytes: int) -> bool:
        """Expire the owner's oldest fetched results, if that can free so much."""
        self._write_fetched()
        query = sa.select(jobs.c.id, jobs.c.quota_bytes).order_by(jobs.c.created_at)
        rows = self._database.read(
            query.where(jobs.c.owner == owner, jobs.c.fetched, _FREE_AND_ENDED)
        )
        for count, freed in enumerate(accumulate(row.quota_bytes for row in rows), 1):
            if freed >= num_bytes:
                chosen = [row.id for row in rows[:count]]
                for start in range(0, count, _BATCH):
                    self._expire(chosen[start : start + _BATCH])
                return True
        return False

    def step(self, finished_before: float) -> bool:
        """Do a little of what is due, and return whether there may be more."""
        more = (
            self._database.tidy()
            or self._delete_pieces()
            or self._expire_old(finished_before)
            or self._delete_records(finished_before - _FORGET_SECONDS)
        )
        self._write_fetched()
        return more

    def probe(self) -> None:
        """After the disk was full, try a test write to see whether there is room again."""
        if self._database.refused_write:
            name = f"probe-{time.time_ns()}"
            data = secrets.token_bytes(PIECE_BYTES)  # PostgreSQL would compress zeros.
            with self._database.transaction() as connection:
                self._database.require_room(len(data))
                connection.execute(replies.insert().values(job_id=name, position=0, data=data))
                connection.execute(discards.insert().values(job_id=name))
            self._database.refused_write = False

    def _write_fetched(self) -> None:
        while self._fetched:
            with self._database.transaction() as connection:
                ledger.lock(connection)  # This also keeps other threads from popping the deque.
                batch = [self._fetched.popleft() for _ in range(min(_BATCH, len(self._fetched)))]
                connection.execute(jobs.update().where(jobs.c.id.in_(batch)).values(fetched=True))

    def _expire_old(self, finished_before: float) -> bool:
        query = sa.select(jobs.c.id).where(_FREE_AND_ENDED, jobs.c.finished_at < finished_before)
        if job_ids := [row.id for row in self._database.read(query.limit(_BATCH))]:
            self._expire(job_ids)
        return bool(job_ids)

    def _expire(self, job_ids: list[str]) -> None:
        self._forget(job_ids)
        chosen = (jobs.c.id.in_(job_ids), _FREE_AND_ENDED)
        with self._database.transaction() as connection:
            ledger.lock(connection)
            freed: Counter[str] = Counter()
            for job in connection.execute(jobs.select().where(*chosen)).all():
                freed[job.owner] += job.quota_bytes
                connection.execute(discards.insert(), {"job_id": job.id})
            connection.execute(jobs.update().where(*chosen).values(state="expired", quota_bytes=0))
            for owner, num_bytes in freed.items():
                ledger.add_storage(connection, owner, -num_bytes)

    def _delete_pieces(self) -> bool:
        if not (
            job_ids := [row.job_id for row in self._database.read(discards.select().limit(_BATCH))]
        ):
            return False
        size = sa.func.length(replies.c.data).label("size")
        query = sa.select(replies.c.job_id, replies.c.position, size)
        pieces = self._database.read(query.where(replies.c.job_id.in_(job_ids)).limit(_BATCH))
        with self._database.transaction() as connection:
            for piece, total in zip(pieces, accumulate(p.size for p in pieces), strict=True):
                if total <= PIECE_BYTES:
                    chosen = (
                        replies.c.job_id == piece.job_id,
                        replies.c.position == piece.position,
                    )
                    connection.execute(replies.delete().where(*chosen))
            if not pieces:
                connection.execute(discards.delete().where(discards.c.job_id.in_(job_ids)))
        return True

    def _delete_records(self, finished_before: float) -> bool:
        old = (jobs.c.state == "expired", jobs.c.finished_at < finished_before)
        if job_ids := [
            row.id for row in self._database.read(sa.select(jobs.c.id).where(*old).limit(_BATCH))
        ]:
            with self._database.transaction() as connection:
                connection.execute(jobs.delete().where(jobs.c.id.in_(job_ids)))
        return bool(job_ids)
