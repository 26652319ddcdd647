"""The prover's own tables, which share a database with those of DBOS."""

from collections.abc import Callable

import sqlalchemy as sa

from prover_server.jobs import version_2
from shared.errors import InputError

_metadata = sa.MetaData()

version = sa.Table("qprover_version", _metadata, sa.Column("version", sa.Integer, nullable=False))

# One row of totals. Locking it serialises admissions and claims across all servers.
ledger = sa.Table(
    "qprover_ledger",
    _metadata,
    sa.Column("shots", sa.BigInteger, nullable=False),
    sa.Column("spent_seconds", sa.Double, nullable=False, server_default="0"),
    sa.Column("held_seconds", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("paused_until", sa.Double, nullable=False, server_default="0"),
)

# When the last minute's submissions were sent.
submissions = sa.Table(
    "qprover_submissions", _metadata, sa.Column("sent_at", sa.Double, nullable=False)
)

# For each token, the sum of its jobs' `quota_bytes`.
storage = sa.Table(
    "qprover_storage",
    _metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("bytes", sa.BigInteger, nullable=False),
)

jobs = sa.Table(
    "qprover_jobs",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("key", sa.Text, unique=True),
    sa.Column("request_hash", sa.Text, nullable=False),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("backend", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("shots", sa.BigInteger, nullable=False),
    sa.Column("billed_shots", sa.BigInteger, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("detail", sa.Text),
    sa.Column("cancel_requested", sa.Boolean, nullable=False, default=False),
    sa.Column("remote_id", sa.Text),
    sa.Column("reply_size", sa.BigInteger),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("claimed_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("held_seconds", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("spent_seconds", sa.Double, nullable=False, server_default="0"),
    sa.Column("seconds_budget", sa.BigInteger),
    sa.Column("quota_bytes", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("fetched", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("qprover_jobs_by_owner", "owner", "created_at"),
    sa.Index("qprover_jobs_by_state", "state", "finished_at"),
)

# Kept only until the job ends, since a request holds its target's definition.
requests = sa.Table(
    "qprover_requests",
    _metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("layout", sa.JSON(none_as_null=True)),
)

# In pieces, so that a download holds little in memory.
replies = sa.Table(
    "qprover_replies",
    _metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# The jobs that have expired, and whose pieces are still to be deleted.
discards = sa.Table("qprover_discards", _metadata, sa.Column("job_id", sa.Text, primary_key=True))

# MIGRATIONS[i] takes version i + 1 to i + 2. To change a table above, append a function here.
MIGRATIONS: list[Callable[[sa.Connection], None]] = [version_2.migrate]


def migrate(connection: sa.Connection) -> None:
    """Create or upgrade the tables, within the caller's transaction."""
    latest = len(MIGRATIONS) + 1
    if not sa.inspect(connection).has_table(version.name):
        _metadata.create_all(connection)
        connection.execute(version.insert().values(version=latest))
        connection.execute(ledger.insert().values(shots=0))
    stored = connection.execute(sa.select(version.c.version)).scalar_one()
    if stored > latest:
        raise InputError(
            f"the job database has schema version {stored}, and this qprover knows only up to "
            f"{latest}: upgrade qprover, or give it another `state`"
        )
    for migration in MIGRATIONS[stored - 1 :]:
        migration(connection)
    connection.execute(version.update().values(version=latest))
