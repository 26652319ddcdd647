"""What has been spent and stored, on all servers, and how much the operator allows."""

import time
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from prover_server.backends.base import Backend, RemoteBackend
from prover_server.jobs.schema import ledger, storage, submissions
from prover_server.settings import Settings
from shared.errors import QverifyError

# 61, not 60: network delays vary, so the provider may see two submissions closer together.
_MINUTE = 61

_LOCK = ledger.select().with_for_update()  # SQLite has only one writer at a time anyway.
_ADD_STORAGE = (
    storage.update()
    .where(storage.c.owner == sa.bindparam("token"))
    .values(bytes=storage.c.bytes + sa.bindparam("more"))
    .returning(storage.c.bytes)
)


class BudgetError(QverifyError):
    """The job would spend more than is left."""


class QuotaError(QverifyError):
    """The job's result would pass its owner's storage quota by `excess` bytes."""

    def __init__(self, message: str, excess: int) -> None:
        super().__init__(message)
        self.excess = excess


@dataclass(frozen=True)
class Balance:
    """The accounts at one moment.

    Attributes:
        shots: Spent, or reserved by a job that is still to be sent.
        held_seconds: Device time reserved for the jobs that are sent but not yet billed.
        paused_until: When the service will take submissions again, after a rate-limit error.
        sent: The times of the latest submissions, newest first.
    """

    shots: int
    spent_seconds: float
    held_seconds: int
    paused_until: float
    sent: list[float]


@dataclass(frozen=True)
class Allowance:
    """The operator's limits. None means that there is none."""

    max_queue: int
    storage_bytes: int
    shots: int | None = None
    seconds: int | None = None
    submissions_per_minute: int | None = None

    @classmethod
    def of(cls, settings: Settings, backend: Backend) -> Self:
        pace = backend.submissions_per_minute if isinstance(backend, RemoteBackend) else None
        return cls(
            settings.max_queue,
            round(1e6 * settings.storage_megabytes),
            settings.shot_budget,
            settings.seconds_budget,
            settings.submissions_per_minute or pace,
        )

    def require_shots(self, balance: Balance, shots: int) -> None:
        if self.shots is None and self.seconds is None:
            raise BudgetError("a paid job needs a budget, and the prover has none")
        if self.shots is not None and balance.shots + shots > self.shots:
            raise BudgetError(
                f"the job needs {shots:,} paid shots, and the prover's shot budget "
                f"has {max(0, self.shots - balance.shots):,} left"
            )

    def require_storage(self, total: int, added: int) -> None:
        if total <= self.storage_bytes:
            return
        quota = f"your storage quota of {self.storage_bytes / 1e6:,g} MB"
        remedy = "ask for fewer shots"
        if added <= self.storage_bytes:
            remedy = (
                "fetch your earlier results, so that they can be deleted, or wait until they expire"
            )
        raise QuotaError(
            f"a result of {added / 1e6:,.3g} MB would pass {quota}: {remedy}",
            total - self.storage_bytes,
        )

    def can_hold(self, balance: Balance, seconds: int) -> bool:
        total = balance.spent_seconds + balance.held_seconds + seconds
        return self.seconds is None or total <= self.seconds

    def delay(self, balance: Balance) -> float:
        """Return the seconds until the next submission may be sent."""
        opens, pace = balance.paused_until, self.submissions_per_minute
        if pace is not None and len(balance.sent) >= pace:
            opens = max(opens, balance.sent[pace - 1] + _MINUTE)
        return max(0, opens - time.time())


def read(connection: sa.Connection) -> Balance:
    totals = connection.execute(ledger.select()).one()
    sent = connection.execute(submissions.select().order_by(submissions.c.sent_at.desc()))
    return Balance(**totals._mapping, sent=list(sent.scalars()))


def lock(connection: sa.Connection) -> None:
    """Serialise this transaction with all others that change the accounts, on any server."""
    connection.execute(_LOCK)


def add(connection: sa.Connection, **amounts: float) -> None:
    connection.execute(ledger.update().values({k: ledger.c[k] + v for k, v in amounts.items()}))


def add_storage(connection: sa.Connection, owner: str, num_bytes: int) -> int:
    """Return the owner's new total."""
    total = connection.execute(_ADD_STORAGE, {"token": owner, "more": num_bytes}).scalar()
    if total is None:
        connection.execute(storage.insert().values(owner=owner, bytes=num_bytes))
    return num_bytes if total is None else int(total)


def note_submission(connection: sa.Connection, at: float) -> None:
    connection.execute(submissions.delete().where(submissions.c.sent_at < at - _MINUTE))
    connection.execute(submissions.insert().values(sent_at=at))


def pause(connection: sa.Connection, seconds: float) -> None:
    until = time.time() + seconds
    connection.execute(
        ledger.update().where(ledger.c.paused_until < until).values(paused_until=until)
    )
